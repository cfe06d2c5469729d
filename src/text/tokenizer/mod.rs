//! Text to tokens.

#[cfg(feature = "segmenter")]
mod dictionaries;
mod letters;
pub(crate) mod pretrained;
pub(crate) mod segmenter;
pub(crate) mod stored;
pub(crate) mod text;
pub(crate) mod unicode;
pub(crate) mod word_cache;

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use super::tokenizer::letters::plain_words;
use super::tokenizer::segmenter::{HAS_SEGMENTER, needs_dictionary, word_ends};
use super::tokenizer::unicode::{
    is_emoji, nfc, suffix_length, with_straight_apostrophes, without_ignorables, without_listed_marks,
};

/// How text is cut into tokens: [`Unicode`](Self::Unicode), which is the default,
/// [`UnicodeKeepCase`](Self::UnicodeKeepCase) or [`Whitespace`](Self::Whitespace). Under each, a line is a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Rules", into = "Rules")]
pub struct Tokenizer {
    rules: Rules,
    /// A stored model keeps the version of the rules that it was trained with. Version 1 drops emoji and keeps
    /// invisible marks, 2 drops a list of such marks, 3 drops them all, and 4 has the dictionary.
    version: u8,
}

/// A tokenizer's name in a model's metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Rules {
    Unicode,
    UnicodeKeepCase,
    Whitespace,
}

const LATEST_VERSION: u8 = 4;

#[expect(non_upper_case_globals, reason = "callers choose among these as among an enum's variants")]
impl Tokenizer {
    /// The words of Unicode's UAX #29, in NFC and lower case, with curly apostrophes made straight and without
    /// invisible marks. Emoji are words too, and so are `c++` and `c#`. Chinese, Japanese and Thai are cut by a
    /// dictionary, which needs the feature `segmenter`.
    pub const Unicode: Self = Self { rules: Rules::Unicode, version: LATEST_VERSION };
    /// As [`Unicode`](Self::Unicode), with the case kept.
    pub const UnicodeKeepCase: Self = Self { rules: Rules::UnicodeKeepCase, version: LATEST_VERSION };
    /// Whatever stands between ASCII white space, byte for byte: for ids and prepared text.
    pub const Whitespace: Self = Self { rules: Rules::Whitespace, version: 1 };
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self::Unicode
    }
}

impl From<Rules> for Tokenizer {
    fn from(rules: Rules) -> Self {
        Self { rules, version: 1 }.latest_version()
    }
}

impl From<Tokenizer> for Rules {
    fn from(tokenizer: Tokenizer) -> Self {
        tokenizer.rules
    }
}

/// Receives a tokenizer's tokens and line ends.
pub(crate) trait Sink {
    fn token(&mut self, token: &str);
    /// As `token`, with the text around it. A sink can be quicker if it may read past the token's end.
    #[inline(always)]
    fn token_in(&mut self, text: &str, token: Range<usize>) {
        self.token(&text[token]);
    }
    /// Called at the end of every line, even one with no token, and twice for CRLF.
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

