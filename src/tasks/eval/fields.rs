//! The fields of a test set's lines. Such sets come with tabs, semicolons, commas or spaces between them.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::memory::{MemoryMeter, STRING_OVERHEAD};
use crate::text::Decoding;
use crate::text::input::list::read_lines;
use crate::text::input::source::name_of;
use crate::text::table::cells::split_quoted;

/// `None` stands for white space. If several fit a file equally well, the last is taken: it is the least likely to
/// occur inside a field.
const SEPARATORS: [Option<u8>; 5] = [None, Some(b','), Some(b'|'), Some(b';'), Some(b'\t')];

/// The most lines, and the most bytes, in a test set. The largest in use have about a twentieth of that.
const MAX_LINES: usize = 2_000_000;
const MAX_BYTES: usize = 128 << 20;

/// How many of a file's first lines tell its layout.
pub(super) const FIRST_LINES: usize = 100;

/// The number and the fields of each line that is neither blank nor a comment, as they are read.
///
/// The file's separator is the one that gives the most lines at least `expected` fields.
pub(super) fn read_fields(
    path: &Path,
    decoding: Decoding,
    expected: usize,
) -> Result<impl Iterator<Item = Result<(usize, Vec<String>)>> + use<>> {
    // `#` before a word could be a hashtag, but gensim takes it for a comment.
    let is_comment = |(_, line): &(usize, String)| line.starts_with('#') || line.starts_with("\"#");
    let mut lines = read_lines(path, decoding)?.filter(move |line| !line.as_ref().is_ok_and(is_comment));
    let first = lines.by_ref().take(FIRST_LINES).collect::<Result<Vec<_>>>()?;
    let fitting = |&separator: &Option<u8>| {
        first.iter().filter(|(_, line)| split(line, separator).len() >= expected).count()
    };
    let separator = SEPARATORS.into_iter().max_by_key(fitting).flatten();
    let mut meter = MemoryMeter::new(&name_of(path));
    let mut bytes = 0;
    let rows = first.into_iter().map(Ok).chain(lines).enumerate().map(move |(count, line)| {
        let (number, line) = line?;
        bytes += line.len();
        if count >= MAX_LINES || bytes > MAX_BYTES {
            return Err(Error::limit(format!(
                "{}, line {number}: a test set has at most {MAX_LINES} lines and {} MiB; split it",
                meter.name,
                MAX_BYTES >> 20
            )));
        }
        meter.add(line.len() + expected * STRING_OVERHEAD)?;
        Ok((number, split(&line, separator)))
    });
    Ok(rows.filter(|row| !row.as_ref().is_ok_and(|(_, fields)| fields.is_empty())))
}

/// The fields without quotes, the space around them, or the empty ones at the end that spreadsheets add.
fn split(line: &str, separator: Option<u8>) -> Vec<String> {
    let mut fields: Vec<String> = match separator {
        None => line.split_whitespace().map(String::from).collect(),
        Some(separator) => {
            let separator = char::from(separator);
            let unquoted = |_| line.split(separator).map(String::from).collect();
            let fields = split_quoted(line, separator, &mut || Ok(None)).unwrap_or_else(unquoted);
            fields.iter().map(|field| field.trim().into()).collect()
        }
    };
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}
