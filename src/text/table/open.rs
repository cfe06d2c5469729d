//! Chooses a table's format by its content.

use super::delimited::Delimited;
use super::fasttext;
use super::fasttext::FastTextRows;
use super::json_lines;
use super::json_lines::JsonLines;
use super::parquet::ParquetFile;
use super::preview::Preview;
use super::row::{RowSource, TextRows};
use super::schema::Schema;
use crate::base::error::Result;
use crate::text::input::decode::Decoding;
use crate::text::input::lines::LineReader;
use crate::text::input::source::Source;

/// A file's rows, and the preview of the first ones.
pub(super) fn open_source(
    source: Source,
    decoding: Decoding,
    schema: &Schema,
) -> Result<(Box<dyn RowSource>, Preview)> {
    if source.is_parquet() {
        return ParquetFile::open(source)?.rows(decoding, schema);
    }
    open_text(source, decoding, schema).map(|(rows, preview)| (rows as _, preview))
}

/// As [`open_source`], for the formats that are made of lines.
pub(super) fn open_text(
    source: Source,
    decoding: Decoding,
    schema: &Schema,
) -> Result<(Box<dyn TextRows>, Preview)> {
    let mut lines = LineReader::open(source, decoding)?;
    let start = lines.peek_start()?;
    let (rows, preview) =
        if schema.dialect.separator.is_none() && json_lines::recognises(&start, &lines, &schema.dialect)? {
            JsonLines::open(lines, &start, schema)?
        } else if fasttext::recognises(&start) && schema.takes_fasttext() {
            FastTextRows::open(lines, &start, schema)
        } else {
            Delimited::open(lines, &start, schema)?
        };
    Ok((rows, preview.check(schema)?))
}
