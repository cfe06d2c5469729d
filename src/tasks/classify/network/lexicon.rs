//! From a text to rows of a classifier's table.
//!
//! The table has a row for what is unknown, the row that starts every text, a row for each word pair, one for each
//! n-gram of characters, and then one for each word.

use std::ops::Range;

use hashbrown::HashMap;

use super::architecture::{Encoder, NetworkShape};
use super::splitter::WordSplitter;
use crate::engines::nn::Ids;
use crate::models::lookup::words::Words;
use crate::text::tokenizer::text::Text;

pub(crate) const UNKNOWN: u32 = 0;
pub(crate) const START: u32 = 1;

/// The first row after those two. In the key of a pair, words are numbered from here.
pub(crate) const FIRST: u32 = 2;

#[derive(Clone)]
pub(crate) struct Lexicon {
    pub splitter: WordSplitter,
    /// The [keys](pair_key) of neighbouring words that have a row together.
    pub pairs: Vec<u64>,
    /// The hashes of the n-grams.
    pub ngrams: Vec<u32>,
    pub words: Words,
    pair_rows: HashMap<u64, u32>,
    ngram_rows: HashMap<u32, u32>,
}

pub(crate) fn pair_key(first: u32, second: u32) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}

pub(crate) fn words_of_pair(key: u64) -> [u32; 2] {
    [(key >> 32) as u32, key as u32]
}

impl Lexicon {
    pub fn new(splitter: WordSplitter, pairs: Vec<u64>, ngrams: Vec<u32>, words: Words) -> Self {
        let pair_rows = pairs.iter().copied().zip(FIRST..).collect();
        let ngram_rows = ngrams.iter().copied().zip(FIRST + pairs.len() as u32..).collect();
        Self { splitter, pairs, ngrams, words, pair_rows, ngram_rows }
    }

    pub fn rows_of_ngrams(&self) -> Range<usize> {
        FIRST as usize + self.pairs.len()..self.first_word()
    }

    /// The row of the first word.
    pub fn first_word(&self) -> usize {
        FIRST as usize + self.pairs.len() + self.ngrams.len()
    }

    pub fn rows(&self) -> usize {
        self.first_word() + self.words.len()
    }

    /// How many of a text's rows are not n-grams. A linear classifier divides by the square root of this, so that a word
    /// counts the same whether it has a row or its n-grams stand in.
    pub fn linear_length(&self, text: &[u32]) -> f32 {
        let ngrams = self.rows_of_ngrams();
        text.iter().filter(|&&row| !ngrams.contains(&(row as usize))).count() as f32
    }

    /// The rows of each word's n-grams.
    pub fn ngrams_of_words(&self, shape: &NetworkShape) -> Ids {
        let mut all = Ids::default();
        let mut rows = Vec::new();
        for word in (0..self.words.len()).map(|place| self.words.get(place)) {
            if let Some(ngrams) = shape.ngrams() {
                ngrams.for_each(word.as_bytes(), |hash| rows.extend(self.ngram_rows.get(&hash)));
            }
            all.push(rows.drain(..));
        }
        all
    }

    /// The rows of each text, and how many texts were cut at `max_words`. A word's n-grams follow it, and pairs come last.
    pub fn encode<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a Text>,
        shape: &NetworkShape,
    ) -> (Ids, usize) {
        let find = self.words.finder();
        let first_word = self.first_word() as u32;
        let mut all = Ids::default();
        let mut cut = 0;
        // In a mean, what is unknown still counts, so that leaving a row out changes no other row's share.
        let ngrams = shape.ngrams();
        let unknown_ngram = (shape.encoder == Encoder::Mean && !shape.is_linear).then_some(UNKNOWN);
        let mut rows = Vec::new();
        let mut numbers = Vec::new();
        let mut seen = Vec::new();
        // Any text has known letters, so with those it takes a known word, or a third of the n-grams, to be known.
        let needs_third = shape.is_linear && ngrams.is_some_and(|ngrams| ngrams.min == 1);
        for text in texts {
            let mut walked = 0;
            rows.push(START);
            numbers.push(START);
            let add = |word: &str| {
                let place = find(word).map(|place| place as u32);
                rows.push(place.map_or(UNKNOWN, |place| first_word + place));
                numbers.push(place.map_or(UNKNOWN, |place| FIRST + place));
                if let Some(ngrams) = ngrams.filter(|_| place.is_none() || !shape.is_linear) {
                    ngrams.for_each(word.as_bytes(), |hash| {
                        walked += 1;
                        rows.extend(self.ngram_rows.get(&hash).copied().or(unknown_ngram))
                    });
                }
            };
            cut += usize::from(self.splitter.for_each_word(
                text,
                shape.max_words,
                &|word| find(word).is_some(),
                add,
            ));
            if needs_third
                && 3 * (rows.len() - numbers.len()) < walked
                && numbers.iter().all(|&word| word < FIRST)
            {
                rows.retain(|&row| row < FIRST);
            }
            if !self.pairs.is_empty() {
                let row = |pair: &[u32]| {
                    self.pair_rows.get(&pair_key(pair[0], pair[1])).copied().unwrap_or(UNKNOWN)
                };
                rows.extend(numbers.windows(2).map(row));
            }
            if shape.binary_counts {
                remove_repeats(&mut rows, &mut seen);
            }
            numbers.clear();
            all.push(rows.drain(..));
        }
        (all, cut)
    }
}

/// Keeps the first of each row, and every [`UNKNOWN`]. `seen` is the memory of a hash table.
fn remove_repeats(rows: &mut Vec<u32>, seen: &mut Vec<u32>) {
    let bits = (4 * rows.len()).next_power_of_two().ilog2();
    seen.clear();
    seen.resize(1 << bits, UNKNOWN);
    let mut kept = 0;
    for at in 0..rows.len() {
        let row = rows[at];
        let mut slot = (u64::from(row).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize;
        while row != UNKNOWN && seen[slot] != UNKNOWN && seen[slot] != row {
            slot = (slot + 1) & (seen.len() - 1);
        }
        rows[kept] = row;
        kept += usize::from(row == UNKNOWN || std::mem::replace(&mut seen[slot], row) != row);
    }
    rows.truncate(kept);
}
