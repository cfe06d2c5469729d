//! What "near" means.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// How two vectors are compared. It parses from, and prints as, its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The cosine of their angle, largest first. A vector of zeros has a cosine of 0 with every other.
    #[default]
    Cosine,
    /// Their dot product, largest first.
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
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        [Self::Cosine, Self::Dot, Self::Euclidean, Self::Manhattan]
            .into_iter()
            .find(|metric| metric.to_string().eq_ignore_ascii_case(text))
            .ok_or_else(|| {
                Error::setting(format!("{text:?} is no metric; use cosine, dot, euclidean or manhattan"))
            })
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cosine => "cosine",
            Self::Dot => "dot",
            Self::Euclidean => "euclidean",
            Self::Manhattan => "manhattan",
        })
    }
}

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

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "add" | "3cosadd" => Ok(Self::Add),
            "mul" | "3cosmul" => Ok(Self::Mul),
            _ => Err(Error::setting(format!("{text:?} is no method; use add (3CosAdd) or mul (3CosMul)"))),
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Add => "add",
            Self::Mul => "mul",
        })
    }
}
