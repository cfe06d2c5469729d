//! Words and their vectors.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::finishing::Finishing;
use super::pooling::Pooling;
use super::stored_rows::StoredRows;
use super::subwords::Subwords;
use super::weighting::VocabularyTotals;
use super::words::Words;
use crate::base::array::{Array, Floats};
use crate::base::error::{Error, Result};
use crate::base::matrix::MAX_DIM;
use crate::base::threads::PerThread;
use crate::engines::search::Shortlister;
use crate::engines::search::codes::Precision;
use crate::engines::search::index::SearchIndex;
use crate::models::companions::Companions;
use crate::models::storage::container::Container;
use crate::models::storage::format::Format;
use crate::text::Tokenizer;
use crate::text::tokenizer::word_cache::WordCache;
use crate::text::vocab::phrases::table::PhraseTable;

/// Words and their vectors. It never changes, so threads can share it, and a clone shares its memory.
///
/// A word's *index* is its row. In a trained model, and in most files, the commonest words come first.
/// Words that [`Trainer::init`](crate::Trainer::init) has added follow the older ones.
///
/// ```
/// # fn main() -> w2v::Result<()> {
/// let words = ["king", "queen", "apple"];
/// let embeddings = w2v::Embeddings::new(words, vec![0.9, 0.1, 0.8, 0.2, 0.0, 1.0], 2)?;
///
/// assert_eq!(*embeddings.get("king").unwrap(), [0.9, 0.1]);
/// assert_eq!(embeddings.similar("king", 1)?[0].word, "queen");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Embeddings {
    pub(crate) words: Words,
    pub(crate) counts: Option<Array<u64>>,
    pub(crate) metadata: Metadata,
    pub(crate) dim: usize,
    /// The words' vectors.
    pub(crate) input: StoredRows,
    /// The length of each vector, as it is decoded.
    pub(crate) norms: Floats,
    pub(crate) output: Option<StoredRows>,
    /// The rows of the Huffman tree's nodes.
    pub(crate) tree: Option<Floats>,
    /// The n-grams' rows. `input` already has them averaged in.
    pub(crate) subwords: Option<Subwords>,
    /// Present where the vectors are not simply the input rows.
    pub(crate) finishing: Option<Finishing>,
    /// A row for each offset in the window, from left to right.
    pub(crate) position_weights: Option<Floats>,
    pub(crate) phrases: Option<Arc<PhraseTable>>,
    /// Present in a model of items that has learnt how to recommend.
    pub(crate) companions: Option<Companions>,
    /// For approximate search among the rows of `input`. Whatever changes those rows must drop it.
    pub(crate) search_index: Option<SearchIndex>,
    pub(crate) format: Option<Format>,
    pub(crate) warnings: Vec<String>,
    pub(crate) file: Option<Container>,
    pub(crate) cache: SearchCache,
}

/// What a model knows about itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Metadata {
    /// Imported vectors have none.
    #[serde(flatten, with = "crate::text::tokenizer::stored")]
    pub tokenizer: Option<Tokenizer>,
    /// A static model has this in place of a tokenizer.
    #[serde(skip)]
    pub pooling: Option<Pooling>,
    /// The words are `u64`s in decimal.
    pub integer_ids: bool,
    /// The vectors are those of a fastText classifier.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub supervised: bool,
    /// The rows are the vectors of texts, and the words are their ids.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub of_texts: bool,
    /// The settings that the model was trained with.
    pub training: Option<serde_json::Value>,
    /// How far training has come. It makes the file a checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<serde_json::Value>,
}

/// What searches and texts' vectors work out about a model when they first need it.
#[derive(Default)]
pub(crate) struct SearchCache {
    /// Each row's place in the order of falling counts, unless the rows are in that order.
    pub(super) ranks: OnceLock<Option<Vec<u32>>>,
    pub(super) shortlister: Shortlister,
    pub(super) totals: OnceLock<VocabularyTotals>,
    /// Each word's weight under [`Weighting::Idf`](crate::Weighting::Idf).
    pub(super) idf: OnceLock<Vec<f32>>,
    /// Each thread's cache from a run of text between spaces to its words' rows.
    pub(super) runs: OnceLock<PerThread<WordCache>>,
    /// The standard deviation of the products of input rows and output rows.
    #[cfg(feature = "items")]
    pub spread: OnceLock<f32>,
}

