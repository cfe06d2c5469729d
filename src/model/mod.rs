//! Storage and lookup: [`Embeddings`], the `.w2v` container, and a file for each foreign format.

pub(crate) mod atomic;
mod binary;
pub(crate) mod container;
mod documents;
mod embeddings;
mod export;
pub(crate) mod fasttext;
pub(crate) mod finishing;
mod format;
mod ids;
mod import;
pub(crate) mod info;
mod mean;
mod native;
pub(crate) mod network;
mod npy;
mod open;
mod projector;
pub(crate) mod quantised;
mod query;
mod similar;
mod spelling;
pub(crate) mod subwords;
mod text;
pub(crate) mod words;

pub(crate) use container::{Place, Stored};
pub(crate) use documents::DocumentVectors;
pub use embeddings::Embeddings;
pub(crate) use embeddings::Metadata;
pub use export::ExportOptions;
pub use format::Format;
pub use mean::Weighting;
pub(crate) use native::ModelFile;
pub use open::OpenOptions;
pub use query::{Hit, Query, SearchOptions};
pub(crate) use words::{Words, WordsBuilder};
