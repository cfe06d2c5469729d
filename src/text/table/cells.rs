//! Splits a row of text into cells.
//!
//! The `csv` crate would accept a quote that is never closed, and then return many rows as one cell.

use std::borrow::Cow;

use super::dialect::Separator;
use crate::base::error::{Error, Result};
use crate::text::input::lines::MAX_LINE;

/// The most cells in a row.
pub(super) const MAX_CELLS: usize = 1 << 20;

pub(crate) enum SplitFault {
    Read(Error),
    TooLong,
    TooManyCells,
    UnclosedQuote,
    TextAfterQuote,
}

/// The cells of a line in which a `"` is text.
pub(super) fn split_unquoted(line: &str, separator: Separator) -> Result<Vec<String>, SplitFault> {
    let mut rest = if separator == Separator::Spaces { line.trim_ascii() } else { line };
    let mut cells = Vec::new();
    while let Some(gap) = separator.find(rest) {
        cells.push(rest[..gap.start].into());
        rest = &rest[gap.end..];
        if cells.len() == MAX_CELLS {
            return Err(SplitFault::TooManyCells);
        }
    }
    cells.push(rest.into());
    Ok(cells)
}

/// The cells of the row that starts with `line`. Where a quoted cell holds a line break, `more` gives the next line.
pub(crate) fn split_quoted(
    line: &str,
    separator: Separator,
    more: &mut dyn FnMut() -> Result<Option<String>>,
) -> Result<Vec<String>, SplitFault> {
    if separator == Separator::Spaces {
        // Between spaces, a lone quote is a word.
        let cells = quoted_cells(line.trim_ascii(), separator, &mut || Ok(None));
        return cells.or_else(|_| split_unquoted(line, separator));
    }
    quoted_cells(line, separator, more)
}

fn quoted_cells(
    line: &str,
    separator: Separator,
    more: &mut dyn FnMut() -> Result<Option<String>>,
) -> Result<Vec<String>, SplitFault> {
    let mut line = Cow::from(line);
    let mut cells = Vec::new();
    let mut start = 0;
    let gap_after = |line: &str, at: usize| {
        separator.find(&line[at..]).map_or(line.len()..line.len(), |gap| at + gap.start..at + gap.end)
    };
    while cells.len() < MAX_CELLS {
        let opening = line.len() - line[start..].trim_start_matches(' ').len();
        let mut gap = gap_after(&line, start);
        let mut unquoted = None;
        if line[opening..].starts_with('"') {
            let length = line.len();
            let closing = closing_quote(&mut line, opening + 1, more)?;
            let next = gap_after(&line, closing + 1);
            if line[closing + 1..next.start].bytes().all(|byte| byte == b' ') {
                unquoted = Some(line[opening + 1..closing].replace("\"\"", "\""));
                gap = next;
            } else if line.len() > length || ![Separator::TAB, Separator::NONE].contains(&separator) {
                // Only TSV and single columns are often written unquoted, so only there is such a quote text.
                return Err(SplitFault::TextAfterQuote);
            }
        }
        cells.push(unquoted.unwrap_or_else(|| line[start..gap.start].into()));
        if gap.is_empty() {
            return Ok(cells);
        }
        start = gap.end;
    }
    Err(SplitFault::TooManyCells)
}

/// Splits the lines that need no care, without copying them. Logs and graphs have millions of those.
pub(super) struct QuickSplitter {
    separator: Separator,
    is_quoted: bool,
    /// For each byte, whether it ends a cell or needs a closer look.
    stops: [bool; 256],
    /// The separator's first byte.
    gap: u8,
}

impl QuickSplitter {
    /// In a line that `may_have_notes`, `#` and `{` need care.
    pub fn new(separator: Separator, is_quoted: bool, may_have_notes: bool) -> Self {
        let mut stops = [false; 256];
        let gap = separator.to_string().as_bytes()[0];
        let notes: &[u8] = if may_have_notes { b"#{" } else { b"" };
        let tab = (separator == Separator::Spaces).then_some(&b'\t');
        for &byte in [b'\n', b'\r', b'"', gap].iter().chain(notes).chain(tab) {
            stops[usize::from(byte)] = true;
        }
        Self { separator, is_quoted, stops, gap }
    }

    /// The place of the first stop from `at` on. It looks at eight bytes at once, since a loop over a cell's bytes ends
    /// in a branch that the processor cannot predict.
    #[inline(always)]
    fn next_stop(&self, bytes: &[u8], mut at: usize) -> Option<usize> {
        const ONES: u64 = u64::MAX / 0xff;
        // The lowest bit that is set is in the first byte below the limit.
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & ONES << 7;
        loop {
            if let Some(&eight) = bytes[at..].first_chunk() {
                let word = u64::from_le_bytes(eight);
                let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
                let found = below(word, b'#' + 1) | equal(self.gap) | equal(b'{');
                if found == 0 {
                    at += 8;
                    continue;
                }
                at += found.trailing_zeros() as usize / 8;
            }
            if self.stops[usize::from(*bytes.get(at)?)] {
                return Some(at);
            }
            at += 1;
        }
    }

