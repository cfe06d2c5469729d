//! The one reader of tables: CSV, TSV and JSON Lines, told apart by their content.

mod delimited;
mod json_lines;
mod lines;

use delimited::Delimited;
use lines::LineReader;

use super::Decoding;
use super::source::Source;
use crate::error::Result;

/// The most bytes in a row, and so in a cell.
pub(crate) const MAX_ROW: usize = 64 << 20;

/// The columns that a caller wants.
pub(crate) enum Columns {
    /// By their names in a header or their JSON keys, in any letter case.
    Named(Vec<String>),
    /// By their places, from 0, in TSV that has no header and in which a `"` is text.
    Numbered(Vec<usize>),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Cell {
    Text(String),
    /// A JSON array: tokens to be taken as they stand.
    Tokens(Vec<String>),
}

pub(crate) struct Table {
    lines: LineReader,
    layout: Layout,
}

enum Layout {
    Delimited(Delimited),
    JsonLines(Vec<String>),
    /// With the number of cells in the first row, once that is known.
    Bare(Vec<usize>, Option<usize>),
}

impl Table {
    pub fn open(source: Source, decoding: Decoding, columns: Columns) -> Result<Self> {
        decoding.check_is_text(&source)?;
        let mut lines = LineReader::new(source, decoding);
        let layout = match columns {
            Columns::Numbered(places) => Layout::Bare(places, None),
            Columns::Named(names) if json_lines::is_next(&mut lines)? => Layout::JsonLines(names),
            Columns::Named(names) => Layout::Delimited(Delimited::find_header(&mut lines, &names)?),
        };
        Ok(Self { lines, layout })
    }

    /// The wanted cells of the next row that is not empty.
    pub fn next_row(&mut self) -> Result<Option<Vec<Cell>>> {
        while let Some(line) = self.lines.next()? {
            if line.trim().is_empty() {
                continue;
            }
            let row = match &mut self.layout {
                Layout::Delimited(layout) => layout.row(line, &mut self.lines)?,
                Layout::JsonLines(names) => Some(json_lines::row(&line, names, &self.lines)?),
                Layout::Bare(places, width) => Some(bare_row(&line, places, width, &self.lines)?),
            };
            if row.is_some() {
                return Ok(row);
            }
        }
        Ok(None)
    }
}

fn bare_row(
    line: &str,
    places: &[usize],
    width: &mut Option<usize>,
    lines: &LineReader,
) -> Result<Vec<Cell>> {
    let fields: Vec<&str> = line.split('\t').collect();
    let width = *width.get_or_insert(fields.len());
    if fields.iter().skip(width).any(|field| !field.trim().is_empty()) {
        let count = fields.len();
        return Err(lines.error(format!(
            "the first row has {width} cells and this row {count}; remove the tabs inside its text"
        )));
    }
    let cell = |&place: &usize| {
        match fields.get(place) {
        // With no tab at all this is hardly TSV, and the whole line would pass for its first column.
        Some(&field) if fields.len() > 1 => Ok(Cell::Text(field.into())),
        _ => Err(lines.error(format!(
            "no column {} between tabs; a numbered column needs TSV with no header, and other tables need the column's name",
            place + 1
        ))),
    }
    };
    places.iter().map(cell).collect()
}

fn same_name(found: &str, wanted: &str) -> bool {
    found.trim().to_lowercase() == wanted.trim().to_lowercase()
}

/// Column names as a message lists them.
fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let shown = |name: &str| format!("{:?}", name.trim().chars().take(40).collect::<String>());
    names.take(30).map(shown).collect::<Vec<_>>().join(", ")
}
