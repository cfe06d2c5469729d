//! The rows of a Parquet file. Only the wanted columns are read.

use std::collections::BTreeMap;
use std::path::Path;

use parquet::basic::Type;
use parquet::schema::types::ColumnDescriptor;
use percent_encoding::percent_decode_str;

use super::cell::Meaning;
use super::column;
use super::column::{BATCH, Column};
use super::file::{ParquetFile, guarded};
use crate::base::error::{Error, Result};
use crate::base::flags::LOSSY;
use crate::text::input::decode::Decoding;
use crate::text::input::place::Place;
use crate::text::table::header::named_positions;
use crate::text::table::preview::Preview;
use crate::text::table::row::{Row, RowSource};
use crate::text::table::schema::Schema;
use crate::text::table::schema::same_name;
use crate::text::table::unread::is_id;
use crate::text::tokenizer::text::Text;

/// What writers put after the name of a list, to name its elements.
const LIST_PARTS: [&[&str]; 5] =
    [&["list", "element"], &["list", "item"], &["bag", "array_element"], &["bag", "array"], &["array"]];

const ID_ROLES: [&str; 5] = ["id", "group", "item", "source", "target"];

/// What Hive and Spark call the folder of the rows whose value is null.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

struct ParquetRows {
    columns: Vec<(&'static str, Cells)>,
    /// The place of the last row that has been read.
    place: Place,
    count: u64,
    is_lossy: bool,
}

/// Where a wanted column's cells come from.
enum Cells {
    Stored {
        column: Box<dyn Column>,
        is_list: bool,
    },
    /// The value in a folder's name, which holds for all rows.
    Constant(String),
}

impl ParquetFile {
    /// The rows, and the preview of the first ones.
    pub fn rows(&self, decoding: Decoding, schema: &Schema) -> Result<(Box<dyn RowSource>, Preview)> {
        let place = Place { unit: "row", ..Place::start_of(&self.name) };
        let leaves = self.schema().columns();
        let mut names: Vec<_> = leaves.iter().map(|leaf| name_of(leaf)).collect();
        // A struct's own name is not among those of the leaves.
        let fields =
            Vec::from_iter(self.schema().root_schema().get_fields().iter().map(|field| field.name().into()));
        let mut partitions = partitions_of(Path::new(&*self.name));
        schema.check_added(fields.iter().chain(partitions.keys()), &self.name)?;
        partitions.retain(|key, _| schema.wants(key) && !names.iter().any(|name| same_name(name, key)));
        names.extend(partitions.keys().cloned());
        let columns = named_positions(schema, &names, &place)?;
        let mut preview = Preview { names: Some(names.clone()), columns, ..Preview::empty(place.clone()) };
        let count = self
            .reader
            .metadata()
            .row_groups()
            .iter()
            .fold(0u64, |all, group| all.saturating_add_signed(group.num_rows()));
        // The preview shows the columns that may be the sought one, and those that hold ids. Other texts may be long.
        let may_be_sought = |&(at, name): &(usize, Option<&str>)| {
            leaves.get(at).is_some_and(|leaf| leaf.physical_type() != Type::BYTE_ARRAY)
                || name.is_some_and(is_id)
        };
        let sought = preview.unread().filter(may_be_sought).filter(|_| preview.lacking(schema).is_some());
        let ids = preview.columns.iter().filter(|column| ID_ROLES.contains(&column.0));
        let shown = Vec::from_iter(sought.map(|column| column.0).chain(ids.map(|column| column.1)));
        preview.rows = self.first_rows(&shown, count.min(BATCH as u64) as usize)?;
        preview.adopt(schema)?;
        let time = preview.position("time").filter(|&at| at < leaves.len());
        preview.has_typed_times = time.is_some_and(|at| Meaning::of(self, at).is_time());
        let cells = |at: usize| match leaves.get(at).map(|leaf| leaf.max_rep_level()) {
            None => Ok(Cells::Constant(partitions[&names[at]].clone())),
            Some(depth @ 0..=1) => Ok(Cells::Stored { column: column::open(self, at), is_list: depth == 1 }),
            Some(_) => Err(Error::input(format!(
                "{}: {:?} is neither text nor a list of tokens; name another column",
                self.name, names[at]
            ))),
        };
        let columns =
            preview.columns.iter().map(|&(role, at)| Ok((role, cells(at)?))).collect::<Result<_>>()?;
        let rows = ParquetRows { columns, place, count, is_lossy: decoding.is_lossy() };
        Ok((Box::new(rows), preview.check(schema)?))
    }

