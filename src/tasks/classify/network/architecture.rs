//! The shape of a classifier's network, as its file stores it.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::flags::{
    ATTENTION, BLOCKS, DIM, DROPOUT, HEADS, HIDDEN, MAX_WORDS, POSITIONS, SUBWORDS, UNITS, VECTOR_DROPOUT,
    WINDOWS,
};
use crate::base::matrix::MAX_DIM;
use crate::base::memory::check_memory;
use crate::base::options::{check_range, names};
use crate::engines::nn::{Activation, Lookup, Pattern};
use crate::text::vocab::subwords::Ngrams;

/// The upper limit of `--units`, `--hidden`, and `--max-words` under attention.
const MAX_WIDTH: usize = 8192;

/// The upper limit of `--blocks`, of the width of a window, and of the number of windows.
const MAX_COUNT: usize = 32;

/// How many words a piece of a text shares with the next, so that the words of any window are together in one piece.
pub(crate) const OVERLAP: usize = MAX_COUNT;

/// How a text's word vectors become one vector. It parses from `mean`, `cnn`, `lstm` or `attention`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Encoder {
    /// The mean of the rows of its words and common word pairs. By far the fastest.
    #[default]
    Mean,
    /// Convolutions of several widths.
    Cnn,
    /// An LSTM in each direction.
    Lstm,
    /// Blocks of self-attention and dense layers.
    Attention,
}
names!(Encoder, "encoder": Mean = "mean", Cnn = "cnn", Lstm = "lstm", Attention = "attention");

/// How an encoder's rows become one. It parses from `max`, `mean` or `attention`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Pooling {
    /// Each column's greatest value.
    Max,
    /// Each column's mean.
    Mean,
    /// Cross-attention from a learned query.
    Attention,
}
names!(Pooling, "pooling": Max = "max", Mean = "mean", Attention = "attention");

/// How attention learns of word order. It parses from `absolute`, `relative` or `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Position {
    /// A learned row for each place is added to the words'.
    Absolute,
    /// Each score gets a learned bias for the offset between its two words.
    Relative,
    /// Word order is not encoded.
    None,
}
names!(Position, "kind of positions": Absolute = "absolute", Relative = "relative", None = "none");

/// How the text's vector is normalised. It parses from `none`, `layer` or `batch`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Norm {
    /// No normalisation.
    #[default]
    None,
    /// Layer normalisation: over the values of one vector.
    Layer,
    /// Batch normalisation: each value over the texts of its batch.
    Batch,
}
names!(Norm, "normalisation": None = "none", Layer = "layer", Batch = "batch");

/// Each field is the flag of its name. An encoder ignores the other encoders' fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NetworkShape {
    pub encoder: Encoder,
    pub dim: usize,
    /// The most words of a text that are read. 0 takes texts whole.
    pub max_words: usize,
    /// No flag sets this limit. A text of more words is encoded in pieces of at most this many, whose vectors are
    /// then pooled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub piece_words: Option<usize>,
    pub units: usize,
    pub windows: Vec<usize>,
    pub one_way: bool,
    pub blocks: usize,
    pub heads: usize,
    pub attention: Pattern,
    pub positions: Position,
    pub pooling: Pooling,
    pub norm: Norm,
    pub hidden: usize,
    pub activation: Activation,
    pub dropout: f32,
    pub vector_dropout: f32,
    /// The shortest and the longest n-gram.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subwords: Option<[u32; 2]>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub multi_label: bool,
    /// For the mean encoder with no vectors: a row counts once in a text, and the sum of the rows is divided by the
    /// square root of their number.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub binary_counts: bool,
    /// For such a mean: a row has a weight for each label, and no layer follows. A word's row already holds the word's
    /// n-grams, so only an unknown word takes theirs.
    #[serde(default, rename = "linear", skip_serializing_if = "Not::not")]
    pub is_linear: bool,
}

impl NetworkShape {
    /// The width of a text's vector.
    pub fn features(&self) -> usize {
        match self.encoder {
            Encoder::Mean => self.dim,
            Encoder::Cnn => self.units * self.windows.len(),
            Encoder::Lstm if !self.one_way => 2 * self.units,
            Encoder::Lstm | Encoder::Attention => self.units,
        }
    }

    /// The most words that the encoder reads together, or 0 for any number.
    pub fn words_at_once(&self) -> usize {
        self.piece_words.unwrap_or(self.max_words)
    }

