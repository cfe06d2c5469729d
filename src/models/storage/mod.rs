//! Saving files: the format that a name promises, atomic writes, and the `.w2v` container of named tensors.

pub(crate) mod atomic;
pub(crate) mod container;
pub(crate) mod folder;
pub(crate) mod format;
pub(crate) mod names;
#[cfg(feature = "networks")]
pub(crate) mod network;
pub(crate) mod quantised;
pub(crate) mod replacing;
mod write_behind;
