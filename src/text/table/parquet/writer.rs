//! Copies chosen rows of a Parquet file, with its schema, its metadata and each column's compression.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, FloatType, Int64Type};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::{Type, TypePtr};

use super::arrow::ColumnType;
use super::categories;
use super::column;
use super::column::BATCH;
use super::column::Column;
use super::file::{ParquetFile, guarded};
use super::metadata::{Additions, RangeIndex};
use crate::base::error::Result;
use crate::text::table::writer::{Chunk, IndexHandling, Kept, RowWriter};

struct ParquetWriter {
    input: ParquetFile,
    columns: Vec<Box<dyn Column>>,
    /// The numbers of the columns that Arrow reads as categories.
    categorical: Vec<usize>,
    /// How many of the input's rows have gone by.
    rows: i64,
    ranges: Vec<RangeIndex>,
    adds_columns: bool,
    file: SerializedFileWriter<Outbox>,
    outbox: Outbox,
}

/// The bytes that are yet to go to the output. The crate's writer must own what it writes to.
#[derive(Clone, Default)]
pub(super) struct Outbox(Arc<Mutex<Vec<u8>>>);

impl ParquetFile {
    /// `added` has the names of the label's and the score's columns, or none.
    pub fn writer(&self, added: &[String], index: IndexHandling) -> Result<Box<dyn RowWriter>> {
        let metadata = self.reader.metadata();
        let outbox = Outbox::default();
        let Additions { metadata: entries, ranges, columns: new_columns } = self.additions(added, index);
        let mut properties = WriterProperties::builder().set_key_value_metadata(entries);
        for column in metadata.row_groups().iter().take(1).flat_map(|group| group.columns()) {
            properties =
                properties.set_column_compression(column.column_path().clone(), column.compression());
        }
        let file = guarded(&self.name, || {
            let schema = with_columns(self.schema().root_schema_ptr(), &new_columns)?;
            SerializedFileWriter::new(outbox.clone(), schema, properties.build().into())
        })?;
        let columns = (0..self.schema().num_columns()).map(|index| column::open(self, index)).collect();
        Ok(Box::new(ParquetWriter {
            input: self.clone(),
            columns,
            categorical: self.categorical_columns(),
            rows: 0,
            ranges,
            adds_columns: !added.is_empty(),
            file,
            outbox,
        }))
    }

    fn categorical_columns(&self) -> Vec<usize> {
        let Some(arrow) = self.arrow_schema() else { return Vec::new() };
        let is_categorical = |&at: &usize| {
            let column = self.schema().column(at);
            column.physical_type() == Physical::BYTE_ARRAY
                && column.max_rep_level() == 0
                && arrow.is_dictionary(self.schema().get_column_root_idx(at))
        };
        (0..self.schema().num_columns()).filter(is_categorical).collect()
    }
}

fn with_columns(schema: TypePtr, added: &[(String, ColumnType)]) -> ParquetResult<TypePtr> {
    if added.is_empty() {
        return Ok(schema);
    }
    let mut fields = schema.get_fields().to_vec();
    for (name, kind) in added {
        let (physical, logical) = match kind {
            ColumnType::Integer => (Physical::INT64, None),
            ColumnType::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            ColumnType::Float => (Physical::FLOAT, None),
        };
        let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
        fields.push(field.with_repetition(Repetition::OPTIONAL).build()?.into());
    }
    Ok(Type::group_type_builder(schema.name()).with_fields(fields).build()?.into())
}

pub(super) fn next_column<'a>(
    group: &'a mut SerializedRowGroupWriter<Outbox>,
) -> ParquetResult<SerializedColumnWriter<'a>> {
    group.next_column()?.ok_or_else(|| ParquetError::General("a column is missing".into()))
}

pub(super) fn write_added<T: DataType>(
    group: &mut SerializedRowGroupWriter<Outbox>,
    cells: impl Iterator<Item = Option<T::T>>,
) -> ParquetResult<()> {
    let (levels, values): (Vec<_>, Vec<_>) = cells.map(|cell| (i16::from(cell.is_some()), cell)).unzip();
    let mut to = next_column(group)?;
    to.typed::<T>().write_batch(&Vec::from_iter(values.into_iter().flatten()), Some(&levels), None)?;
    to.close()
}

impl RowWriter for ParquetWriter {
    /// The kept rows become one row group.
    fn write(&mut self, _: &Chunk, rows: &[Kept], out: &mut dyn Write) -> io::Result<()> {
        let is_kept = Vec::from_iter(rows.iter().map(Option::is_some));
        let mut written = Ok(());
        let numbers = self.rows..self.rows + rows.len() as i64;
        self.rows = numbers.end;
        let copied = guarded(&self.input.name, || {
            if !is_kept.contains(&true) {
                let skip = |column: &mut Box<dyn Column>| {
                    is_kept.chunks(BATCH).try_for_each(|batch| column.copy(batch, None))
                };
                return self.columns.iter_mut().try_for_each(skip);
            }
            let mut group = self.file.next_row_group()?;
            for (at, column) in self.columns.iter_mut().enumerate() {
                let mut fill = |to: &mut SerializedColumnWriter| {
                    for batch in is_kept.chunks(BATCH) {
                        column.copy(batch, Some(to))?;
                        written =
                            std::mem::replace(&mut written, Ok(())).and_then(|()| self.outbox.send(out));
                    }
                    Ok(())
                };
                let categories = match self.categorical.contains(&at) {
                    true => categories::read(&self.input, at, numbers.clone())?,
                    false => Vec::new(),
                };
                if categories.is_empty() {
                    let mut to = next_column(&mut group)?;
                    fill(&mut to).and_then(|()| to.close())?;
                } else {
                    categories::write(&mut group, &self.input, at, &categories, fill)?;
                }
            }
            for range in &self.ranges {
                let kept = numbers.clone().zip(&is_kept).filter(|(_, is_kept)| **is_kept);
                write_added::<Int64Type>(&mut group, kept.map(|(row, _)| Some(range.id_of(row))))?;
            }
            if self.adds_columns {
                let labels = rows.iter().flatten();
                write_added::<ByteArrayType>(
                    &mut group,
                    labels.clone().map(|label| label.map(|label| ByteArray::from(label.0))),
                )?;
                write_added::<FloatType>(&mut group, labels.map(|label| label.map(|label| label.1)))?;
            }
            group.close().map(drop)
        });
        written.and(copied.map_err(io::Error::other))
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        guarded(&self.input.name, || self.file.finish()).map_err(io::Error::other)?;
        self.outbox.send(out)
    }
}

impl Outbox {
    pub fn send(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Write for Outbox {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
