//! How much each word counts in the vector of a text, and the sum of a text's words.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64;

use super::embeddings::Embeddings;
use crate::base::error::{Error, Result, check_finite};
use crate::base::flags::WEIGHTING;
use crate::base::random::Random;
use crate::engines::algebra::lanes::{self, vectorised};
use crate::engines::search::codes::Values;
use crate::text::Tokenizer;

/// Under [`Weighting::Idf`], a word with a larger share of the corpus than this counts next to nothing.
const COMMON_SHARE: f64 = 1e-2;

/// Under [`Weighting::Idf`], all words with a smaller share than this count about the same.
const RARE_SHARE: f64 = 1e-6;

/// The length of an unknown number's vector, as a share of the words' mean length.
const NUMBER_LENGTH: f64 = 0.7;

/// How many rows are added up in single precision at once.
const ROWS_AT_ONCE: usize = 128;

/// The most rows that wait to be added. A multiple of [`ROWS_AT_ONCE`].
pub(super) const MOST_WAITING: usize = 1 << 16;

/// Weights are divided by this during a sum in single precision, so that it cannot overflow.
const HEADROOM: f32 = 4096.0;

/// How much each token counts in the vector of a text. Where a model has no counts, the words' shares of the corpus
/// follow from their rows by Zipf's law.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Weighting {
    /// Every word has the same weight.
    #[default]
    Mean,
    /// The best for comparing texts, and what a [`TextEncoder`](crate::TextEncoder) uses. A word with the share `p` of
    /// the corpus counts `ln(1 + 0.01 / (p + 0.000001))`, and the sum is brought to length 1. A number that the model
    /// lacks gets a fixed random vector, so that it matches itself.
    Idf,
    /// Smooth inverse frequency: a word with the share `p` of the corpus counts `a / (a + p)`, for this `a`, and an unseen
    /// one counts 1. 0.001 is usual.
    Sif(f64),
    /// The sentence vector of fastText's unsupervised models: the text is cut only at ASCII white space, each
    /// token's vector is brought to length 1, and those are averaged. A fastText classifier's vectors are refused.
    Fasttext,
}

impl std::str::FromStr for Weighting {
    type Err = Error;

    /// `idf`, `mean`, `fasttext`, or `sif` with its usual parameter.
    fn from_str(name: &str) -> Result<Self> {
        match name {
            "idf" => Ok(Self::Idf),
            "mean" => Ok(Self::Mean),
            "sif" => Ok(Self::Sif(1e-3)),
            "fasttext" => Ok(Self::Fasttext),
            _ => {
                Err(Error::setting(format!("there is no weighting {name:?}; use idf, mean, sif or fasttext")))
            }
        }
    }
}

/// What the weights need to know about the whole vocabulary.
#[derive(Clone, Copy, Default)]
pub(crate) struct VocabularyTotals {
    count: f64,
    mean_length: f64,
}

/// Adds up the weighted vectors of a text's tokens, on one thread.
#[derive(Clone)]
pub(crate) struct TokenSum<'a> {
    model: &'a Embeddings,
    weighting: Weighting,
    counts: Option<&'a [u64]>,
    totals: VocabularyTotals,
    rows: Values<'a>,
    /// Each word's weight under [`Weighting::Idf`].
    idf: &'a [f32],
    /// The rows of the words that are not in `sum` yet.
    pub waiting: Vec<u32>,
    /// The sum of some waiting rows, while it is made.
    partial: Vec<f32>,
    decoded: Vec<f32>,
    sum: Vec<f64>,
    /// How many known tokens are in `sum`.
    known: usize,
}

impl<'a> TokenSum<'a> {
    /// Fails if the weighting does not suit the model.
    pub fn new(model: &'a Embeddings, weighting: Weighting) -> Result<Self> {
        check(model, weighting)?;
        let mut sum = Self {
            model,
            weighting,
            counts: model.counts().filter(|counts| counts[0] > 0),
            totals: VocabularyTotals::default(),
            rows: model.input.values(),
            idf: &[],
            waiting: Vec::new(),
            partial: vec![0.0; model.dim],
            decoded: vec![0.0; model.dim],
            sum: vec![0.0; model.dim],
            known: 0,
        };
        if matches!(weighting, Weighting::Idf | Weighting::Sif(_)) {
            sum.totals = *model.cache.totals.get_or_init(|| VocabularyTotals {
                count: (0..model.len()).map(|row| sum.count(row)).sum(),
                mean_length: model.norms.iter().copied().map(f64::from).sum::<f64>() / model.len() as f64,
            });
        }
        if weighting == Weighting::Idf {
            let weights = || (0..model.len()).map(|row| sum.weight(|| sum.count(row)) as f32).collect();
            sum.idf = model.cache.idf.get_or_init(weights).as_slice();
        }
        Ok(sum)
    }

    fn count(&self, row: usize) -> f64 {
        self.counts.map_or_else(|| 1.0 / (row + 1) as f64, |counts| counts[row] as f64)
    }

    /// The weight of a word that was seen `count` times. Under [`Weighting::Fasttext`] it is yet to be divided by the
    /// length of the word's vector.
    fn weight(&self, count: impl FnOnce() -> f64) -> f64 {
        match self.weighting {
            Weighting::Mean | Weighting::Fasttext => 1.0,
            Weighting::Idf => (1.0 + COMMON_SHARE / (count() / self.totals.count + RARE_SHARE)).ln(),
            Weighting::Sif(a) => 1.0 / (1.0 + count() / (a * self.totals.count)),
        }
    }

