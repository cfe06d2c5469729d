//! A data frame: a table whose cells the caller already holds, column by column.

use std::fmt::{Display, Write};
use std::ops::Range;

use super::blocks::{Block, Visited};
use super::header::named_positions;
use super::preview::Preview;
use super::row::{CellView, Roles, Row, RowSource, RowView};
use super::schema::Schema;
use crate::base::error::Result;
use crate::text::input::place::Place;
use crate::text::tokenizer::text::Text;

/// The most rows in a block.
const BLOCK_ROWS: usize = 8192;

/// Consecutive rows of the columns that are read.
pub(crate) type FrameChunk = Vec<FrameColumn>;

/// A column's cells in one chunk.
pub(crate) enum FrameColumn {
    /// Cell `i` is `text[starts[i]..starts[i + 1] - 1]`.
    Joined {
        text: String,
        starts: Vec<usize>,
    },
    Cells(Vec<Text>),
}

impl FrameColumn {
    /// From cells that each end with a zero byte.
    pub fn of_joined(text: String) -> Self {
        let ends = memchr::memchr_iter(0, text.as_bytes()).map(|at| at + 1);
        Self::Joined { starts: [0].into_iter().chain(ends).collect(), text }
    }

    /// `None` is a missing number.
    pub fn of_numbers(numbers: impl Iterator<Item = Option<impl Display>>) -> Self {
        let mut text = String::new();
        let mut starts = vec![0];
        for number in numbers {
            number.into_iter().for_each(|number| _ = write!(text, "{number}"));
            text.push('\0');
            starts.push(text.len());
        }
        Self::Joined { text, starts }
    }

    fn len(&self) -> usize {
        match self {
            Self::Joined { starts, .. } => starts.len() - 1,
            Self::Cells(cells) => cells.len(),
        }
    }

    #[inline]
    fn cell(&self, row: usize) -> CellView<'_> {
        match self {
            Self::Joined { text, starts } => CellView::One(&text[starts[row]..starts[row + 1] - 1]),
            Self::Cells(cells) => CellView::of(&cells[row]),
        }
    }
}

/// A data frame whose columns have been chosen.
pub(crate) struct Frame(pub(super) Preview);

impl Frame {
    /// Chooses the columns from their `names` and the first `rows`, by the rules for files.
    pub fn open(name: &str, names: Vec<String>, rows: Vec<Vec<String>>, schema: &Schema) -> Result<Self> {
        schema.check()?;
        let place = Place { unit: "row", ..Place::start_of(name) };
        let columns = named_positions(schema, &names, &place)?;
        let mut preview = Preview { names: Some(names), rows, columns, ..Preview::empty(place) };
        preview.adopt(schema)?;
        preview.check(schema).map(Self)
    }

    /// The role and the position of each column that the chunks must hold, in order.
    pub fn columns(&self) -> &[(&'static str, usize)] {
        &self.0.columns
    }

    pub(super) fn rows(
        &self,
        chunks: impl Iterator<Item = FrameChunk> + Send + 'static,
    ) -> Box<dyn RowSource> {
        let roles = Vec::from_iter(self.columns().iter().map(|column| column.0));
        let place = Place { line: 0, ..self.0.top.clone() };
        Box::new(FrameRows { chunks, roles, chunk: Vec::new(), unread: 0..0, place })
    }
}

struct FrameRows<I> {
    chunks: I,
    /// The role of each of a chunk's columns.
    roles: Vec<&'static str>,
    chunk: FrameChunk,
    /// The chunk's rows that have not been read.
    unread: Range<usize>,
    /// The place of the last row that has been read.
    place: Place,
}

impl<I: Iterator<Item = FrameChunk>> FrameRows<I> {
    /// Takes the next chunk, if this one has been read.
    fn refill(&mut self) {
        while self.unread.is_empty()
            && let Some(chunk) = self.chunks.next()
        {
            self.unread = 0..chunk.iter().map(FrameColumn::len).min().unwrap_or(0);
            self.chunk = chunk;
        }
    }
}

impl<I: Iterator<Item = FrameChunk> + Send> RowSource for FrameRows<I> {
    fn next_row(&mut self) -> Result<Option<Row>> {
        self.refill();
        let Some(row) = self.unread.next() else { return Ok(None) };
        self.place.line += 1;
        let cells = self.chunk.iter().map(|column| match column.cell(row) {
            CellView::One(cell) => Text::Plain(cell.into()),
            CellView::List(list) => Text::Tokens(list.into()),
        });
        Ok(Some(Row::new(self.place.clone(), self.roles.iter().copied().zip(cells).collect())))
    }

    fn blocks(&mut self, roles: Roles, count: usize) -> Vec<Block<'_>> {
        self.refill();
        let columns = roles.map(|role| self.chunk.get(self.roles.iter().position(|&other| other == role)?));
        // Only `next_row` joins several columns of one role.
        let count = if columns.iter().flatten().count() < self.roles.len() { 0 } else { count };
        let block = |first: usize| -> Block {
            let rows = (self.unread.end - first).min(BLOCK_ROWS);
            let mut place = self.place.below(first - self.unread.start);
            Box::new(move |visit| {
                for row in first..first + rows {
                    place.line += 1;
                    let cell = |role: usize| Some(columns[role]?.cell(row));
                    visit(&RowView { place: &place, cells: [cell(0), cell(1), cell(2), cell(3)], all: &[] })?;
                }
                Ok(Visited { rows, bytes: 0, is_whole: true })
            })
        };
        self.unread.clone().step_by(BLOCK_ROWS).take(count).map(block).collect()
    }

    fn pass(&mut self, visited: &Visited) {
        self.unread.start += visited.rows;
        self.place.line += visited.rows as u64;
    }

    fn warning(&self) -> Option<String> {
        None
    }
}
