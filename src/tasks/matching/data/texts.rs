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
    /// Reads a text a line, `id TAB text` lines, or CSV, TSV or JSON Lines with a column named after `side` and
    /// perhaps an `id`. Blank lines are skipped.
    pub fn open(path: impl AsRef<Path>, side: Side, options: &ReadOptions) -> Result<Self> {
        let (role, column, orders): (_, _, &[&[_]]) = match side {
            Side::Query => ("query", &options.query_column, &[&["query"], &["id", "query"]]),
            Side::Document => ("document", &options.document_column, &[&["document"], &["id", "document"]]),
        };
        options.check()?;
        let schema = Schema::new(&options.dialect)
            .seeking("id", !options.no_ids)
            .required(role, column.as_deref())
            .optional("id", options.id_column.as_deref(), &[]);
        let mut table = Table::open(path.as_ref(), options.decoding, schema.without_header(orders))?;
        let mut all = Self { texts: Vec::new(), ids: Vec::new(), has_ids: false, warnings: Vec::new() };
        let mut meter = MemoryMeter::new(&table.name);
        while let Some(mut row) = table.next_row()? {
            let text = row.text(role).into_string();
            let id = row.take("id").filter(|_| !options.no_ids);
            let place = row.place;
            all.has_ids |= all.ids.is_empty() && id.is_some();
            let id = match (all.has_ids, table.has_several_files) {
                (true, _) => id.and_then(|cell| table.id_in(cell)).unwrap_or_default(),
                (false, true) => format!("{}:{}", place.file, place.line),
                (false, false) => place.line.to_string(),
            };
            if id.is_empty() {
                return Err(place.error("the id is empty; give one in every row, or in none"));
            }
            meter.add(text.len()).and(meter.add(id.len()))?;
            all.texts.push(normalized(&text, side).map_err(|fault| place.error(fault))?);
            all.ids.push(id);
        }
        if all.texts.is_empty() {
            return Err(Error::input(format!("{} has no {side}; give one a line", table.name)));
        }
        Ok(Self { warnings: table.warnings().into(), ..all })
    }
}