    /// Adds a token, unless the model can make nothing of it.
    pub fn add(&mut self, token: &str) {
        let mut waiting = std::mem::take(&mut self.waiting);
        self.list_or_add(token, &mut waiting);
        self.waiting = waiting;
        if self.waiting.len() == MOST_WAITING {
            self.add_waiting();
        }
    }

    /// Appends a word's row to `rows`, which the caller must bring into [`waiting`](Self::waiting). Any other token
    /// that counts is added at once. Returns true if it was.
    pub fn list_or_add(&mut self, token: &str, rows: &mut Vec<u32>) -> bool {
        match self.model.find(token) {
            Some(row) if self.weighting != Weighting::Fasttext => {
                rows.push(row as u32);
                false
            }
            row => self.add_in_double_precision(token, row),
        }
    }

    fn add_waiting(&mut self) {
        let [mut partial, mut decoded] = [&mut self.partial, &mut self.decoded].map(std::mem::take);
        let mut sum = std::mem::take(&mut self.sum);
        let weight = |row: u32| match self.idf.get(row as usize) {
            Some(weight) => weight / HEADROOM,
            None => self.weight(|| self.count(row as usize)) as f32 / HEADROOM,
        };
        vectorised! {
            for rows in self.waiting.chunks(ROWS_AT_ONCE) {
                match self.rows {
                    Values::Floats(table) => lanes::add_weighted_rows(table, rows, weight, &mut partial),
                    Values::Codes(_) => {
                        for &row in rows {
                            lanes::add_scaled(&mut partial, weight(row), self.rows.row(row as usize, &mut decoded));
                        }
                    }
                }
                for (sum, partial) in sum.iter_mut().zip(&mut partial) {
                    *sum += f64::from(HEADROOM) * f64::from(std::mem::take(partial));
                }
            }
        }
        (self.partial, self.decoded, self.sum) = (partial, decoded, sum);
        self.known += self.waiting.len();
        self.waiting.clear();
    }

    /// Says whether the token, which has this `row`, has added anything.
    fn add_in_double_precision(&mut self, token: &str, row: Option<usize>) -> bool {
        let mut weight = self.weight(|| row.map_or(0.0, |row| self.count(row)));
        let vector = match row {
            Some(row) => Some(Cow::Borrowed(self.rows.row(row, &mut self.decoded))),
            None => self.model.subwords.as_ref().and_then(|_| self.model.get(token)),
        };
        let Some(vector) = vector else { return self.add_number(token, weight) };
        if self.weighting == Weighting::Fasttext {
            match vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt() {
                0.0 => return false,
                length => weight /= length,
            }
        }
        let sum = &mut self.sum[..];
        let vector = &*vector;
        vectorised! {
            for (sum, &value) in sum.iter_mut().zip(vector) {
                *sum += weight * f64::from(value);
            }
        }
        self.known += 1;
        true
    }

    /// Adds the vector of an unknown token if that is a number. Its values have one size, and signs from its hash.
    fn add_number(&mut self, token: &str, weight: f64) -> bool {
        let metadata = &self.model.metadata;
        let has_ids = metadata.integer_ids || metadata.tokenizer == Some(Tokenizer::Whitespace);
        if self.weighting != Weighting::Idf || has_ids || !token.starts_with(|c: char| c.is_ascii_digit()) {
            return false;
        }
        let size = weight * NUMBER_LENGTH * self.totals.mean_length / (self.sum.len() as f64).sqrt();
        let mut random = Random::new(xxh3_64(token.as_bytes()));
        for block in self.sum.chunks_mut(64) {
            let signs = random.bits();
            (0..).zip(block).for_each(|(bit, sum)| *sum += if signs >> bit & 1 == 1 { size } else { -size });
        }
        true
    }

    /// Writes the vector of the tokens so far, says whether any was known, and starts the next text.
    pub fn finish(&mut self, vector: &mut [f32]) -> Result<bool> {
        self.add_waiting();
        let is_known = self.known > 0;
        let divisor = match self.weighting {
            Weighting::Idf => vectorised!(lanes::dot_f64(&self.sum, &self.sum)).sqrt().max(f64::MIN_POSITIVE),
            _ => self.known as f64,
        };
        self.take(divisor, vector);
        if !is_known {
            vector.fill(0.0);
        }
        check_finite(vector).map(|()| is_known)
    }

    /// Writes what `token` adds to the sum of any text. It is zeros for a token that is left out.
    pub fn weighted_row(&mut self, token: &str, row: &mut [f32]) {
        self.add_in_double_precision(token, self.model.find(token));
        self.take(1.0, row);
    }

    fn take(&mut self, divisor: f64, to: &mut [f32]) {
        let sum = &mut self.sum[..];
        let factor = 1.0 / divisor;
        vectorised! {
            for (to, sum) in to.iter_mut().zip(sum) {
                *to = (std::mem::take(sum) * factor) as f32;
            }
        }
        self.known = 0;
    }
}

fn check(model: &Embeddings, weighting: Weighting) -> Result<()> {
    Err(Error::setting(match weighting {
        _ if model.metadata.of_texts => {
            "this model holds the vectors of texts, and none of words; give the model that made them, or export it \
             to a .vec file if its ids are words"
                .into()
        }
        Weighting::Mean => return Ok(()),
        _ if model.metadata.pooling.is_some() => {
            format!("the rows of a static model are weighted already; leave out {WEIGHTING}")
        }
        Weighting::Fasttext if model.metadata.supervised => {
            "these are the vectors of a fastText classifier, whose sentence vectors are made in another way than this \
             weighting's; use the mean, or an unsupervised model"
                .into()
        }
        Weighting::Sif(a) if !(a > 0.0 && a.is_finite()) => {
            format!("SIF's parameter is {a}; use a number above 0, such as 0.001")
        }
        _ => return Ok(()),
    }))
}
