//! Storage and lookup: [`Embeddings`], the `.w2v` container, and a file for each foreign format.

mod array;
pub(crate) mod atomic;
mod binary;
pub(crate) mod container;
mod embeddings;
mod export;
mod fasttext;
mod format;
mod ids;
mod import;
pub(crate) mod info;
mod mean;
mod native;
mod npy;
mod open;
mod query;
mod similar;
mod spelling;
pub(crate) mod subwords;
pub(crate) mod tags;
mod text;
pub(crate) mod weights;
pub(crate) mod words;

pub use embeddings::Embeddings;
pub use export::ExportOptions;
pub use format::Format;
pub(crate) use native::{About, Contents, Extras};
pub use open::OpenOptions;
pub use query::{Hit, Query, SearchOptions};
pub(crate) use words::{Words, WordsBuilder};
