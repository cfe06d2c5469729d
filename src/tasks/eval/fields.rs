//! The rows of a test set, within the limits on its size.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::memory::{MemoryMeter, STRING_OVERHEAD};
use crate::text::Decoding;
use crate::text::input::source::Source;
use crate::text::table::{Dialect, RowKind, Schema, Table};

/// The most lines, and the most bytes, in a test set. The largest in use have about a twentieth of that.
const MAX_LINES: usize = 2_000_000;
const MAX_BYTES: usize = 128 << 20;

/// The line's number and the cells of each row, a header included, as they are read. Most rows have `expected` cells.
pub(super) fn read_fields(
    path: &Path,
    decoding: Decoding,
    dialect: &Dialect,
    expected: usize,
) -> Result<impl Iterator<Item = Result<(usize, Vec<String>)>> + use<>> {
    let schema = Schema::new(dialect).of_kind(RowKind::Words(expected));
    let mut table = Table::of_source(Source::open(path)?, decoding, schema)?;
    let header = table.preview.names.take().map(|names| Ok((1, names)));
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
            Ok((row.place.line as usize, Vec::from_iter(row.all.iter().map(trimmed))))
        });
    let is_blank = |row: &(usize, Vec<String>)| row.1.iter().all(String::is_empty);
    Ok(header.into_iter().chain(rows).filter(move |row| !row.as_ref().is_ok_and(is_blank)))
}
