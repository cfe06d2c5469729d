//! What the readers of pairs and of texts share.

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::base::error::{Error, Result};
use crate::base::flags::{ID_COLUMN, NO_IDS, NO_RELEVANCE, RELEVANCE_COLUMN};
use crate::base::options::{options, setters};
use crate::tasks::matching::shape::Side;
use crate::text::{Decoding, Dialect};

options! {
    /// How a file of [`Pairs`](crate::tasks::matching::Pairs) or [`Texts`](crate::tasks::matching::Texts) is read.
    pub struct ReadOptions {
        "Reading" {
            /// The column of the queries: its name, or its number from 1 in a table with no header. The default is query.
            query_column(impl Into<String>): String;
            /// The column of the documents. The default is document.
            document_column(impl Into<String>): String;
            /// The column that marks a pair as right (above 0) or wrong. The default is relevance, label, score or the
            /// like, if there is one.
            relevance_column(impl Into<String>): String;
            /// Count every pair as right, whatever columns there are.
            no_relevance: bool = false;
            /// The column that names each text. The default is id, or else the only one with a name such as doc_id and
            /// no value twice.
            id_column(impl Into<String>): String;
            /// Name each text by the number of its line, whatever columns there are.
            no_ids: bool = false;
        }
    }
    include { dialect: Dialect, decoding: Decoding }
}

impl ReadOptions {
    /// UTF-8, with the usual names of the columns.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How the table is written.
        dialect: Dialect;
        /// How bytes become text.
        decoding: Decoding;
    }

    pub(crate) fn check(&self) -> Result<()> {
        let conflict = match self {
            Self { no_ids: true, id_column: Some(_), .. } => {
                format!("{ID_COLUMN} cannot be used with {}", NO_IDS.on())
            }
            Self { no_relevance: true, relevance_column: Some(_), .. } => {
                format!("{RELEVANCE_COLUMN} cannot be used with {}", NO_RELEVANCE.on())
            }
            _ => return Ok(()),
        };
        Err(Error::setting(format!("{conflict}; give one")))
    }
}

/// The text in NFC and without the spaces around it. An empty one is an error.
pub(crate) fn normalized(text: &str, side: Side) -> Result<String, String> {
    match text.trim() {
        "" => Err(format!("the {side} is empty; give it a text, or remove the row")),
        text if is_nfc(text) => Ok(text.into()),
        text => Ok(text.nfc().collect()),
    }
}
