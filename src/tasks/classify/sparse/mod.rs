//! The classifier for very many labels: a linear model in which a word, pair or n-gram has weights only for the labels
//! that it speaks for. A text then costs the weights of its own words, however many labels there are.

mod counting;
mod learning;
pub(crate) mod model;
mod shrink;
mod table;
mod training;
