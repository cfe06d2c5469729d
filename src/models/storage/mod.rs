//! Saving files: atomic writes, and the `.w2v` container of named tensors.

pub(crate) mod atomic;
pub(crate) mod container;
mod header;
#[cfg(feature = "networks")]
pub(crate) mod network;
pub(crate) mod quantised;
pub(crate) mod replacing;
