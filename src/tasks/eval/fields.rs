//! The rows of a test set, within the limits on its size.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::memory::{MemoryMeter, STRING_OVERHEAD};
use crate::text::Decoding;
use crate::text::input::place::Place;
use crate::text::input::source::Source;
use crate::text::table::cells::filled;
use crate::text::table::{RowKind, Schema, Table};

/// The most lines, and the most bytes, in a test set. The largest in use have about a twentieth of that.
const MAX_LINES: usize = 2_000_000;
const MAX_BYTES: usize = 128 << 20;

/// Opens a test set, most of whose rows have `width` cells.
pub(super) fn open(path: &Path, decoding: Decoding, schema: Schema, width: usize) -> Result<Table> {
    let source = Source::open(path)?;
    if source.is_parquet() {
        return Err(Error::input(format!(
            "{} is Parquet, and a test set is text; save it as CSV",
            source.name
        )));
    }
    Table::of_source(source, decoding, schema.of_kind(RowKind::Words(width)))
}

/// The place and the cells of each row, as they are read.
pub(super) fn rows(mut table: Table) -> impl Iterator<Item = Result<(Place, Vec<String>)>> {
    let mut meter = MemoryMeter::new(&table.name);
    let mut bytes = 0;
    let rows =
        std::iter::from_fn(move || table.next_row().transpose()).enumerate().map(move |(count, row)| {
            let row = row?;
            let length = row.all.iter().map(|cell| cell.len() + 1).sum::<usize>();
            bytes += length;
            if count >= MAX_LINES || bytes > MAX_BYTES {
                return Err(Error::limit(format!(
                    "{}: a test set has at most {MAX_LINES} lines and {} MiB; split it",
                    row.place,
                    MAX_BYTES >> 20
                )));
            }
            meter.add(length + row.all.len() * STRING_OVERHEAD)?;
            // DOS ends a file with Ctrl-Z.
            let trimmed =
                |cell: &String| cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{1a}').to_owned();
            Ok((row.place, Vec::from_iter(row.all.iter().map(trimmed))))
        });
    rows.filter(|row| !row.as_ref().is_ok_and(|(_, cells)| filled(cells) == 0))
}
