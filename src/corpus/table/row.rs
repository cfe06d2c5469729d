//! A table's row, and the trait of the file formats that give rows.

use crate::corpus::place::Place;
use crate::corpus::text::Text;
use crate::error::Result;

/// One file in one format. It was opened with a schema, and gives only that schema's columns.
pub(super) trait RowSource: Send {
    fn next_row(&mut self) -> Result<Option<Row>>;

    /// The warning about what had to be repaired in the rows so far.
    fn warning(&self) -> Option<String>;
}

#[derive(Debug)]
pub(crate) struct Row {
    /// Where the row starts.
    pub place: Place,
    /// How many blank lines stand just above the row, in a file with no header.
    pub blank_lines: u64,
    /// The cells, each with its column's role in the schema.
    pub(super) cells: Vec<(&'static str, Text)>,
}

impl Row {
    /// Takes the cell with this role, unless the row has none. Several columns with one role are joined.
    pub fn take(&mut self, role: &str) -> Option<Text> {
        self.cells.extract_if(.., |cell| cell.0 == role).map(|cell| cell.1).reduce(Text::join)
    }

    /// Takes the cell of a required column.
    pub fn text(&mut self, role: &str) -> Text {
        self.take(role).unwrap_or(Text::EMPTY)
    }
}
