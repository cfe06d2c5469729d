//! CSV and TSV with a header.
//!
//! Rows are split here because CSV libraries forgive a quote that is never closed, and then hand on many
//! rows as one cell.

use super::lines::LineReader;
use super::{Cell, MAX_ROW, listed, same_name};
use crate::error::{Error, Result};

const DELIMITERS: [char; 4] = ['\t', ',', ';', '|'];

/// No line holds this, so the rows of a table with one column are never split.
const NO_DELIMITER: char = '\n';

/// How many lines of titles and notes may stand above the header.
const MOST_TITLE_LINES: usize = 20;

/// No more is read in search of it.
const MOST_TITLE_BYTES: usize = 1 << 20;

pub(super) struct Delimited {
    delimiter: char,
    header: Vec<String>,
    wanted: Vec<usize>,
}

impl Delimited {
    /// Reads up to the first row that holds all of `names`.
    pub fn find_header(lines: &mut LineReader, names: &[String]) -> Result<Self> {
        let mut start: Vec<String> = Vec::new();
        while start.iter().filter(|line| !line.trim().is_empty()).count() <= MOST_TITLE_LINES
            && start.len() < 10 * MOST_TITLE_LINES
            && start.iter().map(String::len).sum::<usize>() < MOST_TITLE_BYTES
            && let Some(line) = lines.next()?
        {
            start.push(line);
        }
        let cells =
            |line: &String, delimiter| split(line.clone(), delimiter, &mut || Ok(None)).unwrap_or_default();
        let holds_names =
            |cells: &[String]| names.iter().all(|name| cells.iter().any(|cell| same_name(cell, name)));
        // A line with a table's row above it is a row too, whatever it says.
        let is_header = |&(at, delimiter): &(usize, char)| {
            let header = cells(&start[at], delimiter);
            let is_row = |line: &String| match delimiter {
                NO_DELIMITER => at > 3 || filled(&cells(line, '\t')) > 1,
                _ => {
                    filled(&cells(line, delimiter)) >= filled(&header).max(2)
                        || delimiter != '\t' && filled(&cells(line, '\t')) > 1
                }
            };
            holds_names(&header) && !start[..at].iter().any(is_row)
        };
        // A title that is the column's name gives way to a header of several columns just below it.
        let alone = (0..start.len()).map(|at| (at, NO_DELIMITER)).find(is_header);
        let end = alone.map_or(start.len(), |(at, _)| start.len().min(at + 4));
        let mut several = (0..end).flat_map(|at| DELIMITERS.map(|delimiter| (at, delimiter)));
        let several = several
            .find(|&(at, delimiter)| cells(&start[at], delimiter).len() > 1 && is_header(&(at, delimiter)));
        if let Some((at, delimiter)) = several.or(alone) {
            start.drain(at + 1..).rev().for_each(|line| lines.put_back(line));
            return Self::new(delimiter, &cells(&start[at], delimiter), names, lines);
        }

        let widest_reading = |line| {
            DELIMITERS
                .map(|delimiter| cells(line, delimiter))
                .into_iter()
                .rev()
                .max_by_key(|cells| filled(cells))
        };
        let readings: Vec<_> = start.iter().filter_map(widest_reading).collect();
        let with = |least| readings.iter().find(|cells| filled(cells) >= least);
        let widest = with(2).or(with(1)).cloned().unwrap_or_default();
        let (names, found) =
            (listed(names.iter().map(String::as_str)), listed(widest.iter().map(String::as_str)));
        Err(Error::input(match widest.len() {
            0 => format!("{} is empty, where a table with the column {names} was expected", lines.name),
            _ => format!(
                "{} has no header with the column {names}; it starts with {found}. Name one of its columns, \
                 remove any rows above the header, or give a column's number if it is TSV with no header",
                lines.name
            ),
        }))
    }

    fn new(delimiter: char, header: &[String], names: &[String], lines: &LineReader) -> Result<Self> {
        let place = |name: &String| {
            let places = |matches: &dyn Fn(&str) -> bool| {
                (0..header.len()).filter(|&at| matches(&header[at])).collect::<Vec<_>>()
            };
            match (&places(&|field| same_name(field, name))[..], &places(&|field| field.trim() == name)[..]) {
                (&[only], _) | (_, &[only]) => Ok(only),
                _ => Err(lines.error(format!("more than one column is called {name:?}; rename one"))),
            }
        };
        Ok(Self {
            delimiter,
            header: header.to_vec(),
            wanted: names.iter().map(place).collect::<Result<_>>()?,
        })
    }

