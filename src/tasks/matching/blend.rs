//! The blend of a cosine with BM25, and the cosine's weight in it.

use std::fmt::Display;

use super::data::tokenized::Tokenized;
use crate::base::error::{Error, Result};

/// The weight of vectors that were not trained to match, for a query of up to [`SHORT_QUERY`] words. It is small enough
/// that they only reorder what BM25 leaves in doubt.
const UNTRAINED_WEIGHT: f32 = 0.2;

/// The best document has a smaller share of a longer query's words, so its BM25 score is lower, and the weight falls with it.
const SHORT_QUERY: usize = 10;

/// The cosine's share of a blend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Weight {
    Fixed(f32),
    ByQueryLength,
}

impl Weight {
    /// `name` is what an error calls the weight.
    pub fn fixed(name: impl Display, weight: f32) -> Result<Self> {
        match weight {
            0.0..=1.0 => Ok(Self::Fixed(weight)),
            _ => Err(Error::setting(format!(
                "{name} is {weight}; use 0 (BM25 alone) to 1 (the vectors alone)"
            ))),
        }
    }

    pub fn of_query(self, queries: &Tokenized, query: usize) -> f32 {
        match self {
            Self::Fixed(weight) => weight,
            Self::ByQueryLength => {
                let words = queries.texts.sequence(query).len();
                UNTRAINED_WEIGHT * (SHORT_QUERY as f32 / words.max(SHORT_QUERY) as f32)
            }
        }
    }

    pub fn mean(self, queries: &Tokenized) -> f32 {
        let count = queries.texts.sequences();
        ((0..count).map(|query| f64::from(self.of_query(queries, query))).sum::<f64>() / count as f64) as f32
    }
}

#[inline(always)]
pub(super) fn blend(weight: f32, cosine: f32, bm25: f32) -> f32 {
    weight * cosine + (1.0 - weight) * bm25
}
