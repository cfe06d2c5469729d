//! How a classifier's files are read.

use crate::base::options::{SEVERAL_COLUMNS, options, setters};
use crate::text::{Decoding, Dialect};

options! {
    /// How a file of [`Examples`](crate::tasks::classify::Examples) or [`Texts`](crate::tasks::classify::Texts) is read.
    pub struct ReadOptions {
        "Reading" {
            /// The column of the labels: its name, or its number from 1 in a table with no header. The default is label.
            label_column(impl Into<String>): String;
            /// What stands between several labels in one cell, such as a comma. By default a cell is one label, or a list
            /// of them; for a `multi_label` classifier, commas stand between them. "" keeps every label whole.
            label_separator(impl Into<String>): String;
            /// The column of the texts. The default is text.
            #[flag(joined_by = SEVERAL_COLUMNS)]
            text_column(impl Into<String>): String;
        }
    }
    include { dialect: Dialect, decoding: Decoding }
    private {
        /// The labels of the classifier to be tested. They are read as they stand.
        own_labels: Vec<String>,
    }
}

impl ReadOptions {
    /// UTF-8, with the columns `label` and `text`.
    pub fn new() -> Self {
        Self::default()
    }

    /// These options, with commas between labels if `is_multi_label` and no other separator is set.
    pub(crate) fn for_labels(&self, is_multi_label: bool) -> Self {
        let label_separator = self.label_separator.clone().or(is_multi_label.then(|| ",".into()));
        Self { label_separator, ..self.clone() }
    }

    setters! {
        /// How the table is written.
        dialect: Dialect;
        /// How bytes become text.
        decoding: Decoding;
    }
}
