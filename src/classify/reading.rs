//! How a classifier's files are read.

use crate::corpus::Decoding;
use crate::options::{options, setters};

options! {
    /// How a file of [`Examples`](super::Examples) or [`Texts`](super::Texts) is read.
    pub struct ReadOptions {
        "Reading" {
            /// The column of the labels: its name, or its number from 1 in a table with no header. The default is label.
            label_column(impl Into<String>): String;
            /// The column of the texts. The default is text.
            text_column(impl Into<String>): String;
        }
    }
    include { decoding: Decoding }
}

impl ReadOptions {
    /// UTF-8, with the columns `label` and `text`.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How bytes become text.
        decoding: Decoding;
    }
}
