//! Models of the caller's own integer ids (item2vec), whose words are those ids in decimal.

use super::embeddings::Embeddings;
use super::query::Hit;
use crate::base::error::{Error, Result};

impl Embeddings {
    /// The vector of an id, in a model that was trained on integer ids.
    pub fn get_id(&self, id: u64) -> Option<&[f32]> {
        self.index(&id.to_string()).map(|row| self.input.lend_row(row, self.dim))
    }

    /// The id in a row, in a model that was trained on integer ids.
    pub fn id(&self, index: usize) -> Option<u64> {
        parse(self.word(index)?)
    }

    /// The `k` ids nearest to `id`, each with its cosine, nearest first.
    ///
    /// For any other search, name an id by its decimal digits, and read the results with [`Hit::id`].
    ///
    /// ```
    /// # fn main() -> w2v::Result<()> {
    /// let ids = [7, 900_000_000_000, u64::MAX].map(|id| id.to_string());
    /// let items = w2v::Embeddings::new(ids, vec![1.0, 0.0, 0.0, 1.0, 2.0, 0.0], 2)?;
    /// assert_eq!(items.similar_ids(7, 1)?, [(u64::MAX, 1.0)]);
    /// # Ok(()) }
    /// ```
    pub fn similar_ids(&self, id: u64, k: usize) -> Result<Vec<(u64, f32)>> {
        let with_id = |hit: Hit| {
            let not_an_id = || {
                Error::input(format!("the model holds words such as {:?}, not ids; use `similar`", hit.word))
            };
            Ok((hit.id().ok_or_else(not_an_id)?, hit.score))
        };
        self.similar(&id.to_string(), k)?.into_iter().map(with_id).collect()
    }
}

impl Hit<'_> {
    /// The id that was found, in a model that was trained on integer ids.
    pub fn id(&self) -> Option<u64> {
        parse(self.word)
    }
}

/// `007` and `+7` are words, and not the id 7.
fn parse(word: &str) -> Option<u64> {
    word.parse().ok().filter(|_| word == "0" || !word.starts_with(['0', '+']))
}