    /// The first `count` rows, with the start of each cell in the `shown` columns that hold no lists.
    fn first_rows(&self, shown: &[usize], count: usize) -> Result<Vec<Vec<String>>> {
        let leaves = self.schema().columns();
        let mut rows = vec![vec![String::new(); leaves.len()]; count];
        for &at in shown.iter().filter(|&&at| leaves.get(at).is_some_and(|leaf| leaf.max_rep_level() == 0)) {
            let mut column = column::open(self, at);
            for row in &mut rows {
                let mut add =
                    |bytes: Vec<u8>| row[at] = String::from_utf8_lossy(&bytes[..bytes.len().min(256)]).into();
                guarded(&self.name, || column.read(&mut add))?;
            }
        }
        Ok(rows)
    }
}

/// A column's name, such as `text`, `meta.title`, `tokens` for a list, or `events.aid` for a field in a list of
/// structs.
fn name_of(leaf: &ColumnDescriptor) -> String {
    let mut parts = Vec::from_iter(leaf.path().parts().iter().map(String::as_str));
    let list_at = |at: usize| {
        LIST_PARTS.iter().find(|list| parts[at..].starts_with(list)).map(|list| at..at + list.len())
    };
    if let Some(list) = (1..parts.len()).find_map(list_at).filter(|_| leaf.max_rep_level() > 0) {
        parts.drain(list);
    }
    parts.join(".")
}

/// The columns that a partitioned table keeps in the names of a file's folders, such as `label=spam`.
fn partitions_of(file: &Path) -> BTreeMap<String, String> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = file.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
    pairs
        .map(|(key, value)| (decoded(key), decoded(if value == NULL_PARTITION { "" } else { value })))
        .collect()
}

impl RowSource for ParquetRows {
    fn next_row(&mut self) -> Result<Option<Row>> {
        if self.place.line == self.count {
            return Ok(None);
        }
        self.place.line += 1;
        let mut row = Row::new(self.place.clone(), Vec::with_capacity(self.columns.len()));
        for (role, cells) in &mut self.columns {
            let (column, is_list) = match cells {
                Cells::Stored { column, is_list } => (column, *is_list),
                Cells::Constant(value) => {
                    row.cells.push((*role, Text::Plain(value.clone())));
                    continue;
                }
            };
            let mut cell = if is_list { Text::Tokens(Vec::new()) } else { Text::EMPTY };
            let mut is_text = true;
            let mut add = |bytes| {
                let text = String::from_utf8(bytes).unwrap_or_else(|cause| {
                    is_text = false;
                    String::from_utf8_lossy(cause.as_bytes()).into()
                });
                match &mut cell {
                    Text::Tokens(tokens) => tokens.push(text),
                    Text::Plain(cell) => *cell = text,
                }
            };
            guarded(&self.place.file, || column.read(&mut add))?;
            if !is_text && !self.is_lossy {
                let fault = format!(
                    "the {role} is not UTF-8 text; name another column, or replace such bytes with {}",
                    LOSSY.on()
                );
                return Err(self.place.error(fault));
            }
            row.cells.push((*role, cell));
        }
        Ok(Some(row))
    }

    fn warning(&self) -> Option<String> {
        None
    }
}
