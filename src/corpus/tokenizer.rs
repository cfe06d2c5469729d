//! Text to tokens.

use std::borrow::Cow;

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
        struct Collect(Vec<String>);
        impl Sink for Collect {
            fn token(&mut self, token: &str) {
                self.0.push(token.into());
            }
            fn end_line(&mut self) {}
        }
        let mut tokens = Collect(Vec::new());
        self.scan(text, &mut tokens);
        tokens.0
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
        let bytes = text.as_bytes();
        let (mut at, mut spare) = (0, String::new());
        while at < bytes.len() {
            let (start, mut seen) = (at, 0);
            while at < bytes.len() && KINDS[bytes[at] as usize] != SPACE {
                seen |= KINDS[bytes[at] as usize];
                at += 1;
            }
            if at > start {
                let run = &text[start..at];
                if seen == PLAIN || self == Self::Whitespace {
                    sink.token(run);
                } else if seen & WIDE != 0 {
                    self.scan_unicode(run, sink);
                } else if seen & UPPER != 0 && self == Self::Unicode {
                    run.clone_into(&mut spare);
                    spare.make_ascii_lowercase();
                    scan_ascii(&spare, sink);
                } else {
                    scan_ascii(run, sink);
                }
            }
            if matches!(bytes.get(at), Some(b'\n' | b'\r')) {
                sink.end_line();
            }
            at += 1;
        }
    }

    #[inline(never)]
    fn scan_unicode(self, run: &str, sink: &mut impl Sink) {
        for word in canonical(run).split_whitespace().flat_map(str::unicode_words) {
            sink.token(&if self == Self::Unicode { lower(word) } else { word.into() });
        }
    }
}

pub(super) fn is_space(byte: u8) -> bool {
    KINDS[byte as usize] == SPACE
}

const SPACE: u8 = 0;
/// A lower-case letter or a digit.
const PLAIN: u8 = 1;
const UPPER: u8 = 2;
const PUNCTUATION: u8 = 4;
/// Part of a character beyond ASCII.
const WIDE: u8 = 8;

static KINDS: [u8; 256] = {
    let (mut kinds, mut byte) = ([WIDE; 256], 0u8);
    while byte < 128 {
        kinds[byte as usize] = match byte {
            b' ' | b'\t'..=b'\r' => SPACE,
            b'a'..=b'z' | b'0'..=b'9' => PLAIN,
            b'A'..=b'Z' => UPPER,
            _ => PUNCTUATION,
        };
        byte += 1;
    }
    kinds
};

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
