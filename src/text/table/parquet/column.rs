//! One leaf column of a Parquet file, read from its first row to its last.

use std::sync::Arc;

use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::file::writer::SerializedColumnWriter;
use parquet::schema::types::ColumnDescPtr;

use super::cell::{Cell, Meaning};
use super::file::ParquetFile;
use super::limits::{Fetched, LimitedPages, Oversize, check_cell};

/// The most rows that are read from a column at a time.
pub(super) const BATCH: usize = 256;

pub(super) trait Column: Send {
    /// Reads the next row, and gives `each` its values that are not null.
    fn read(&mut self, each: &mut dyn FnMut(Vec<u8>)) -> Result<()>;

    /// Reads a row for each of `is_kept`, and writes those that are.
    fn copy(&mut self, is_kept: &[bool], to: Option<&mut SerializedColumnWriter>) -> Result<()>;
}

pub(super) fn open(file: &ParquetFile, index: usize) -> Box<dyn Column> {
    fn typed<T: DataType<T: Cell>>(file: &ParquetFile, index: usize) -> Box<dyn Column> {
        let about = file.schema().column(index);
        Box::new(Typed::<T> {
            file: file.clone(),
            index,
            meaning: Meaning::of(file, index),
            about,
            next_group: 0,
            group: None,
            fetched: Arc::default(),
            left_in_page: 0,
            rows: 0,
            batch: ColumnBatch::default(),
        })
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
    meaning: Meaning,
    next_group: usize,
    /// The open row group's reader, and how many rows it has left.
    group: Option<(ColumnReaderImpl<T>, usize)>,
    fetched: Arc<Fetched>,
    /// In a column without lists, how many rows of the current page are still to be read.
    left_in_page: usize,
    /// How many rows have been read into batches.
    rows: u64,
    batch: ColumnBatch<T::T>,
}

/// Rows as Parquet stores them. A kind of level that the column does not have is empty.
#[derive(Default)]
struct ColumnBatch<V> {
    /// The values that are not null.
    values: Vec<V>,
    /// An entry has a value if its definition level is the column's highest.
    definitions: Vec<i16>,
    /// An entry starts a row if its repetition level is 0.
    repetitions: Vec<i16>,
    /// How many entries, and how many values, `read` has given out.
    given: (usize, usize),
}

impl<T: DataType> Typed<T> {
    fn has_lists(&self) -> bool {
        self.about.max_rep_level() > 0
    }

    /// Reads a batch of 1 to `most` rows, and returns their number. It holds little memory, since it is one list, or
    /// rows of one page.
    fn fill(&mut self, most: usize) -> Result<usize> {
        let most = if self.has_lists() { 1 } else { most.min(self.left_in_page).max(1) };
        let count = self.read_batch(most).map_err(|cause| Oversize::place(cause, self.rows + 1))?;
        self.left_in_page = (self.left_in_page + self.fetched.take()).saturating_sub(count);
        let mut bytes = 0;
        for (at, value) in self.entries() {
            let row = if self.has_lists() { 0 } else { at };
            // A string's length is checked here. Numbers are small, and their pages have limited how many there are.
            let own = value
                .filter(|_| T::get_physical_type() == Type::BYTE_ARRAY)
                .map_or(0, |value| value.as_bytes().len());
            bytes = if self.has_lists() { bytes + own } else { own };
            check_cell(bytes).map_err(|cause| Oversize::place(cause, self.rows + 1 + row as u64))?;
        }
        self.rows += count as u64;
        Ok(count)
    }

    fn read_batch(&mut self, most: usize) -> Result<usize> {
        let has_lists = self.has_lists();
        let ColumnBatch { values, definitions, repetitions, given } = &mut self.batch;
        values.clear();
        definitions.clear();
        repetitions.clear();
        *given = (0, 0);
        let too_few = || ParquetError::EOF(format!("the column {} has too few rows", self.about.path()));
        loop {
            if let Some((reader, left @ 1..)) = &mut self.group {
                let (count, ..) =
                    reader.read_records(most.min(*left), Some(definitions), Some(repetitions), values)?;
                *left -= count;
                return if count > 0 { Ok(count) } else { Err(too_few()) };
            }
            self.file.reader.metadata().row_groups().get(self.next_group).ok_or_else(too_few)?;
            let group = self.file.reader.get_row_group(self.next_group)?;
            let pages = group.get_column_page_reader(self.index)?;
            let pages = LimitedPages { pages, has_lists, fetched: self.fetched.clone() };
            let reader = ColumnReaderImpl::new(self.about.clone(), Box::new(pages));
            self.group = Some((reader, group.metadata().num_rows().max(0) as usize));
            self.next_group += 1;
        }
    }

    fn entry_count(&self) -> usize {
        self.batch.values.len().max(self.batch.definitions.len())
    }

    /// Whether an entry of the batch is neither null nor an empty list.
    fn has_value(&self, entry: usize) -> bool {
        self.batch.definitions.get(entry).is_none_or(|&level| level == self.about.max_def_level())
    }

    /// The place of each entry of the batch, with its value if it has one.
    fn entries(&self) -> impl Iterator<Item = (usize, Option<&T::T>)> {
        let mut values = self.batch.values.iter();
        (0..self.entry_count()).map(move |at| (at, if self.has_value(at) { values.next() } else { None }))
    }
}

impl<T: DataType<T: Cell>> Column for Typed<T> {
    fn read(&mut self, each: &mut dyn FnMut(Vec<u8>)) -> Result<()> {
        if self.batch.given.0 == self.entry_count() {
            self.fill(BATCH)?;
        }
        let (entry, value) = self.batch.given;
        self.batch.given = match self.has_lists() {
            true => (self.entry_count(), self.batch.values.len()),
            false => (entry + 1, value + usize::from(self.has_value(entry))),
        };
        self.batch.values[value..self.batch.given.1].iter().for_each(|value| each(value.text(self.meaning)));
        Ok(())
    }

    fn copy(&mut self, mut is_kept: &[bool], mut to: Option<&mut SerializedColumnWriter>) -> Result<()> {
        while !is_kept.is_empty() {
            let (now, later) = is_kept.split_at(self.fill(is_kept.len())?);
            is_kept = later;
            let Some(to) = to.as_mut().filter(|_| now.contains(&true)) else { continue };
            let mut kept = ColumnBatch::<T::T>::default();
            for (at, value) in self.entries().filter(|&(at, _)| self.has_lists() || now[at]) {
                kept.values.extend(value.cloned());
                kept.definitions.extend(self.batch.definitions.get(at));
                kept.repetitions.extend(self.batch.repetitions.get(at));
            }
            let definitions = (self.about.max_def_level() > 0).then_some(&*kept.definitions);
            let repetitions = self.has_lists().then_some(&*kept.repetitions);
            to.typed::<T>().write_batch(&kept.values, definitions, repetitions)?;
        }
        Ok(())
    }
}
