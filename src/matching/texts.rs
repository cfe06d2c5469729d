//! A file of documents or of queries.

use std::path::Path;

use super::pairs::is_column_name;
use super::reading::{ReadOptions, text_of, tidy};
use super::shape::Side;
use crate::corpus::source::{Source, has_extension};
use crate::corpus::table::{Schema, Table};
use crate::error::{Error, Result};

/// The texts of a file, to rank or to encode.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Texts {
    /// In the file's order.
    pub texts: Vec<String>,
    /// For each text its id, or else the number of its line.
    pub ids: Vec<String>,
    /// Whether the file gave the ids.
    pub has_ids: bool,
}

impl Texts {
    /// Reads a text a line, `id TAB text` lines, or CSV, TSV or JSON Lines with a column named after `side` and
    /// perhaps an `id`. Blank lines are passed over.
    pub fn open(path: impl AsRef<Path>, side: Side, options: &ReadOptions) -> Result<Self> {
        let schema = match side {
            Side::Query => Schema::default().required("query", options.query_column.as_deref()),
            Side::Document => Schema::default().required("document", options.document_column.as_deref()),
        };
        let schema = schema.optional("id", options.id_column.as_deref()).bare(&[&[0], &[1, 0]]);
        let mut table = Table::open(Source::open(path.as_ref())?, options.decoding, schema)?;
        let mut all = Self { texts: Vec::new(), ids: Vec::new(), has_ids: false };
        while let Some(mut row) = table.next_row()? {
            let (text, id) = (text_of(row.cells[0].take()), row.cells[1].take());
            let is_table = || id.is_some() || has_extension(table.name(), &["csv"]);
            if all.texts.is_empty() && !table.has_names() && is_column_name(&text) && is_table() {
                let fault =
                    format!("this looks like a header; name its column with --{side}-column, or remove it");
                return Err(table.error_at(row.line, fault));
            }
            all.has_ids |= all.ids.is_empty() && id.is_some();
            let id = if all.has_ids { text_of(id).trim().into() } else { row.line.to_string() };
            if id.is_empty() {
                return Err(table.error_at(row.line, "the id is empty; give one in every row, or in none"));
            }
            all.texts.push(tidy(&text, side).map_err(|fault| table.error_at(row.line, fault))?);
            all.ids.push(id);
        }
        if all.texts.is_empty() {
            return Err(Error::input(format!("{} has no {side}; give one a line", table.name())));
        }
        Ok(all)
    }
}
