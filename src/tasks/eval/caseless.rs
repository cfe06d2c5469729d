//! Finds a test set's words in a model, ignoring letter case.

use hashbrown::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::models::Embeddings;

/// As in gensim, words are compared in upper case, and if several rows then match, the first one is used.
pub(super) struct Caseless<'a> {
    model: &'a Embeddings,
    rows: HashMap<String, Option<usize>>,
}

impl<'a> Caseless<'a> {
    /// Looks for `words` among the model's `top` commonest.
    pub fn new(model: &'a Embeddings, words: impl Iterator<Item = &'a String>, top: usize) -> Self {
        let mut rows: HashMap<_, _> = words.map(|word| (folded(&model.normalize(word)), None)).collect();
        let is_common = model.is_among_commonest(top);
        for row in (0..model.len()).filter(|&row| is_common(row)) {
            if let Some(first) = rows.get_mut(&folded(model.words.get(row))) {
                first.get_or_insert(row);
            }
        }
        Self { model, rows }
    }

    /// The row of one of the words that were looked for.
    pub fn find(&self, word: &str) -> Option<usize> {
        self.of_spelling(&self.model.normalize(word))
    }

    /// The row that stands for a word as the model spells it.
    pub fn of_spelling(&self, word: &str) -> Option<usize> {
        *self.rows.get(&folded(word))?
    }
}

/// In NFC too, since a test set that was saved on a Mac may not be.
fn folded(word: &str) -> String {
    if word.is_ascii() { word.to_ascii_uppercase() } else { word.nfc().collect::<String>().to_uppercase() }
}
