//! Trained vectors: [`storage`] saves files, [`lookup`] answers queries, [`formats`] reads and writes each format, and
//! [`compress`] makes models small. A model of items also has [`companions`].

#[cfg_attr(not(feature = "items"), allow(dead_code))]
pub(crate) mod companions;
pub(crate) mod compress;
pub(crate) mod formats;
pub(crate) mod lookup;
pub(crate) mod storage;

pub use compress::CompressOptions;
pub use formats::export::ExportOptions;
pub use formats::format::Format;
pub(crate) use formats::native::ModelFile;
pub use formats::open::OpenOptions;
pub(crate) use lookup::documents::DocumentVectors;
pub use lookup::embeddings::Embeddings;
pub(crate) use lookup::embeddings::Metadata;
pub use lookup::indexing::IndexOptions;
pub use lookup::query::{Hit, Query, SearchOptions};
pub use lookup::text_encoder::TextEncoder;
pub use lookup::weighting::Weighting;
pub(crate) use lookup::words::{Words, WordsBuilder};
pub(crate) use storage::container::{Destination, Stored};
