//! Self-contained SVG and HTML plots: a map of words, and the loss curve of a training run.

mod colours;
pub(crate) mod label_file;
pub(crate) mod loss;
mod map;
mod markup;
pub(crate) mod options;
mod page;
mod pca;
mod picture;
mod repulsion;
mod tsne;

pub use map::WordMap;
pub use options::{MapLayout, MapOptions};
