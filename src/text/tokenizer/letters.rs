//! A short cut for the usual words of the Latin, Greek and Cyrillic alphabets. It changes no token.

use std::sync::LazyLock;

/// For each character up to the end of Cyrillic, its lower case if it is a plain letter. Plain letters join each other
/// under UAX #29, are in NFC in any order, and have one lower case wherever they stand, which `İ` and `Σ` have not.
static LOWER_CASE: LazyLock<Vec<Option<char>>> = LazyLock::new(|| {
    let is_plain = |c: char| {
        matches!(c, 'A'..='z' | 'À'..='ɏ' | 'Ά'..='ώ' | 'Ѐ'..='ԯ')
            && c.is_alphabetic()
            && !matches!(c, 'İ' | 'Σ')
    };
    ('\0'..='ԯ').map(|c| c.to_lowercase().next().filter(|_| is_plain(c))).collect()
});

/// Puts the words of `run` in `words`, with spaces between them, if it has only plain letters and the marks that part
/// them.
pub(super) fn plain_words<'a>(run: &str, lowers_case: bool, words: &'a mut String) -> Option<&'a str> {
    let lower_case = &LOWER_CASE[..];
    let lower = |c: char| *lower_case.get(c as usize)?;
    words.clear();
    let mut rest = run.chars();
    while let Some(character) = rest.next() {
        words.push(match (lower(character), character) {
            (Some(lower), _) if lowers_case => lower,
            (Some(_), letter) => letter,
            (None, '!' | '"' | '(' | ')' | ',' | '-' | '/' | ';' | '?' | '[' | ']') => ' ',
            (None, '\u{a0}' | '¡' | '«' | '»' | '¿' | '–' | '—' | '“' | '”' | '„' | '…') => {
                ' '
            }
            // These join two letters.
            (None, '.' | ':' | '\'') if rest.clone().next().and_then(lower).is_none() => ' ',
            _ => return None,
        });
    }
    Some(words)
}
