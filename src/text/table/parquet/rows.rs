//! The rows of a Parquet file. Only the wanted columns are read.

use parquet::basic::Type;
use parquet::schema::types::ColumnDescriptor;

use super::column;
use super::column::Column;
use super::file::{ParquetFile, guarded};
use crate::base::error::{Error, Result};
use crate::base::flags::LOSSY;
use crate::text::input::decode::Decoding;
use crate::text::input::place::Place;
use crate::text::table::header::named_positions;
use crate::text::table::preview::Preview;
use crate::text::table::row::{Row, RowSource};
use crate::text::table::schema::Schema;
use crate::text::table::unread::is_id;
use crate::text::tokenizer::text::Text;

/// How many rows are read from a column at a time.
pub(super) const BATCH: usize = 256;

/// What writers put after the name of a list, to name its elements.
const LIST_ENDINGS: [&str; 5] = [".list.element", ".list.item", ".bag.array_element", ".bag.array", ".array"];

struct Rows {
    columns: Vec<Wanted>,
    /// That of the last row that has been read from the columns.
    place: Place,
    count: u64,
    is_lossy: bool,
    waiting: std::vec::IntoIter<Row>,
}

struct Wanted {
    role: &'static str,
    is_list: bool,
    column: Box<dyn Column>,
}

impl ParquetFile {
    /// The rows, and the preview of the first ones.
    pub fn rows(&self, decoding: Decoding, schema: &Schema) -> Result<(Box<dyn RowSource>, Preview)> {
        let place = Place { unit: "row", ..Place::start_of(&self.name) };
        let leaves = self.schema().columns();
        let names: Vec<_> = leaves.iter().map(|leaf| name_of(leaf)).collect();
        // A struct's own name is not among those of the leaves.
        let fields =
            Vec::from_iter(self.schema().root_schema().get_fields().iter().map(|field| field.name().into()));
        schema.check_added(fields.iter(), &self.name)?;
        let columns = named_positions(schema, &names, &place)?;
        let mut preview = Preview { names: Some(names.clone()), columns, ..Preview::empty(place.clone()) };
        let count = self
            .reader
            .metadata()
            .row_groups()
            .iter()
            .fold(0u64, |all, group| all.saturating_add_signed(group.num_rows()));
        if preview.lacking(schema).is_some() {
            preview.rows = self.first_rows(&preview, count.min(BATCH as u64) as usize)?;
        }
        preview.adopt(schema)?;
        let wanted = |&(role, at): &(&'static str, usize)| match leaves[at].max_rep_level() {
            depth @ 0..=1 => Ok(Wanted { role, is_list: depth == 1, column: column::open(self, at) }),
            _ => Err(Error::input(format!(
                "{}: {:?} is neither text nor a list of tokens; name another column",
                self.name, names[at]
            ))),
        };
        let rows = Rows {
            columns: preview.columns.iter().map(wanted).collect::<Result<_>>()?,
            place,
            count,
            is_lossy: decoding.is_lossy(),
            waiting: Default::default(),
        };
        Ok((Box::new(rows), preview.check(schema)?))
    }

    /// The first `count` rows, with the cells of the unread columns that could hold ids, relevances or weights.
    fn first_rows(&self, preview: &Preview, count: usize) -> Result<Vec<Vec<String>>> {
        let leaves = self.schema().columns();
        let mut rows = vec![vec![String::new(); leaves.len()]; count];
        for (at, name) in preview.unread().filter(|&(at, _)| leaves[at].max_rep_level() == 0) {
            // Other texts may be long.
            if leaves[at].physical_type() != Type::BYTE_ARRAY || name.is_some_and(is_id) {
                let mut add =
                    |row: usize, bytes: Vec<u8>| rows[row][at] = String::from_utf8_lossy(&bytes).into();
                guarded(&self.name, || column::open(self, at).read(count, &mut add))?;
            }
        }
        Ok(rows)
    }
}

/// Such as `text`, `meta.title`, or `tokens` for a list.
fn name_of(leaf: &ColumnDescriptor) -> String {
    let path = leaf.path().string();
    let list = LIST_ENDINGS.iter().find_map(|ending| path.strip_suffix(ending));
    list.filter(|_| leaf.max_rep_level() > 0).unwrap_or(&path).into()
}

impl Rows {
    fn read_batch(&mut self) -> Result<Vec<Row>> {
        let count = (self.count - self.place.line).min(BATCH as u64) as usize;
        let row = |at| Row::new(self.place.below(at), Vec::with_capacity(self.columns.len()));
        let mut rows: Vec<_> = (1..=count).map(row).collect();
        for Wanted { role, is_list, column } in &mut self.columns {
            let mut cells = vec![if *is_list { Text::Tokens(Vec::new()) } else { Text::EMPTY }; count];
            let mut undecodable = None;
            let mut add = |row: usize, bytes| {
                let text = String::from_utf8(bytes).unwrap_or_else(|cause| {
                    undecodable.get_or_insert(row);
                    String::from_utf8_lossy(cause.as_bytes()).into()
                });
                match &mut cells[row] {
                    Text::Tokens(tokens) => tokens.push(text),
                    Text::Plain(cell) => *cell = text,
                }
            };
            guarded(&self.place.file, || column.read(count, &mut add))?;
            if let Some(row) = undecodable.filter(|_| !self.is_lossy) {
                let fault = format!(
                    "the {role} is not UTF-8 text; name another column, or replace such bytes with {}",
                    LOSSY.on()
                );
                return Err(rows[row].place.error(fault));
            }
            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.cells.push((*role, cell)));
        }
        self.place.line += count as u64;
        Ok(rows)
    }
}

impl RowSource for Rows {
    fn next_row(&mut self) -> Result<Option<Row>> {
        if self.waiting.len() == 0 {
            self.waiting = self.read_batch()?.into_iter();
        }
        Ok(self.waiting.next())
    }

    fn warning(&self) -> Option<String> {
        None
    }
}
