//! Paragraph vectors: a vector for each document, learnt as a row that joins all its windows.

mod model;
mod trainer;

pub use model::DocumentModel;
pub use trainer::{DocumentArch, DocumentTrainer};
