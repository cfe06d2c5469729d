//! One leaf column of a Parquet file, read from its first row to its last.

use parquet::basic::Type;
use parquet::column::reader::{ColumnReaderImpl, get_typed_column_reader};
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
    Int96Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::file::writer::SerializedColumnWriter;
use parquet::schema::types::ColumnDescPtr;

use super::cell::{Cell, Meaning};
use super::file::ParquetFile;

pub(super) trait Column: Send {
    /// Reads the next `rows`, and gives `each` every value that is not null, with its row among those.
    fn read(&mut self, rows: usize, each: &mut dyn FnMut(usize, Vec<u8>)) -> Result<()>;

    /// Reads a row for each of `is_kept`, and writes those that are.
    fn copy(&mut self, is_kept: &[bool], to: Option<&mut SerializedColumnWriter>) -> Result<()>;
}

pub(super) fn open(file: &ParquetFile, index: usize) -> Box<dyn Column> {
    fn typed<T: DataType<T: Cell>>(file: &ParquetFile, index: usize) -> Box<dyn Column> {
        let about = file.schema().column(index);
        let file = file.clone();
        Box::new(Typed::<T> { file, index, about, next_group: 0, group: None, batch: Batch::default() })
    }
    match file.schema().column(index).physical_type() {
        Type::BOOLEAN => typed::<BoolType>(file, index),
        Type::INT32 => typed::<Int32Type>(file, index),
        Type::INT64 => typed::<Int64Type>(file, index),
        Type::INT96 => typed::<Int96Type>(file, index),
        Type::FLOAT => typed::<FloatType>(file, index),
        Type::DOUBLE => typed::<DoubleType>(file, index),
        Type::BYTE_ARRAY => typed::<ByteArrayType>(file, index),
        Type::FIXED_LEN_BYTE_ARRAY => typed::<FixedLenByteArrayType>(file, index),
    }
}

struct Typed<T: DataType> {
    file: ParquetFile,
    index: usize,
    about: ColumnDescPtr,
    next_group: usize,
    /// The open row group's reader, and how many rows it has left.
    group: Option<(ColumnReaderImpl<T>, usize)>,
    batch: Batch<T::T>,
}

/// Rows as Parquet stores them. A kind of level that the column does not have is empty.
#[derive(Default)]
struct Batch<V> {
    /// Those that are not null.
    values: Vec<V>,
    /// An entry has a value if its definition level is the column's highest.
    definitions: Vec<i16>,
    /// An entry starts a row if its repetition level is 0.
    repetitions: Vec<i16>,
}

impl<T: DataType> Typed<T> {
    fn fill(&mut self, mut rows: usize) -> Result<()> {
        let Batch { values, definitions, repetitions } = &mut self.batch;
        values.clear();
        definitions.clear();
        repetitions.clear();
        let too_few = || ParquetError::EOF(format!("the column {} has too few rows", self.about.path()));
        while rows > 0 {
            let Some((reader, left @ 1..)) = &mut self.group else {
                self.file.reader.metadata().row_groups().get(self.next_group).ok_or_else(too_few)?;
                let group = self.file.reader.get_row_group(self.next_group)?;
                let reader = get_typed_column_reader::<T>(group.get_column_reader(self.index)?);
                self.group = Some((reader, group.metadata().num_rows().max(0) as usize));
                self.next_group += 1;
                continue;
            };
            match reader.read_records(rows.min(*left), Some(definitions), Some(repetitions), values)? {
                (0, ..) => return Err(too_few()),
                (count, ..) => (rows, *left) = (rows - count, *left - count),
            }
        }
        Ok(())
    }

    /// For each entry of the batch: its place, its row, and its value unless it is null or an empty list.
    fn entries(&self) -> impl Iterator<Item = (usize, usize, Option<&T::T>)> {
        let Batch { values, definitions, repetitions } = &self.batch;
        let count = values.len().max(definitions.len());
        let mut values = values.iter();
        let mut rows = 0;
        (0..count).map(move |at| {
            rows += usize::from(at == 0 || repetitions.get(at).is_none_or(|&level| level == 0));
            let has_value = definitions.get(at).is_none_or(|&level| level == self.about.max_def_level());
            (at, rows - 1, if has_value { values.next() } else { None })
        })
    }
}

impl<T: DataType<T: Cell>> Column for Typed<T> {
    fn read(&mut self, rows: usize, each: &mut dyn FnMut(usize, Vec<u8>)) -> Result<()> {
        self.fill(rows)?;
        let meaning = Meaning::of(&self.about);
        for (_, row, value) in self.entries() {
            value.into_iter().for_each(|value| each(row, value.text(meaning)));
        }
        Ok(())
    }

    fn copy(&mut self, is_kept: &[bool], to: Option<&mut SerializedColumnWriter>) -> Result<()> {
        self.fill(is_kept.len())?;
        let Some(to) = to else { return Ok(()) };
        let mut kept = Batch::<T::T>::default();
        for (at, _, value) in self.entries().filter(|&(_, row, _)| is_kept[row]) {
            kept.values.extend(value.cloned());
            kept.definitions.extend(self.batch.definitions.get(at));
            kept.repetitions.extend(self.batch.repetitions.get(at));
        }
        let definitions = (self.about.max_def_level() > 0).then_some(&*kept.definitions);
        let repetitions = (self.about.max_rep_level() > 0).then_some(&*kept.repetitions);
        to.typed::<T>().write_batch(&kept.values, definitions, repetitions).map(drop)
    }
}
