//! Splits a row of CSV or TSV into cells.
//!
//! The `csv` crate is not used, because it accepts a quote that is never closed, and then returns many rows as one cell.

use std::borrow::Cow;

use crate::base::error::{Error, Result};
use crate::text::input::lines::MAX_LINE;

/// The most cells in a row.
pub(super) const MAX_CELLS: usize = 1 << 20;

/// The delimiter of a table with one column. No line holds it, so no row is split.
pub(super) const NO_DELIMITER: char = '\n';

pub(crate) enum Fault {
    Read(Error),
    TooLong,
    TooManyCells,
    UnclosedQuote,
    TextAfterQuote,
}

/// The cells of a line in which a `"` is text.
pub(super) fn split_unquoted(line: &str, delimiter: char) -> Result<Vec<String>, Fault> {
    let cells: Vec<_> = line.split(delimiter).take(MAX_CELLS + 1).map(String::from).collect();
    if cells.len() > MAX_CELLS { Err(Fault::TooManyCells) } else { Ok(cells) }
}

/// The cells of the row that starts with `line`. Where a quoted cell holds a line break, `more` gives the next line.
pub(crate) fn split_quoted(
    line: &str,
    delimiter: char,
    more: &mut dyn FnMut() -> Result<Option<String>>,
) -> Result<Vec<String>, Fault> {
    let mut line = Cow::from(line);
    let mut cells = Vec::new();
    let mut start = 0;
    while cells.len() < MAX_CELLS {
        let opening = line.len() - line[start..].trim_start_matches(' ').len();
        let mut end = line[start..].find(delimiter).map_or(line.len(), |length| start + length);
        let mut unquoted = None;
        if line[opening..].starts_with('"') {
            let length = line.len();
            let closing = closing_quote(&mut line, opening + 1, more)?;
            let after = line.len() - line[closing + 1..].trim_start_matches(' ').len();
            if after == line.len() || line[after..].starts_with(delimiter) {
                (unquoted, end) = (Some(line[opening + 1..closing].replace("\"\"", "\"")), after);
            } else if line.len() > length || !matches!(delimiter, '\t' | NO_DELIMITER) {
                // Only TSV and single columns are often written unquoted, so only there is such a quote text.
                return Err(Fault::TextAfterQuote);
            }
        }
        cells.push(unquoted.unwrap_or_else(|| line[start..end].into()));
        if end == line.len() {
            return Ok(cells);
        }
        start = end + delimiter.len_utf8();
    }
    Err(Fault::TooManyCells)
}

/// The first quote from `at` on that is not doubled. Lines are added to `row` until there is one.
fn closing_quote(
    row: &mut Cow<str>,
    mut at: usize,
    more: &mut dyn FnMut() -> Result<Option<String>>,
) -> Result<usize, Fault> {
    loop {
        match row[at..].find('"') {
            Some(quote) if row[at + quote + 1..].starts_with('"') => at += quote + 2,
            Some(quote) => return Ok(at + quote),
            None if row.len() > MAX_LINE => return Err(Fault::TooLong),
            None => {
                at = row.len();
                row.to_mut().extend(["\n", &more().map_err(Fault::Read)?.ok_or(Fault::UnclosedQuote)?]);
            }
        }
    }
}

/// A row among a file's first lines.
pub(crate) struct Record {
    /// The indices of its lines.
    pub lines: std::ops::Range<usize>,
    pub cells: Vec<String>,
}

/// The rows of `lines` from the index `at` on, without blank lines. Where quotes do not pair up, they are text.
pub(crate) fn records(lines: &[String], mut at: usize, delimiter: char) -> impl Iterator<Item = Record> {
    std::iter::from_fn(move || {
        let first = (at..lines.len()).find(|&at| !lines[at].trim().is_empty())?;
        let mut rest = lines[first + 1..].iter();
        let cells = match split_quoted(&lines[first], delimiter, &mut || Ok(rest.next().cloned())) {
            Ok(cells) => cells,
            Err(_) => {
                rest = lines[first + 1..].iter();
                split_unquoted(&lines[first], delimiter).unwrap_or_default()
            }
        };
        at = lines.len() - rest.len();
        Some(Record { lines: first..at, cells })
    })
}

/// How many cells are not blank.
pub(crate) fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}
