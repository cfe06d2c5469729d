//! What the `unicode` tokenizers do beyond UAX #29. Models depend on these rules, so a change needs a new version.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_syntax::hir::{Class, HirKind};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

pub(crate) fn nfc(text: Cow<'_, str>) -> Cow<'_, str> {
    if is_nfc_quick(text.chars()) == IsNormalized::Yes { text } else { text.nfc().collect::<String>().into() }
}

pub(crate) fn with_straight_apostrophes(text: Cow<'_, str>) -> Cow<'_, str> {
    const CURLY: [char; 2] = ['\u{2018}', '\u{2019}'];
    if text.contains(CURLY) { text.replace(CURLY, "'").into() } else { text }
}

/// A bit for each character up to the last that has Unicode's property Default_Ignorable_Code_Point.
static IGNORABLE: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let property = regex_syntax::parse(r"\p{Default_Ignorable_Code_Point}").map(|class| class.into_kind());
    let Ok(HirKind::Class(Class::Unicode(class))) = property else { unreachable!("the property is a class") };
    let mut bits = Vec::new();
    for at in class.iter().flat_map(|range| range.start() as usize..=range.end() as usize) {
        bits.resize(at / 64 + 1, 0);
        bits[at / 64] |= 1 << (at % 64);
    }
    bits
});

/// Removes the invisible characters that would make two spellings of one word.
pub(crate) fn without_ignorables(text: &str) -> Cow<'_, str> {
    const FLAG: char = '\u{1f3f4}';
    let bits = &IGNORABLE[..];
    let is_ignorable =
        |c: char| bits.get(c as usize / 64).is_some_and(|bits| bits >> (c as usize % 64) & 1 == 1);
    if !text.contains(is_ignorable) {
        return text.into();
    }
    let is_tag = |c: char| matches!(c, '\u{e0020}'..='\u{e007e}');
    let mut kept = String::new();
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        let stays = match character {
            // The zero-width space separates words in scripts that have no other.
            '\u{200b}' => {
                kept.ends_with(is_written_without_spaces)
                    || rest.peek().is_some_and(|&c| is_written_without_spaces(c))
            }
            '\u{200c}' => kept.ends_with(is_shaped_by_joiners),
            '\u{200d}' => kept.ends_with(is_shaped_by_joiners) || kept.ends_with(is_emoji),
            // Tags after a black flag make it that of a region, such as Wales.
            '\u{e0020}'..='\u{e007f}' => kept.ends_with(FLAG) || kept.ends_with(is_tag),
            other => !is_ignorable(other),
        };
        kept.extend(stays.then_some(character));
    }
    kept.into()
}

/// Arabic, Syriac, Mongolian and the Indic scripts.
fn is_shaped_by_joiners(c: char) -> bool {
    matches!(c, '\u{600}'..='\u{dff}' | '\u{1800}'..='\u{18af}' | '\u{a800}'..='\u{abff}' | '\u{fb50}'..='\u{fdff}'
        | '\u{fe70}'..='\u{fefc}' | '\u{11000}'..='\u{11fff}')
}

/// What version 2 has in place of [`without_ignorables`].
pub(crate) fn without_listed_marks(text: &str) -> Cow<'_, str> {
    let is_invisible = |&(at, mark): &(usize, char)| {
        let before = || text[..at].chars().next_back();
        let after = || text[at..].chars().nth(1);
        match mark {
            // The zero-width space separates words in scripts that have no other.
            '\u{200b}' => !before().into_iter().chain(after()).any(is_written_without_spaces),
            // The joiners shape Arabic and Indic letters, and join emoji. They do nothing in Latin, Greek and Cyrillic.
            '\u{200c}' | '\u{200d}' => {
                before().is_none_or(|c| c < '\u{590}' || ('\u{1d00}'..'\u{2070}').contains(&c))
            }
            // The soft hyphen, word joiners, direction marks and variation selectors.
            '\u{ad}' | '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' => true,
            '\u{2060}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => true,
            _ => false,
        }
    };
    match text.char_indices().any(|mark| is_invisible(&mark)) {
        true => text.char_indices().filter(|mark| !is_invisible(mark)).map(|mark| mark.1).collect(),
        false => text.into(),
    }
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
pub(crate) fn is_written_without_spaces(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// By Unicode's blocks of emoji and pictographs, which stay the same as they fill up.
pub(crate) fn is_emoji(c: char) -> bool {
    matches!(c, '\u{231a}'..='\u{23ff}' | '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

/// How many bytes of `rest` belong to the `word` before it: the `++` of `C++` and `C++17`, or the `#` of `C#`.
pub(crate) fn suffix_length(word: &str, rest: &str) -> usize {
    let length = match rest.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'#', b'#' | b'0'..=b'9', ..] => return 0,
        [b'+', b'+', ..] => 2,
        [b'#', ..] if word.len() == 1 => 1,
        _ => return 0,
    };
    let is_letter = |c: char| c.is_ascii_alphabetic();
    if word.ends_with(is_letter) && !rest[length..].starts_with(is_letter) { length } else { 0 }
}
