//! Writes a Parquet file of names and their vectors.

use std::io::{self, Write};

use parquet::data_type::{ByteArray, ByteArrayType, FloatType, Int64Type};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::arrow::{self, ArrowSchema, ColumnType};
use super::writer::{Outbox, next_column, write_added};
use crate::text::table::writer::VECTORS_WRITER;

/// A row group ends after this many values.
const GROUP_VALUES: usize = 1 << 20;

/// About how many values are encoded at once.
const BATCH_VALUES: usize = 1 << 14;

/// The definition level of a value that is present, in a list that is present.
const PRESENT: i16 = 3;

/// Parquet has no list of a fixed size, so the Arrow schema gives the size.
pub(crate) struct VectorTable {
    file: SerializedFileWriter<Outbox>,
    outbox: Outbox,
    dim: usize,
    /// Whether the first column holds the rows' numbers from 1, in place of names.
    is_numbered: bool,
    written: i64,
    /// The rows of the next row group.
    names: Vec<ByteArray>,
    values: Vec<f32>,
}

impl VectorTable {
    /// The columns are `name_column` and `vector`.
    pub fn new(name_column: &str, is_numbered: bool, dim: usize) -> io::Result<Self> {
        let (first, kind) = match is_numbered {
            true => (format!("int64 {name_column}"), ColumnType::Integer),
            false => (format!("binary {name_column} (STRING)"), ColumnType::Text),
        };
        let schema = parse_message_type(&format!(
            "message schema {{
                optional {first};
                optional group vector (LIST) {{ repeated group list {{ optional float element; }} }}
            }}"
        ))?;
        let entry = KeyValue::new(arrow::KEY.into(), ArrowSchema::of_vectors(name_column, kind, dim));
        let properties = WriterProperties::builder()
            .set_created_by(VECTORS_WRITER.into())
            .set_key_value_metadata(Some(vec![entry]))
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_column_statistics_enabled(name_column.into(), EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let outbox = Outbox::default();
        let file = SerializedFileWriter::new(outbox.clone(), schema.into(), properties.build().into())?;
        Ok(Self { file, outbox, dim, is_numbered, written: 0, names: Vec::new(), values: Vec::new() })
    }

    /// Adds a row for each of the `names`, which a numbered table ignores.
    pub fn write(
        &mut self,
        names: &[impl AsRef<str>],
        values: &[f32],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        for (name, vector) in names.iter().zip(values.chunks(self.dim)) {
            self.names.extend((!self.is_numbered).then(|| name.as_ref().into()));
            self.values.extend(vector);
            if self.values.len() >= GROUP_VALUES {
                self.write_group()?;
                self.outbox.send(out)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        if !self.values.is_empty() {
            self.write_group()?;
        }
        self.file.finish()?;
        self.outbox.send(out)
    }

    fn write_group(&mut self) -> ParquetResult<()> {
        let mut group = self.file.next_row_group()?;
        let first = self.written + 1;
        self.written += (self.values.len() / self.dim) as i64;
        match self.is_numbered {
            true => write_added::<Int64Type>(&mut group, (first..=self.written).map(Some))?,
            false => write_added::<ByteArrayType>(&mut group, self.names.drain(..).map(Some))?,
        }
        let batch = BATCH_VALUES.next_multiple_of(self.dim);
        let definitions = vec![PRESENT; batch];
        // The repetition level 0 starts a row.
        let repetitions = Vec::from_iter((0..batch).map(|at| i16::from(at % self.dim > 0)));
        let mut column = next_column(&mut group)?;
        for values in self.values.chunks(batch) {
            let levels = ..values.len();
            column.typed::<FloatType>().write_batch(
                values,
                Some(&definitions[levels]),
                Some(&repetitions[levels]),
            )?;
        }
        self.values.clear();
        column.close().and_then(|()| group.close()).map(drop)
    }
}
