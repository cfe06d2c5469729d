//! A table's row, and the trait of the file formats that give rows.

use crate::base::error::Result;
use crate::text::input::lines::LineReader;
use crate::text::input::place::Place;
use crate::text::tokenizer::text::Text;

/// One file in one format. It was opened with a schema, and gives only that schema's columns.
pub(super) trait RowSource: Send {
    fn next_row(&mut self) -> Result<Option<Row>>;

    /// The warning about what had to be repaired in the rows so far.
    fn warning(&self) -> Option<String>;
}

/// A format that is made of lines.
pub(super) trait TextRows: RowSource {
    /// The reader of the lines. It stands at the end of the last row, or of the header before the first.
    fn lines(&self) -> &LineReader;

    fn syntax(&self) -> Syntax;
}

/// How a row is written.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    /// Cells with a character between them. Unless it `is_quoted`, a `"` is text.
    Delimited {
        delimiter: char,
        is_quoted: bool,
    },
    Json,
}

impl Syntax {
    /// A line of text, after which a tab starts another cell.
    pub const PLAIN: Self = Self::Delimited { delimiter: '\t', is_quoted: false };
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
