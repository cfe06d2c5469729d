//! CSV and TSV with a header.
//!
//! Rows are split here because CSV libraries forgive a quote that is never closed, and then hand on many
//! rows as one cell.

use super::lines::LineReader;
use super::schema::{Column, Schema};
use super::{MAX_ROW, is_named_like_an_id, listed, same_name};
use crate::corpus::source::has_extension;
use crate::corpus::text::Text;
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
    pub header: Vec<String>,
    wanted: Vec<Option<usize>>,
    keeps_empty_rows: bool,
}

impl Delimited {
    /// Finds the first row of `start` that holds all required names, and puts the lines below it back.
    pub fn find_header(
        start: &mut Vec<String>,
        lines: &mut LineReader,
        schema: &Schema,
    ) -> Result<Option<Self>> {
        let holds_names = |cells: &[String]| {
            schema.required_names().all(|name| cells.iter().any(|cell| same_name(cell, name)))
        };
        // In plain text, what stands above a line that says "text" is no title.
        let may_be_plain = schema.takes_plain_text() && !is_named_csv(&lines.name);
        // A line with a table's row above it is a row too, whatever it says.
        let is_header = |&(at, delimiter): &(usize, char)| {
            let header = cells(&start[at], delimiter);
            let is_row = |line: &String| match delimiter {
                NO_DELIMITER => {
                    at > 3 || may_be_plain && !line.trim().is_empty() || filled(&cells(line, '\t')) > 1
                }
                _ => {
                    filled(&cells(line, delimiter)) >= filled(&header).max(2)
                        || delimiter != '\t' && filled(&cells(line, '\t')) > 1
                }
            };
            holds_names(&header)
                && !start[..at].iter().any(is_row)
                && !(may_be_plain && delimiter == ',' && is_prose(start, at, schema))
        };
        // A title that is the column's name gives way to a header of several columns just below it.
        let alone = (0..start.len()).map(|at| (at, NO_DELIMITER)).find(is_header);
        let end = alone.map_or(start.len(), |(at, _)| start.len().min(at + 4));
        let mut several = (0..end).flat_map(|at| DELIMITERS.map(|delimiter| (at, delimiter)));
        let several = several
            .find(|&(at, delimiter)| cells(&start[at], delimiter).len() > 1 && is_header(&(at, delimiter)));
        let Some((at, delimiter)) = several.or(alone) else { return Ok(None) };
        start.drain(at + 1..).rev().for_each(|line| lines.put_back(line));
        Self::new(delimiter, cells(&start[at], delimiter), schema, lines).map(Some)
    }

    fn new(delimiter: char, header: Vec<String>, schema: &Schema, lines: &LineReader) -> Result<Self> {
        let place = |column: &Column| {
            let name = column.name();
            let places = |matches: &dyn Fn(&str) -> bool| {
                (0..header.len()).filter(|&at| matches(&header[at])).collect::<Vec<_>>()
            };
            match (&places(&|field| same_name(field, name))[..], &places(&|field| field.trim() == name)[..]) {
                (&[only], _) | (_, &[only]) => Ok(Some(only)),
                ([], _) => Ok(None),
                _ => Err(lines.error(format!("more than one column is called {name:?}; rename one"))),
            }
        };
        let wanted = schema.columns.iter().map(place).collect::<Result<_>>()?;
        // Where a line could be a text, so could a lone `""`.
        let keeps_empty_rows = schema.keeps_empty_rows || header.len() == 1 && schema.has_plain_form();
        Ok(Self { delimiter, wanted, header, keeps_empty_rows })
    }

