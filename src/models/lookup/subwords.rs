//! The vectors of character n-grams, from which a word that the model lacks gets its own.

use super::stored_rows::StoredRows;
use crate::base::array::{Array, Floats};
use crate::base::error::Result;
use crate::models::storage::container::{Container, Tensor};
use crate::text::vocab::subwords::Ngrams;

/// The rows of the buckets that are present. Words of the vocabulary don't need them: the main matrix holds
/// their finished vectors.
#[derive(Clone)]
pub(crate) struct Subwords {
    pub ngrams: Ngrams,
    /// The buckets that have a row, in rising order.
    pub buckets: Array<u32>,
    /// A row for each of `buckets`.
    pub rows: StoredRows,
    /// Each word's own row, before its n-grams were averaged in. Only training needs it, to resume.
    pub own: Option<Floats>,
}

impl Subwords {
    pub(crate) fn read(file: &Container, ngrams: Ngrams, words: usize, dim: usize) -> Result<Self> {
        if !ngrams.is_valid() {
            return Err(file.damaged("its n-gram lengths or its number of buckets are impossible"));
        }
        let buckets = file.array("subword_buckets")?;
        let rows = StoredRows::read(file, "subword_rows", buckets.len(), dim)?;
        let own = file.has("own_rows").then(|| file.floats("own_rows", &[words, dim])).transpose()?;
        Ok(Self { ngrams, buckets, rows, own })
    }

    pub(crate) fn tensors(&self, dim: usize) -> impl Iterator<Item = Tensor<'_>> {
        let own = self.own.as_ref().map(|own| Tensor::matrix("own_rows", own, dim));
        let rows = self.rows.tensors("subword_rows", dim);
        rows.into_iter().chain([Tensor::list("subword_buckets", &self.buckets)]).chain(own)
    }

    /// The mean over those n-grams of `word` whose buckets are present, if any is.
    pub(crate) fn compose(&self, word: &str, dim: usize) -> Option<Vec<f32>> {
        let present = self
            .ngrams
            .of(word.as_bytes())
            .into_iter()
            .filter_map(|bucket| self.buckets.binary_search(&bucket).ok());
        let mut vector = vec![0.0; dim];
        let count = average(&mut vector, 0, present.map(|row| self.rows.row(row, dim)));
        (count > 0).then_some(vector)
    }
}

/// Turns the `sum` of `count` rows into the mean of those rows and `more`, rounding as fastText does.
/// Returns the number of rows.
pub(crate) fn average(sum: &mut [f32], mut count: usize, more: impl Iterator<Item: AsRef<[f32]>>) -> usize {
    for row in more {
        sum.iter_mut().zip(row.as_ref()).for_each(|(sum, value)| *sum += value);
        count += 1;
    }
    let share = (1.0 / count.max(1) as f64) as f32;
    sum.iter_mut().for_each(|sum| *sum *= share);
    count
}
