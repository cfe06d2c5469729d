//! Texts to classify, and files of them.

use std::path::Path;

use super::reading::ReadOptions;
use crate::base::error::{Error, Result, quote};
use crate::base::flags::{PLAIN_TEXT, TEXT_COLUMN};
use crate::text::Decoding;
use crate::text::corpus::content::{Content, DELIMITERS};
use crate::text::input::lines::LineReader;
use crate::text::input::source::{Source, has_extension};
use crate::text::table::fasttext::{LABEL, without_labels};
use crate::text::table::{Schema, Table, looks_like_table};
use crate::text::tokenizer::text::Text;

/// The most texts in a batch, and the number of bytes after which it ends.
const BATCH: (usize, usize) = (8192, 4 << 20);

/// How many of a first row's cells a refusal lists.
const SHOWN_CELLS: usize = 30;

/// Follows the refusal of a file that was taken for a table unasked.
pub(crate) fn or_plain_text() -> String {
    format!("If it is no table, {} reads each line as a text", PLAIN_TEXT.on())
}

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
            Table::open(path, decoding, Schema::default().required("text", Some(column)).with_empty_rows())?
        } else {
            let source = Source::open_for_lines(path)?;
            if !is_table(&source, decoding, labels)? {
                return Self::of_lines(source, decoding, path);
            }
            let is_parquet = source.is_parquet();
            // As a header, the line would get no answer, and nor would blank lines below it.
            let is_in_doubt = |line: &String| line.trim().eq_ignore_ascii_case("text");
            if !has_extension(&source.name, &["csv", "tsv"])
                && decoding.first_lines(&source).first().is_some_and(is_in_doubt)
            {
                let fault = format!(
                    "{} starts with the line \"text\"; if that is a header, give {}",
                    source.name,
                    TEXT_COLUMN.to("text")
                );
                return Err(Error::input(fault).with_note(or_plain_text()));
            }
            Table::of_source(source, decoding, text_schema(None))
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
pub(crate) fn text_schema(column: Option<&str>) -> Schema {
    let orders: &[&[&str]] = &[&["text"], &["label", "text"], &["id", "label", "text"]];
    Schema::default().required("text", column).without_header(orders).with_empty_rows()
}

/// Whether a file for which no column is named is a table. Refuses a table whose column of texts is in doubt. The
/// classifier's `labels` settle that doubt if they stand just before the last column.
pub(crate) fn is_table(source: &Source, decoding: Decoding, labels: &[String]) -> Result<bool> {
    if source.is_parquet() {
        return Ok(true);
    }
    let lines = decoding.first_lines(source);
    let Some(first) = lines.first().filter(|first| !first.starts_with(LABEL)) else { return Ok(false) };
    if let Ok(object) = serde_json::from_str::<serde_json::Map<_, _>>(first)
        && !object.keys().any(|key| key.trim().eq_ignore_ascii_case("text"))
    {
        let keys = Vec::from_iter(object.keys().map(quote)).join(", ");
        let fault =
            format!("{} has no key \"text\"; its keys are {keys}. Name one with {TEXT_COLUMN}", source.name);
        return Err(Error::input(fault).with_note(or_plain_text()));
    }
    if looks_like_table("", first) {
        return Ok(true);
    }
    let width = first.split('\t').count();
    let mostly = |at: usize, is_such: &dyn Fn(&str) -> bool| {
        let rows = lines.iter().filter(|line| line.contains('\t'));
        2 * rows.filter(|row| row.split('\t').nth(at).is_some_and(is_such)).count() > lines.len()
    };
    let has_labels = |&at: &usize| mostly(at, &|cell| labels.iter().any(|label| label == cell));
    if (2..=3).contains(&width)
        && has_labels(&(width - 2))
        && !mostly(width - 1, &|cell| cell.parse::<f64>().is_ok())
    {
        return Ok(true);
    }
    if let Some(at) =
        (0..width).find(has_labels).filter(|_| !lines.iter().any(|line| looks_like_table("", line)))
    {
        let fault = format!(
            "{} has labels in column {} of {width}; give {TEXT_COLUMN} the number of the texts' column, from 1",
            source.name,
            at + 1
        );
        return Err(Error::input(fault).with_note(or_plain_text()));
    }
    if !looks_like_table(&source.name, first) {
        return match Content::of(&source.name, &lines, source.is_short()) {
            Content::Prose | Content::TokenLists => Ok(false),
            Content::TextColumn => Ok(true),
            Content::OtherTable(_) => {
                let cells = Vec::from_iter(first.split(DELIMITERS).take(SHOWN_CELLS).map(quote)).join(", ");
                let fault = format!(
                    "{} looks like a table, and has no column \"text\"; it starts with {cells}. Give {TEXT_COLUMN} a \
                     column's name, or its number from 1",
                    source.name
                );
                Err(Error::input(fault).with_note(or_plain_text()))
            }
        };
    }
    // TSV of one column and no header is a text a line, and so its blank lines count.
    let is_one_column =
        has_extension(&source.name, &["tsv"]) && !lines.iter().any(|line| line.contains('\t'));
    Ok(!is_one_column)
}
