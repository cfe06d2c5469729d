//! A table's row, and the trait of the file formats that give rows.

use super::blocks::{Block, Visit, Visited};
use super::dialect::Separator;
use crate::base::error::Result;
use crate::text::input::lines::LineReader;
use crate::text::input::place::Place;
use crate::text::tokenizer::text::Text;

/// One file in one format. It was opened with a schema, and gives only that schema's columns.
pub(super) trait RowSource: Send {
    fn next_row(&mut self) -> Result<Option<Row>>;

    /// Up to `count` blocks of the next rows. There are none if the next row must come from `next_row`.
    fn blocks(&mut self, _: Roles, _count: usize) -> Vec<Block<'_>> {
        Vec::new()
    }

    /// Goes past the rows that a block has visited.
    fn pass(&mut self, _: &Visited) {}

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
    /// Cells with a separator between them. Unless it `is_quoted`, a `"` is text.
    Delimited {
        separator: Separator,
        is_quoted: bool,
    },
    Json,
}

impl Syntax {
    /// A line of text, after which a tab starts another cell.
    pub const PLAIN: Self = Self::Delimited { separator: Separator::TAB, is_quoted: false };
}

#[derive(Debug)]
pub(crate) struct Row {
    /// Where the row starts.
    pub place: Place,
    /// How many blank lines stand just above the row, in a file with no header.
    pub blank_lines: u64,
    /// The cells, each with its column's role in the schema.
    pub(super) cells: Vec<(&'static str, Text)>,
    /// All the cells of a line, in a table whose rows differ in width.
    pub all: Vec<String>,
}

/// The roles whose cells a [`RowView`] shows. An empty name fills a place that is not needed.
pub(crate) type Roles = [&'static str; 4];

/// A row whose cells are borrowed.
pub(crate) struct RowView<'a> {
    pub place: &'a Place,
    /// The cell of each of the [`Roles`], unless the row has none.
    pub cells: [Option<CellView<'a>>; 4],
    /// All the cells of a line, in a table whose rows differ in width.
    pub all: &'a [&'a str],
}

#[derive(Clone, Copy)]
pub(crate) enum CellView<'a> {
    One(&'a str),
    List(&'a [String]),
}

impl<'a> CellView<'a> {
    pub(super) fn of(text: &'a Text) -> Self {
        match text {
            Text::Plain(cell) => Self::One(cell),
            Text::Tokens(list) => Self::List(list),
        }
    }
}

impl Row {
    pub(super) fn new(place: Place, cells: Vec<(&'static str, Text)>) -> Self {
        Self { place, blank_lines: 0, cells, all: Vec::new() }
    }

    pub(super) fn visit(mut self, roles: Roles, visit: Visit) -> Result<()> {
        let texts = roles.map(|role| self.take(role));
        let cells = texts.each_ref().map(|text| text.as_ref().map(CellView::of));
        visit(&RowView {
            place: &self.place,
            cells,
            all: &Vec::from_iter(self.all.iter().map(String::as_str)),
        })
    }

    /// Takes the cell with this role, unless the row has none. Several columns with one role are joined.
    pub fn take(&mut self, role: &str) -> Option<Text> {
        self.cells.extract_if(.., |cell| cell.0 == role).map(|cell| cell.1).reduce(Text::join)
    }

    /// Takes the cell of a required column.
    pub fn text(&mut self, role: &str) -> Text {
        self.take(role).unwrap_or(Text::EMPTY)
    }
}
