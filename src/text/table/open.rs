//! Chooses a table's format by its content.

use super::delimited::Delimited;
use super::fasttext;
use super::fasttext::FastText;
use super::json_lines;
use super::json_lines::JsonLines;
use super::parquet::ParquetFile;
use super::row::{RowSource, TextRows};
use super::schema::Schema;
use crate::base::error::Result;
use crate::text::input::decode::Decoding;
use crate::text::input::lines::LineReader;
use crate::text::input::source::Source;

/// A file's rows, and the warnings about its first ones.
pub(super) fn open_source(
    source: Source,
    decoding: Decoding,
    schema: &Schema,
) -> Result<(Box<dyn RowSource>, Vec<String>)> {
    if source.is_parquet() {
        return ParquetFile::open(source)?.rows(decoding, schema);
    }
    open_text(source, decoding, schema).map(|(rows, warnings)| (rows as _, warnings))
}

/// The same for the formats that are made of lines.
pub(super) fn open_text(
    source: Source,
    decoding: Decoding,
    schema: &Schema,
) -> Result<(Box<dyn TextRows>, Vec<String>)> {
    let mut lines = LineReader::open(source, decoding)?;
    let start = lines.peek_start()?;
    let (rows, preview) = if json_lines::recognises(&start, &lines)? {
        JsonLines::open(lines, &start, schema)?
    } else if fasttext::recognises(&start) && schema.takes_fasttext() {
        FastText::open(lines, &start, schema)
    } else {
        Delimited::open(lines, &start, schema)?
    };
    Ok((rows, preview.check(schema)?))
}
