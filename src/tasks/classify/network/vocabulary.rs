//! The words, word pairs and n-grams that occur in the examples, and their starting rows.
//!
//! Training works on a table of these alone, so its cost does not grow with the number of word vectors. The words
//! that the vectors lack come first, then the others; the rest of the vectors are added when it is over.

use std::cmp::Reverse;
use std::hash::Hash;

use hashbrown::HashMap;

use super::architecture::{Encoder, NetworkShape};
use super::lexicon::{FIRST, Lexicon, START, pair_key};
use super::splitter::WordSplitter;
use crate::base::error::Result;
use crate::engines::nn::{Ids, Random};
use crate::models::Embeddings;
use crate::models::lookup::words::Words;
use crate::tasks::classify::data::dataset::ExampleSplit;

/// A word pair or an n-gram gets a row if it occurs at least this often.
const MIN_COUNT: u32 = 2;

/// The rows of the pairs, and those of the n-grams, hold at most this many values: 200,000 rows of 128.
const MAX_VALUES: usize = 25_600_000;

/// The root mean square of the vectors' values once they are scaled, which lets one learning rate suit any.
const TARGET_RMS: f32 = 0.25;

pub(crate) struct TrainingWords<'a> {
    pub lexicon: Lexicon,
    vectors: Option<ScaledVectors<'a>>,
    /// How many of the lexicon's words the vectors lack.
    pub new_words: usize,
    /// The training texts' words: all, and those that the vectors have.
    pub tokens: usize,
    pub known_tokens: usize,
    /// How many training texts hold no word.
    pub empty_texts: usize,
}

struct ScaledVectors<'a> {
    vectors: &'a Embeddings,
    /// The mean of the vectors, which is subtracted from each before it is multiplied by `factor`.
    centre: Vec<f32>,
    factor: f32,
}

struct CountedWord {
    text: String,
    is_known: bool,
    /// How often the word occurs in the training texts.
    count: u32,
}

impl<'a> TrainingWords<'a> {
    pub fn new(
        dataset: &ExampleSplit,
        vectors: Option<&'a Embeddings>,
        shape: &NetworkShape,
        with_pairs: bool,
    ) -> Result<Self> {
        // For now, words are numbered as they come.
        let mut numbers = HashMap::<String, u32>::new();
        let mut met = Vec::new();
        let splitter = WordSplitter::of(vectors);
        let mut texts = Ids::default();
        let mut ids = Vec::new();
        let known = |word: &str| vectors.is_some_and(|vectors| vectors.index(word).is_some());
        for (place, (text, _)) in dataset.training.iter().chain(&dataset.held_out).enumerate() {
            splitter.for_each_word(text, shape.max_words, &known, |word| {
                ids.push(*numbers.entry_ref(word).or_insert_with(|| {
                    met.push(CountedWord { text: word.into(), is_known: known(word), count: 0 });
                    met.len() as u32 - 1
                }));
            });
            if place < dataset.training.len() {
                ids.iter().for_each(|&id| met[id as usize].count = met[id as usize].count.saturating_add(1));
                texts.push(ids.iter().copied());
            }
            ids.clear();
        }

        // A new word that only held-out texts have stays unknown, as it would be in prediction.
        let mut order: Vec<usize> =
            (0..met.len()).filter(|&id| met[id].is_known || met[id].count > 0).collect();
        order.sort_by_key(|&id| met[id].is_known);
        let mut renumbered = vec![0; met.len()];
        order.iter().zip(FIRST..).for_each(|(&id, number)| renumbered[id] = number);

        let most = MAX_VALUES / shape.dim.max(32);
        let mut pairs = HashMap::new();
        let mut ngrams = HashMap::new();
        for text in texts.iter().filter(|_| with_pairs) {
            text.iter().map(|&id| renumbered[id as usize]).fold(START, |first, second| {
                add(&mut pairs, pair_key(first, second), 1);
                second
            });
        }
        if let Some(lengths) = shape.ngrams() {
            met.iter().for_each(|word| {
                lengths.for_each(word.text.as_bytes(), |hash| add(&mut ngrams, hash, word.count))
            });
        }
        let words = Words::new(order.iter().map(|&id| &met[id].text))?;
        Ok(Self {
            lexicon: Lexicon::new(splitter, commonest(pairs, most), commonest(ngrams, most), words),
            vectors: vectors.map(ScaledVectors::new),
            new_words: order.partition_point(|&id| !met[id].is_known),
            tokens: texts.all().len(),
            known_tokens: met.iter().filter(|word| word.is_known).map(|word| word.count as usize).sum(),
            empty_texts: texts.iter().filter(|text| text.is_empty()).count(),
        })
    }

