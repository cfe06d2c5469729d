//! Storage and lookup: [`Embeddings`], the `.w2v` container, and a file for each foreign format.

mod array;
pub(crate) mod atomic;
pub(crate) mod container;
mod embeddings;
mod native;
mod words;

pub use embeddings::Embeddings;
pub(crate) use native::{About, Contents};
