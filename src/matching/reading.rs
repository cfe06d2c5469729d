//! What the readers of pairs and of texts share.

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::shape::Side;
use crate::corpus::Decoding;
use crate::corpus::table::Cell;

/// How a file of [`Pairs`](super::Pairs) or [`Texts`](super::Texts) is read. A column is given by its name, or by
/// its number from 1 in TSV with no header.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(super) query: Option<String>,
    pub(super) document: Option<String>,
    pub(super) relevance: Option<String>,
    pub(super) id: Option<String>,
    pub(super) decoding: Decoding,
}

impl ReadOptions {
    /// UTF-8, with the usual names of the columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// The queries' column: `query`.
    pub fn query_column(self, name: impl Into<String>) -> Self {
        Self { query: Some(name.into()), ..self }
    }

    /// The documents' column: `document`.
    pub fn document_column(self, name: impl Into<String>) -> Self {
        Self { document: Some(name.into()), ..self }
    }

    /// The column of a pair's relevance: `relevance`, `label`, `score` or the like, if there is one.
    pub fn relevance_column(self, name: impl Into<String>) -> Self {
        Self { relevance: Some(name.into()), ..self }
    }

    /// The column that names a text: `id`, if there is one.
    pub fn id_column(self, name: impl Into<String>) -> Self {
        Self { id: Some(name.into()), ..self }
    }

    /// How bytes become text.
    pub fn decoding(self, decoding: Decoding) -> Self {
        Self { decoding, ..self }
    }
}

/// A cell as text. Ready tokens get spaces between them.
pub(super) fn text_of(cell: Option<Cell>) -> String {
    match cell {
        Some(Cell::Text(text)) => text,
        Some(Cell::Tokens(tokens)) => tokens.join(" "),
        None => String::new(),
    }
}

/// In NFC and without the spaces around it, or else what is wrong with it.
pub(super) fn tidy(text: &str, side: Side) -> Result<String, String> {
    match text.trim() {
        "" => Err(format!("the {side} is empty; give it a text, or remove the row")),
        text if is_nfc(text) => Ok(text.into()),
        text => Ok(text.nfc().collect()),
    }
}

/// The start of a text, as a message quotes it.
pub(super) fn quoted(text: &str) -> String {
    let end = text.char_indices().nth(60).map_or(text.len(), |(end, _)| end);
    format!("{:?}{}", &text[..end], if end < text.len() { "…" } else { "" })
}
