//! What the readers of pairs and of texts share.

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::shape::Side;
use crate::corpus::Decoding;
use crate::options::{options, setters};

options! {
    /// How a file of [`Pairs`](super::Pairs) or [`Texts`](super::Texts) is read.
    pub struct ReadOptions {
        "Reading" {
            /// The column of the queries: its name, or its number from 1 in a table with no header. The default is query.
            query_column(impl Into<String>): String;
            /// The column of the documents. The default is document.
            document_column(impl Into<String>): String;
            /// The column that marks a pair as right (above 0) or wrong. The default is relevance, label, score or the
            /// like, if there is one.
            relevance_column(impl Into<String>): String;
            /// The column that names each text. The default is id, if there is one.
            id_column(impl Into<String>): String;
        }
    }
    include { decoding: Decoding }
}

impl ReadOptions {
    /// UTF-8, with the usual names of the columns.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How bytes become text.
        decoding: Decoding;
    }
}

/// The text in NFC and without the spaces around it. An empty one is an error.
pub(super) fn normalized(text: &str, side: Side) -> Result<String, String> {
    match text.trim() {
        "" => Err(format!("the {side} is empty; give it a text, or remove the row")),
        text if is_nfc(text) => Ok(text.into()),
        text => Ok(text.nfc().collect()),
    }
}
