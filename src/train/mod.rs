//! Training word vectors: from text to a model.
//!
//! A [`Trainer`] reads the corpus into ids ([`text`]), sets up the weights ([`start`]), picks an engine
//! ([`engine`]) and feeds it batches ([`run`]). Subwords ([`pieces`]) and documents ([`tagging`]) only add input rows.
//! On a cluster, each worker has a [`replica`].

mod call;
mod checkpoint;
mod draft;
mod engine;
mod events;
mod inference;
mod phrases;
mod pieces;
pub mod replica;
mod run;
mod schedule;
mod sentences;
mod settings;
mod setup;
mod start;
mod tables;
mod tagging;
mod text;
mod trainer;
mod vocabulary;
mod words;

pub use events::{Epoch, Event, Report, Seconds};
pub(crate) use inference::{Held, Inference};
pub use phrases::Phrases;
pub use settings::{Arch, Loss};
pub(crate) use settings::{Method, Settings};
pub(crate) use start::fill;
pub(crate) use tables::Tables;
pub(crate) use tagging::Documents;
pub use tagging::wordless_warning;
pub(crate) use text::Text;
pub use trainer::Trainer;
pub use words::Trained;
pub(crate) use words::train;
