//! Where ICU's dictionaries cut a text.
//!
//! ICU 2.3, which `tokenizers` asks for, may cut Thai between a letter and its vowel or tone mark. So the dictionaries
//! of Southeast Asia are searched here, a grapheme at a time, which gives the words that ICU 2.4 gives.

use std::sync::LazyLock;

use icu_collections::char16trie::{Char16Trie, TrieResult};
use icu_provider::{DataIdentifierBorrowed, DataMarkerAttributes, DataProvider, DataRequest};
use icu_segmenter::provider::{Baked, SegmenterDictionaryExtendedV1};
use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
use unicode_segmentation::UnicodeSegmentation;

/// How much text the segmenter gets at once. In ICU 2.3 its time grows with the square of the length.
const WINDOW_BYTES: usize = 1024;

static SEGMENTER: LazyLock<WordSegmenterBorrowed> =
    LazyLock::new(|| WordSegmenter::new_dictionary(Default::default()));

static DICTIONARIES: LazyLock<[Char16Trie; 4]> =
    LazyLock::new(|| ["thaidict", "laodict", "burmesedict", "khmerdict"].map(load));

fn load(name: &'static str) -> Char16Trie<'static> {
    let id = DataIdentifierBorrowed::for_marker_attributes(DataMarkerAttributes::from_str_or_panic(name));
    let loaded =
        DataProvider::<SegmenterDictionaryExtendedV1>::load(&Baked, DataRequest { id, ..Default::default() });
    let data =
        loaded.ok().and_then(|loaded| loaded.payload.get_static()).expect("the dictionary is compiled in");
    Char16Trie::new(data.trie_data.clone())
}

/// The place in [`DICTIONARIES`] of a letter's script.
fn dictionary_of(letter: char) -> Option<usize> {
    match letter {
        '\u{e01}'..='\u{e3a}' | '\u{e40}'..='\u{e4e}' => Some(0),
        '\u{e81}'..='\u{ece}' | '\u{edc}'..='\u{edf}' => Some(1),
        '\u{1000}'..='\u{103f}' | '\u{1050}'..='\u{108f}' | '\u{109a}'..='\u{109f}' => Some(2),
        '\u{1780}'..='\u{17d3}' | '\u{17d7}' | '\u{17dc}' | '\u{17dd}' => Some(3),
        _ => None,
    }
}

/// Where each word of `text` ends.
pub(super) fn dictionary_ends(text: &str) -> impl Iterator<Item = usize> {
    let mut ends = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let script = dictionary_of(first);
        let end = text[start..].find(|c| dictionary_of(c) != script).map_or(text.len(), |at| start + at);
        while start < end {
            let rest = &text[start..end];
            match script {
                Some(script) => ends.push(start + first_word(&DICTIONARIES[script], rest)),
                None => ends.extend(first_ends(rest).map(|at| start + at)),
            }
            start = ends[ends.len() - 1];
        }
    }
    ends.into_iter()
}

/// Where the first words of Chinese or Japanese end: at least one word, and none that the end of the window could cut.
fn first_ends(text: &str) -> impl Iterator<Item = usize> {
    let window = (WINDOW_BYTES..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
    let is_sure = move |end| window == text.len() || end <= WINDOW_BYTES * 3 / 4;
    let ends = SEGMENTER.segment_str(&text[..window]).skip(1).enumerate();
    ends.take_while(move |&(word, end)| word == 0 || is_sure(end)).map(|(_, end)| end)
}

/// The length of the longest word that starts `text`. Without one, it is that of the shortest start that no word has.
fn first_word(dictionary: &Char16Trie, text: &str) -> usize {
    let mut place = dictionary.iter();
    let mut longest = None;
    for (start, grapheme) in text.grapheme_indices(true) {
        let end = start + grapheme.len();
        match grapheme.chars().fold(TrieResult::NoValue, |_, letter| place.next(letter)) {
            TrieResult::FinalValue(_) => return end,
            TrieResult::Intermediate(_) => longest = Some(end),
            TrieResult::NoValue => {}
            TrieResult::NoMatch => return longest.unwrap_or(end),
        }
    }
    longest.unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_is_cut_as_it_would_be_whole() {
        let text = "中华人民共和国的首都是北京東京は日本の首都です".repeat(200);
        assert!(dictionary_ends(&text).eq(SEGMENTER.segment_str(&text).skip(1)));
    }
}
