//! Sources of text, and the tokenizer.

pub(crate) mod block;
pub(crate) mod compression;
pub(crate) mod content;
pub(crate) mod decode;
mod documents;
mod files;
pub(crate) mod folder;
pub(crate) mod label;
pub(crate) mod lines;
pub(crate) mod list;
pub(crate) mod place;
mod raw_lines;
pub(crate) mod reader;
pub(crate) mod segmenter;
pub(crate) mod separator;
pub(crate) mod source;
pub(crate) mod stored_tokenizer;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod tokenizer;
pub(crate) mod tokens;
mod unicode;

pub use decode::Decoding;
pub use documents::{Document, DocumentFile, DocumentFormat};
pub use files::Corpus;
pub use tokenizer::Tokenizer;
