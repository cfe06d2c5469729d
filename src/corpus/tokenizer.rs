//! Text to tokens.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};
use unicode_segmentation::UnicodeSegmentation;

/// How text is cut into tokens. Under each, a line is a sentence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Tokenizer {
    /// The words of Unicode's UAX #29, in NFC and lower case, with curly apostrophes made straight.
    #[default]
    Unicode,
    /// As [`Unicode`](Self::Unicode), with the case kept.
    UnicodeKeepCase,
    /// Whatever stands between ASCII white space, byte for byte: for ids and prepared text.
    Whitespace,
}

/// Takes what a tokenizer finds.
pub(crate) trait Sink {
    fn token(&mut self, token: &str);
    /// The same, for a sink that is quicker if it may read past the token's end.
    #[inline(always)]
    fn token_in(&mut self, text: &str, token: Range<usize>) {
        self.token(&text[token]);
    }
    /// Also called for lines with no token, and twice for CRLF.
    fn end_line(&mut self);
}

impl Tokenizer {
    /// The tokens of `text`.
    ///
    /// ```
    /// assert_eq!(w2v::Tokenizer::Unicode.tokenize("Don’t panic: 3.5 km!"), ["don't", "panic", "3.5", "km"]);
    /// ```
    pub fn tokenize(self, text: &str) -> Vec<String> {
        let mut tokens = Vec::new();
        self.for_each(text, |token| tokens.push(token.into()));
        tokens
    }

    /// Gives `each` the tokens of `text`, without its line ends.
    #[inline]
    pub(crate) fn for_each(self, text: &str, each: impl FnMut(&str)) {
        struct Tokens<F>(F);
        impl<F: FnMut(&str)> Sink for Tokens<F> {
            fn token(&mut self, token: &str) {
                (self.0)(token);
            }
            fn end_line(&mut self) {}
        }
        self.scan(text, &mut Tokens(each));
    }

    /// One word as this tokenizer would spell it.
    pub(crate) fn normalize(self, word: &str) -> Cow<'_, str> {
        match self {
            Self::Whitespace => word.into(),
            Self::UnicodeKeepCase => canonical(word),
            Self::Unicode => lower(&canonical(word)).into_owned().into(),
        }
    }

    /// Gives `sink` the tokens and line ends of `text`.
    ///
    /// No token holds ASCII white space, so each run between such spaces is tokenized alone, by the
    /// simplest rule that covers the kinds of byte in it.
    pub(crate) fn scan(self, text: &str, sink: &mut impl Sink) {
        let (mut start, mut plain, mut spare) = (0, true, String::new());
        // The last chunk is filled up with spaces, of which there is at least one.
        let (chunks, rest) = text.as_bytes().as_chunks::<64>();
        let mut last = [b' '; 64];
        last[..rest.len()].copy_from_slice(rest);
        for (number, chunk) in chunks.iter().chain([&last]).enumerate() {
            // A bit for each byte, so that no branch depends on a word's length.
            let mut spaces = bits_where(chunk, is_space);
            let mut others = match self {
                Self::Whitespace => 0,
                _ => !spaces & !bits_where(chunk, |byte| byte.is_ascii_lowercase() | byte.is_ascii_digit()),
            };
            while spaces != 0 {
                let (at, before) = (spaces.trailing_zeros() as usize, !spaces & (spaces - 1));
                let end = 64 * number + at;
                if !plain || others & before != 0 {
                    self.scan_run(&text[start..end], &mut spare, sink);
                } else if start < end {
                    sink.token_in(text, start..end);
                }
                if matches!(chunk[at % 64], b'\n' | b'\r') {
                    sink.end_line();
                }
                (start, plain, others, spaces) = (end + 1, true, others & !before, spaces & (spaces - 1));
            }
            plain &= others == 0;
        }
    }

    /// A run that holds more than small letters and digits.
    #[inline(never)]
    fn scan_run(self, run: &str, spare: &mut String, sink: &mut impl Sink) {
        if !run.is_ascii() {
            self.scan_unicode(run, sink);
        } else if self == Self::Unicode && run.bytes().any(|byte| byte.is_ascii_uppercase()) {
            run.clone_into(spare);
            spare.make_ascii_lowercase();
            scan_ascii(spare, sink);
        } else {
            scan_ascii(run, sink);
        }
    }

    fn scan_unicode(self, run: &str, sink: &mut impl Sink) {
        for word in canonical(run).split_whitespace().flat_map(str::unicode_words) {
            sink.token(&if self == Self::Unicode { lower(word) } else { word.into() });
        }
    }
}