    /// The row that starts with `line`, unless it is empty or is the header again, as in files joined with `cat`.
    pub fn row(&self, line: String, lines: &mut LineReader) -> Result<Option<Vec<Cell>>> {
        let first = lines.number;
        let fault = |lines: &LineReader, what: &str| {
            lines.error_at(
                first,
                format!("{what}; put such a cell in quotes, and double each quote inside it"),
            )
        };
        let mut fields = match split(line, self.delimiter, &mut || lines.next()) {
            Ok(fields) => fields,
            Err(Fault::Read(error)) => return Err(error),
            Err(Fault::TooLong) => return Err(lines.too_long(first)),
            Err(Fault::Unclosed) => return Err(fault(lines, "a cell opens a quote that is never closed")),
            Err(Fault::AfterQuote) => return Err(fault(lines, "a cell goes on after its closing quote")),
        };
        let columns = self.header.len();
        if filled(&fields) == 0 {
            return Ok(None);
        }
        let in_header = |field: &String| self.header.iter().any(|name| name.eq_ignore_ascii_case(field));
        let in_row = |name: &String| fields.iter().any(|field| name.eq_ignore_ascii_case(field));
        if columns > 1 && fields.iter().all(in_header) && self.header.iter().all(in_row) {
            return match fields.iter().zip(&self.header).all(|(field, name)| name.eq_ignore_ascii_case(field))
            {
                true => Ok(None),
                false => Err(lines.error(
                    "a second header, with the columns in another order; give each table as its own file",
                )),
            };
        }
        if fields.len() < columns || filled(&fields[columns..]) > 0 {
            let cause =
                if fields.len() < columns { "a line break".into() } else { format!("{:?}", self.delimiter) };
            let count = fields.len();
            return Err(fault(
                lines,
                &format!(
                    "the header has {columns} cells and this row {count}, perhaps because a cell holds {cause}"
                ),
            ));
        }
        // A stray quote can pair up with one in a later row. The cell between them then holds whole rows.
        let is_row = |line: &str| self.delimiter == '\t' && line.matches('\t').count() + 1 == columns;
        if lines.number > first && fields.iter().any(|field| field.lines().skip(1).any(is_row)) {
            return Err(fault(lines, "a cell opens a quote that takes in the rows after it"));
        }
        Ok(Some(self.wanted.iter().map(|&at| Cell::Text(std::mem::take(&mut fields[at]))).collect()))
    }
}

fn filled(fields: &[String]) -> usize {
    fields.iter().filter(|field| !field.trim().is_empty()).count()
}

enum Fault {
    Read(Error),
    TooLong,
    Unclosed,
    AfterQuote,
}

/// The fields of the row that starts with `line`. A quoted line break calls for `more`.
fn split(
    mut line: String,
    delimiter: char,
    more: &mut dyn FnMut() -> Result<Option<String>>,
) -> Result<Vec<String>, Fault> {
    let (mut fields, mut start) = (Vec::new(), 0);
    loop {
        let end_from = |line: &str, at: usize| line[at..].find(delimiter).map_or(line.len(), |end| at + end);
        let opening = line.len() - line[start..].trim_start_matches(' ').len();
        let mut end = end_from(&line, start);
        let mut field = None;
        if line[opening..].starts_with('"') {
            let (closing, whole_line) = closing_quote(&mut line, opening + 1, more)?;
            let after = line.len() - line[closing + 1..].trim_start_matches(' ').len();
            if after == line.len() || line[after..].starts_with(delimiter) {
                field = Some(line[opening + 1..closing].replace("\"\"", "\""));
                end = after;
            } else if !(whole_line && matches!(delimiter, '\t' | NO_DELIMITER)) {
                // Where there are no commas to protect, much is written unquoted, and this quote is text.
                return Err(Fault::AfterQuote);
            }
        }
        fields.push(field.unwrap_or_else(|| line[start..end].into()));
        if end == line.len() {
            return Ok(fields);
        }
        start = end + 1;
    }
}

/// The first quote from `at` on that is not doubled, and whether it was found without adding lines to `line`.
fn closing_quote(
    line: &mut String,
    mut at: usize,
    more: &mut dyn FnMut() -> Result<Option<String>>,
) -> Result<(usize, bool), Fault> {
    let length = line.len();
    loop {
        match line[at..].find('"') {
            Some(quote) if line[at + quote + 1..].starts_with('"') => at += quote + 2,
            Some(quote) => return Ok((at + quote, line.len() == length)),
            None if line.len() > MAX_ROW => return Err(Fault::TooLong),
            None => {
                at = line.len();
                line.push('\n');
                line.push_str(&more().map_err(Fault::Read)?.ok_or(Fault::Unclosed)?);
            }
        }
    }
}
