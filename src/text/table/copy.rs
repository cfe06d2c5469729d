//! Reads the texts of a file's rows, so that chosen rows can be written again unchanged.

use std::io::{self, Write};
use std::path::Path;

use encoding_rs::Encoding;

use super::dialect::Separator;
use super::fasttext::without_labels;
use super::open::open_text;
use super::parquet::ParquetFile;
use super::preview::Preview;
use super::row::{Row, RowSource, Syntax, TextRows};
use super::schema::Schema;
pub(crate) use super::writer::{Chunk, IndexHandling, Kept, RowWriter};
use crate::base::error::{Error, Result, quote};
use crate::base::terminal::escape_formula;
use crate::text::input::decode::Decoding;
use crate::text::input::lines::LineReader;
use crate::text::input::raw_lines::{RawLines, encode};
use crate::text::input::source::Source;

/// The most rows in a chunk, and the number of bytes after which it ends.
const TEXT_CHUNK: (usize, usize) = (1 << 14, 2 << 20);

/// The limits of a chunk of Parquet, which becomes a row group.
const PARQUET_CHUNK: (usize, usize) = (1 << 16, 8 << 20);

pub(crate) struct RowReader {
    rows: CopiedRows,
    warnings: Vec<String>,
}

enum CopiedRows {
    Text(Box<dyn TextRows>, RawLines),
    Parquet(Box<dyn RowSource>),
}

/// The reader and the writer of one file. `added` has the names of the label's and the score's columns, or none.
///
/// With no `table`, the file is read as a text a line.
pub(crate) fn open(
    source: Source,
    decoding: Decoding,
    table: Option<Schema>,
    added: &[String],
    index: IndexHandling,
) -> Result<(RowReader, Box<dyn RowWriter>)> {
    let is_table = table.is_some();
    let mut schema = table.unwrap_or_default();
    schema.added = added.into();
    schema.check()?;
    if is_table && source.is_parquet() {
        let file = ParquetFile::open(source)?;
        let (rows, Preview { warnings, .. }) = file.rows(decoding, &schema)?;
        return Ok((RowReader { rows: CopiedRows::Parquet(rows), warnings }, file.writer(added, index)?));
    }
    let is_table = is_table && !decoding.first_lines(&source).is_empty();
    let (mut raw, source) = RawLines::follow(source, decoding);
    let (rows, warnings) = match is_table {
        true => open_text(source, decoding, &schema).map(|(rows, preview)| (rows, preview.warnings))?,
        false => (Box::new(Lines(LineReader::open(source, decoding)?)) as _, Vec::new()),
    };
    let mut writer = TextWriter {
        head: raw.mark.clone(),
        syntax: rows.syntax(),
        encoding: raw.encoding,
        added: added.into(),
    };
    let end = take_lines(&mut raw, rows.lines(), rows.lines().place().line, &mut writer.head)?;
    if raw.taken > 0 && !added.is_empty() {
        let at = writer.head.len() - end;
        let names = writer.cells(&writer.label_cell(&added[0]), &writer.quoted(&added[1]))?;
        writer.head.splice(at..at, names);
    }
    Ok((RowReader { rows: CopiedRows::Text(rows, raw), warnings }, Box::new(writer)))
}

/// Whether `path` is a Parquet file in which pandas has stored ids as a range. A fault is left for [`open`] to report.
pub(crate) fn has_range_of_ids(path: &Path) -> bool {
    let source =
        path.is_file().then(|| Source::open_streamed(path).ok()).flatten().filter(Source::is_parquet);
    source.is_some_and(|source| ParquetFile::open(source).is_ok_and(|file| file.has_range_of_ids()))
}

/// Appends the raw lines up to the one with the number `last`, and returns the length of that one's line end.
fn take_lines(raw: &mut RawLines, lines: &LineReader, last: u64, out: &mut Vec<u8>) -> Result<usize> {
    let end = (raw.taken..last).try_fold(0, |_, _| raw.take(lines.ends_lines_with_cr(), out));
    end.map_err(|cause| Error::io("read", lines.place().file, cause))
}

impl RowReader {
    /// The next rows. There are none at the end.
    pub fn next_chunk(&mut self) -> Result<Chunk> {
        let mut chunk = Chunk::default();
        let mut text_bytes = 0;
        let most = if matches!(self.rows, CopiedRows::Text(..)) { TEXT_CHUNK } else { PARQUET_CHUNK };
        while chunk.texts.len() < most.0
            && text_bytes.max(chunk.bytes.len()) < most.1
            && let Some(mut row) = self.source().next_row()?
        {
            if let CopiedRows::Text(rows, raw) = &mut self.rows {
                // Blank lines, comments and repeated headers are no rows.
                take_lines(raw, rows.lines(), row.place.line - 1, &mut Vec::new())?;
                let end = take_lines(raw, rows.lines(), rows.lines().place().line, &mut chunk.bytes)?;
                chunk.ends.push([chunk.bytes.len() - end, chunk.bytes.len()]);
            }
            let text = row.text("text");
            text_bytes += text.bytes();
            chunk.texts.push(text);
        }
        Ok(chunk)
    }