#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    (byte == b' ') | (b'\t'..=b'\r').contains(&byte)
}

/// Bit `i` says whether byte `i` passes `test`. The compiler turns the first half into vector comparisons.
#[inline(always)]
fn bits_where(chunk: &[u8; 64], test: impl Fn(u8) -> bool) -> u64 {
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(chunk) {
        *flag = u8::from(test(byte));
    }
    // The product has each of eight bytes' low bits in its top byte.
    let eight_bits = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | eight_bits(eight))
}

/// UAX #29 as far as ASCII goes: letters, digits and `_` always join, and a few marks join two letters or
/// two digits.
fn scan_ascii(run: &str, sink: &mut impl Sink) {
    let bytes = run.as_bytes();
    let joins = |at: usize| {
        let between =
            |kind: fn(&u8) -> bool| at > 0 && kind(&bytes[at - 1]) && bytes.get(at + 1).is_some_and(kind);
        match bytes[at] {
            b'.' | b'\'' => between(u8::is_ascii_alphabetic) || between(u8::is_ascii_digit),
            b':' => between(u8::is_ascii_alphabetic),
            b',' | b';' => between(u8::is_ascii_digit),
            other => other == b'_' || other.is_ascii_alphanumeric(),
        }
    };
    let mut start = 0;
    while start < bytes.len() {
        let end = (start..bytes.len()).find(|&at| !joins(at)).unwrap_or(bytes.len());
        if bytes[start..end].iter().any(|&byte| byte != b'_') {
            sink.token(&run[start..end]);
        }
        start = end + 1;
    }
}

fn composed(text: Cow<'_, str>) -> Cow<'_, str> {
    if is_nfc_quick(text.chars()) == IsNormalized::Yes { text } else { text.nfc().collect::<String>().into() }
}

fn canonical(text: &str) -> Cow<'_, str> {
    const CURLY: [char; 2] = ['\u{2018}', '\u{2019}'];
    composed(if text.contains(CURLY) { text.replace(CURLY, "'").into() } else { text.into() })
}

fn lower(word: &str) -> Cow<'_, str> {
    // A small letter may compose with a mark where its capital does not.
    if word.chars().all(char::is_lowercase) { word.into() } else { composed(word.to_lowercase().into()) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 20_000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn the_ascii_short_cut_gives_the_segmenter_s_words(text in "([aZ09_.,:;'\" \n-]|[\\x00-\\x7f]){0,16}") {
            // The iterator over all boundaries has no ASCII short cut of its own.
            let words: Vec<_> = text.split_word_bounds().filter(|w| w.chars().any(char::is_alphanumeric)).collect();
            prop_assert_eq!(Tokenizer::UnicodeKeepCase.tokenize(&text), &words[..]);
            let lower: Vec<_> = words.iter().map(|word| word.to_lowercase()).collect();
            prop_assert_eq!(Tokenizer::Unicode.tokenize(&text), lower);
        }

        #[test]
        fn long_texts_give_the_tokens_of_their_runs(text in "([a-c]{1,70}[ \n]|[aZ.é ]){0,12}") {
            let runs: Vec<_> = text.split_whitespace().collect();
            prop_assert_eq!(Tokenizer::Whitespace.tokenize(&text), runs);
            prop_assert_eq!(Tokenizer::UnicodeKeepCase.tokenize(&text), text.unicode_words().collect::<Vec<_>>());
        }

        #[test]
        fn mixed_text_gives_the_segmenter_s_words(text in "[aZ9_.,:' \téЖ中カא·—\u{a0}\u{301}\u{200d}]{0,12}") {
            let text: String = text.nfc().collect();
            prop_assert_eq!(Tokenizer::UnicodeKeepCase.tokenize(&text), text.unicode_words().collect::<Vec<_>>());
        }
    }

    #[test]
    fn spellings_of_one_text_give_the_same_words() {
        let clean = Tokenizer::Unicode.tokenize("Café isn't 10 km");
        assert_eq!(clean, ["café", "isn't", "10", "km"]);
        assert_eq!(Tokenizer::Unicode.tokenize("CAFE\u{301}\u{a0}isn’t 10\u{202f}km"), clean);
    }

    #[test]
    fn whitespace_keeps_tokens_as_they_stand() {
        assert_eq!(
            Tokenizer::Whitespace.tokenize(" SKU-10_b\te\u{301}\u{a0}’,\r\n"),
            ["SKU-10_b", "e\u{301}\u{a0}’,"]
        );
    }
}
