//! The one reader of tables: CSV, TSV, JSON Lines and fastText's lines, told apart by their content.

mod bare;
mod delimited;
mod json_lines;
mod lines;
mod schema;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use bare::Bare;
pub(crate) use bare::LABEL as FASTTEXT_LABEL;
use delimited::Delimited;
pub(crate) use lines::LineReader;
pub(crate) use schema::Schema;

use super::decode::Decoding;
use super::source::Source;
use super::text::Text;
use crate::error::{Error, Result};

/// The most bytes in a row, and so in a cell.
pub(crate) const MAX_ROW: usize = 64 << 20;

#[derive(Debug)]
pub(crate) struct Row {
    /// Where it starts, from 1.
    pub line: u64,
    /// In the schema's order. Only an optional column can be `None`; in JSON Lines that may differ by row.
    pub cells: Vec<Option<Text>>,
}

pub(crate) struct Table {
    lines: LineReader,
    schema: Schema,
    layout: Layout,
}

enum Layout {
    Delimited(Delimited),
    JsonLines,
    Bare(Bare),
    /// With the columns of the label and the text.
    FastText([usize; 2]),
}

impl Table {
    /// Columns go by name, in any letter case, if a header or the JSON keys hold the required names. Otherwise
    /// they go by place, in one of the schema's forms.
    pub fn open(source: Source, decoding: Decoding, schema: Schema) -> Result<Self> {
        schema.check()?;
        decoding.check_is_text(&source)?;
        let mut lines = LineReader::new(source, decoding);
        let layout = match schema.numbered()? {
            Some(places) => Layout::Bare(Bare::numbered(places)),
            None if json_lines::is_next(&mut lines)? => Layout::JsonLines,
            None => Self::recognise(&mut lines, &schema)?,
        };
        Ok(Self { lines, schema, layout })
    }

    fn recognise(lines: &mut LineReader, schema: &Schema) -> Result<Layout> {
        let mut start = delimited::read_start(lines)?;
        if let Some(layout) = Delimited::find_header(&mut start, lines, schema)? {
            return Ok(Layout::Delimited(layout));
        }
        let layout = match schema.fasttext {
            _ if schema.needs_header() => None,
            Some(columns) if bare::is_fasttext(&start) => Some(Layout::FastText(columns)),
            _ if delimited::has_other_header(&start, &lines.name, schema) => None,
            _ => Bare::recognise(&start, schema).map(Layout::Bare),
        };
        let layout = layout.ok_or_else(|| delimited::no_header(&start, lines, schema))?;
        start.into_iter().rev().for_each(|line| lines.put_back(line));
        Ok(layout)
    }

    /// The wanted cells of the next row that is not empty.
    pub fn next_row(&mut self) -> Result<Option<Row>> {
        while let Some(text) = self.lines.next()? {
            let has_cells = text.contains('\t') && !matches!(self.layout, Layout::JsonLines);
            if text.trim().is_empty() && !(self.schema.keeps_empty_rows && has_cells) {
                continue;
            }
            let line = self.lines.number;
            let cells = match &mut self.layout {
                Layout::Delimited(layout) => layout.row(text, &mut self.lines)?,
                Layout::JsonLines => Some(json_lines::row(&text, &self.schema, &self.lines)?),
                Layout::Bare(layout) => Some(layout.row(&text, &self.lines)?),
                Layout::FastText(columns) => {
                    let mut cells = vec![None; self.schema.columns.len()];
                    for (&column, cell) in columns.iter().zip(bare::fasttext_row(&text, &self.lines)?) {
                        cells[column] = Some(cell);
                    }
                    Some(cells)
                }
            };
            if let Some(cells) = cells {
                return Ok(Some(Row { line, cells }));
            }
        }
        Ok(None)
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.lines.name
    }

    /// Whether the columns were found by name. If not, a header of other names would pass for a row.
    pub fn has_names(&self) -> bool {
        matches!(self.layout, Layout::Delimited(_) | Layout::JsonLines)
    }

    /// Where the table has no column of ids, the name of one that seems to hold them. Ask before the first row.
    pub fn unread_ids(&mut self) -> Result<Option<String>> {
        let names = match &self.layout {
            Layout::Delimited(layout) => layout.header.clone(),
            Layout::JsonLines => json_lines::next_keys(&mut self.lines)?,
            _ => Vec::new(),
        };
        let ids = self.schema.columns.iter().find(|column| column.role == "id");
        let lacks_ids = ids.is_some_and(|ids| !names.iter().any(|name| same_name(name, ids.name())));
        Ok(names.into_iter().find(|name| lacks_ids && is_named_like_an_id(name) && !self.schema.wants(name)))
    }

    /// The number from 1 of a column that no numbered column takes, and that held 0 or 1 in the first row.
    pub fn unread_marks(&self) -> Option<usize> {
        if let Layout::Bare(layout) = &self.layout { layout.unread_marks } else { None }
    }

    /// Reads "FILE, line N: `message`".
    pub fn error_at(&self, line: u64, message: impl Display) -> Error {
        self.lines.error_at(line, message)
    }
}

fn same_name(found: &str, wanted: &str) -> bool {
    found.trim().to_lowercase() == wanted.trim().to_lowercase()
}

/// Such as `doc_id`, `docId` or `docid`, and not `paid`.
fn is_named_like_an_id(name: &str) -> bool {
    let name = name.trim();
    let is_camel_case = name.ends_with("Id") && !name.contains(' ');
    is_camel_case || ["_id", "-id", "docid", "uuid"].iter().any(|end| name.to_lowercase().ends_with(end))
}

/// Column names as a message lists them.
fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let shown = |name: &str| format!("{:?}", name.trim().chars().take(40).collect::<String>());
    names.take(30).map(shown).collect::<Vec<_>>().join(", ")
}
