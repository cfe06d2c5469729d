//! The words and word pairs that occur in the examples, and their starting rows.
//!
//! Training works on a table of these alone, so its cost does not grow with the number of word vectors. The words
//! that the vectors lack come first, then the others; the rest of the vectors are added when it is over.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::dataset::Dataset;
use super::lexicon::{FIRST, Lexicon, Pairs, START, UNKNOWN, WordSplitter};
use crate::error::Result;
use crate::model::Embeddings;
use crate::model::words::Words;
use crate::nn::{Ids, Random};

/// A word pair gets a row if it occurs at least this often, and is among the commonest [`MAX_PAIRS`].
const MIN_PAIR_COUNT: u32 = 2;
const MAX_PAIRS: usize = 200_000;

/// The root mean square of the vectors' values once they are scaled, which lets one learning rate suit any.
const TARGET_RMS: f32 = 0.25;

pub(super) struct Vocabulary<'a> {
    vectors: &'a Embeddings,
    words: Vec<String>,
    /// How many of `words` the vectors lack.
    pub new_words: usize,
    pairs: Pairs,
    /// The mean of the vectors, which is subtracted from each before it is multiplied by `factor`.
    centre: Vec<f32>,
    factor: f32,
}

/// The dataset's texts as rows of the table.
pub(super) struct Encoded {
    pub training: Ids,
    pub held_out: Ids,
    /// How many texts were cut.
    pub cut: usize,
    /// The training texts' words: all, and those that the vectors have.
    pub words: usize,
    pub known_words: usize,
}

impl<'a> Vocabulary<'a> {
    pub fn new(
        dataset: &Dataset,
        vectors: &'a Embeddings,
        max_words: usize,
        with_pairs: bool,
    ) -> (Self, Encoded) {
        // For now, words are numbered as they come.
        let (mut numbers, mut met) = (HashMap::<String, u32>::new(), Vec::new());
        let (mut texts, mut ids, mut cut) = (Ids::default(), Vec::new(), 0);
        let known = |word: &str| vectors.index(word).is_some();
        for (place, (text, _)) in dataset.training.iter().chain(&dataset.held_out).enumerate() {
            cut += usize::from(WordSplitter::of(vectors).for_each_word(text, max_words, &known, |word| {
                ids.push(*numbers.entry_ref(word).or_insert_with(|| {
                    met.push((word.to_owned(), known(word), place < dataset.training.len()));
                    met.len() as u32 - 1
                }));
            }));
            texts.push(ids.drain(..));
        }

        // A new word that only held-out texts have stays unknown, as it would be in prediction.
        let (mut words, mut renumbered, mut new_words) = (Vec::new(), vec![UNKNOWN; met.len()], 0);
        for wanted in [false, true] {
            new_words = words.len();
            for ((word, known, trained), id) in met.iter_mut().zip(&mut renumbered) {
                if *known == wanted && (*known || *trained) {
                    *id = FIRST + words.len() as u32;
                    words.push(std::mem::take(word));
                }
            }
        }
        let renumber = |text: &[u32]| {
            [START].into_iter().chain(text.iter().map(|&id| renumbered[id as usize])).collect::<Vec<_>>()
        };
        let training = || texts.iter().take(dataset.training.len());
        let pairs = if with_pairs { common_pairs(training().map(renumber)) } else { Pairs::default() };
        let rows = |text| {
            let mut ids = renumber(text);
            pairs.expand(&mut ids);
            ids
        };
        let encoded = Encoded {
            training: training().map(rows).collect(),
            held_out: texts.iter().skip(dataset.training.len()).map(rows).collect(),
            cut,
            words: training().map(<[u32]>::len).sum(),
            known_words: training().flatten().filter(|&&id| met[id as usize].1).count(),
        };
        let (centre, factor) = standardisation(vectors);
        (Self { vectors, words, new_words, pairs, centre, factor }, encoded)
    }

    pub fn rows(&self) -> usize {
        FIRST as usize + self.pairs.keys.len() + self.words.len()
    }

    /// The first row that came from the vectors.
    pub fn first_known_row(&self) -> usize {
        self.rows() - self.words.len() + self.new_words
    }

    /// The rows to start from. A new word's is made from its subwords where the vectors have them.
    pub fn table(&self, random: &mut Random) -> Vec<f32> {
        let dim = self.vectors.dim();
        let mut table = Vec::with_capacity(self.rows() * dim);
        table.resize(dim, 0.0);
        table.extend(random.uniform(dim, TARGET_RMS));
        table.resize((self.rows() - self.words.len()) * dim, 0.0);
        for word in &self.words {
            match self.vectors.get(word) {
                Some(vector) => table.extend(self.scaled(&vector)),
                None => table.extend(random.uniform(dim, TARGET_RMS / 2.0)),
            }
        }
        table
    }

    fn scaled(&self, vector: &[f32]) -> impl Iterator<Item = f32> {
        vector.iter().zip(&self.centre).map(|(value, centre)| (value - centre) * self.factor)
    }

    /// Adds to the trained `table` those of the vectors' first `keep` words that it lacks.
    pub fn finish(self, table: &[f32], keep: usize) -> Result<(Lexicon, Vec<f32>)> {
        let mut is_wanted = vec![true; self.vectors.len().min(keep)];
        for row in self.words.iter().filter_map(|word| self.vectors.index(word)).filter(|&row| row < keep) {
            is_wanted[row] = false;
        }
        let rest = || (0..is_wanted.len()).filter(|&row| is_wanted[row]);
        let mut whole = Vec::with_capacity(table.len() + rest().count() * self.vectors.dim());
        whole.extend_from_slice(table);
        rest().for_each(|row| whole.extend(self.scaled(self.vectors.row(row))));
        let words =
            self.words.iter().map(String::as_str).chain(rest().filter_map(|row| self.vectors.word(row)));
        Ok((
            Lexicon {
                splitter: WordSplitter::of(self.vectors),
                words: Words::new(words)?,
                pairs: self.pairs,
            },
            whole,
        ))
    }
}

fn common_pairs(texts: impl Iterator<Item = Vec<u32>>) -> Pairs {
    let mut counts = HashMap::<u64, u32>::new();
    for text in texts {
        for pair in text.windows(2) {
            let count = counts.entry(Pairs::key(pair[0], pair[1])).or_default();
            *count = count.saturating_add(1);
        }
    }
    let mut common: Vec<_> = counts.into_iter().filter(|&(_, count)| count >= MIN_PAIR_COUNT).collect();
    common.sort_unstable_by_key(|&(key, count)| (Reverse(count), key));
    Pairs::new(common.into_iter().take(MAX_PAIRS).map(|(key, _)| key).collect())
}

/// The mean of the first, and so commonest, vectors, and the factor that brings them to [`TARGET_RMS`] around it.
fn standardisation(vectors: &Embeddings) -> (Vec<f32>, f32) {
    let (dim, rows) = (vectors.dim(), vectors.len().min(20_000));
    let (mut sums, mut squares) = (vec![0.0; dim], 0.0);
    for row in 0..rows {
        for (sum, &value) in sums.iter_mut().zip(vectors.row(row)) {
            *sum += f64::from(value) / rows as f64;
            squares += f64::from(value).powi(2) / rows as f64;
        }
    }
    let spread = ((squares - sums.iter().map(|mean| mean * mean).sum::<f64>()) / dim as f64).sqrt();
    let factor = if spread > 1e-6 * squares.sqrt() { TARGET_RMS / spread as f32 } else { 1.0 };
    (sums.iter().map(|&mean| mean as f32).collect(), factor)
}
