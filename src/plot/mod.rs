//! Self-contained SVG and HTML plots: a map of words, and the loss curve of a training run.

pub(crate) mod loss;
mod map;
mod markup;
mod pca;

pub use map::WordMap;
