//! From bytes to word ids: [`input`] reads bytes, [`tokenizer`] cuts text, [`table`] reads rows, [`corpus`] gives
//! blocks of text, and [`vocab`] numbers their words.

pub(crate) mod corpus;
pub(crate) mod input;
pub(crate) mod table;
pub(crate) mod tokenizer;
pub(crate) mod vocab;

pub use corpus::documents::{Document, DocumentFile, DocumentFormat};
pub use corpus::files::Corpus;
pub use input::decode::Decoding;
pub use table::{Dialect, Separator};
pub use tokenizer::Tokenizer;