    /// The row that starts with `line`, unless it is empty or is the header again, as in files joined with `cat`.
    pub fn row(&self, line: String, lines: &mut LineReader) -> Result<Option<Vec<Option<Text>>>> {
        let first = lines.number;
        let fault = |lines: &LineReader, what: &str| {
            lines.error_at(
                first,
                format!("{what}; put such a cell in quotes, and double each quote inside it"),
            )
        };
        let fields = match split(line, self.delimiter, &mut || lines.next()) {
            Ok(fields) => fields,
            Err(Fault::Read(error)) => return Err(error),
            Err(Fault::TooLong) => return Err(lines.too_long(first)),
            Err(Fault::Unclosed) => return Err(fault(lines, "a cell opens a quote that is never closed")),
            Err(Fault::AfterQuote) => return Err(fault(lines, "a cell goes on after its closing quote")),
        };
        let columns = self.header.len();
        if filled(&fields) == 0 && !(self.keeps_empty_rows && fields.len() >= columns) {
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
        Ok(Some(self.wanted.iter().map(|at| at.map(|at| Text::Plain(fields[at].clone()))).collect()))
    }
}

/// The lines in which a header is looked for.
pub(super) fn read_start(lines: &mut LineReader) -> Result<Vec<String>> {
    let mut start: Vec<String> = Vec::new();
    while start.iter().filter(|line| !line.trim().is_empty()).count() <= MOST_TITLE_LINES
        && start.len() < 10 * MOST_TITLE_LINES
        && start.iter().map(String::len).sum::<usize>() < MOST_TITLE_BYTES
        && let Some(line) = lines.next()?
    {
        start.push(line);
    }
    Ok(start)
}

/// Whether line `at` is a sentence that has a column's name between its commas, and no header.
fn is_prose(start: &[String], at: usize, schema: &Schema) -> bool {
    let header = cells(&start[at], ',');
    let mut others = start.iter().filter(|line| !line.trim().is_empty());
    start[at].contains(", ")
        && header.iter().filter(|cell| schema.wants(cell)).count() < 2
        && others.any(|line| cells(line, ',').len() != header.len())
}

/// Whether a file with no header of the wanted names has one all the same, so that taking its columns by place
/// would misread it.
pub(super) fn has_other_header(start: &[String], file: &str, schema: &Schema) -> bool {
    let mut rows = start.iter().filter(|line| !line.trim().is_empty());
    let Some(first) = rows.next() else { return false };
    let is_wanted = |cell: &String| schema.wants(cell) || schema.wants("id") && is_named_like_an_id(cell);
    let is_name = |cell: &String| cell.split_whitespace().count() <= 3;
    let tabbed = first.contains('\t');
    let at = start.iter().take_while(|line| line.trim().is_empty()).count();
    if !tabbed && schema.takes_plain_text() && !is_named_csv(file) && is_prose(start, at, schema) {
        return false;
    }
    DELIMITERS.into_iter().filter(|&delimiter| (delimiter == '\t') == tabbed).any(|delimiter| {
        let header = cells(first, delimiter);
        // A label may be called "text", and then other rows have it too.
        let recurs = |at: usize| rows.clone().any(|row| cells(row, delimiter).get(at) == Some(&header[at]));
        let has_wanted_name = (0..header.len()).any(|at| is_wanted(&header[at]) && !recurs(at));
        header.len() > 1 && (!tabbed && is_named_csv(file) || has_wanted_name && header.iter().all(is_name))
    })
}

/// The error for a file whose columns were not found. It lists those that are there.
pub(super) fn no_header(start: &[String], lines: &LineReader, schema: &Schema) -> Error {
    let widest_reading = |line: &String| match line.split('\t').filter(|cell| !cell.trim().is_empty()).count()
    {
        0 | 1 => DELIMITERS
            .map(|delimiter| cells(line, delimiter))
            .into_iter()
            .rev()
            .max_by_key(|cells| filled(cells)),
        _ => Some(line.split('\t').map(|cell| cell.trim_matches('"').into()).collect()),
    };
    let readings: Vec<_> = start.iter().map(|line| widest_reading(line).unwrap_or_default()).collect();
    let with = |least| readings.iter().position(|cells| filled(cells) >= least);
    let (file, names) = (&lines.name, listed(schema.required_names()));
    let columns = if schema.required_names().count() == 1 { "column" } else { "columns" };
    let Some(at) = with(2).or(with(1)) else {
        return Error::input(format!(
            "{file} is empty, where a table with the {columns} {names} was expected"
        ));
    };
    let found = listed(readings[at].iter().map(String::as_str));
    let flags = schema
        .columns
        .iter()
        .filter(|column| column.required)
        .map(|column| format!("--{}-column", column.role));
    let forms = match schema.needs_header() {
        true => String::new(),
        false => format!("; with no header, each row must be {}", schema.bare_forms()),
    };
    lines.error_at(
        lines.number - (start.len() - at - 1) as u64,
        format!(
            "no header with the {columns} {names}; the table starts with {found}. Remove any rows above the header, \
             or give {} a column's name, or its number if this is TSV with no header{forms}",
            flags.collect::<Vec<_>>().join(" and ")
        ),
    )
}

fn is_named_csv(file: &str) -> bool {
    has_extension(file, &["csv"])
}

/// The cells of a line that is a whole row, or none.
fn cells(line: &str, delimiter: char) -> Vec<String> {
    split(line.into(), delimiter, &mut || Ok(None)).unwrap_or_default()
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
