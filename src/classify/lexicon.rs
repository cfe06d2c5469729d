//! From a text to rows of a classifier's table.
//!
//! The table has a row for unknown words, the row that starts every text, a row for each word pair, and then a
//! row for each word.

use hashbrown::HashMap;

use crate::corpus::Tokenizer;
use crate::corpus::text::Text;
use crate::model::Embeddings;
use crate::model::words::Words;
use crate::nn::Ids;

pub(super) const UNKNOWN: u32 = 0;
pub(super) const START: u32 = 1;

/// The first row after those two. Before pairs are added, words count from here.
pub(super) const FIRST: u32 = 2;

pub(super) struct Lexicon {
    pub splitter: WordSplitter,
    pub words: Words,
    pub pairs: Pairs,
}

impl Lexicon {
    pub fn rows(&self) -> usize {
        FIRST as usize + self.pairs.keys.len() + self.words.len()
    }

    /// The rows of each text, and how many texts were cut at `max_words`.
    pub fn encode(&self, texts: &[Text], max_words: usize) -> (Ids, usize) {
        let (find, mut all, mut ids, mut cut) = (self.words.finder(), Ids::default(), Vec::new(), 0);
        for text in texts {
            ids.push(START);
            let add = |word: &str| ids.push(find(word).map_or(UNKNOWN, |place| FIRST + place as u32));
            cut +=
                usize::from(self.splitter.for_each_word(text, max_words, &|word| find(word).is_some(), add));
            self.pairs.expand(&mut ids);
            all.push(ids.drain(..));
        }
        (all, cut)
    }
}

/// Neighbouring words that have a row together.
#[derive(Default)]
pub(super) struct Pairs {
    /// In the order of their rows.
    pub keys: Vec<u64>,
    rows: HashMap<u64, u32>,
}

impl Pairs {
    pub fn new(keys: Vec<u64>) -> Self {
        Self { rows: keys.iter().copied().zip(FIRST..).collect(), keys }
    }

    pub fn key(first: u32, second: u32) -> u64 {
        u64::from(first) << 32 | u64::from(second)
    }

    /// Turns a text's words into rows, and adds one for each pair of them, known or not.
    pub fn expand(&self, ids: &mut Vec<u32>) {
        let words = ids.len();
        if self.keys.is_empty() {
            return;
        }
        for second in 1..words {
            ids.push(self.rows.get(&Self::key(ids[second - 1], ids[second])).copied().unwrap_or(UNKNOWN));
        }
        ids[..words].iter_mut().filter(|id| **id >= FIRST).for_each(|id| *id += self.keys.len() as u32);
    }
}

/// Cuts a classifier's texts into words.
///
/// The words are the tokenizer's, and also the punctuation that it would drop, since that can decide a label.
#[derive(Clone, Copy)]
pub(super) struct WordSplitter {
    pub tokenizer: Tokenizer,
    /// Imported vectors have no tokenizer of their own. With them, as with ready tokens, a word is first looked up as
    /// it stands. Only an unknown one is cut at its punctuation, and then put in lower case.
    pub is_imported: bool,
}

impl WordSplitter {
    pub fn of(vectors: &Embeddings) -> Self {
        let tokenizer = vectors.metadata.tokenizer;
        Self { tokenizer: tokenizer.unwrap_or_default(), is_imported: tokenizer.is_none() }
    }

    /// Gives `each` the first `max_words` words of a text, or all if that is 0. Returns whether there were more.
    pub fn for_each_word(
        self,
        text: &Text,
        max_words: usize,
        known: &dyn Fn(&str) -> bool,
        mut each: impl FnMut(&str),
    ) -> bool {
        let (limit, mut count) = (if max_words == 0 { usize::MAX } else { max_words }, 0);
        let (tokenizer, mut lower) = (self.tokenizer, String::new());
        let mut take = |word: &str, as_it_is: bool| {
            count += 1;
            if count > limit {
                return;
            }
            if as_it_is || !tokenizer.lowers_case() && word.is_ascii() {
                each(word);
            } else if word.is_ascii() {
                word.clone_into(&mut lower);
                lower.make_ascii_lowercase();
                each(&lower);
            } else {
                each(&tokenizer.normalize(word));
            }
        };
        let is_kept =
            |word: &str| if self.is_imported { known(word) } else { tokenizer == Tokenizer::Whitespace };
        let cut = |run: &str| {
            if run.bytes().all(|byte| byte.is_ascii_lowercase()) || is_kept(run) {
                take(run, true);
            } else if run.len() == 1 && is_visible(run)
                || run.bytes().all(|byte| byte.is_ascii_alphanumeric())
            {
                take(run, false);
            } else {
                tokenizer.for_each_segment(&tokenizer.canonical(run), |word| {
                    if is_visible(word) {
                        take(word, is_kept(word));
                    }
                });
            }
        };
        match text {
            Text::Plain(text) => Tokenizer::Whitespace.for_each(text, cut),
            Text::Tokens(tokens) => {
                tokens.iter().filter(|token| !token.is_empty()).for_each(|token| take(token, known(token)))
            }
        }
        count > limit
    }
}

fn is_visible(word: &str) -> bool {
    !word.starts_with(|c: char| c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}'))
}

/// The warning for this many texts that were cut at `max_words`.
pub(super) fn cut_warning(texts: usize, max_words: usize) -> Option<String> {
    let texts_were = if texts == 1 { "text was" } else { "texts were" };
    (texts > 0).then(|| {
        format!("{texts} {texts_were} cut at {max_words} words; to use more of each, train with a higher --max-words")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_gives_the_tokenizer_s_words_and_its_marks() {
        let text = Text::from("Don’t buy\u{a0}CAFE\u{301}s, Paris: U.S. 3.5\u{200b} 👍🏽!");
        for (tokenizer, expected) in [
            (Some(Tokenizer::Unicode), "don't buy cafés , paris : u.s . 3.5 👍🏽 !"),
            (Some(Tokenizer::UnicodeKeepCase), "Don't buy CAFÉs , Paris : U.S . 3.5 👍🏽 !"),
            (Some(Tokenizer::Whitespace), "Don’t buy\u{a0}CAFE\u{301}s, Paris: U.S. 3.5\u{200b} 👍🏽!"),
            (None, "don't buy cafés , Paris : U.S. 3.5 👍🏽 !"),
        ] {
            let mut words = Vec::new();
            let splitter =
                WordSplitter { tokenizer: tokenizer.unwrap_or_default(), is_imported: tokenizer.is_none() };
            splitter.for_each_word(&text, 0, &|word| ["Paris", "U.S."].contains(&word), |word| {
                words.push(word.to_owned())
            });
            assert_eq!(words.join(" "), expected);
        }
    }
}
