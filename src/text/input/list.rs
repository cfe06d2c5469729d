//! A list of words, queries or test items, a line at a time.

use std::path::Path;

use super::decode::Decoding;
use super::lines::LineReader;
use super::source::Source;
use crate::base::error::{Error, Result};
use crate::base::flags::ENCODING;

/// The most bytes in a line: as many as a word of a vector file may have.
const MAX_ITEM: usize = 1 << 20;

/// The lines that are not blank, without the white space around them, each after its number from 1.
pub fn read_lines(
    path: &Path,
    decoding: Decoding,
) -> Result<impl Iterator<Item = Result<(usize, String)>> + use<>> {
    let mut lines = LineReader::open(Source::open(path)?, decoding)?.with_limit(MAX_ITEM, |place| {
        Error::limit(format!(
            "{place}: a line of more than 1 MiB, which is the limit in a list; give an item a line"
        ))
    });
    // DOS ends a file with Ctrl-Z.
    let is_margin = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}');
    let mut next = move || {
        let Some(line) = lines.next_matching(|line| !line.chars().all(is_margin))? else { return Ok(None) };
        if line.contains('\0') {
            let fault = format!(
                "a zero byte, which text does not have; if this is UTF-16, give {}",
                ENCODING.to("utf-16le")
            );
            return Err(lines.place().error(fault));
        }
        Ok(Some((lines.place().line as usize, line.trim_matches(is_margin).into())))
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}
