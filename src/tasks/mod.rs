//! One folder for each job of the user's. A task uses the folders below this one, and no other task.
//! The classifier and the matcher share `parameters.rs`, which stores their networks.
//! Items and graphs share `recommend/`, which ranks candidates.

pub(crate) mod align;
#[cfg(feature = "networks")]
pub mod classify;
pub(crate) mod documents;
pub(crate) mod eval;
#[cfg(feature = "items")]
pub mod graph;
#[cfg(feature = "items")]
pub mod items;
#[cfg(feature = "networks")]
pub mod matching;
#[cfg(feature = "networks")]
mod parameters;
#[cfg(feature = "plots")]
pub(crate) mod plot;
#[cfg(feature = "items")]
mod recommend;
