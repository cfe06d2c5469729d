//! Corpora and files of documents, read as blocks that any thread can tokenize.

pub(crate) mod block;
pub(crate) mod documents;
pub(crate) mod files;
pub(crate) mod reader;
pub(crate) mod separator;
#[cfg(feature = "cli")]
pub(crate) mod tokens;
