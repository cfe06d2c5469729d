//! The matrix that is searched, and how its rows are scored.

use super::metric::Metric;
use crate::base::simd::prefetch_to_read;

/// The rows to search, without padding, and their norms.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub values: &'a [f32],
    pub norms: &'a [f32],
    pub dim: usize,
}

impl<'a> Rows<'a> {
    pub fn len(self) -> usize {
        self.norms.len()
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [f32] {
        &self.values[row * self.dim..][..self.dim]
    }

    /// Starts to bring a row into the cache.
    #[inline(always)]
    pub(super) fn prefetch(self, row: usize) {
        self.row(row).chunks(16).for_each(|line| prefetch_to_read(line.as_ptr()));
    }

    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub fn first(self, rows: usize) -> Self {
        let rows = rows.min(self.len());
        Self { values: &self.values[..rows * self.dim], norms: &self.norms[..rows], ..self }
    }
}

/// What turns a row's dot product with a vector of length 1 into their cosine. It is zero for a row of zeros.
#[inline(always)]
pub(super) fn inverse(norm: f32) -> f32 {
    if norm >= f32::MIN_POSITIVE { 1.0 / norm } else { 0.0 }
}

/// How a query scores a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scoring {
    /// A query is one vector, of length 1 under [`Metric::Cosine`].
    Metric(Metric),
    /// 3CosMul. A query is its positive vectors followed by its negative ones, each of length 1.
    Product { positive: usize, negative: usize },
}

impl Scoring {
    /// How each of a query's vectors is compared with a row.
    pub fn metric(self) -> Metric {
        match self {
            Self::Metric(metric) => metric,
            Self::Product { .. } => Metric::Cosine,
        }
    }

    /// What a score is multiplied by so that larger is better.
    pub fn sign(self) -> f32 {
        if self.metric().is_distance() { -1.0 } else { 1.0 }
    }

    /// The number of vectors in a query.
    pub fn terms(self) -> usize {
        match self {
            Self::Metric(_) => 1,
            Self::Product { positive, negative } => positive + negative,
        }
    }
}