    /// Puts the cells of the first line of `text` into `cells`, and returns the text after that line. It is `None` if
    /// the line needs care, or has no end.
    #[inline]
    pub fn split<'a>(&self, text: &'a str, cells: &mut Vec<&'a str>) -> Option<&'a str> {
        let bytes = text.as_bytes();
        let mut start = 0;
        let mut at = 0;
        let mut quoted = None;
        cells.clear();
        loop {
            at = self.next_stop(bytes, at)?;
            let (gap, is_last) = match (bytes[at], self.separator) {
                (b'\n', _) => (1, true),
                (b'\r', _) if bytes.get(at + 1) == Some(&b'\n') => (2, true),
                (byte @ ..0x80, Separator::Character(character)) if char::from(byte) == character => {
                    (1, false)
                }
                (b' ' | b'\t', Separator::Spaces) => (1, false),
                (b':', Separator::Colons) if bytes.get(at + 1) == Some(&b':') => (2, false),
                (b'"', _) if self.is_quoted && at == start => {
                    at += 1 + memchr::memchr3(b'"', b'\n', b'\r', &bytes[at + 1..])?;
                    if bytes[at] != b'"' || !self.stops[usize::from(*bytes.get(at + 1)?)] {
                        return None;
                    }
                    quoted = Some(&text[start + 1..at]);
                    at += 1;
                    continue;
                }
                _ => return None,
            };
            if at > start || self.separator != Separator::Spaces {
                cells.push(quoted.take().unwrap_or_else(|| &text[start..at]));
            }
            at += gap;
            start = at;
            if is_last {
                return Some(&text[at..]);
            }
        }
    }
}

/// The first quote from `at` on that is not doubled. Lines are added to `row` until there is one.
fn closing_quote(
    row: &mut Cow<str>,
    mut at: usize,
    more: &mut dyn FnMut() -> Result<Option<String>>,
) -> Result<usize, SplitFault> {
    loop {
        match row[at..].find('"') {
            Some(quote) if row[at + quote + 1..].starts_with('"') => at += quote + 2,
            Some(quote) => return Ok(at + quote),
            None if row.len() > MAX_LINE => return Err(SplitFault::TooLong),
            None => {
                at = row.len();
                row.to_mut()
                    .extend(["\n", &more().map_err(SplitFault::Read)?.ok_or(SplitFault::UnclosedQuote)?]);
            }
        }
    }
}

/// A row among a file's first lines.
pub(super) struct SplitRow {
    /// The indices of its lines.
    pub lines: std::ops::Range<usize>,
    pub cells: Vec<String>,
}

/// The rows of `lines` from the index `at` on, without blank lines. Where quotes do not pair up, they are text.
pub(super) fn records(
    lines: &[String],
    mut at: usize,
    separator: Separator,
) -> impl Iterator<Item = SplitRow> {
    std::iter::from_fn(move || {
        let first = (at..lines.len()).find(|&at| !lines[at].trim().is_empty())?;
        let mut rest = lines[first + 1..].iter();
        let cells = match split_quoted(&lines[first], separator, &mut || Ok(rest.next().cloned())) {
            Ok(cells) => cells,
            Err(_) => {
                rest = lines[first + 1..].iter();
                split_unquoted(&lines[first], separator).unwrap_or_default()
            }
        };
        at = lines.len() - rest.len();
        Some(SplitRow { lines: first..at, cells })
    })
}

/// The number of cells in each row.
pub(super) fn widths(lines: &[String], separator: Separator) -> impl Iterator<Item = usize> {
    records(lines, 0, separator).map(|row| row.cells.len())
}

/// How many cells are not blank.
pub(crate) fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}

pub(crate) fn is_number(cell: &str) -> bool {
    cell.trim().parse::<f64>().is_ok()
}

/// Whether it is a number with either decimal mark.
pub(super) fn is_decimal(cell: &str) -> bool {
    is_number(&cell.replacen(',', ".", 1))
}

/// A number with this decimal mark.
#[inline]
pub(crate) fn parse_number(cell: &str, mark: char) -> Option<f64> {
    match mark {
        '.' => fast_float2::parse(cell.trim_ascii()).ok(),
        _ if cell.contains('.') => None,
        _ => cell.trim_ascii().replacen(mark, ".", 1).parse().ok(),
    }
}
