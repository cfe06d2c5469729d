//! Counting and training for gensim's classes, which bring their own vocabulary, tables and learning rates.

pub(crate) mod corpus;
pub(crate) mod training;
