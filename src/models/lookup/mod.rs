//! Words and their vectors in memory, and the queries that they answer.

pub(crate) mod documents;
pub(crate) mod embeddings;
pub(crate) mod finishing;
pub(crate) mod ids;
pub(crate) mod indexing;
pub(crate) mod info;
pub(crate) mod pooling;
pub(crate) mod query;
pub(crate) mod similar;
pub(crate) mod spelling;
pub(crate) mod stored_rows;
pub(crate) mod subwords;
pub(crate) mod text_encoder;
pub(crate) mod text_vectors;
pub(crate) mod weighting;
pub(crate) mod words;
