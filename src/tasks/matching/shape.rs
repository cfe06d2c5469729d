//! The kinds and sizes of a matcher's layers.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::flags::{Flag, HIDDEN};
use crate::base::options::{check_range, names};
use crate::text::Tokenizer;

/// The bound of the starting values in the rarest trigrams' rows.
pub(super) const START_SIZE: f32 = 0.2;

const MAX_WIDTH: usize = 4096;
const MAX_HIDDEN_LAYERS: usize = 8;

/// How a tower makes one vector of a text. It parses from, and prints as, its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Tower {
    /// The sum over its trigrams, and dense layers. Word order plays no part.
    #[default]
    Bag,
    /// A convolution over a window of words, each filter's maximum beside the words' mean, and dense layers.
    Conv,
}

names!(Tower, "tower": Bag = "bag", Conv = "conv");

/// Which of the two towers a text goes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The tower for queries.
    Query,
    /// The tower for documents.
    Document,
}

names!(Side, "side": Query = "query", Document = "document");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TowerShape {
    pub tower: Tower,
    pub shared: bool,
    pub buckets: usize,
    /// The width of a trigram's row.
    pub units: usize,
    pub filters: usize,
    pub window: usize,
    pub hidden: Vec<usize>,
    pub dim: usize,
    /// The most words of a text that are read, or 0 for no limit.
    pub max_words: usize,
    /// A file stores this field beside the shape.
    #[serde(skip)]
    pub tokenizer: Tokenizer,
}

impl TowerShape {
    pub fn check(&self) -> Result<()> {
        let sizes = [
            ("buckets", self.buckets, 1 << 24),
            ("units", self.units, MAX_WIDTH),
            ("filters", self.filters, MAX_WIDTH),
            ("window", self.window, 15),
            ("dim", self.dim, MAX_WIDTH),
            ("max-words", self.max_words, 100_000),
        ];
        let hidden = self.hidden.iter().map(|&width| ("hidden", width, MAX_WIDTH));
        for (flag, size, most) in sizes.into_iter().chain(hidden) {
            // One value has no direction to learn.
            let least = match flag {
                "max-words" => 0,
                "window" => 1,
                _ => 2,
            };
            check_range(Flag(flag), &size, least..=most)?;
        }
        if self.hidden.len() > MAX_HIDDEN_LAYERS {
            return Err(Error::setting(format!(
                "{HIDDEN} has too many layers; use at most {MAX_HIDDEN_LAYERS}"
            )));
        }
        Ok(())
    }

    /// The most words of a text that the towers read.
    pub fn words_read(&self) -> usize {
        if self.max_words == 0 { usize::MAX } else { self.max_words }
    }

    /// How many values a tower holds for the words of a text of this `length`.
    pub fn word_values(&self, length: usize, vector_dim: usize) -> usize {
        let width = if self.tower == Tower::Conv { self.filters + self.units + vector_dim } else { 0 };
        length.min(self.words_read()) * width
    }

    pub fn towers(&self) -> usize {
        if self.shared { 1 } else { 2 }
    }

    /// The width of a text's pooled row and of each dense layer after it, with word vectors of `vector_dim` values.
    pub fn widths(&self, vector_dim: usize) -> Vec<usize> {
        let pooled = self.units + vector_dim + if self.tower == Tower::Conv { self.filters } else { 0 };
        [&[pooled], &self.hidden[..], &[self.dim]].concat()
    }

    /// About how many weights the towers have.
    pub fn weights(&self, vector_dim: usize) -> u128 {
        let size = |rows: usize, columns: usize| rows as u128 * columns as u128;
        let dense: u128 = self.widths(vector_dim).windows(2).map(|layer| size(layer[0], layer[1])).sum();
        let filters = if self.tower == Tower::Conv { self.filters * self.window } else { 0 };
        self.towers() as u128
            * (size(self.buckets, self.units) + size(filters, self.units + vector_dim) + dense)
    }
}
