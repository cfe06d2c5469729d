//! A text file that fits in memory, such as a list of words, as numbered lines.

use std::io::Read;
use std::path::Path;

use super::decode::Decoding;
use super::source::Source;
use crate::error::{Error, Result, size};

/// Far more than any list has. It stops a corpus that was given by mistake from filling the memory.
const MAX_BYTES: u64 = 1 << 30;

/// The lines that are not blank, without the white space around them, each after its number from 1.
pub fn read_lines(path: &Path, decoding: Decoding) -> Result<Vec<(usize, String)>> {
    let source = Source::open(path)?;
    let (name, mut text) = (source.name.clone(), String::new());
    decoding
        .reader(source)
        .take(MAX_BYTES + 1)
        .read_to_string(&mut text)
        .map_err(|cause| Error::io("read", &name, cause))?;
    if text.len() as u64 > MAX_BYTES {
        return Err(Error::limit(format!(
            "{name} is larger than a list may be ({}); split it",
            size(MAX_BYTES.into())
        )));
    }
    let mut lines = Vec::new();
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        if line.contains('\0') {
            return Err(Error::input(format!(
                "{name}, line {number}: a zero byte, which text does not have; if this is UTF-16, give --encoding utf-16le"
            )));
        }
        // Files that were joined keep their byte-order marks, and DOS ends a file with Ctrl-Z.
        let line = line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}'));
        if !line.is_empty() {
            lines.push((number, line.into()));
        }
    }
    Ok(lines)
}