    pub fn into_warnings(mut self) -> Vec<String> {
        let repairs = self.source().warning();
        self.warnings.into_iter().chain(repairs).collect()
    }

    fn source(&mut self) -> &mut dyn RowSource {
        match &mut self.rows {
            CopiedRows::Text(rows, _) => &mut **rows,
            CopiedRows::Parquet(rows) => &mut **rows,
        }
    }
}

/// Plain text, in which every line is a row, blank ones too.
struct Lines(LineReader);

impl RowSource for Lines {
    fn next_row(&mut self) -> Result<Option<Row>> {
        let cells = self.0.next()?.map(|line| vec![("text", without_labels(line).into())]);
        Ok(cells.map(|cells| Row::new(self.0.place(), cells)))
    }

    fn warning(&self) -> Option<String> {
        self.0.warning()
    }
}

impl TextRows for Lines {
    fn lines(&self) -> &LineReader {
        &self.0
    }

    fn syntax(&self) -> Syntax {
        Syntax::PLAIN
    }
}

struct TextWriter {
    /// What stands above the first row, until it is written: a byte-order mark, titles and the header.
    head: Vec<u8>,
    syntax: Syntax,
    encoding: &'static Encoding,
    added: Vec<String>,
}

impl TextWriter {
    /// The bytes that add a label and a score to a row. Both are quoted already.
    fn cells(&self, label: &str, score: &str) -> Result<Vec<u8>> {
        let cells = match self.syntax {
            Syntax::Delimited { separator, .. } => format!("{separator}{label}{separator}{score}"),
            Syntax::Json => {
                let [label_key, score_key] = [0, 1].map(|at| self.quoted(&self.added[at]));
                format!(", {label_key}: {label}, {score_key}: {score}")
            }
        };
        encode(self.encoding, &cells).ok_or_else(|| {
            let label = quote(label.trim_matches('"'));
            let encoding = self.encoding.name();
            Error::input(format!("{label} cannot be written in {encoding}; convert the input to UTF-8"))
        })
    }

    /// In CSV, a label that a spreadsheet would run as a formula is escaped.
    fn label_cell(&self, label: &str) -> String {
        let is_csv =
            matches!(self.syntax, Syntax::Delimited { separator, .. } if separator != Separator::TAB);
        let is_exact = !is_csv || label.parse::<f64>().is_ok();
        self.quoted(&if is_exact { label.into() } else { escape_formula(label) })
    }

    fn quoted(&self, text: &str) -> String {
        match self.syntax {
            Syntax::Json => serde_json::Value::from(text).to_string(),
            Syntax::Delimited { separator, is_quoted }
                if separator.find(text).is_some()
                    || text.contains(['\n', '\r'])
                    || is_quoted && text.contains('"') =>
            {
                format!("\"{}\"", text.replace('"', "\"\""))
            }
            Syntax::Delimited { .. } => text.into(),
        }
    }
}

impl RowWriter for TextWriter {
    fn write(&mut self, chunk: &Chunk, rows: &[Kept], out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&std::mem::take(&mut self.head))?;
        let brace = encode(self.encoding, "}").unwrap_or_default();
        let mut start = 0;
        for (&[line_end, end], kept) in chunk.ends.iter().zip(rows) {
            let row = &chunk.bytes[start..end];
            let line_end = line_end - start;
            start = end;
            let Some(label) = kept else { continue };
            if self.added.is_empty() {
                out.write_all(row)?;
                continue;
            }
            let at = match self.syntax {
                // Only white space follows an object's last brace.
                Syntax::Json => memchr::memmem::rfind(row, &brace).unwrap_or(line_end),
                Syntax::Delimited { .. } => line_end,
            };
            let cells = match (label, self.syntax) {
                (Some((label, score)), _) => self.cells(&self.label_cell(label), &format!("{score:.6}")),
                (None, Syntax::Json) => self.cells("null", "null"),
                (None, Syntax::Delimited { .. }) => self.cells("", ""),
            };
            let cells = cells.map_err(io::Error::other)?;
            [&row[..at], &cells, &row[at..]].into_iter().try_for_each(|part| out.write_all(part))?;
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.head)
    }
}
