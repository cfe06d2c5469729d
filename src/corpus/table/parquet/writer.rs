//! Copies chosen rows of a Parquet file, with its schema, its metadata and each column's compression.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, FloatType};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type, TypePtr};

use super::column::{self, Column};
use super::file::{ParquetFile, guarded};
use super::rows::BATCH;
use crate::corpus::table::writer::{Chunk, Kept, RowWriter};
use crate::error::Result;

/// The keys under which writers store the schema once more, in their own form. Added columns would contradict those.
const SCHEMA_KEYS: [&str; 4] =
    ["ARROW:schema", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema"];

struct Writer {
    name: Arc<str>,
    columns: Vec<Box<dyn Column>>,
    adds_columns: bool,
    file: SerializedFileWriter<Outbox>,
    outbox: Outbox,
}

/// The bytes that are yet to go to the output. The crate's writer must own what it writes to.
#[derive(Clone, Default)]
struct Outbox(Arc<Mutex<Vec<u8>>>);

impl ParquetFile {
    /// `added` has the names of the label's and the score's columns, or none.
    pub fn writer(&self, added: &[String]) -> Result<Box<dyn RowWriter>> {
        let (metadata, outbox) = (self.reader.metadata(), Outbox::default());
        let mut entries = metadata.file_metadata().key_value_metadata().cloned();
        entries
            .iter_mut()
            .for_each(|all| all.retain(|entry| added.is_empty() || !SCHEMA_KEYS.contains(&&*entry.key)));
        let mut properties = WriterProperties::builder().set_key_value_metadata(entries);
        for column in metadata.row_groups().iter().take(1).flat_map(|group| group.columns()) {
            properties =
                properties.set_column_compression(column.column_path().clone(), column.compression());
        }
        let file = guarded(&self.name, || {
            let schema = with_columns(self.schema().root_schema_ptr(), added)?;
            SerializedFileWriter::new(outbox.clone(), schema, properties.build().into())
        })?;
        let columns = (0..self.schema().num_columns()).map(|index| column::open(self, index)).collect();
        Ok(Box::new(Writer {
            name: self.name.clone(),
            columns,
            adds_columns: !added.is_empty(),
            file,
            outbox,
        }))
    }
}

fn with_columns(schema: TypePtr, added: &[String]) -> ParquetResult<TypePtr> {
    let [label, score] = added else { return Ok(schema) };
    let label = Type::primitive_type_builder(label, Physical::BYTE_ARRAY)
        .with_logical_type(Some(LogicalType::String));
    let mut fields = schema.get_fields().to_vec();
    for field in [label, Type::primitive_type_builder(score, Physical::FLOAT)] {
        fields.push(field.with_repetition(Repetition::REQUIRED).build()?.into());
    }
    Ok(Type::group_type_builder(schema.name()).with_fields(fields).build()?.into())
}

impl RowWriter for Writer {
    /// The kept rows become one row group.
    fn write(&mut self, _: &Chunk, rows: &[Kept], out: &mut dyn Write) -> io::Result<()> {
        let (is_kept, mut written) = (Vec::from_iter(rows.iter().map(Option::is_some)), Ok(()));
        let copied = guarded(&self.name, || {
            if !is_kept.contains(&true) {
                let skip = |column: &mut Box<dyn Column>| {
                    is_kept.chunks(BATCH).try_for_each(|batch| column.copy(batch, None))
                };
                return self.columns.iter_mut().try_for_each(skip);
            }
            let (mut group, missing) =
                (self.file.next_row_group()?, || ParquetError::General("a column is missing".into()));
            for column in &mut self.columns {
                let mut to = group.next_column()?.ok_or_else(missing)?;
                for batch in is_kept.chunks(BATCH) {
                    column.copy(batch, Some(&mut to))?;
                    written = std::mem::replace(&mut written, Ok(())).and_then(|()| self.outbox.send(out));
                }
                to.close()?;
            }
            if self.adds_columns {
                let (labels, scores): (Vec<_>, Vec<_>) =
                    rows.iter().flatten().map(|&(label, score)| (ByteArray::from(label), score)).unzip();
                let mut to = group.next_column()?.ok_or_else(missing)?;
                to.typed::<ByteArrayType>().write_batch(&labels, None, None).and_then(|_| to.close())?;
                let mut to = group.next_column()?.ok_or_else(missing)?;
                to.typed::<FloatType>().write_batch(&scores, None, None).and_then(|_| to.close())?;
            }
            group.close().map(drop)
        });
        written.and(copied.map_err(io::Error::other))
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        guarded(&self.name, || self.file.finish()).map_err(io::Error::other)?;
        self.outbox.send(out)
    }
}

impl Outbox {
    fn send(&self, out: &mut dyn Write) -> io::Result<()> {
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
