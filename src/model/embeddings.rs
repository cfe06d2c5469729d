//! Words and their vectors.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use super::array::Array;
use super::container::Container;
use super::native::{self, About};
use super::words::Words;
use crate::corpus::source::Source;
use crate::error::{Error, Result};
use crate::matrix::{Floats, MAX_DIM, View};

/// Words and their vectors. It never changes, so threads can share it, and a clone shares its memory.
#[derive(Clone)]
pub struct Embeddings {
    pub(super) words: Words,
    pub(super) counts: Option<Array<u64>>,
    pub(super) about: About,
    pub(super) dim: usize,
    pub(super) input: Floats,
    pub(super) norms: Floats,
    pub(super) output: Option<Floats>,
    pub(super) tree: Option<Floats>,
    pub(super) warnings: Vec<String>,
    pub(super) file: Option<Container>,
}

impl Embeddings {
    /// Opens a `.w2v` file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        native::read(Source::open(path.as_ref())?)
    }

    /// `counts` may be empty.
    pub(crate) fn from_parts(
        words: Vec<String>,
        counts: Vec<u64>,
        about: About,
        input: Floats,
        output: Option<Floats>,
        tree: Option<Floats>,
        dim: usize,
    ) -> Result<Self> {
        debug_assert!([0, words.len()].contains(&counts.len()));
        debug_assert!(output.as_ref().is_none_or(|output| output.len() == input.len()));
        debug_assert!(tree.as_ref().is_none_or(|tree| tree.len() + dim == input.len()));
        let counts = (!counts.is_empty()).then(|| counts.into());
        Ok(Self { counts, about, output, tree, ..Self::from_table(Words::new(words)?, input, dim)? })
    }

    pub(super) fn from_table(words: Words, input: Floats, dim: usize) -> Result<Self> {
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
        let norms = norms(View::packed(&input, dim));
        if let Some(row) = norms.iter().position(|norm| !norm.is_finite()) {
            return Err(Error::input(format!(
                "the vector of {:?} is not finite; leave it out",
                words.get(row)
            )));
        }
        let (about, norms, warnings) = (About::default(), norms.into(), Vec::new());
        Ok(Self {
            words,
            counts: None,
            about,
            dim,
            input,
            norms,
            output: None,
            tree: None,
            warnings,
            file: None,
        })
    }

    /// Writes a `.w2v` file. Whatever happens, `path` holds the whole old file or the whole new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        // A fresh checksum would hide any damage for good.
        self.verify()?;
        native::save(self, path.as_ref())
    }

    /// Reads the whole of a `.w2v` file and compares it with its checksum.
    pub fn verify(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), Container::verify)
    }

    /// What was repaired or left out while the file was read.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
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

    /// The vector of a word, looked up as typed and then as the model's tokenizer would spell it.
    pub fn get(&self, word: &str) -> Option<Cow<'_, [f32]>> {
        let row = self.index(word).or_else(|| self.index(&self.about.tokenizer?.normalize(word)))?;
        Some(self.input[row * self.dim..][..self.dim].into())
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

    /// The whole matrix, a row after the other.
    pub fn vectors(&self) -> &[f32] {
        &self.input
    }

    /// The output (context) vectors of negative sampling, laid out as [`vectors`](Self::vectors).
    pub fn output_vectors(&self) -> Option<&[f32]> {
        self.output.as_deref()
    }

    pub(crate) fn about(&self) -> &About {
        &self.about
    }

    /// The rows of the Huffman tree's nodes.
    pub(crate) fn tree(&self) -> Option<&[f32]> {
        self.tree.as_deref()
    }
}

impl fmt::Debug for Embeddings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embeddings").field("len", &self.len()).field("dim", &self.dim).finish_non_exhaustive()
    }
}

/// The rows' lengths, summed in one fixed order, so that every CPU gives the same bits.
pub(super) fn norms(rows: View) -> Vec<f32> {
    let norm = |row: &[f32]| {
        let (mut sums, (blocks, rest)) = ([0.0; 8], row.as_chunks::<8>());
        for block in blocks.iter().map(|block| &block[..]).chain([rest]) {
            sums.iter_mut().zip(block).for_each(|(sum, &value)| *sum += f64::from(value) * f64::from(value));
        }
        sums.iter().sum::<f64>().sqrt() as f32
    };
    rows.iter().map(norm).collect()
}