    /// The first row that came from the vectors.
    pub fn first_known_row(&self) -> usize {
        self.lexicon.first_word() + self.new_words
    }

    /// The rows to start from. A new word's is made from its subwords where the vectors have them.
    pub fn table(&self, shape: &NetworkShape, random: &mut Random) -> Vec<f32> {
        let dim = shape.dim;
        let words = &self.lexicon.words;
        let mut table = Vec::with_capacity(self.lexicon.rows() * dim);
        table.resize(dim, 0.0);
        table.extend(random.uniform(dim, TARGET_RMS));
        table.resize(self.lexicon.first_word() * dim, 0.0);
        // In a mean with no vectors, a word that training has hardly moved should say nothing.
        let bound =
            if shape.encoder == Encoder::Mean && self.vectors.is_none() { 0.0 } else { TARGET_RMS / 2.0 };
        for word in (0..words.len()).map(|place| words.get(place)) {
            match self.vectors.as_ref().and_then(|scaled| Some((scaled, scaled.vectors.get(word)?))) {
                Some((scaled, vector)) => table.extend(scaled.of(&vector)),
                None => table.extend(random.uniform(dim, bound)),
            }
        }
        table
    }

    /// Adds to the trained `table` those of the vectors' first `keep` words that it lacks.
    pub fn finish(self, table: &[f32], keep: usize) -> Result<(Lexicon, Vec<f32>)> {
        let Some(scaled @ ScaledVectors { vectors, .. }) = &self.vectors else {
            return Ok((self.lexicon, table.into()));
        };
        let mut lexicon = self.lexicon;
        let mut is_wanted = vec![true; vectors.len().min(keep)];
        let trained = || (0..lexicon.words.len()).map(|place| lexicon.words.get(place));
        for row in trained().filter_map(|word| vectors.index(word)).filter(|&row| row < keep) {
            is_wanted[row] = false;
        }
        let rest = || (0..is_wanted.len()).filter(|&row| is_wanted[row]);
        let mut whole = Vec::with_capacity(table.len() + rest().count() * vectors.dim());
        whole.extend_from_slice(table);
        rest().for_each(|row| whole.extend(scaled.of(&vectors.row(row))));
        lexicon.words = Words::new(trained().chain(rest().filter_map(|row| vectors.word(row))))?;
        Ok((lexicon, whole))
    }
}

fn add<K: Eq + Hash>(counts: &mut HashMap<K, u32>, key: K, more: u32) {
    let count = counts.entry(key).or_default();
    *count = count.saturating_add(more);
}

fn commonest<K: Copy + Ord>(counts: HashMap<K, u32>, most: usize) -> Vec<K> {
    let mut common: Vec<_> = counts.into_iter().filter(|&(_, count)| count >= MIN_COUNT).collect();
    common.sort_unstable_by_key(|&(key, count)| (Reverse(count), key));
    common.into_iter().take(most).map(|(key, _)| key).collect()
}

impl<'a> ScaledVectors<'a> {
    fn new(vectors: &'a Embeddings) -> Self {
        let (centre, factor) = standardisation(vectors);
        Self { vectors, centre, factor }
    }

    fn of(&self, vector: &[f32]) -> impl Iterator<Item = f32> {
        vector.iter().zip(&self.centre).map(|(value, centre)| (value - centre) * self.factor)
    }
}

/// The mean of the first, and so commonest, vectors, and the factor that brings them to [`TARGET_RMS`] around it.
fn standardisation(vectors: &Embeddings) -> (Vec<f32>, f32) {
    let dim = vectors.dim();
    let rows = vectors.len().min(20_000);
    let mut sums = vec![0.0; dim];
    let mut squares = 0.0;
    for row in 0..rows {
        for (sum, &value) in sums.iter_mut().zip(&*vectors.row(row)) {
            *sum += f64::from(value) / rows as f64;
            squares += f64::from(value).powi(2) / rows as f64;
        }
    }
    let spread = ((squares - sums.iter().map(|mean| mean * mean).sum::<f64>()) / dim as f64).sqrt();
    let factor = if spread > 1e-6 * squares.sqrt() { TARGET_RMS / spread as f32 } else { 1.0 };
    (sums.iter().map(|&mean| mean as f32).collect(), factor)
}
