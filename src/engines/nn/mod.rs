//! Layers, losses, optimisers and a training loop: what the classifier and the matcher are built from.
//!
//! Each [`Layer`] has its own forward and backward pass; there is no automatic differentiation. Layers
//! pass a [`Batch`] of sequences with no padding, so in inference a sequence gives the same bits alone and in any
//! batch. Work is spread over the rayon pool that the caller is in, or else over all cores. No result depends on the
//! number of threads.
//!
//! ```
//! use w2v::nn::*;
//!
//! let random = &mut Random::new(1);
//! let mut network = Sequential::new()
//!     .then(Dense::new(2, 16, random))
//!     .then(Activation::Tanh)
//!     .then(Dense::new(16, 2, random));
//! let (input, labels) = (Batch::new(vec![0., 0., 0., 1., 1., 0., 1., 1.], 2), [0, 1, 1, 0]);
//!
//! let mut options = OptimizerOptions::default();
//! options.lr = 0.05;
//! let mut optimizer = Optimizer::new(options)?;
//! for step in 0..200 {
//!     let mut pass = Pass::training(step);
//!     let (_loss, gradient) = cross_entropy(network.forward(input.clone(), &mut pass), &labels, None);
//!     network.backward(gradient, &mut pass);
//!     optimizer.step(&mut network);
//! }
//! let probabilities = network.then(Softmax).forward(input, &mut Pass::inference());
//! assert!(probabilities.row(1)[1] > 0.9 && probabilities.row(3)[0] > 0.9);
//! # Ok::<(), w2v::Error>(())
//! ```
//!
//! For shuffled batches, validation and early stopping, implement [`Task`] and give it to [`Fit`].

mod batch;
pub(crate) mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "cuda/absent.rs")]
pub(crate) mod cuda;
#[cfg(test)]
pub(crate) mod differences;
pub(crate) mod fit;
pub(crate) mod kinds;
mod layer;
pub(crate) mod layers;
pub(crate) mod ops;
mod optimizer;
mod parameter;
pub(crate) mod placement;
mod stepper;
#[cfg(test)]
mod tests;

pub use crate::base::random::Random;
pub use batch::{Batch, Ids};
pub use fit::{Fit, FitEpoch, FitEvent, History, Task, Validation};
pub use kinds::{Activation, Lookup};
pub use layer::{Layer, Pass};
pub use layers::activation::{Softmax, cross_entropy};
pub use layers::attention::Attention;
pub use layers::compose::{Concat, Residual, Sequential};
pub use layers::convolution::Convolution;
pub use layers::dense::Dense;
pub use layers::dropout::Dropout;
pub use layers::embedding::Embedding;
pub use layers::lstm::Lstm;
pub use layers::norm::{BatchNorm, LayerNorm};
pub use layers::pattern::Pattern;
pub use layers::pooling::{MaxPool, MeanPool};
pub use layers::positions::Positions;
pub use optimizer::{Optimizer, OptimizerOptions, Rule};
pub(crate) use parameter::weights;
pub use parameter::{Parameter, Role, Weights};
