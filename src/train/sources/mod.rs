//! What there is to train on: text, documents, phrases or drawn sequences, turned into a vocabulary and ids.

pub(crate) mod documents;
pub(crate) mod phrase_file;
pub(crate) mod phrases;
#[cfg_attr(not(feature = "items"), allow(dead_code))]
pub(crate) mod sequences;
pub(crate) mod tokens;
pub(crate) mod vocabulary;
pub(crate) mod word_ids;
