//! The fields of a test set's lines. Such sets come with tabs, semicolons, commas or spaces between them.

use std::path::Path;

use crate::corpus::Decoding;
use crate::corpus::list::read_lines;
use crate::error::Result;

/// `None` stands for white space. If several fit a file equally well, the last is taken: it is the least likely to
/// occur inside a field.
const SEPARATORS: [Option<u8>; 5] = [None, Some(b','), Some(b'|'), Some(b';'), Some(b'\t')];

/// The number and the fields of each line that is neither blank nor a comment.
///
/// The file's separator is the one that gives the most lines at least `expected` fields.
pub(super) fn read_fields(
    path: &Path,
    decoding: Decoding,
    expected: usize,
) -> Result<Vec<(usize, Vec<String>)>> {
    let mut lines = read_lines(path, decoding)?;
    // `#` before a word could be a hashtag, but gensim takes it for a comment.
    lines.retain(|(_, line)| !line.starts_with('#') && !line.starts_with("\"#"));
    let fitting = |&separator: &Option<u8>| {
        lines.iter().take(100).filter(|(_, line)| split(line, separator).len() >= expected).count()
    };
    let separator = SEPARATORS.into_iter().max_by_key(fitting).flatten();
    let rows = lines.iter().map(|(number, line)| (*number, split(line, separator)));
    Ok(rows.filter(|(_, fields)| !fields.is_empty()).collect())
}

/// The fields without quotes, the space around them, or the empty ones at the end that spreadsheets add.
fn split(line: &str, separator: Option<u8>) -> Vec<String> {
    let mut fields: Vec<String> = match separator {
        None => line.split_whitespace().map(String::from).collect(),
        Some(separator) if !line.contains('"') => {
            line.split(char::from(separator)).map(|field| field.trim().into()).collect()
        }
        Some(separator) => {
            let mut builder = csv::ReaderBuilder::new();
            let reader = builder.has_headers(false).delimiter(separator).from_reader(line.as_bytes());
            let records: Vec<_> = reader.into_records().flatten().collect();
            records.iter().flatten().map(|field| field.trim().into()).collect()
        }
    };
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}
