//! The one rule for whether CSV or TSV has a header, and for which columns are read.
//!
//! 1. A row that holds the required column names, with nothing but titles above it, is the header.
//! 2. Otherwise the first row is a header if it [looks like one](classify_first_row). Unless the user gave column
//!    numbers, that is an error which lists its names: reading such a table by position could swap its columns.
//! 3. Otherwise there is no header, and columns go by number, or in the schema's order. If the first row is unlike the
//!    others, only numbers will do, by which the user says that there is no header.

use hashbrown::HashMap;

use super::cells::{NO_DELIMITER, Record, filled, records, split_unquoted};
use super::json_lines::{is_comment, starts_an_object};
use super::schema::{Column, Schema, is_named_like_an_id, listed, same_name};
use super::token_list;
use crate::base::error::{Error, Result};
use crate::base::flags::{Flag, column_flag};
use crate::text::input::place::Place;
use crate::text::input::source::has_extension;

const DELIMITERS: [char; 4] = ['\t', ',', ';', '|'];

/// How many lines of titles and notes may stand above the header.
const MAX_TITLE_LINES: usize = 20;

/// What headers commonly call the columns that w2v reads. A final `s` or number is ignored.
const COMMON_NAMES: &str = "query question title anchor document doc answer passage positive text body sentence \
    response reply context content description abstract article review comment message tweet token id label \
    category sentiment relevance";

