//! The matrix that is searched, and how its rows are scored.

use super::metric::Metric;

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

    pub fn row(self, row: usize) -> &'a [f32] {
        &self.values[row * self.dim..][..self.dim]
    }

    pub fn first(self, rows: usize) -> Self {
        let rows = rows.min(self.len());
        Self { values: &self.values[..rows * self.dim], norms: &self.norms[..rows], ..self }
    }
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
    /// The number of vectors in a query.
    pub fn terms(self) -> usize {
        match self {
            Self::Metric(_) => 1,
            Self::Product { positive, negative } => positive + negative,
        }
    }
}
