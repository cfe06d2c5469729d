//! The metrics of a search, and the ways to combine a query's terms.

use crate::base::options::names;
use crate::base::simd::Vector;

/// How two vectors are compared. It parses from, and prints as, its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The cosine of their angle, largest first. A vector of zeros has a cosine of 0 with every other.
    #[default]
    Cosine,
    /// The dot product of the query and the row, largest first.
    Dot,
    /// The straight-line (L2) distance, smallest first.
    Euclidean,
    /// The sum of the absolute differences (L1), smallest first.
    Manhattan,
}

impl Metric {
    pub(crate) fn is_distance(self) -> bool {
        matches!(self, Self::Euclidean | Self::Manhattan)
    }

    /// Adds a register of the terms that make up a score. Kernels call it on a constant, so it has no branch.
    #[inline(always)]
    pub(super) fn add_term<V: Vector>(self, sum: V, query: V, row: V) -> V {
        match self {
            Self::Cosine | Self::Dot => query.mul_add(row, sum),
            // |a|² - 2ab + |b|² would be faster, but loses its precision between near neighbours.
            Self::Euclidean => query.sub(row).mul_add(query.sub(row), sum),
            Self::Manhattan => sum.add(query.sub(row).abs()),
        }
    }
}

names!(Metric, "metric": Cosine = "cosine", Dot = "dot", Euclidean = "euclidean", Manhattan = "manhattan");

/// How a query's positive and negative terms are combined. It parses from `add` or `3cosadd`, and from `mul`
/// or `3cosmul`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// 3CosAdd: one vector, the positive terms minus the negative ones, as in gensim's `most_similar`.
    #[default]
    Add,
    /// 3CosMul (Levy and Goldberg, 2014): the product of the cosines with the positive terms over that with
    /// the negative ones, as in gensim's `most_similar_cosmul`. It needs [`Metric::Cosine`] and the CPU.
    Mul,
}

names!(Method, "method": Add = "add" | "3cosadd", Mul = "mul" | "3cosmul");
