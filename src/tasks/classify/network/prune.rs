//! Leaves rows out of a classifier's table. What had such a row is unknown from then on.

use super::architecture::NetworkShape;
use super::lexicon::{FIRST, Lexicon, UNKNOWN, pair_key, words_of_pair};
use crate::base::error::Result;
use crate::engines::algebra::lanes;
use crate::engines::nn::Ids;
use crate::models::compress::budget::keep_within;
use crate::models::lookup::words::Words;

/// By default, rows are left out while they have no more than this share of all importance together.
const NEGLIGIBLE: f64 = 0.01;

/// A linear classifier's rows are narrow, and its commonest words hold most of the importance, so it loses less.
const NEGLIGIBLE_IF_LINEAR: f64 = 0.002;

/// A table with fewer rows is too small to be worth pruning.
const FEWEST_ROWS: usize = 10_000;

/// What is rare in the training texts is rarer still in new ones: this is subtracted from each count.
pub(crate) const DISCOUNT: f32 = 0.75;

/// A linear classifier's n-grams can stand in for a word that occurs this often or less. For a commoner word they would
/// take too long.
const RARE: u32 = 2;

/// A word's n-grams mostly pull the same way, so each matters this many times more than its own length says.
const TOGETHER: f32 = 10.0;

/// A lexicon with its rows.
pub(crate) struct LexiconRows<'a> {
    pub lexicon: &'a Lexicon,
    pub values: &'a [f32],
    /// For each row, how much the texts' vectors would change without it: how often it is expected, times its squared
    /// distance from what would take its place.
    pub importance: Vec<f32>,
}

impl<'a> LexiconRows<'a> {
    /// `texts` are the training texts.
    pub fn new(lexicon: &'a Lexicon, values: &'a [f32], texts: &Ids, shape: &NetworkShape) -> Self {
        let dim = values.len() / lexicon.rows();
        let mut counts = vec![0u32; lexicon.rows()];
        let ngrams = if shape.is_linear { lexicon.ngrams_of_words(shape) } else { Ids::default() };
        texts.all().iter().for_each(|&row| counts[row as usize] = counts[row as usize].saturating_add(1));
        // Only unknown words take a linear classifier's n-grams, so each word counts once for those.
        ngrams.all().iter().for_each(|&row| counts[row as usize] = counts[row as usize].saturating_add(1));
        let mut instead = vec![0.0; dim];
        let importance = |(row, (own, count)): (usize, (&[f32], u32))| {
            // Of the words that only the vectors have, the first are the commonest.
            let unseen = (1.0 - DISCOUNT) * (1.0 - row as f32 / lexicon.rows() as f32);
            instead.copy_from_slice(&values[UNKNOWN as usize * dim..][..dim]);
            if shape.is_linear && row >= lexicon.first_word() && count <= RARE {
                lanes::add_rows(values, ngrams.sequence(row - lexicon.first_word()), &mut instead);
            }
            let distance: f32 = own.iter().zip(&instead).map(|(own, instead)| (own - instead).powi(2)).sum();
            let factor =
                if shape.is_linear && lexicon.rows_of_ngrams().contains(&row) { TOGETHER } else { 1.0 };
            (count as f32 - DISCOUNT).max(unseen) * distance * factor
        };
        Self {
            lexicon,
            values,
            importance: values.chunks_exact(dim).zip(counts).enumerate().map(importance).collect(),
        }
    }

    /// The rows to keep by default. Those from `first_known` on came from the word vectors, and all stay.
    pub fn rows_that_matter(&self, first_known: usize, shape: &NetworkShape) -> Vec<bool> {
        let mut is_kept = vec![true; self.lexicon.rows()];
        if first_known < FEWEST_ROWS {
            return is_kept;
        }
        let mut order: Vec<_> = (FIRST as usize..first_known).collect();
        order.sort_by(|&a, &b| self.importance[a].total_cmp(&self.importance[b]));
        let negligible = if shape.is_linear { NEGLIGIBLE_IF_LINEAR } else { NEGLIGIBLE };
        let mut allowed = negligible * order.iter().map(|&row| f64::from(self.importance[row])).sum::<f64>();
        for row in order {
            allowed -= f64::from(self.importance[row]);
            is_kept[row] = allowed <= 0.0;
        }
        self.keep_words_of_pairs(&mut is_kept);
        is_kept
    }

    pub fn keep_words_of_pairs(&self, is_kept: &mut [bool]) {
        for row in FIRST as usize..self.lexicon.rows_of_ngrams().start {
            let is_pair_kept = is_kept[row];
            self.words_of(row).for_each(|word| is_kept[word] |= is_pair_kept);
        }
    }

    /// The most important rows that take `budget` bytes at most, if each takes `bytes`.
    pub fn rows_within(&self, budget: usize, bytes: impl Fn(usize) -> usize) -> Vec<bool> {
        let mut is_kept: Vec<_> = (0..self.lexicon.rows()).map(|row| row < FIRST as usize).collect();
        keep_within(&mut is_kept, budget, &self.importance, bytes, |row| self.words_of(row));
        is_kept
    }

    /// The rows of the words that a pair's row needs. Other rows need none.
    fn words_of(&self, row: usize) -> impl Iterator<Item = usize> {
        let words =
            self.lexicon.pairs.get(row - FIRST as usize).into_iter().flat_map(|&key| words_of_pair(key));
        words.filter_map(|word| Some(self.lexicon.first_word() + word.checked_sub(FIRST)? as usize))
    }

    /// A lexicon and a table of the rows that are kept. With a pair, its words must be.
    pub fn keep(&self, is_kept: &[bool]) -> Result<(Lexicon, Vec<f32>)> {
        let mut values = Vec::new();
        kept(self.values.chunks_exact(self.values.len() / is_kept.len()), is_kept)
            .for_each(|row| values.extend_from_slice(row));
        Ok((self.lexicon_of(is_kept)?, values))
    }

    pub fn lexicon_of(&self, is_kept: &[bool]) -> Result<Lexicon> {
        let Lexicon { splitter, pairs, ngrams, words, .. } = self.lexicon;
        let of_words = &is_kept[self.lexicon.first_word()..];
        let mut numbers: Vec<u32> = (0..FIRST + words.len() as u32).collect();
        kept(&mut numbers[FIRST as usize..], of_words).zip(FIRST..).for_each(|(number, new)| *number = new);
        let renumbered = |&key: &u64| {
            let [first, second] = words_of_pair(key).map(|word| numbers[word as usize]);
            pair_key(first, second)
        };
        let lexicon = Lexicon::new(
            splitter.clone(),
            kept(pairs, &is_kept[FIRST as usize..]).map(renumbered).collect(),
            kept(ngrams, &is_kept[self.lexicon.rows_of_ngrams()]).copied().collect(),
            Words::new(kept(0..words.len(), of_words).map(|word| words.get(word)))?,
        );
        Ok(lexicon)
    }
}

fn kept<T>(all: impl IntoIterator<Item = T>, is_kept: &[bool]) -> impl Iterator<Item = T> {
    all.into_iter().zip(is_kept).filter_map(|(one, is_kept)| is_kept.then_some(one))
}
