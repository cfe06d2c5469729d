//! Reading and writing vectors, in our format and in other tools'.

pub(crate) mod binary;
pub(crate) mod export;
pub(crate) mod fasttext;
pub(crate) mod import;
pub(crate) mod model2vec;
pub(crate) mod native;
pub(crate) mod npy;
pub(crate) mod open;
pub(crate) mod projector;
#[cfg(feature = "cli")]
pub(crate) mod stream;
pub(crate) mod text;

pub(crate) use super::storage::format;
