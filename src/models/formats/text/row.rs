//! One line of a text file: the last `dim` fields are the values, and the rest is the word.

use super::decimal;

/// What a file's rows have in common.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub dim: usize,
    /// Whether blanks before a word are layout. Otherwise they belong to it, as in ` the` beside `the`.
    pub indented: bool,
    /// Whether the words are in quotes, as R writes them.
    pub quoted: bool,
}

pub(super) struct Word<'a> {
    pub bytes: &'a [u8],
    /// Whether the word ends in a number, as `route 66` does. That number might be a value too many.
    pub ends_in_a_number: bool,
}

pub(super) enum RowFault<'a> {
    /// With the number of values found.
    Short(usize),
    Long(usize),
    NotANumber(&'a [u8]),
    NotFinite(&'a [u8]),
}

/// Adds the values of a line that has no white space at its end.
pub(super) fn parse<'a>(
    line: &'a [u8],
    shape: Shape,
    values: &mut Vec<f32>,
) -> Result<Word<'a>, RowFault<'a>> {
    let line = if shape.indented { line.trim_ascii_start() } else { line };
    let start = values.len();
    let word = match parse_plain(line, shape.dim, values) {
        Some(bytes) => Word { bytes, ends_in_a_number: false },
        None => {
            values.truncate(start);
            parse_from_the_end(line, shape.dim, values)?
        }
    };
    match word.bytes {
        [b'"', bytes @ .., b'"'] if shape.quoted => Ok(Word { bytes, ..word }),
        _ => Ok(word),
    }
}

/// The fast path for the usual row: a word without blanks, and `dim` finite values.
fn parse_plain<'a>(line: &'a [u8], dim: usize, values: &mut Vec<f32>) -> Option<&'a [u8]> {
    let (word, mut rest) = line.split_at(line.iter().position(is_blank).filter(|&length| length > 0)?);
    for _ in 0..dim {
        let blanks = rest.iter().position(|byte| !is_blank(byte)).filter(|&blanks| blanks > 0)?;
        let (value, length) = decimal::parse_start(&rest[blanks..])?;
        values.push(Some(value).filter(|value| value.is_finite())?);
        rest = &rest[blanks + length..];
    }
    rest.is_empty().then_some(word)
}

#[cold]
fn parse_from_the_end<'a>(
    line: &'a [u8],
    dim: usize,
    values: &mut Vec<f32>,
) -> Result<Word<'a>, RowFault<'a>> {
    let all: Vec<_> = fields(line).collect();
    // A line that starts with a blank may have a blank or an empty word.
    let blank_word = all.len() == dim && is_blank(&line[0]) && number(all[0]).is_some();
    if all.len() <= dim && !blank_word {
        return Err(RowFault::Short(all.len().saturating_sub(1)));
    }
    let (word_fields, value_fields) = all.split_at(all.len() - dim);
    for &field in value_fields {
        let value = number(field).ok_or(RowFault::NotANumber(field))?;
        values.push(Some(value).filter(|value| value.is_finite()).ok_or(RowFault::NotFinite(field))?);
    }

    let offset = |field: &[u8]| field.as_ptr().addr() - line.as_ptr().addr();
    let first_value = offset(value_fields[0]);
    let Some(&last) = word_fields.last() else {
        return Ok(Word { bytes: &line[..first_value - 1], ends_in_a_number: false });
    };
    let (bytes, after) = line.split_at(offset(last) + last.len());
    // A tab after a word with spaces, or before values with spaces, leaves no doubt where the word ends.
    let marked = after[0] == b'\t' && !bytes.contains(&b'\t');
    let ends_in_a_number =
        word_fields.len() > 1 && !marked && last.iter().any(u8::is_ascii_digit) && number(last).is_some();
    if ends_in_a_number && is_written_like(last, value_fields) {
        return Err(RowFault::Long(trailing_numbers(line)));
    }
    Ok(Word { bytes, ends_in_a_number })
}

/// Whether `field` looks like one more of the `values`. Beside `0.418`, the `66` or `2.0` of a phrase does not.
fn is_written_like(field: &[u8], values: &[&[u8]]) -> bool {
    let mut lengths: Vec<_> = values.iter().map(|value| decimals(value)).collect();
    lengths.sort_unstable();
    match (decimals(field), lengths[lengths.len() / 2]) {
        (0, usual) => usual == 0,
        (1, usual) => usual < 4 || field.starts_with(b"0") || field.starts_with(b"-"),
        _ => true,
    }
}

/// If the file's last value has fewer decimals than all the others, which agree, this is the number of those others.
/// Otherwise it is 0. The `lines` are in reverse order.
pub(super) fn signs_of_truncation<'a>(lines: impl Iterator<Item = &'a [u8]>, dim: usize) -> usize {
    let lengths: Vec<_> = lines.flat_map(|line| fields(line).rev().take(dim).map(decimals)).collect();
    match lengths[..] {
        [last, usual, ref rest @ ..]
            if usual >= 4 && last < usual && rest.iter().all(|&other| other == usual) =>
        {
            1 + rest.len()
        }
        _ => 0,
    }
}

/// The length of what follows a number's whole part.
fn decimals(field: &[u8]) -> usize {
    field
        .iter()
        .position(|byte| matches!(byte, b'.' | b'e' | b'E'))
        .map_or(0, |point| field.len() - point - 1)
}

/// How many fields at the end of a line are numbers, the first field left out.
pub(super) fn trailing_numbers(line: &[u8]) -> usize {
    // In `route 66<TAB>0.5 0.25` the tab ends the word.
    let mut parts = line.trim_ascii_start().splitn(2, |&byte| byte == b'\t').skip(1);
    let (values, word) = parts.next().map_or((line, 1), |values| (values, 0));
    let numbers = fields(values).rev().take_while(|field| number(field).is_some()).count();
    numbers.min(fields(values).count().saturating_sub(word))
}

pub(super) fn is_indented(line: &[u8], dim: usize) -> bool {
    is_blank(&line[0]) && fields(line).count() > dim
}

pub(super) fn fields(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(is_blank).filter(|field| !field.is_empty())
}

pub(super) fn number(field: &[u8]) -> Option<f32> {
    fast_float2::parse(field).ok()
}

/// Other white space, such as U+00A0 and U+0085, occurs in the words of well-known files.
fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}