/// How the rows of a file are split, and which cells are read.
pub(super) struct Layout {
    pub delimiter: char,
    /// If false, a `"` is text, as in TSV that has no header.
    pub is_quoted: bool,
    pub header: Option<Record>,
    /// The number of cells in a row.
    pub width: usize,
    /// The role and the position of each column that is read.
    pub columns: Vec<(&'static str, usize)>,
    /// What the user should know about how the first row was taken.
    pub warning: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum FirstRow {
    Data,
    /// It is unlike the others, and is read as data only if the user gave column numbers.
    Doubtful,
    Names,
    /// `0`, `1` and so on, as pandas names columns that have no names.
    Numbers,
}

/// Whether a file that is about to be read as plain text seems to be a table with a column of texts.
pub(crate) fn looks_like_table(file: &str, first_line: &str) -> bool {
    let start = [first_line.to_owned()];
    let schema = Schema::default().required("text", None);
    let is_header = |row: Record| match &row.cells[..] {
        [only] => schema.wants(only),
        cells => {
            !first_line.contains(", ") && classify_first_row(cells, &[], &schema, false) == FirstRow::Names
        }
    };
    has_extension(file, &["csv", "tsv", "jsonl", "ndjson", "json"])
        || starts_an_object(first_line)
        || records(&start, 0, guess_delimiter(&start, false)).any(is_header)
}

impl Layout {
    /// `start` has the file's first lines, the first of which is at `top`.
    pub fn recognise(start: &[String], top: &Place, schema: &Schema) -> Result<Self> {
        let is_csv = has_extension(&*top.file, &["csv"]);
        if let Some((header, delimiter)) = find_named_header(start, schema, is_csv) {
            return Self::with_header(header, delimiter, top, schema);
        }
        let delimiter = match guess_delimiter(start, is_csv) {
            delimiter if delimiter != '\t' && !is_csv && is_one_column(start, delimiter, schema) => {
                NO_DELIMITER
            }
            delimiter => delimiter,
        };
        let mut rows = records(start, 0, delimiter);
        let first = rows.next().ok_or_else(|| no_header(start, top, schema))?;
        let below = Vec::from_iter(rows.map(|row| row.cells));
        let place = top.below(first.lines.start);
        let is_plain_text = !is_csv && delimiter != '\t' && schema.takes_plain_text();
        let kind = match classify_first_row(&first.cells, &below, schema, is_csv) {
            FirstRow::Doubtful if is_plain_text => FirstRow::Data,
            _ if is_plain_text && is_prose(start, first.lines.start, schema) => FirstRow::Data,
            kind => kind,
        };
        let is_header = matches!(kind, FirstRow::Names | FirstRow::Numbers);
        let is_numbered = schema.numbered().next().is_some();
        let may_be_table =
            is_plain_text && kind == FirstRow::Data && !is_numbered && !schema.has_token_separator;
        if may_be_table && has_even_cells(start, delimiter, &first) {
            return Err(Error::input(format!(
                "{} has columns between {delimiter:?}; to read one, give {} its number. To read each whole line, put \
                 a line with {} above the first",
                top.file,
                flags(schema),
                listed(schema.required_columns().map(Column::name))
            )));
        }
        let doubt = (kind == FirstRow::Doubtful).then(|| {
            let cells = listed(&first.cells);
            let flags = flags(schema);
            format!("{place}: no other row is like {cells}; if this is a header, give its names with {flags}")
        });
        // CSV is quoted. TSV that lacks the wanted names is not, unless it shows that pandas or R wrote it.
        let is_written_quoted = kind == FirstRow::Numbers || delimiter == '\t' && quotes_every_text(start);
        let is_quoted =
            is_written_quoted || delimiter != '\t' && (is_csv || is_numbered && delimiter != NO_DELIMITER);
        if is_numbered && is_header {
            let layout = Self::with_header(first, delimiter, top, schema)?;
            let skipped =
                (kind == FirstRow::Names).then(|| format!("{place}: this row is taken for a header"));
            return Ok(Self { is_quoted, warning: skipped, ..layout });
        }
        let (delimiter, width) =
            if is_quoted { (delimiter, first.cells.len()) } else { ('\t', unquoted_width(start)) };
        let layout = Self {
            delimiter,
            is_quoted,
            header: is_header.then_some(first),
            width,
            columns: Vec::new(),
            warning: None,
        };
        if is_numbered {
            return Ok(Self { columns: positions(schema, None, width, &place)?, warning: doubt, ..layout });
        }
        // Columns go by the schema's order only in TSV with no header, under pandas' numbers, or if there is just one.
        let has_usual_order =
            kind == FirstRow::Numbers || !is_header && delimiter == '\t' || is_quoted && width == 1;
        let layout = layout.in_usual_order(start, schema).filter(|_| has_usual_order);
        let layout = layout.ok_or_else(|| no_header(start, top, schema))?;
        let Some(doubt) = doubt else { return Ok(layout) };
        let read = layout.columns.iter().filter(|column| schema.has(column.0));
        let numbers = String::from_iter(
            read.map(|(role, at)| format!(" {}", Flag(&format!("{role}-column")).to(at + 1))),
        );
        Err(Error::input(format!("{doubt}, and if it is not, give{numbers}")))
    }

    /// Takes the columns in the schema's order for their number.
    fn in_usual_order(self, start: &[String], schema: &Schema) -> Option<Self> {
        // Spreadsheets leave empty columns on the right.
        let used = start.iter().map(|line| line.trim_end().split(self.delimiter).count()).max()?;
        let order_of = |width| schema.orders().find(|order| order.len() == width);
        let order = order_of(self.width.min(used)).or_else(|| order_of(self.width))?;
        // Added columns go after those too.
        let width = if schema.added.is_empty() { order.len() } else { self.width };
        Some(Self { width, columns: order.iter().copied().zip(0..).collect(), ..self })
    }

    fn with_header(header: Record, delimiter: char, top: &Place, schema: &Schema) -> Result<Self> {
        let width = header.cells.len();
        let place = top.below(header.lines.start);
        let columns = positions(schema, Some(&header.cells), width, &place)?;
        let is_ambiguous = numbers_are_names(schema, &header.cells)
            && schema.required_columns().all(|column| column.position().is_some_and(|at| at < width));
        let is_elsewhere =
            |column: &Column| column.position().is_some_and(|at| header.cells[at].trim() != column.name());
        if is_ambiguous && schema.numbered().any(|column| column.required && is_elsewhere(column)) {
            return Err(place.error(format!(
                "{} could be a name in this header or a position; give the columns other names, or remove the header \
                 and count them from 1",
                listed(schema.numbered().map(Column::name))
            )));
        }
        Ok(Self { delimiter, is_quoted: true, header: Some(header), width, columns, warning: None })
    }
}

/// The first row that holds all the required names and has only titles above it, with its delimiter.
fn find_named_header(start: &[String], schema: &Schema, is_csv: bool) -> Option<(Record, char)> {
    let named = schema.required_columns().filter(|column| column.position().is_none());
    // Data rows hold numbers too, so a header cannot be found by those.
    if schema.numbered().next().is_some() && named.clone().all(|column| is_number(column.name())) {
        return None;
    }
    let may_be_plain = schema.takes_plain_text() && !is_csv;
    let header_at = |at: usize, delimiter: char| {
        let header = records(start, at, delimiter).next()?;
        let is_data = |line: &String| match delimiter {
            NO_DELIMITER => at > 3 || may_be_plain && !line.trim().is_empty() || filled_in(line, '\t') > 1,
            _ if is_comment(line) && !may_be_plain => false,
            _ => {
                filled_in(line, delimiter) >= filled(&header.cells).max(2)
                    || delimiter != '\t' && filled_in(line, '\t') > 1
            }
        };
        let is_header = (delimiter == NO_DELIMITER || header.cells.len() > 1)
            && named.clone().all(|column| header.cells.iter().any(|cell| same_name(cell, column.name())))
            && !start[..at].iter().any(is_data)
            && !(may_be_plain && delimiter == ',' && is_prose(start, at, schema));
        is_header.then_some((header, delimiter))
    };
    let candidates = (0..start.len()).filter(|&at| !start[at].trim().is_empty()).take(MAX_TITLE_LINES + 1);
    // A title line may happen to be the column's name, so a header of several columns just below it is preferred.
    let alone = candidates.clone().find_map(|at| header_at(at, NO_DELIMITER));
    let end = alone.as_ref().map_or(start.len(), |(header, _)| header.lines.start + 4);
    let mut several =
        candidates.take_while(|&at| at < end).flat_map(|at| DELIMITERS.map(|delimiter| (at, delimiter)));
    several.find_map(|(at, delimiter)| header_at(at, delimiter)).or(alone)
}

/// Decides whether a first row that lacks the wanted names is still a header, by comparing it with the rows `below`.
fn classify_first_row(first: &[String], below: &[Vec<String>], schema: &Schema, is_csv: bool) -> FirstRow {
    let column = |at: usize| below.iter().filter_map(move |row| row.get(at));
    let counts_up =
        |cells: &[String]| cells.len() > 1 && cells.iter().zip(0..).all(|(cell, at)| cell.parse() == Ok(at));
    let is_indexed = first.first().is_some_and(String::is_empty);
    if counts_up(&first[usize::from(is_indexed)..]) && !below.iter().flatten().all(|cell| is_number(cell)) {
        return FirstRow::Numbers;
    }
    if first.iter().any(|cell| cell.split_whitespace().nth(3).is_some()) || first.len() == 1 && !is_csv {
        return FirstRow::Data;
    }
    // A label may be called "text", but then other rows have it too.
    let names: Vec<_> = first
        .iter()
        .enumerate()
        .filter(|(at, cell)| !is_number(cell) && !column(*at).any(|other| other == *cell))
        .collect();
    let is_wanted = |name: &str| schema.wants(name) || schema.has("id") && is_named_like_an_id(name);
    let is_common = |name: &str| is_common_name(name) || is_named_like_an_id(name);
    let names_a_column = schema.numbered().any(|column| column.position() >= Some(first.len()));
    if names.iter().any(|name| is_wanted(name.1))
        || first.iter().all(|cell| is_common(cell) || cell.is_empty())
        || names_a_column && numbers_are_names(schema, first)
    {
        return FirstRow::Names;
    }
    let tops_numbers = |at: usize| column(at).count() >= 9 && column(at).all(|cell| is_number(cell));
    let is_all_names = names.len() == first.len() && first.iter().all(|cell| !cell.trim().is_empty());
    if schema.numbered().next().is_some() && is_all_names && (0..first.len()).any(tops_numbers) {
        return FirstRow::Names;
    }
    // In a column of numbers or of labels, the only text that occurs just once is the column's name.
    let stands_out = |at: usize| {
        let mut counts = HashMap::<_, usize>::new();
        column(at).filter(|cell| !is_number(cell)).for_each(|cell| *counts.entry(cell).or_default() += 1);
        below.len() >= 9 && counts.values().all(|&count| count > 1)
    };
    match names.len() == first.len()
        && (is_csv || names.iter().any(|&(at, name)| is_common(name) || stands_out(at)))
    {
        true => FirstRow::Doubtful,
        false => FirstRow::Data,
    }
}

/// The role and the position of each of the schema's columns that the table has.
pub(super) fn positions(
    schema: &Schema,
    header: Option<&[String]>,
    width: usize,
    place: &Place,
) -> Result<Vec<(&'static str, usize)>> {
    let names = header.unwrap_or_default();
    let mut columns = Vec::new();
    let find = |name: &str| {
        let alike: Vec<_> = (0..names.len()).filter(|&at| same_name(&names[at], name)).collect();
        let exact: Vec<_> = alike.iter().copied().filter(|&at| names[at].trim() == name).collect();
        match (&alike[..], &exact[..]) {
            (&[only], _) | (_, &[only]) => Some(Ok(only)),
            ([], _) => None,
            _ => Some(Err(place.error(format!("more than one column is called {name:?}; rename one")))),
        }
    };
    // The required ones come first, so that an optional one cannot take a column that the user chose for them.
    for column in schema.required_columns().chain(schema.columns.iter().filter(|column| !column.required)) {
        let is_free = |found: &Result<usize>| {
            !found.as_ref().is_ok_and(|at| columns.iter().any(|(_, used)| used == at))
        };
        let found = match column.position().filter(|_| !numbers_are_names(schema, names)) {
            Some(at) if at >= width => {
                return Err(place.error(format!(
                    "there is no column {}, as the row has {width}; count columns from 1",
                    at + 1
                )));
            }
            Some(at) => Some(Ok(at)),
            None => column.names().filter_map(find).find(is_free),
        };
        match (found.transpose()?, schema.numbered().next()) {
            (Some(at), _) => columns.push((column.role, at)),
            (None, Some(numbered)) if column.required => {
                return Err(Error::setting(format!(
                    "{} is a number, and {} has no header with {:?}, so {} needs a number too, from 1",
                    column_flag(numbered.role),
                    place.file,
                    column.name(),
                    column_flag(column.role)
                )));
            }
            (None, _) if column.required => {
                return Err(Error::setting(format!(
                    "the column {:?} cannot have two roles; name another",
                    column.name()
                )));
            }
            (None, _) => {}
        }
    }
    Ok(columns)
}

/// Whether the user gave column numbers, and the header has a column of each of those names.
fn numbers_are_names(schema: &Schema, header: &[String]) -> bool {
    let is_name = |column: &Column| header.iter().any(|name| name.trim() == column.name());
    schema.numbered().next().is_some() && schema.numbered().all(is_name)
}

/// The delimiter of a table whose header, if it has one, lacks the wanted names.
fn guess_delimiter(start: &[String], is_csv: bool) -> char {
    let first = start.iter().find(|line| !line.trim().is_empty());
    if !is_csv && first.is_some_and(|line| line.contains('\t')) {
        return '\t';
    }
    // How many of the first rows are as wide as the very first, and then that width.
    let evenness = |delimiter| {
        let widths: Vec<_> = records(start, 0, delimiter).take(20).map(|row| row.cells.len()).collect();
        let first = *widths.first().filter(|&&width| width > 1)?;
        Some((widths.iter().filter(|&&width| width == first).count(), delimiter == '\t', first))
    };
    let scored = DELIMITERS.into_iter().rev().filter_map(|delimiter| Some((evenness(delimiter)?, delimiter)));
    scored.max_by_key(|scored| scored.0).map_or(NO_DELIMITER, |scored| scored.1)
}

/// Whether every cell of several lines of TSV is a number or is in quotes, as R writes them, and some are in quotes.
fn quotes_every_text(start: &[String]) -> bool {
    // A quote inside a text must be doubled.
    let is_quoted = |cell: &str| {
        let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        inner.is_some_and(|inner| !inner.replace("\"\"", "").contains('"'))
    };
    let fits = |line: &&String| {
        line.contains('"') && line.split('\t').all(|cell| is_quoted(cell) || is_number(cell))
    };
    let lines: Vec<_> = start.iter().filter(|line| !line.trim().is_empty()).collect();
    lines.len() > 2 && lines.iter().all(fits)
}

/// Whether several rows all have as many cells as the `first`, with no space after the delimiter as prose would have.
fn has_even_cells(start: &[String], delimiter: char, first: &Record) -> bool {
    let rows: Vec<_> = records(start, 0, delimiter).collect();
    let fits = |row: &Record| {
        row.cells.len() == first.cells.len() && row.cells.get(1).is_some_and(|cell| !cell.starts_with(' '))
    };
    rows.len() > 3 && rows.iter().all(fits)
}

/// Whether the user asked for column 1 alone, of lines in which `delimiter` is only punctuation.
fn is_one_column(start: &[String], delimiter: char, schema: &Schema) -> bool {
    let widths: Vec<_> = records(start, 0, delimiter).take(20).map(|row| row.cells.len()).collect();
    schema.required_columns().all(|column| column.position() == Some(0))
        && (widths.iter().any(|&width| width != widths[0])
            || token_list::are_lists(start.iter().map(String::as_str)))
}

/// The number of cells in a row of TSV with no header. Quotes in the first row count only if the second row agrees.
fn unquoted_width(start: &[String]) -> usize {
    match &Vec::from_iter(records(start, 0, '\t').take(2))[..] {
        [first, second] if first.cells.len() == second.cells.len() && second.cells.len() > 1 => {
            first.cells.len()
        }
        rows => rows.first().map_or(1, |first| start[first.lines.start].split('\t').count()),
    }
}

/// Whether line `at` is a sentence that happens to have a column's name between its commas.
fn is_prose(start: &[String], at: usize, schema: &Schema) -> bool {
    let cells = split_unquoted(&start[at], ',').unwrap_or_default();
    start[at].contains(", ")
        && cells.iter().filter(|cell| schema.wants(cell)).count() < 2
        && records(start, 0, ',').take(MAX_TITLE_LINES + 1).any(|row| row.cells.len() != cells.len())
}

fn is_common_name(cell: &str) -> bool {
    let name = cell.trim().trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
    COMMON_NAMES.split_whitespace().any(|known| name == known || name.strip_suffix('s') == Some(known))
}

fn is_number(cell: &str) -> bool {
    cell.trim().parse::<f64>().is_ok()
}

/// How many cells of one line are not blank.
fn filled_in(line: &String, delimiter: char) -> usize {
    records(std::slice::from_ref(line), 0, delimiter).next().map_or(0, |row| filled(&row.cells))
}

/// The flags that choose the required columns.
fn flags(schema: &Schema) -> String {
    let mut flags: Vec<_> = schema.required_columns().map(|column| column_flag(column.role)).collect();
    flags.dedup();
    flags.join(" and ")
}

/// The error for a file whose columns were not found. It lists the columns that are there.
fn no_header(start: &[String], top: &Place, schema: &Schema) -> Error {
    let names = listed(schema.required_columns().map(Column::name));
    let columns = if schema.required_columns().count() == 1 { "column" } else { "columns" };
    let row_at = |at: usize| records(start, at, guess_delimiter(&start[at..=at], false)).next();
    let rows = || (0..start.len().min(10 * MAX_TITLE_LINES)).filter_map(row_at);
    let Some(first) = rows().find(|row| filled(&row.cells) > 1).or_else(|| rows().next()) else {
        return Error::input(format!(
            "{} is empty, where a table with the {columns} {names} was expected",
            top.file
        ));
    };
    let orders: Vec<_> = schema.orders().map(|order| format!("`{}`", order.join(" TAB "))).collect();
    let orders = if orders.is_empty() {
        String::new()
    } else {
        format!("; with neither, each row must be {}", orders.join(" or "))
    };
    top.below(first.lines.start).error(format!(
        "no header with the {columns} {names}; the table starts with {}. Remove any rows above the header, or give {} \
         a column's name or its number from 1{orders}",
        listed(&first.cells),
        flags(schema)
    ))
}
