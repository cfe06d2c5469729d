//! The commands that read word vectors, and what they share.

pub(crate) mod align;
pub(crate) mod analogy;
pub(crate) mod compress;
pub(crate) mod eval;
pub(crate) mod export;
pub(crate) mod index;
pub(crate) mod info;
pub(crate) mod model;
pub(crate) mod prompt;
pub(crate) mod search;
pub(crate) mod similar;
pub(crate) mod vector;