    /// Gives `each` the tokens of `text`, without making a string of each as [`tokenize`](Self::tokenize) does.
    #[inline]
    pub fn for_each(self, text: &str, each: impl FnMut(&str)) {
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
            _ if word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) => word.into(),
            _ if self.lowers_case() => self.lower(&self.canonical(word)).into_owned().into(),
            _ => self.canonical(word),
        }
    }

    /// The version of its rules.
    pub(crate) fn version(self) -> u32 {
        self.version.into()
    }

    /// The same tokenizer with the rules of this version.
    pub(crate) fn in_version(self, version: u32) -> Self {
        match (self.rules, u8::try_from(version)) {
            (Rules::Whitespace, _) => Self::Whitespace,
            (rules, Ok(version @ 1..=LATEST_VERSION)) => Self { rules, version },
            (rules, _) => Self { rules, version: LATEST_VERSION },
        }
    }

    /// The same tokenizer with the rules that new models get.
    pub(crate) fn latest_version(self) -> Self {
        self.in_version(LATEST_VERSION.into())
    }

    /// The `model`'s tokenizer if that is a version of this one, and otherwise this one.
    pub(crate) fn in_version_of(self, model: Option<Self>) -> Self {
        model.filter(|theirs| theirs.latest_version() == self).unwrap_or(self)
    }

    pub(crate) fn lowers_case(self) -> bool {
        self.rules == Rules::Unicode
    }

    fn is_first_version(self) -> bool {
        self.version() == 1
    }

    pub(crate) fn has_dictionary(self) -> bool {
        self.version >= 4
    }

    /// Whether only the dictionary finds this word in a text.
    fn is_dictionary_word(self, word: &str) -> bool {
        HAS_SEGMENTER
            && self.has_dictionary()
            && word.contains(needs_dictionary)
            && self.in_version(3).tokenize(word).len() > 1
    }

    /// Whether a w2v that has no dictionary must refuse a model with these `words`.
    pub(crate) fn needs_segmenter<'a>(self, mut words: impl Iterator<Item = &'a str>) -> bool {
        words.any(|word| self.is_dictionary_word(word))
    }

    /// The tokenizer of a network that starts from the vectors of these `words`. A network learns more from characters
    /// than from words that have no vectors, so it gets the dictionary only if one word in a hundred needs it.
    pub(crate) fn for_network<'a>(self, words: impl Iterator<Item = &'a str>) -> Self {
        let mut all = 0;
        let cut = words.inspect(|_| all += 1).filter(|word| self.is_dictionary_word(word)).count();
        if 100 * cut > all { self } else { self.in_version(self.version().min(3)) }
    }

    /// The text in NFC, with one spelling for what looks alike. The case stays.
    pub(crate) fn canonical(self, text: &str) -> Cow<'_, str> {
        nfc(with_straight_apostrophes(match self.version() {
            1 => text.into(),
            2 => without_listed_marks(text),
            _ => without_ignorables(text),
        }))
    }

    /// Gives `each` the words and the punctuation of a [canonical](Self::canonical) text.
    pub(crate) fn for_each_segment(self, text: &str, mut each: impl FnMut(&str)) {
        for run in text.split_whitespace() {
            let mut done = 0;
            let mut next = 0;
            let mut end_at = |end: usize| {
                let start = std::mem::replace(&mut next, end);
                if start >= done {
                    done = self.end_of_word(run, start..end);
                    each(&run[start..done]);
                }
            };
            if self.has_dictionary() && run.contains(needs_dictionary) {
                word_ends(run).into_iter().for_each(end_at);
            } else {
                run.split_word_bound_indices().for_each(|(start, segment)| end_at(start + segment.len()));
            }
        }
    }

    /// Where a word of `run` ends, with any `++` or `#` that belongs to it.
    #[inline]
    fn end_of_word(self, run: &str, word: Range<usize>) -> usize {
        match run.as_bytes().get(word.end) {
            Some(b'+' | b'#') if !self.is_first_version() => {
                word.end + suffix_length(&run[word.clone()], &run[word.end..])
            }
            _ => word.end,
        }
    }

    fn lower(self, word: &str) -> Cow<'_, str> {
        const DOTTED_I: &str = "i\u{307}";
        if word.chars().all(char::is_lowercase) {
            return word.into();
        }
        let mut lower = word.to_lowercase();
        // Unicode's lower case of the Turkish İ is an i with a second dot.
        if !self.is_first_version() && lower.contains(DOTTED_I) {
            lower = lower.replace(DOTTED_I, "i");
        }
        // A small letter may compose with a mark where its capital does not.
        nfc(lower.into())
    }

    /// Gives `sink` the tokens and line ends of `text`.
    ///
    /// No token holds ASCII white space, so each run between such spaces is tokenized alone, by the
    /// simplest rule that covers the kinds of byte in it.
    pub(crate) fn scan(self, text: &str, sink: &mut impl Sink) {
        let mut start = 0;
        let mut plain = true;
        let mut spare = String::new();
        // One space ends the last word. The rest is padded with letters, so the loop finds no more spaces.
        let (chunks, rest) = text.as_bytes().as_chunks::<64>();
        let mut last = [b'a'; 64];
        last[..rest.len()].copy_from_slice(rest);
        last[rest.len()] = b' ';
        for (number, chunk) in chunks.iter().chain([&last]).enumerate() {
            // A bit for each byte, so that no branch depends on a word's length.
            let mut spaces = bits_where(chunk, is_space);
            let mut others = match self.rules {
                Rules::Whitespace => 0,
                _ => !spaces & !bits_where(chunk, |byte| byte.is_ascii_lowercase() | byte.is_ascii_digit()),
            };
            while spaces != 0 {
                let at = spaces.trailing_zeros() as usize;
                let before = !spaces & (spaces - 1);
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

    /// Tokenizes the text between two spaces, where it holds more than lower-case ASCII letters and digits.
    #[inline(never)]
    fn scan_run(self, run: &str, spare: &mut String, sink: &mut impl Sink) {
        if !run.is_ascii() {
            match plain_words(run, self.lowers_case(), spare) {
                Some(words) => words.split_ascii_whitespace().for_each(|word| sink.token(word)),
                None => self.scan_unicode(run, sink),
            }
        } else if self.lowers_case() && run.bytes().any(|byte| byte.is_ascii_uppercase()) {
            run.clone_into(spare);
            spare.make_ascii_lowercase();
            scan_ascii(self, spare, sink);
        } else {
            scan_ascii(self, run, sink);
        }
    }

    fn scan_unicode(self, run: &str, sink: &mut impl Sink) {
        self.for_each_segment(&self.canonical(run), |word| {
            if word.contains(char::is_alphanumeric) || !self.is_first_version() && word.starts_with(is_emoji)
            {
                sink.token(&if self.lowers_case() { self.lower(word) } else { word.into() });
            }
        });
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
fn scan_ascii(tokenizer: Tokenizer, run: &str, sink: &mut impl Sink) {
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
            sink.token(&run[start..tokenizer.end_of_word(run, start..end)]);
        }
        start = end + 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use unicode_normalization::UnicodeNormalization;

    use super::*;

    impl Sink for Vec<String> {
        fn token(&mut self, token: &str) {
            self.push(token.into());
        }
        fn end_line(&mut self) {}
    }

    fn assert_as_the_general_path(run: &str) {
        for version in 1..=LATEST_VERSION.into() {
            for tokenizer in [Tokenizer::Unicode, Tokenizer::UnicodeKeepCase].map(|t| t.in_version(version)) {
                let mut general = Vec::new();
                tokenizer.scan_unicode(run, &mut general);
                assert_eq!(tokenizer.tokenize(run), general, "{run:?} under {tokenizer:?}");
            }
        }
    }

    #[test]
    fn no_character_is_cut_otherwise_by_the_short_cut_for_letters() {
        for c in ('!'..'\u{600}').chain('\u{2000}'..'\u{2070}') {
            for run in [format!("{c}—"), format!("Ж{c}"), format!("{c}ж{c}{c}"), format!("é{c}z")] {
                assert_as_the_general_path(&run);
            }
        }
    }

    proptest! {
        #![proptest_config(Config { cases: 5_000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn the_short_cut_for_letters_gives_the_general_path_s_words(
            run in "([а-яА-ЯaZ]{1,3}|[À-ɏΆ-ώЀ-ԯ]|[-.:',;!\"()«»—…\u{a0}]{1,2}|[İΣ9_+#’\u{301}\u{ad}]){0,6}"
        ) {
            assert_as_the_general_path(&run);
        }
    }

    proptest! {
        #![proptest_config(Config { cases: 20_000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn the_ascii_short_cut_gives_the_segmenter_s_words(text in "([aZ09_.,:;'\" \n-]|[\\x00-\\x7f]){0,16}") {
            // The iterator over all boundaries has no ASCII short cut of its own.
            let words: Vec<_> = text.split_word_bounds().filter(|w| w.chars().any(char::is_alphanumeric)).collect();
            prop_assert_eq!(Tokenizer::UnicodeKeepCase.in_version(1).tokenize(&text), &words[..]);
            let lower: Vec<_> = words.iter().map(|word| word.to_lowercase()).collect();
            prop_assert_eq!(Tokenizer::Unicode.in_version(1).tokenize(&text), lower);
        }

        #[test]
        fn ascii_words_are_cut_the_same_beside_other_scripts(text in "[aZ9_.'+# ]{0,12}") {
            let mixed = Tokenizer::Unicode.tokenize(&format!("—{}", text.replace(' ', "\u{a0}")));
            prop_assert_eq!(Tokenizer::Unicode.tokenize(&text), mixed);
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
            prop_assert_eq!(Tokenizer::UnicodeKeepCase.in_version(1).tokenize(&text), text.unicode_words().collect::<Vec<_>>());
        }
    }

    #[test]
    fn spellings_of_one_text_give_the_same_words() {
        let clean = Tokenizer::Unicode.tokenize("Café isn't 10 km");
        assert_eq!(clean, ["café", "isn't", "10", "km"]);
        assert_eq!(Tokenizer::Unicode.tokenize("CAFE\u{301}\u{a0}isn’t 10\u{202f}km"), clean);
    }

    #[test]
    fn the_second_version_drops_invisible_marks_and_keeps_emoji() {
        for (text, first, second) in [
            ("İzmir IZMIR i\u{307}zmir", "i\u{307}zmir izmir i\u{307}zmir", "izmir izmir izmir"),
            ("wa\u{ad}ter wa\u{2060}ter", "wa\u{ad}ter wa\u{2060}ter", "water water"),
            ("\u{202b}tea\u{202c} t\u{feff}ea", "tea\u{202c} t\u{feff}ea", "tea tea"),
            ("wa\u{200b}ter Auf\u{200c}lage", "wa ter auf\u{200c}lage", "water auflage"),
            (
                "ก\u{200b}ข می\u{200c}رود क्\u{200d}ष",
                "ก ข می\u{200c}رود क्\u{200d}ष",
                "ก ข می\u{200c}رود क्\u{200d}ष",
            ),
            ("yes👍🏽😡 ❤\u{fe0f}❤ 🇫🇷🇩🇪 👩\u{200d}🔬 © €", "yes", "yes 👍🏽 😡 ❤ ❤ 🇫🇷 🇩🇪 👩\u{200d}🔬"),
            ("C, C++17/C# (F#) a++b no# a#1 1++", "c c 17 c f a b no a 1 1", "c c++ 17 c# f# a b no a 1 1"),
        ] {
            assert_eq!(Tokenizer::Unicode.in_version(1).tokenize(text).join(" "), first);
            assert_eq!(Tokenizer::Unicode.in_version(2).tokenize(text).join(" "), second);
            assert_eq!(Tokenizer::Unicode.tokenize(text).join(" "), second);
        }
        assert_eq!(Tokenizer::Unicode.normalize("İz\u{ad}mir"), "izmir");
    }

    #[test]
    fn whitespace_keeps_tokens_as_they_stand() {
        assert_eq!(
            Tokenizer::Whitespace.tokenize(" SKU-10_b\te\u{301}\u{a0}’,\r\n"),
            ["SKU-10_b", "e\u{301}\u{a0}’,"]
        );
    }
}
