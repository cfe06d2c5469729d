//! Cuts scripts that have no spaces into words, with ICU's dictionaries.

use unicode_segmentation::UnicodeSegmentation;

#[cfg(feature = "segmenter")]
use super::dictionaries::dictionary_ends;
use super::unicode::is_written_without_spaces;
use crate::base::error::{Error, Result};
use crate::base::flags::TOKENIZER;

/// Whether this build has the dictionaries.
pub(crate) const HAS_SEGMENTER: bool = cfg!(feature = "segmenter");

/// Thai, Lao, Myanmar, Khmer, kana and Han.
#[inline]
pub(crate) fn needs_dictionary(c: char) -> bool {
    c >= '\u{e00}'
        && matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{3007}'
            | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Where each word or mark of a `run` without spaces ends. Letters of other scripts are cut by UAX #29, as they are
/// elsewhere.
pub(crate) fn word_ends(run: &str) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut segments = run.split_word_bound_indices().peekable();
    while let Some((start, first)) = segments.next() {
        let mut end = start + first.len();
        if first.starts_with(needs_dictionary) {
            while let Some((_, next)) = segments.next_if(|next| next.1.starts_with(needs_dictionary)) {
                end += next.len();
            }
            ends.extend(dictionary_ends(&run[start..end]).map(|at| start + at));
        } else {
            ends.push(end);
        }
    }
    // An underscore joins words, as it does in `new_york`, so that a phrase reads back as one token.
    let is_in_word = |c: char| c.is_alphanumeric() || needs_dictionary(c);
    ends.retain(|&end| {
        let (before, after) = run.split_at(end);
        !(before.ends_with('_') && after.starts_with(is_in_word)
            || after.starts_with('_') && before.ends_with(is_in_word))
    });
    ends
}

/// A corpus in such a script is refused, so this cuts only the stray names in another one.
#[cfg(not(feature = "segmenter"))]
fn dictionary_ends(text: &str) -> impl Iterator<Item = usize> {
    text.split_word_bound_indices().map(|(at, segment)| at + segment.len())
}

/// Whether the start of `text` is mostly Han, kana or Thai, with too few spaces to have been cut into words.
pub(crate) fn lacks_spaces(text: &[u8]) -> bool {
    let start = &text[..text.len().min(4096)];
    if start.is_ascii() {
        return false;
    }
    let (mut unspaced, mut spaces, mut all) = (0, 0, 0);
    for character in start.utf8_chunks().flat_map(|chunk| chunk.valid().chars()) {
        unspaced += usize::from(is_written_without_spaces(character));
        spaces += usize::from(character == ' ');
        all += 1;
    }
    unspaced >= 20 && 2 * unspaced > all && 8 * spaces < unspaced
}

/// Refuses `texts` of which a tenth needs the dictionaries, in a build that has none.
pub(crate) fn check_has_segmenter<'a>(texts: impl Iterator<Item = &'a [u8]>) -> Result<()> {
    if HAS_SEGMENTER {
        return Ok(());
    }
    let (mut unspaced, mut all) = (0, 0);
    for text in texts {
        all += text.len();
        if !text.is_ascii() {
            let characters = text.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
            unspaced += characters.filter(|&c| needs_dictionary(c)).map(char::len_utf8).sum::<usize>();
        }
    }
    if 10 * unspaced > all {
        return Err(Error::input(format!(
            "the text is in Chinese, Japanese, Thai or another script without spaces, and this w2v was built without \
             the feature `segmenter`, which cuts it into words; build with that feature, or put spaces between the \
             words and give {}",
            TOKENIZER.to("whitespace")
        )));
    }
    Ok(())
}
