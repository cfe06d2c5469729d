//! One folder for each job of the user's. A task uses the folders below this one, and no other task.

pub mod classify;
pub(crate) mod documents;
pub(crate) mod eval;
pub mod graph;
pub mod items;
pub mod matching;
pub(crate) mod plot;
