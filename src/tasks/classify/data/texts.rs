//! Texts to classify, and files of them.

use std::path::Path;

use super::reading::ReadOptions;
use crate::base::error::{Error, Result};
use crate::base::flags::TEXT_COLUMN;
use crate::text::Decoding;
use crate::text::input::lines::LineReader;
use crate::text::input::source::{Source, has_extension};
use crate::text::table::content::{is_table, or_plain_text};
use crate::text::table::fasttext::without_labels;
use crate::text::table::{Dialect, Schema, Table};
use crate::text::tokenizer::text::Text;

/// The most texts in a batch, and the number of bytes after which it ends.
const BATCH: (usize, usize) = (8192, 4 << 20);

/// The texts of a file, in batches, in bounded memory.
///
/// From a pipe or a terminal, a batch holds the lines that have come so far, so that another program can send one
/// and wait for its answer.
pub struct Texts {
    reader: TextSource,
    /// The error that ended the last batch early, which the next call returns.
    fault: Option<crate::Error>,
}

enum TextSource {
    /// The flag says that the input is a pipe or a terminal, where a read may block.
    Lines(LineReader, bool),
    Table(Table),
}

impl Texts {
    /// A file, or `-` for standard input. In CSV, TSV, JSON Lines or Parquet, each row gives a text, from the column
    /// `text` or the one that the options name. Any other file is read as by [`plain_text`](Self::plain_text).
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::open_for(path.as_ref(), options, &[])
    }

    /// Every line is a text, blank ones too, without any `__label__x`.
    pub fn plain_text(path: impl AsRef<Path>, decoding: Decoding) -> Result<Self> {
        Self::of_lines(Source::open_for_lines(path.as_ref())?, decoding, path.as_ref())
    }

    /// As [`open`](Self::open). A classifier's `labels` also give away a table that has no header.
    pub(crate) fn open_for(path: &Path, options: &ReadOptions, labels: &[String]) -> Result<Self> {
        let decoding = options.decoding;
        let table = if let Some(column) = options.text_column.as_deref() {
            Table::open(
                path,
                decoding,
                Schema::new(&options.dialect).required("text", Some(column)).with_empty_rows(),
            )?
        } else {
            let source = Source::open_for_lines(path)?;
            if !is_table(&source, decoding, &options.dialect, labels)? {
                return Self::of_lines(source, decoding, path);
            }
            let is_parquet = source.is_parquet();
            // As a header, the line would get no answer, and nor would blank lines below it.
            let is_in_doubt = |line: &String| line.trim().eq_ignore_ascii_case("text");
            if !options.dialect.implies_a_table()
                && !has_extension(&source.name, &["csv", "tsv"])
                && decoding.first_lines(&source).first().is_some_and(is_in_doubt)
            {
                let fault = format!(
                    "{} starts with the line \"text\"; if that is a header, give {}",
                    source.name,
                    TEXT_COLUMN.to("text")
                );
                return Err(Error::input(fault).with_note(or_plain_text()));
            }
            Table::of_source(source, decoding, text_schema(None, &options.dialect))
                .map_err(|cause| if is_parquet { cause } else { cause.with_note(or_plain_text()) })?
        };
        Ok(Self { reader: TextSource::Table(table), fault: None })
    }

    fn of_lines(source: Source, decoding: Decoding, path: &Path) -> Result<Self> {
        Ok(Self {
            reader: TextSource::Lines(LineReader::open(source, decoding)?, !path.is_file()),
            fault: None,
        })
    }

    /// The warnings about what has been read so far.
    pub(crate) fn warnings(&self) -> Vec<String> {
        match &self.reader {
            TextSource::Lines(lines, _) => Vec::from_iter(lines.warning()),
            TextSource::Table(table) => table.warnings().into(),
        }
    }

    /// The next texts, or `None` at the end. The texts before a faulty line come before its error.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Text>>> {
        let mut texts = Vec::new();
        let mut bytes = 0;
        while texts.len() < BATCH.0 && bytes < BATCH.1 && self.fault.is_none() {
            let next = match &mut self.reader {
                TextSource::Lines(lines, true) if !texts.is_empty() && lines.is_drained() => break,
                TextSource::Lines(lines, _) => {
                    lines.next().map(|line| line.map(without_labels).map(Text::from))
                }
                TextSource::Table(table) => table.next_row().map(|row| row.map(|mut row| row.text("text"))),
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

/// The columns of a table of texts.
pub(crate) fn text_schema(column: Option<&str>, dialect: &Dialect) -> Schema {
    let orders: &[&[&str]] = &[&["text"], &["label", "text"], &["id", "label", "text"]];
    Schema::new(dialect).required("text", column).without_header(orders).with_empty_rows()
}
