//! From a classifier's text to its words.

use std::sync::Arc;

use crate::base::flags::MAX_WORDS;
use crate::models::Embeddings;
use crate::text::Tokenizer;
use crate::text::tokenizer::pretrained::PretrainedTokenizer;
use crate::text::tokenizer::text::Text;

/// Cuts a classifier's texts into words.
///
/// The words are the tokenizer's, and also the punctuation that it would drop, since that can decide a label.
#[derive(Clone)]
pub(crate) struct WordSplitter {
    pub tokenizer: Tokenizer,
    /// Imported vectors have no tokenizer of their own. With them, as with ready tokens, a word is first looked up as
    /// it stands. Only an unknown one is cut at its punctuation, and then put in lower case.
    pub is_imported: bool,
    /// A static model's tokenizer, whose tokens are then the words.
    pub pretrained: Option<Arc<PretrainedTokenizer>>,
}

impl WordSplitter {
    pub fn of(vectors: Option<&Embeddings>) -> Self {
        let tokenizer = vectors.map_or(Some(Tokenizer::Unicode), |vectors| vectors.metadata.tokenizer);
        let words = vectors.into_iter().flat_map(Embeddings::words);
        let pooling = vectors.and_then(|vectors| vectors.metadata.pooling.as_ref());
        Self {
            tokenizer: tokenizer.unwrap_or_default().for_network(words),
            is_imported: tokenizer.is_none(),
            pretrained: pooling.map(|pooling| pooling.tokenizer.clone()),
        }
    }

    /// Gives `each` the first `max_words` words of a text, or all if that is 0. Returns whether there were more.
    pub fn for_each_word(
        &self,
        text: &Text,
        max_words: usize,
        known: &dyn Fn(&str) -> bool,
        mut each: impl FnMut(&str),
    ) -> bool {
        let limit = if max_words == 0 { usize::MAX } else { max_words };
        if let Some(tokenizer) = &self.pretrained {
            let mut encoder = tokenizer.encoder();
            let ids = match text {
                Text::Plain(text) => encoder.encode(text),
                Text::Tokens(tokens) => encoder.encode_pieces(tokens),
            };
            tokenizer.spell(ids).take(limit).for_each(each);
            return ids.len() > limit;
        }
        let mut count = 0;
        let tokenizer = self.tokenizer;
        let mut lower = String::new();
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
pub(crate) fn cut_warning(texts: usize, max_words: usize) -> Option<String> {
    let texts_were = if texts == 1 { "text was" } else { "texts were" };
    (texts > 0).then(|| {
        format!("{texts} {texts_were} cut at {max_words} words; to read them whole, train again without {MAX_WORDS}")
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
            let splitter = WordSplitter {
                tokenizer: tokenizer.unwrap_or_default(),
                is_imported: tokenizer.is_none(),
                pretrained: None,
            };
            splitter.for_each_word(&text, 0, &|word| ["Paris", "U.S."].contains(&word), |word| {
                words.push(word.to_owned())
            });
            assert_eq!(words.join(" "), expected);
        }
    }
}
