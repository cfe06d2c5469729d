//! A file of documents or of queries.

use std::path::Path;

use super::reading::{ReadOptions, normalized};
use crate::base::error::{Error, Result};
use crate::base::memory::MemoryMeter;
use crate::tasks::matching::shape::Side;
use crate::text::table::{Schema, Table};

/// The texts of a file, to rank or to encode.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Texts {
    /// The texts, in the file's order.
    pub texts: Vec<String>,
    /// For each text its id, or else the number of its line. In a folder the number is given as `FILE:LINE`.
    pub ids: Vec<String>,
    /// Whether the file gave the ids.
    pub has_ids: bool,
    /// Warnings, such as that zero bytes became spaces.
    pub warnings: Vec<String>,
}

impl Texts {
    /// Reads a text a line, `id TAB text` lines, or CSV, TSV or JSON Lines with a column named after `side` or
    /// `text`, and perhaps an `id`. Blank lines are skipped.
    pub fn open(path: impl AsRef<Path>, side: Side, options: &ReadOptions) -> Result<Self> {
        let mut reader = TextReader::open(path.as_ref(), side, options)?;
        let mut meter = MemoryMeter::new(&reader.table.name);
        let mut texts = Vec::new();
        let mut ids = Vec::new();
        while let Some((id, text)) = reader.next_text()? {
            meter.add(text.len()).and(meter.add(id.len()))?;
            texts.push(text);
            ids.push(id);
        }
        Ok(Self {
            texts,
            ids,
            has_ids: reader.has_ids == Some(true),
            warnings: reader.table.warnings().into(),
        })
    }
}

/// Reads what [`Texts::open`] reads, a row at a time.
pub(crate) struct TextReader {
    pub table: Table,
    side: Side,
    role: &'static str,
    no_ids: bool,
    /// Whether the first row had an id.
    has_ids: Option<bool>,
}

impl TextReader {
    pub fn open(path: &Path, side: Side, options: &ReadOptions) -> Result<Self> {
        let (role, column, orders): (_, _, &[&[_]]) = match side {
            Side::Query => ("query", &options.query_column, &[&["query"], &["id", "query"]]),
            Side::Document => ("document", &options.document_column, &[&["document"], &["id", "document"]]),
        };
        options.check()?;
        let schema = Schema::new(&options.dialect)
            .seeking("id", !options.no_ids)
            .required(role, column.as_deref())
            .or_called(&["text"])
            .optional("id", options.id_column.as_deref(), &[]);
        let table = Table::open(path, options.decoding, schema.without_header(orders))?;
        Ok(Self { table, side, role, no_ids: options.no_ids, has_ids: None })
    }

    /// The next id and text. A file with none is an error.
    pub fn next_text(&mut self) -> Result<Option<(String, String)>> {
        let Self { table, side, .. } = self;
        let Some(mut row) = table.next_row()? else {
            return match self.has_ids {
                Some(_) => Ok(None),
                None => Err(Error::input(format!("{} has no {side}; give one a line", table.name))),
            };
        };
        let text = row.text(self.role).into_string();
        let id = row.take("id").filter(|_| !self.no_ids);
        let place = row.place;
        let id = match (*self.has_ids.get_or_insert(id.is_some()), table.has_several_files) {
            (true, _) => id.and_then(|cell| table.id_in(cell)).unwrap_or_default(),
            (false, true) => format!("{}:{}", place.file, place.line),
            (false, false) => place.line.to_string(),
        };
        if id.is_empty() {
            return Err(place.error("the id is empty; give one in every row, or in none"));
        }
        Ok(Some((id, normalized(&text, *side).map_err(|fault| place.error(fault))?)))
    }
}
