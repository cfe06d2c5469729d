//! The choices that a layer hands to its device.

use serde::{Deserialize, Serialize};

use crate::base::options::names;

/// An activation function, which is applied to every value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Activation {
    /// The hyperbolic tangent, from -1 to 1.
    Tanh,
    /// The logistic function, from 0 to 1.
    Sigmoid,
    /// `max(x, 0)`.
    Relu,
    /// `max(x, 0.01 x)`.
    LeakyRelu,
}

names!(Activation, "activation": Tanh = "tanh", Sigmoid = "sigmoid", Relu = "relu", LeakyRelu = "leaky-relu");

/// What an [`Embedding`](super::Embedding) makes of a sequence of ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lookup {
    /// A sequence with the row of each id.
    #[default]
    Each,
    /// One row: the sum of the ids' rows.
    Sum,
    /// One row: the mean of the ids' rows, or zeros if there are none.
    Mean,
    /// One row: the sum of the ids' rows, divided by the square root of their number.
    SqrtN,
}

impl Lookup {
    /// The weight of each row in a sequence's output.
    #[inline(always)]
    pub(super) fn share(self, ids: &[u32]) -> f32 {
        match self {
            Self::Each | Self::Sum => 1.0,
            Self::Mean => 1.0 / ids.len().max(1) as f32,
            Self::SqrtN => 1.0 / (ids.len().max(1) as f32).sqrt(),
        }
    }
}

/// A loss that pushes the right candidate's score above those of the negatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RankingLoss {
    Softmax,
    Nce,
    PairRank,
}