impl Clone for SearchCache {
    /// A clone starts empty, since it may go into a model with other rows.
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Embeddings {
    /// Takes over a matrix that has `dim` values for each word, a row after the other.
    ///
    /// It fails if the sizes disagree, a word comes twice, or a value is not finite.
    pub fn new(
        words: impl IntoIterator<Item = impl AsRef<str>>,
        vectors: Vec<f32>,
        dim: usize,
    ) -> Result<Self> {
        Self::from_table(Words::new(words)?, vectors, dim)
    }

    pub(crate) fn from_table(words: Words, input: impl Into<StoredRows>, dim: usize) -> Result<Self> {
        let input = input.into();
        if !(1..=MAX_DIM).contains(&dim) {
            return Err(Error::setting(format!("a vector has 1 to {MAX_DIM} values, not {dim}")));
        }
        if words.len() == 0 || words.len().checked_mul(dim) != Some(input.len()) {
            return Err(Error::input(format!(
                "there are {} words and {} values; give at least one word, and {dim} values for each",
                words.len(),
                input.len()
            )));
        }
        let norms = norms(&input, dim);
        if let Some(row) = norms.iter().position(|norm| !norm.is_finite()) {
            return Err(Error::input(format!(
                "the vector of {:?} is not finite; leave it out",
                words.get(row)
            )));
        }
        Ok(Self::bare(words, input, norms.into(), dim))
    }

    /// Words and vectors with nothing else, whose sizes the caller has checked.
    pub(crate) fn bare(words: Words, input: StoredRows, norms: Floats, dim: usize) -> Self {
        Self {
            words,
            counts: None,
            metadata: Metadata::default(),
            dim,
            input,
            norms,
            output: None,
            tree: None,
            subwords: None,
            finishing: None,
            position_weights: None,
            phrases: None,
            companions: None,
            search_index: None,
            format: None,
            warnings: Vec::new(),
            file: None,
            cache: SearchCache::default(),
        }
    }

    /// Reads the whole of a `.w2v` file and compares it with its checksum. Other formats have none, and
    /// were checked as they were read.
    pub fn verify(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), Container::verify)
    }

    /// What was repaired or left out while the file was read.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The format of the file that the model was read from.
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// The tokenizer that it was trained with. Imported vectors have none, and a static model has one of another kind.
    pub fn tokenizer(&self) -> Option<Tokenizer> {
        self.metadata.tokenizer.map(Tokenizer::latest_version)
    }

    /// The number of words, which is at least one.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// The number of values in a vector.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The vector of the word that [`find`](Self::find) finds, borrowed from the matrix unless that is compressed.
    /// Failing that, a model with subwords composes one from the word's character n-grams, and a static model gives
    /// the word's vector as a text.
    pub fn get(&self, word: &str) -> Option<Cow<'_, [f32]>> {
        match self.find(word) {
            Some(row) => Some(self.row(row)),
            None if self.metadata.pooling.is_some() => {
                let mut vector = vec![0.0; self.dim];
                self.pooler()?.pool_text(word, &mut vector).ok()?.then(|| vector.into())
            }
            None => {
                let mut vector = self.subwords.as_ref()?.compose(&self.normalize(word), self.dim)?;
                self.finishing.iter().for_each(|finishing| finishing.apply(&mut vector, None));
                Some(vector.into())
            }
        }
    }

    /// The row of a word, looked up as typed and then as the model's tokenizer would spell it, so that `Paris`
    /// finds `paris`. In a model with phrases, `New York` finds `new_york`.
    pub fn find(&self, word: &str) -> Option<usize> {
        self.index(word).or_else(|| self.index(&Some(self.normalize(word)).filter(|other| **other != *word)?))
    }

    /// The words, in the order of their rows.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator {
        (0..self.len()).map(|row| self.words.get(row))
    }

    /// The word in a row.
    pub fn word(&self, index: usize) -> Option<&str> {
        (index < self.len()).then(|| self.words.get(index))
    }

    /// The row of exactly this word.
    pub fn index(&self, word: &str) -> Option<usize> {
        self.words.find(word)
    }

    /// How often each word occurred in training, where the model knows.
    pub fn counts(&self) -> Option<&[u64]> {
        self.counts.as_deref()
    }

    /// The precision of a [compressed](Self::compress) model.
    pub fn precision(&self) -> Option<Precision> {
        self.input.precision()
    }

    /// The whole matrix, a row after the other.
    ///
    /// A [compressed](Self::compress) model decodes it at the first call, and keeps it. Lookups and searches do not
    /// need it.
    pub fn vectors(&self) -> &[f32] {
        self.input.lend_all()
    }

    /// The input rows as they were trained, before output rows were added and the mean was taken out. Their dot products
    /// with the [output vectors](Self::output_vectors) are the model's scores. In a model that was imported, a compressed
    /// model of words, or one trained with [`raw_vectors`](crate::Trainer::raw_vectors), they are the [`vectors`](Self::vectors).
    ///
    /// In a checkpoint, both kinds of row are still too long by the weight decay so far, which is one factor for all.
    pub fn input_vectors(&self) -> &[f32] {
        self.trained_input().lend_all()
    }

    /// The output (context) vectors of negative sampling, laid out as [`vectors`](Self::vectors).
    pub fn output_vectors(&self) -> Option<&[f32]> {
        self.output.as_ref().map(StoredRows::lend_all)
    }

    pub(crate) fn row(&self, row: usize) -> Cow<'_, [f32]> {
        self.input.row(row, self.dim)
    }

    pub(crate) fn trained_input(&self) -> &StoredRows {
        self.finishing.as_ref().map_or(&self.input, |finishing| &finishing.input)
    }

    pub(crate) fn input_row(&self, row: usize) -> &[f32] {
        self.trained_input().lend_row(row, self.dim)
    }

    /// The weight decay that a checkpoint's input and output rows have yet to be multiplied by.
    pub(crate) fn pending_scale(&self) -> f32 {
        self.finishing.as_ref().map_or(1.0, |finishing| finishing.factors.scale)
    }

    pub(crate) fn normalize<'a>(&self, word: &'a str) -> Cow<'a, str> {
        if let Some(Pooling { tokenizer, .. }) = &self.metadata.pooling
            && let [id] = tokenizer.encoder().encode(word)[..]
            && Some(id) != tokenizer.unknown
        {
            return tokenizer.tokens[id as usize].clone().into();
        }
        let word = self.metadata.tokenizer.map_or(word.into(), |tokenizer| tokenizer.normalize(word));
        if self.phrases.is_some() && word.contains(char::is_whitespace) {
            return word.split_whitespace().collect::<Vec<_>>().join("_").into();
        }
        word
    }
}

impl fmt::Debug for Embeddings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embeddings").field("len", &self.len()).field("dim", &self.dim).finish_non_exhaustive()
    }
}

/// The rows' lengths, summed in one fixed order, so that every CPU gives the same bits.
fn norms(rows: &StoredRows, dim: usize) -> Vec<f32> {
    let norm = |row: &[f32]| {
        let mut sums = [0.0; 8];
        let (blocks, rest) = row.as_chunks::<8>();
        for block in blocks.iter().map(|block| &block[..]).chain([rest]) {
            sums.iter_mut().zip(block).for_each(|(sum, &value)| *sum += f64::from(value) * f64::from(value));
        }
        sums.iter().sum::<f64>().sqrt() as f32
    };
    let values = rows.values();
    let mut buffer = vec![0.0; dim];
    (0..rows.len() / dim).map(|row| norm(values.row(row, &mut buffer))).collect()
}
