//! Sources of text, and the tokenizer.

pub(crate) mod decode;
pub(crate) mod list;
pub(crate) mod source;
pub(crate) mod tokenizer;

pub use decode::Decoding;
pub use tokenizer::Tokenizer;
