//! The phrases that a model stores, and joins in new text.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::joins::{PhraseTrie, join};
use super::options::MAX_PASSES;
use crate::text::vocab::GAP;
use crate::text::vocab::dictionary::Dictionary;

/// A part of a sentence whose phrases are joined.
pub(crate) enum Piece<'a> {
    /// The token at this place.
    Token(usize),
    Phrase(Cow<'a, str>),
}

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
    pub fn apply(&self, mut tokens: Vec<String>) -> Vec<String> {
        let pieces = self.pieces(&Vec::from_iter(tokens.iter().map(String::as_str)));
        let spell = |piece| match piece {
            Piece::Token(place) => std::mem::take(&mut tokens[place]),
            Piece::Phrase(phrase) => phrase.into_owned(),
        };
        pieces.map(spell).collect()
    }

    /// What [`apply`](Self::apply) gives, for a caller that keeps its tokens.
    pub fn pieces<'a>(&'a self, tokens: &[&str]) -> impl ExactSizeIterator<Item = Piece<'a>> + use<'a> {
        let (words, passes) = self.tries();
        let mut ids = Vec::from_iter(tokens.iter().map(|token| words.find(token.as_bytes()).unwrap_or(GAP)));
        // The places of the tokens are numbered after the phrases' ids.
        let first = words.len();
        let mut pieces = Vec::from_iter((first..first + ids.len()).map(|piece| piece as u32));
        for joins in passes {
            let matches = joins.find(&ids, 0..ids.len());
            for list in [&mut ids, &mut pieces].into_iter().filter(|_| !matches.is_empty()) {
                let mut joined = Vec::with_capacity(list.len());
                join(list, 0..list.len(), &matches, &mut joined, |_| {});
                *list = joined;
            }
        }
        pieces.into_iter().map(move |piece| match (piece as usize).checked_sub(first) {
            Some(place) => Piece::Token(place),
            None => Piece::Phrase(String::from_utf8_lossy(words.word(piece))),
        })
    }
}
