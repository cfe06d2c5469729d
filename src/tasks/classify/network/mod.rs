//! The classifiers that w2v trains: their words, their layers and their size.

pub(crate) mod architecture;
pub(crate) mod layers;
pub(crate) mod lexicon;
pub(crate) mod model;
pub(crate) mod prune;
pub(crate) mod shrink;
pub(crate) mod splitter;
pub(crate) mod vocabulary;
