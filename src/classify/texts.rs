//! Texts to classify, and files of them.

use std::path::Path;

use super::reading::ReadOptions;
use crate::corpus::lines::LineReader;
use crate::corpus::source::Source;
use crate::corpus::table::fasttext::without_labels;
use crate::corpus::table::{Schema, Table};
use crate::corpus::text::Text;
use crate::error::Result;

/// The most texts in a batch, and the number of bytes after which it ends.
const BATCH: (usize, usize) = (8192, 4 << 20);

/// The texts of a file, in batches, in bounded memory.
///
/// From a pipe or a terminal, a batch holds the lines that have come so far, so that another program can send one
/// and wait for its answer.
pub struct Texts {
    reader: Reader,
    /// The error that ended the last batch early, which the next call returns.
    fault: Option<crate::Error>,
}

enum Reader {
    /// The flag says that the input is a pipe or a terminal, where a read may block.
    Lines(LineReader, bool),
    Table(Table),
}

impl Texts {
    /// A file, or `-` for standard input. Every line is a text, blank ones too, without any `__label__x`. If the
    /// options name a text column, or the file is Parquet, it is a table and each row gives a text.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let (path, decoding) = (path.as_ref(), options.decoding);
        let column = options.text_column.as_deref();
        let schema = Schema::default().required("text", column).with_empty_rows();
        let reader = match column.is_none().then(|| Source::open_for_lines(path)).transpose()? {
            None => Reader::Table(Table::open(path, decoding, schema)?),
            Some(source) if source.is_parquet() => Reader::Table(Table::of_source(source, decoding, schema)?),
            Some(source) => Reader::Lines(LineReader::open(source, decoding)?, !path.is_file()),
        };
        Ok(Self { reader, fault: None })
    }

    pub(crate) fn is_table(&self) -> bool {
        matches!(self.reader, Reader::Table(_))
    }

    /// The warnings about what has been read so far.
    pub(crate) fn warnings(&self) -> Vec<String> {
        match &self.reader {
            Reader::Lines(lines, _) => Vec::from_iter(lines.warning()),
            Reader::Table(table) => table.warnings().into(),
        }
    }

    /// The next texts, or `None` at the end. The texts before a faulty line come before its error.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Text>>> {
        let (mut texts, mut bytes) = (Vec::new(), 0);
        while texts.len() < BATCH.0 && bytes < BATCH.1 && self.fault.is_none() {
            let next = match &mut self.reader {
                Reader::Lines(lines, true) if !texts.is_empty() && lines.is_drained() => break,
                Reader::Lines(lines, _) => lines.next().map(|line| line.map(without_labels).map(Text::from)),
                Reader::Table(table) => table.next_row().map(|row| row.map(|mut row| row.text("text"))),
            };
            match next {
                Ok(Some(text)) => {
                    bytes += text.bytes();
                    texts.push(text);
                }
                Ok(None) => break,
                Err(fault) => self.fault = Some(fault),
            }
        }
        if texts.is_empty() { self.fault.take().map_or(Ok(None), Err) } else { Ok(Some(texts)) }
    }
}
