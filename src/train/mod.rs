//! Training word vectors: from text to a model.
//!
//! A [`Trainer`] reads the corpus into ids ([`text`]), sets up the weights ([`start`]), picks an engine
//! ([`engine`]) and feeds it batches ([`run`]).

mod call;
mod checkpoint;
mod draft;
mod engine;
mod events;
mod pieces;
mod run;
mod schedule;
mod sentences;
mod settings;
mod start;
mod text;
mod trainer;
mod words;

pub use events::{Epoch, Event, Report, Seconds};
pub use settings::{Arch, Loss};
pub use trainer::Trainer;
pub use words::Trained;
