//! Labelled examples and texts to classify, from files or from memory.

pub(crate) mod dataset;
pub(crate) mod examples;
pub(crate) mod label_cells;
pub(crate) mod reading;
pub(crate) mod texts;