    pub fn lookup(&self) -> Lookup {
        match self.encoder {
            Encoder::Mean if self.binary_counts => Lookup::SqrtN,
            // With n-grams, the other encoders take the mean of each word's rows.
            encoder if encoder == Encoder::Mean || self.subwords.is_some() => Lookup::Mean,
            _ => Lookup::Each,
        }
    }

    /// Every n-gram that training meets gets a row of its own, so their hashes are not folded into fewer buckets.
    pub fn ngrams(&self) -> Option<Ngrams> {
        self.subwords.map(|[min, max]| Ngrams { min, max, buckets: u32::MAX })
    }

    /// About how many weights the layers have, without the table of words.
    pub fn weights(&self, labels: usize) -> u128 {
        if self.is_linear {
            return 0;
        }
        let [features, hidden, labels] = [self.features(), self.hidden, labels].map(|size| size as u128);
        self.encoder_weights() + if hidden > 0 { hidden * (features + labels) } else { features * labels }
    }

    /// The number of weights that every word of a text is multiplied by.
    pub fn encoder_weights(&self) -> u128 {
        let [dim, units, features] = [self.dim, self.units, self.features()].map(|size| size as u128);
        let encoder = match self.encoder {
            Encoder::Mean => 0,
            Encoder::Cnn => dim * units * self.windows.iter().sum::<usize>() as u128,
            Encoder::Lstm => 4 * features * (dim + units),
            Encoder::Attention => units * (dim + 8 * units * self.blocks as u128),
        };
        encoder + if self.pooling == Pooling::Attention { 4 * features * features } else { 0 }
    }

    /// Any network that passes this check can be built, so it also guards against a damaged file.
    pub fn check(&self, labels: usize) -> Result<()> {
        let is_attention = self.encoder == Encoder::Attention;
        let top = if let Pattern::Sparse(top) = self.attention { top } else { 1 };
        let sizes = [
            (format!("{DIM}, or the vectors' dimension,"), self.dim, 1..=MAX_DIM),
            (UNITS.to_string(), self.units, 1..=MAX_WIDTH),
            (HIDDEN.to_string(), self.hidden, 0..=MAX_WIDTH),
            (BLOCKS.to_string(), self.blocks, 1..=MAX_COUNT),
            (HEADS.to_string(), self.heads, 1..=MAX_WIDTH),
            (format!("the N of {}", ATTENTION.to("sparse:N")), top, 1..=MAX_WIDTH),
            (format!("the number of {WINDOWS}"), self.windows.len(), 1..=MAX_COUNT),
            ("a piece's length".into(), self.piece_words.unwrap_or(MAX_WIDTH), 2 * OVERLAP..=MAX_WIDTH),
            (
                MAX_WORDS.to_string(),
                self.words_at_once(),
                if is_attention { 1..=MAX_WIDTH } else { 0..=usize::MAX },
            ),
        ];
        let windows = self.windows.iter().map(|&window| (format!("one of {WINDOWS}"), window, 1..=MAX_COUNT));
        sizes
            .into_iter()
            .chain(windows)
            .try_for_each(|(what, size, range)| check_range(what, &size, range))?;
        check_range(DROPOUT, &self.dropout, 0.0..1.0)?;
        check_range(VECTOR_DROPOUT, &self.vector_dropout, 0.0..1.0)?;
        if let Some(Ngrams { min, max, .. }) =
            self.ngrams().filter(|ngrams| ngrams.min == 0 || !ngrams.is_valid())
        {
            return Err(Error::setting(format!(
                "{SUBWORDS} is {min}-{max}; give two lengths from 1 to {}, the shorter first, such as 1-4",
                Ngrams::LONGEST
            )));
        }
        let heads = self.heads;
        let features = self.features();
        if (is_attention || self.pooling == Pooling::Attention) && !features.is_multiple_of(heads) {
            return Err(Error::setting(format!(
                "{heads} heads cannot share {features} values evenly; change {HEADS} or {UNITS}"
            )));
        }
        if self.attention == Pattern::CrossCovariance && self.positions == Position::Relative {
            return Err(Error::setting(format!(
                "cross-covariance has no scores between words for relative positions to bias; use {}",
                POSITIONS.to("absolute")
            )));
        }
        check_memory("the network", 4 * self.weights(labels))
    }
}
