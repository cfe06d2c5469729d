//! Words as the mean of several input rows: one of their own, and one for each bucket of their n-grams.

use rayon::prelude::*;

use crate::base::error::{Error, Result};
use crate::base::flags::{BUCKETS, DIM};
use crate::base::matrix::Matrix;
use crate::base::memory::check_memory;
use crate::models::Embeddings;
use crate::models::lookup::subwords::{Subwords, average};
use crate::text::vocab::lists::Lists;
use crate::text::vocab::subwords::Ngrams;

/// How many words are hashed at once.
const WAVE: usize = 1 << 16;

/// Only the buckets that are in use have rows. They follow the words' own, in rising order.
pub(crate) struct SubwordIndex {
    pub ngrams: Ngrams,
    pub buckets: Vec<u32>,
    /// Each word's own row, and then its buckets', once each.
    pub rows: Lists,
}

impl SubwordIndex {
    /// The buckets of `init` stay, if it has the same n-grams.
    pub fn new(ngrams: Ngrams, words: &[String], init: Option<&Embeddings>, dim: usize) -> Result<Self> {
        let mut lists = Lists::new();
        for (wave, words) in words.chunks(WAVE).enumerate() {
            let hashed: Vec<_> = words.par_iter().map(|word| distinct(ngrams.of(word.as_bytes()))).collect();
            for (own, buckets) in ((wave * WAVE) as u32..).zip(hashed) {
                lists.push([own].into_iter().chain(buckets));
            }
            check_memory("the list of the words' n-grams", 8 * lists.items.len() as u128)?;
        }
        let new = (0..words.len() as u32).flat_map(|word| &lists.get(word)[1..]);
        let old = init.and_then(|model| table_of(model, ngrams)).map_or(&[][..], |table| &table.buckets);
        let buckets = distinct(new.chain(old).copied().collect());

        let what = format!("the rows of {} n-gram buckets (see {BUCKETS}) at {}", buckets.len(), DIM.to(dim));
        check_memory(&format!("a model with {what}"), Matrix::bytes(2 * words.len() + buckets.len(), dim))?;
        if words.len() + buckets.len() > u32::MAX as usize {
            return Err(Error::limit(format!("{what} are too many to number; give fewer {BUCKETS}")));
        }
        let row_of = |bucket: &u32| (words.len() + buckets.partition_point(|other| other < bucket)) as u32;
        lists.items.par_iter_mut().for_each(|item| *item = row_of(item));
        (0..words.len()).for_each(|word| lists.items[lists.starts[word] as usize] = word as u32);
        Ok(Self { ngrams, buckets, rows: lists })
    }

    fn words(&self) -> usize {
        self.rows.starts.len() - 1
    }

    fn rows_of(&self, word: usize) -> impl Iterator<Item = usize> {
        self.rows.get(word as u32)[1..].iter().map(|&row| row as usize)
    }

    /// The rows of those buckets that `model` has, in its order.
    fn inherited(&self, model: &Embeddings) -> impl Iterator<Item = usize> {
        let old = table_of(model, self.ngrams).map_or(&[][..], |table| &table.buckets);
        old.iter().map(|bucket| self.words() + self.buckets.partition_point(|other| other < bucket))
    }

    /// Extends `frozen`, which is set for the words of `init`, to all the rows that `init`'s vectors are made of.
    pub fn freeze(&self, frozen: &mut [bool], init: &Embeddings) {
        for word in 0..self.words() {
            if frozen[word] {
                self.rows_of(word).for_each(|row| frozen[row] = true);
            }
        }
        self.inherited(init).for_each(|row| frozen[row] = true);
    }

    /// Sets the rows so that the words of `model`, whose own rows hold their whole vectors, come out at those.
    pub fn take_over(&self, input: &mut Matrix, model: &Embeddings, words: &[String]) {
        let dim = model.dim();
        let old: Vec<_> =
            (0..).zip(words).filter_map(|(row, word)| Some((row, model.index(word)?))).collect();
        let table = table_of(model, self.ngrams);
        if let Some(table) = table {
            self.inherited(model)
                .enumerate()
                .for_each(|(old, row)| table.rows.copy_row(old, input.row_mut(row)));
        } else {
            // A bucket starts at the mean of its words, so that unseen words make sense from the start.
            let mut met = vec![0.0f32; input.rows()];
            for &(word, index) in &old {
                for row in self.rows_of(word) {
                    met[row] += 1.0;
                    let values = input.row_mut(row).iter_mut().zip(model.input_row(index));
                    values.for_each(|(mean, value)| *mean += (value - *mean) / met[row]);
                }
            }
        }
        for (word, index) in old {
            if let Some(own) = table.and_then(|table| table.own.as_ref()) {
                input.fill(word, &own[index * dim..][..dim]);
                continue;
            }
            let count = self.rows.get(word as u32).len() as f32;
            let mut own: Vec<f32> = model.input_row(index).iter().map(|value| count * value).collect();
            for row in self.rows_of(word) {
                own.iter_mut().zip(input.row(row)).for_each(|(own, value)| *own -= value);
            }
            input.fill(word, &own);
        }
    }

    /// Writes the mean of a word's rows over the zeros of `mean`. `input` is packed.
    pub fn average(&self, word: usize, input: &[f32], mean: &mut [f32]) {
        let dim = mean.len();
        average(mean, 0, self.rows.get(word as u32).iter().map(|&row| &input[row as usize * dim..][..dim]));
    }
}

/// The n-gram rows of `model`, if they mean the same under `ngrams`.
pub(crate) fn table_of(model: &Embeddings, ngrams: Ngrams) -> Option<&Subwords> {
    // fastText's files may have a `min` of 0, which works as 1.
    model.subwords.as_ref().filter(|table| Ngrams { min: table.ngrams.min.max(1), ..table.ngrams } == ngrams)
}

fn distinct(mut buckets: Vec<u32>) -> Vec<u32> {
    buckets.par_sort_unstable();
    buckets.dedup();
    buckets
}
