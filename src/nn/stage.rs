//! A description of a network's last layers, from which the CPU and a GPU build the same network.

use super::activation::Activation;
use super::compose::Sequential;
use super::dense::Dense;
use super::dropout::Dropout;
use super::norm::{BatchNorm, LayerNorm};
use super::random::Random;

/// A layer that does not look along a sequence.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stage {
    /// With the widths of its input and output.
    Dense(usize, usize),
    Activation(Activation),
    Dropout(Dropout),
    LayerNorm(usize),
    BatchNorm(usize),
}

impl Stage {
    pub fn append_to(self, layers: Sequential, random: &mut Random) -> Sequential {
        match self {
            Self::Dense(inputs, outputs) => layers.then(Dense::new(inputs, outputs, random)),
            Self::Activation(activation) => layers.then(activation),
            Self::Dropout(dropout) => layers.then(dropout),
            Self::LayerNorm(width) => layers.then(LayerNorm::new(width)),
            Self::BatchNorm(width) => layers.then(BatchNorm::new(width)),
        }
    }
}
