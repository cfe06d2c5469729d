//! The phrases that a model stores, and joins in new text.

use std::sync::OnceLock;

use super::joins::{PhraseTrie, join};
use super::options::MAX_PASSES;
use crate::text::vocab::GAP;
use crate::text::vocab::dictionary::Dictionary;

#[derive(Default)]
pub(crate) struct PhraseTable {
    /// A phrase a line, with spaces between its words, and an empty line after each pass.
    text: String,
    /// Made at the first use, so that opening a model stays quick.
    tries: OnceLock<(Dictionary, Vec<PhraseTrie>)>,
}

impl PhraseTable {
    /// Any text is accepted, so a damaged file cannot make this fail. A line of one word is ignored.
    pub fn new(text: String) -> Self {
        Self { text, tries: OnceLock::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The number of phrases.
    pub fn len(&self) -> usize {
        self.passes().iter().map(Vec::len).sum()
    }

    pub(super) fn passes(&self) -> Vec<Vec<&str>> {
        let lines: Vec<_> = self.text.split_terminator('\n').collect();
        let passes = lines.split_inclusive(|line| line.is_empty()).take(MAX_PASSES);
        passes.map(|pass| pass.iter().copied().filter(|line| !line.is_empty()).collect()).collect()
    }

    fn tries(&self) -> &(Dictionary, Vec<PhraseTrie>) {
        self.tries.get_or_init(|| {
            let mut words = Dictionary::default();
            let passes =
                self.passes().into_iter().map(|pass| PhraseTrie::new(pass.into_iter(), &mut words)).collect();
            (words, passes)
        })
    }

    /// Whether `word` is a phrase or a part of one.
    pub fn has_word(&self, word: &str) -> bool {
        self.tries().0.find(word.as_bytes()).is_some()
    }

    /// The tokens of one sentence, with its phrases joined.
    pub fn apply(&self, tokens: Vec<String>) -> Vec<String> {
        let (words, passes) = self.tries();
        let mut ids: Vec<_> =
            tokens.iter().map(|token| words.find(token.as_bytes()).unwrap_or(GAP)).collect();
        let others: Vec<_> =
            tokens.into_iter().zip(&ids).filter(|(_, id)| **id == GAP).map(|(token, _)| token).collect();
        for joins in passes {
            let all = 0..ids.len();
            let mut joined = Vec::with_capacity(ids.len());
            join(&ids, all.clone(), &joins.find(&ids, all), &mut joined, |_| {});
            ids = joined;
        }
        let mut others = others.into_iter();
        let token =
            |id| if id == GAP { others.next() } else { Some(String::from_utf8_lossy(words.word(id)).into()) };
        ids.into_iter().filter_map(token).collect()
    }
}
