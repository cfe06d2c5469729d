//! Arithmetic on matrices, on the CPU and on a GPU. An engine sees ids and rows, and never a file or a word.

pub(crate) mod aggregate;
pub(crate) mod algebra;
#[cfg(feature = "networks")]
pub mod nn;
pub(crate) mod search;
