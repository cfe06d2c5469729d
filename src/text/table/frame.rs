//! A data frame: a table whose cells the caller already holds, column by column.

use super::header::named_positions;
use super::preview::Preview;
use super::row::{Row, RowSource};
use super::schema::Schema;
use crate::base::error::Result;
use crate::text::input::place::Place;
use crate::text::tokenizer::text::Text;

/// Consecutive rows of the columns that are read, as a list of cells for each column.
pub(crate) type FrameChunk = Vec<Vec<Text>>;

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
        let mut place = Place { line: 0, ..self.0.top.clone() };
        let transposed = |chunk: FrameChunk| {
            let mut columns = Vec::from_iter(chunk.into_iter().map(Vec::into_iter));
            std::iter::from_fn(move || columns.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>())
        };
        Box::new(FrameRows(chunks.flat_map(transposed).map(move |cells| {
            place.line += 1;
            Row::new(place.clone(), roles.iter().copied().zip(cells).collect())
        })))
    }
}

struct FrameRows<I>(I);

impl<I: Iterator<Item = Row> + Send> RowSource for FrameRows<I> {
    fn next_row(&mut self) -> Result<Option<Row>> {
        Ok(self.0.next())
    }

    fn warning(&self) -> Option<String> {
        None
    }
}
