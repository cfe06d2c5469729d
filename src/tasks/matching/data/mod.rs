//! Pairs, queries and documents, from files or from memory.

pub(crate) mod dataset;
pub(crate) mod pairs;
pub(crate) mod reading;
pub(crate) mod texts;
pub(crate) mod tokenized;
