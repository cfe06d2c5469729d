//! The one rule for a table's comments and header, and for which columns are read.
//!
//! 1. A line that starts with a comment's mark is skipped if it stands above the data, or has another number of cells.
//! 2. A row that holds the required column names, with nothing but titles above it, is the header.
//! 3. Otherwise the first row is a header if it [looks like one](classify_first_row). In a table of texts that is an
//!    error, unless the user gave column numbers: reading such a table by position could swap its columns.
//! 4. Otherwise there is no header, and columns go by number, or in the schema's order. If the first row is unlike the
//!    others, the user must say whether it is a header.

use hashbrown::HashMap;

use super::cells::{SplitRow, filled, is_decimal, is_number, records, split_unquoted, widths};
use super::dialect::{CommentMark, Dialect, Separator, YesOrNo, has_one_width, without_notes};
use super::fasttext::LABEL;
use super::id::is_missing;
use super::schema::{RowKind, Schema, WantedColumn, is_named_like_an_id, listed, same_name};
use super::token_list;
use crate::base::error::{Error, Result};
use crate::base::flags::{COMMENT, HEADER, SEPARATOR, SOURCE_COLUMN, TARGET_COLUMN, column_flag};
use crate::text::input::place::Place;
use crate::text::input::source::has_extension;

/// How many lines of titles and notes may stand above the header.
const MAX_TITLE_LINES: usize = 20;

/// What headers commonly call the columns that w2v reads. A final `s` or number is ignored.
const COMMON_NAMES: &str = "query question title anchor document doc answer passage positive text body sentence \
    response reply context content description abstract article review comment message tweet token id label \
    category sentiment relevance";

/// How the rows of a file are split, and which cells are read.
pub(super) struct TableLayout {
    pub separator: Separator,
    /// If false, a `"` is text, as in TSV that has no header.
    pub is_quoted: bool,
    pub header: Option<SplitRow>,
    /// The number of cells in a row.
    pub width: usize,
    /// The role and the position of each column that is read.
    pub columns: Vec<(&'static str, usize)>,
    /// What the user should know about how the first row was taken.
    pub warning: Option<String>,
    /// The first lines, with the comments blanked out.
    pub start: Vec<String>,
    /// The comments above the data, with the blank lines between them.
    pub comments: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum FirstRow {
    Data,
    /// The first row is unlike the others, and is read as data only if the user gave column numbers.
    Doubtful,
    Names,
    /// `0`, `1` and so on, as pandas names columns that have no names.
    Numbers,
}

/// Whether a line is the header of a table with a column of texts.
pub(super) fn is_header_of_texts(line: &str) -> bool {
    let start = [line.to_owned()];
    let schema = Schema::default().required("text", None);
    records(&start, 0, Separator::of(&start, false, &schema)).any(|row| match &row.cells[..] {
        [only] => schema.wants(only),
        cells => !line.contains(", ") && classify_first_row(cells, &[], &schema, false) == FirstRow::Names,
    })
}

/// The header with the column `text` in a file that has the name of a table.
pub(super) fn header_of_texts(lines: &[String], dialect: &Dialect) -> Option<SplitRow> {
    let schema = Schema::new(dialect).required("text", None);
    Some(TableLayout::without_comments(lines, true, &schema).find_header(true, &schema)?.0)
}

impl TableLayout {
    /// `lines` are the file's first, and start at `top`.
    pub fn recognise(lines: &[String], top: &Place, schema: &Schema) -> Result<Self> {
        let is_csv = has_extension(&*top.file, &["csv"]);
        let mut layout = Self::without_comments(lines, is_csv, schema);
        if let Some((header, separator)) = layout.find_header(is_csv, schema) {
            layout = Self { separator, ..layout }.with_header(header, None, top, schema)?;
        } else if schema.kind.is_ragged() {
            layout = layout.of_ragged_rows(top, schema)?;
        } else {
            layout = layout.of_even_rows(is_csv, top, schema)?;
        }
        Ok(Self { is_quoted: schema.dialect.quotes.map_or(layout.is_quoted, |quotes| quotes.0), ..layout })
    }

    /// A first guess, from the lines that cannot be comments.
    fn without_comments(lines: &[String], is_csv: bool, schema: &Schema) -> Self {
        let mark = |line: &str| schema.dialect.comment_mark(line);
        let bare = |line: &str| if schema.kind.is_graph() { without_notes(line).0 } else { line }.to_owned();
        let mut start = Vec::from_iter(lines.iter().map(|line| bare(line)));
        let blanked = |is_blanked: &dyn Fn(CommentMark) -> bool| {
            let kept = |line: &String| if mark(line).is_some_and(is_blanked) { "" } else { line }.to_owned();
            Vec::from_iter(start.iter().map(kept))
        };
        let has_one_row =
            start.iter().filter(|line| mark(line).is_none() && !line.trim().is_empty()).count() < 2;
        let sure = blanked(&|mark| !has_one_row || mark != CommentMark::Attached);
        let separator = Separator::of(&sure, is_csv, schema);
        let mut widths = Vec::from_iter(widths(&sure, separator));
        widths.sort_unstable();
        let has_cells = is_csv || [Separator::TAB, Separator::Spaces].contains(&separator);
        let is_plain_text = !has_cells && schema.dialect.separator.is_none() && schema.takes_plain_text();
        let mut layout = Self {
            separator,
            is_quoted: separator != Separator::TAB || quotes_every_text(&sure),
            header: None,
            width: widths.get(widths.len() / 2).copied().filter(|_| !is_plain_text).unwrap_or(1),
            columns: Vec::new(),
            warning: None,
            start: Vec::new(),
            comments: Vec::new(),
        };
        let above = lines.iter().take_while(|line| mark(line).is_some() || line.trim().is_empty()).count();
        let last = start[..above].iter().rposition(|line| layout.is_comment(line, true, schema));
        layout.comments = lines[..last.map_or(0, |last| last + 1)].into();
        for (at, line) in start.iter_mut().enumerate() {
            // Among texts, such a line may be part of a quoted cell.
            let is_certain = schema.kind != RowKind::Texts || mark(line) == Some(CommentMark::Stated);
            if at < layout.comments.len() || is_certain && layout.is_comment(line, false, schema) {
                line.clear();
            }
        }
        Self { start, ..layout }
    }

    /// Whether a line is skipped. It `is_above` the data if only such lines come before it.
    pub fn is_comment(&self, line: &str, is_above: bool, schema: &Schema) -> bool {
        let Some(mark) = schema.dialect.comment_mark(line) else {
            // Databases and Markdown draw a line below the header.
            return schema.kind != RowKind::Texts
                && line.contains("---")
                && line.chars().all(|c| "-+|: \t".contains(c));
        };
        let has_other_width = || widths(&[line.into()], self.separator).any(|width| width != self.width);
        match (mark, schema.kind) {
            (CommentMark::Stated, _) => true,
            (_, RowKind::Texts) => {
                self.width > 1 && (is_above || mark == CommentMark::Apart) && has_other_width()
            }
            (CommentMark::Apart, RowKind::Neighbours | RowKind::Words(_)) => true,
            (CommentMark::Apart, _) if is_above || self.separator == Separator::Spaces => true,
            (CommentMark::Attached, RowKind::Neighbours) => false,
            // Files that were joined with `cat` have their comments several times.
            _ => has_other_width() || self.comments.iter().any(|comment| comment == line),
        }
    }

    /// Refuses a line that is not skipped, and could be a comment as well as a row.
    pub fn check_is_no_comment(&self, line: &str, place: &Place, schema: &Schema) -> Result<()> {
        let is_told =
            self.header.is_some() || schema.numbered().next().is_some() || schema.dialect.header.is_some();
        let by_number = match (schema.dialect.comment_mark(line), schema.kind) {
            (Some(CommentMark::Attached), RowKind::Edges) if !is_told => {
                format!(" or {} {}", SOURCE_COLUMN.to(1), TARGET_COLUMN.to(2))
            }
            (Some(CommentMark::Attached), RowKind::Neighbours) if !is_told => String::new(),
            (Some(CommentMark::Apart), RowKind::Edges | RowKind::Events) => String::new(),
            _ => return Ok(()),
        };
        let mark = String::from_iter(line.trim_start_matches([' ', '"']).chars().take(1));
        Err(place.error(format!(
            "{} could be a row or a comment; if it is a comment, give {}, and if it is a row, {}{by_number}",
            listed([line]),
            COMMENT.to(format_args!("{mark:?}")),
            COMMENT.to("\"\"")
        )))
    }

    /// The header that has the wanted names. NumPy and SNAP write it as the last comment.
    fn find_header(&self, is_csv: bool, schema: &Schema) -> Option<(SplitRow, Separator)> {
        let in_comment = || {
            let last = [self.comments.last()?.trim_start_matches(['#', '%', ' ']).to_owned()];
            let (header, separator) = find_named_header(&last, self.separator, schema, is_csv)?;
            let lines = self.comments.len() - 1..self.comments.len();
            (separator == self.separator && header.cells.len() == self.width)
                .then_some((SplitRow { lines, ..header }, separator))
        };
        if schema.dialect.header == Some(YesOrNo(false)) {
            return None;
        }
        find_named_header(&self.start, self.separator, schema, is_csv).or_else(in_comment)
    }

    /// The first row, and the cells of the rows below it.
    fn first_rows(&self) -> Option<(SplitRow, Vec<Vec<String>>)> {
        let mut rows = records(&self.start, 0, self.separator);
        let first = rows.next()?;
        Some((first, rows.map(|row| row.cells).collect()))
    }

    /// The layout of a graph or of a list of words, if no row has the wanted names. Columns go in the schema's order.
    fn of_ragged_rows(self, top: &Place, schema: &Schema) -> Result<Self> {
        let Some((first, mut below)) = self.first_rows() else { return Ok(self) };
        // Files that were joined with `cat` have their header several times.
        below.retain(|cells| *cells != first.cells);
        let is_header = match schema.dialect.header {
            Some(YesOrNo(is_header)) => is_header,
            None => names_columns(&first.cells, &below, schema),
        };
        let lacks = |column: &WantedColumn| {
            column.chosen.is_some()
                && column.position().is_none()
                && !(is_header && first.cells.iter().any(|cell| column.is_called(cell)))
        };
        if schema.columns.iter().any(lacks) {
            return Err(no_header(&self.start, top, schema));
        }
        // pandas and R leave the name of their index empty.
        let skipped = usize::from(is_header && first.cells.len() > 2 && first.cells[0].trim().is_empty());
        let order = schema.orders.first().copied().unwrap_or_default().iter().copied().zip(skipped..);
        let is_unchosen =
            |role| schema.columns.iter().any(|column| column.role == role && column.chosen.is_none());
        let usual = Vec::from_iter(order.filter(|column| is_unchosen(column.0)));
        if is_header {
            return self.with_header(first, Some(usual), top, schema);
        }
        let place = top.below(first.lines.start);
        let columns = positions(schema, None, self.width.max(first.cells.len()), &place, usual)?;
        Ok(Self { columns, ..self })
    }

    /// The layout of texts or of events, if no row has the wanted names.
    fn of_even_rows(mut self, is_csv: bool, top: &Place, schema: &Schema) -> Result<Self> {
        let stated = &schema.dialect;
        let may_be_prose = !is_csv && self.separator != Separator::TAB && stated.separator.is_none();
        if may_be_prose && is_one_column(&self.start, self.separator, schema) {
            self.separator = Separator::NONE;
        }
        let start = &self.start;
        let separator = self.separator;
        let (first, below) = self.first_rows().ok_or_else(|| no_header(start, top, schema))?;
        let place = top.below(first.lines.start);
        let is_plain_text = may_be_prose && schema.takes_plain_text();
        let kind = match classify_first_row(&first.cells, &below, schema, is_csv) {
            _ if stated.header == Some(YesOrNo(false)) => FirstRow::Data,
            FirstRow::Numbers => FirstRow::Numbers,
            _ if stated.header.is_some() => FirstRow::Names,
            FirstRow::Doubtful if is_plain_text => FirstRow::Data,
            _ if is_plain_text && is_prose(start, first.lines.start, schema) => FirstRow::Data,
            kind => kind,
        };
        let is_header = matches!(kind, FirstRow::Names | FirstRow::Numbers);
        let is_numbered = schema.numbered().next().is_some();
        let may_be_table =
            is_plain_text && kind == FirstRow::Data && !is_numbered && !schema.has_token_separator;
        if may_be_table && has_even_cells(start, separator) {
            return Err(Error::input(format!(
                "{} has columns between '{separator}'; to read one, give {} its number. To read each whole line, put \
                 a line with {} above the first",
                top.file,
                flags(schema),
                listed(schema.required_columns().map(WantedColumn::name))
            )));
        }
        let doubt = (kind == FirstRow::Doubtful).then(|| {
            let cells = listed(&first.cells);
            let flags = flags(schema);
            format!("{place}: no other row is like {cells}; if this is a header, give its names with {flags}")
        });
        // CSV is quoted. TSV that lacks the wanted names is not, unless it shows that pandas or R wrote it.
        let has_cells = is_csv || stated.separator.is_some() || is_numbered && separator != Separator::NONE;
        let is_quoted = kind == FirstRow::Numbers
            || if separator == Separator::TAB {
                self.is_quoted || stated.header == Some(YesOrNo(true))
            } else {
                has_cells
            };
        if is_numbered && is_header {
            let is_guessed = kind == FirstRow::Names && stated.header.is_none();
            let warning = is_guessed.then(|| format!("{place}: this row is taken for a header"));
            return Ok(Self { is_quoted, warning, ..self.with_header(first, None, top, schema)? });
        }
        let (separator, width) = match stated.quotes {
            Some(YesOrNo(false)) if has_cells => (
                separator,
                split_unquoted(&start[first.lines.start], separator).map_or(1, |cells| cells.len()),
            ),
            _ if is_quoted => (separator, first.cells.len()),
            _ => (Separator::TAB, unquoted_width(start)),
        };
        let mut layout = Self { separator, is_quoted, header: is_header.then_some(first), width, ..self };
        if is_numbered {
            let columns = positions(schema, None, width, &place, Vec::new())?;
            let warning = doubt.map(|doubt| format!("{doubt}, or {}", HEADER.to("yes")));
            return Ok(Self { columns, warning, ..layout });
        }
        // Columns go by the schema's order only where there is surely no header, under pandas' numbers, or if there
        // is just one.
        let is_surely_data =
            separator == Separator::TAB || stated.header.is_some() || stated.separator.is_some();
        let has_usual_order =
            kind == FirstRow::Numbers || !is_header && is_surely_data || is_quoted && width == 1;
        if !has_usual_order || layout.take_usual_order(schema).is_none() {
            return Err(no_header(&layout.start, top, schema));
        }
        let Some(doubt) = doubt else { return Ok(layout) };
        let numbers = schema.flags_for(layout.columns.into_iter());
        Err(Error::input(format!("{doubt}, and if it is not, give{numbers} or {}", HEADER.to("no"))))
    }

    /// Takes the columns in the schema's order for their number, if it has one.
    fn take_usual_order(&mut self, schema: &Schema) -> Option<()> {
        // Spreadsheets leave empty columns on the right.
        let cells =
            |line: &String| split_unquoted(line.trim_end(), self.separator).map_or(0, |cells| cells.len());
        let used = self.start.iter().map(cells).max()?;
        let order_of = |width| schema.orders().find(|order| order.len() == width);
        let order = order_of(self.width.min(used)).or_else(|| order_of(self.width))?;
        // Added columns go after the empty ones too.
        if schema.added.is_empty() {
            self.width = order.len();
        }
        self.columns = order.iter().copied().zip(0..).collect();
        Some(())
    }

    /// The columns go by their names, but for the `usual` ones, which go by position.
    fn with_header(
        self,
        mut header: SplitRow,
        usual: Option<Vec<(&'static str, usize)>>,
        top: &Place,
        schema: &Schema,
    ) -> Result<Self> {
        // R's `write.table` starts each row with its number in quotes, and gives that column no name.
        let is_numbered = |(row, number): &(SplitRow, usize)| {
            row.cells.len() == header.cells.len() + 1
                && self.start[row.lines.start].starts_with(&format!("\"{number}\""))
        };
        if records(&self.start, header.lines.end, self.separator).zip(1..).take(2).filter(is_numbered).count()
            == 2
        {
            header.cells.insert(0, String::new());
        }
        let width = header.cells.len();
        let place = top.below(header.lines.start);
        let columns = positions(schema, Some(&header.cells), width, &place, usual.unwrap_or_default())?;
        let is_ambiguous = numbers_are_names(schema, &header.cells)
            && schema.required_columns().all(|column| column.position().is_some_and(|at| at < width));
        let is_elsewhere = |column: &WantedColumn| {
            column.position().is_some_and(|at| header.cells[at].trim() != column.name())
        };
        if is_ambiguous && schema.numbered().any(|column| column.required && is_elsewhere(column)) {
            return Err(place.error(format!(
                "{} could be a name in this header or a position; give the columns other names, or remove the header \
                 and count them from 1",
                listed(schema.numbered().map(WantedColumn::name))
            )));
        }
        Ok(Self { is_quoted: true, header: Some(header), width, columns, ..self })
    }
}

/// Whether the first row of a graph or of a list of words is a header, though it lacks the usual names.
fn names_columns(first: &[String], below: &[Vec<String>], schema: &Schema) -> bool {
    let named = &first[usize::from(first.len() > 2 && first[0].is_empty())..];
    let is_name = |cell: &String| !is_number(cell) && !is_missing(cell);
    let tops_numbers = |at: usize| is_name(&first[at]) && are_numbers(below, at, 1);
    let is_chosen = |column: &WantedColumn| {
        column.chosen.is_some()
            && column.position().is_none()
            && first.iter().any(|cell| column.is_called(cell))
    };
    let has_numbers_below = named.len() == first.len() && below.iter().any(|row| is_number(&row[0]));
    let [one, other, ..] = named else { return false };
    !schema.columns.is_empty()
        && (schema.columns.iter().any(is_chosen)
            || counts_up(named) && !below.is_empty() && !has_numbers_below && schema.kind == RowKind::Edges
            || [one, other].into_iter().all(|cell| is_name(cell) && !comes_again(cell, below))
                && ((0..first.len()).any(tops_numbers)
                    || is_named_like_an_id(one) && is_named_like_an_id(other)))
}

/// Whether a column has at least `fewest` numbers, and nothing else but missing values.
fn are_numbers(rows: &[Vec<String>], at: usize, fewest: usize) -> bool {
    let mut cells = rows.iter().filter_map(|row| row.get(at)).filter(|cell| !is_missing(cell));
    cells.clone().count() >= fewest && cells.all(|cell| is_decimal(cell))
}

fn comes_again(cell: &str, below: &[Vec<String>]) -> bool {
    below.iter().flatten().any(|other| other.trim() == cell.trim())
}

/// Whether the cells are `0`, `1` and so on.
fn counts_up(cells: &[String]) -> bool {
    cells.len() > 1 && cells.iter().zip(0..).all(|(cell, at)| cell.parse() == Ok(at))
}

/// The first row that holds all the required names and has only titles above it, with its separator.
fn find_named_header(
    start: &[String],
    likeliest: Separator,
    schema: &Schema,
    is_csv: bool,
) -> Option<(SplitRow, Separator)> {
    let named = schema.required_columns().filter(|column| column.position().is_none());
    // Data rows hold numbers too, so a header cannot be found by those.
    if schema.columns.is_empty()
        || schema.numbered().next().is_some() && named.clone().all(|column| is_number(column.name()))
    {
        return None;
    }
    let may_be_plain = schema.takes_plain_text() && !is_csv && schema.dialect.separator.is_none();
    let header_at = |at: usize, separator: Separator| {
        let header = records(start, at, separator).next()?;
        let has_tabs = |line: &String| separator != Separator::TAB && filled_in(line, Separator::TAB) > 1;
        let is_data = |line: &String| match separator {
            Separator::NONE => at > 3 || may_be_plain && !line.trim().is_empty() || has_tabs(line),
            _ if schema.dialect.comment_mark(line).is_some() && !may_be_plain => false,
            _ => filled_in(line, separator) >= filled(&header.cells).max(2) || has_tabs(line),
        };
        let wanted = || header.cells.iter().filter(|cell| schema.wants(cell));
        // A node may be called "start", and a label "group".
        let are_names = || {
            let below = records(start, header.lines.end, separator).map(|row| row.cells);
            let below = Vec::from_iter(below.filter(|cells| *cells != header.cells));
            wanted().count() > 1 && !wanted().any(|cell| comes_again(cell, &below))
        };
        let has_all = |is_called: &dyn Fn(&WantedColumn, &str) -> bool| {
            named.clone().all(|column| header.cells.iter().any(|cell| is_called(column, cell)))
        };
        let is_header = (separator == Separator::NONE || header.cells.len() > 1)
            && (has_all(&|column, cell| same_name(cell, column.name()))
                || has_all(&WantedColumn::is_called) && are_names())
            && !start[..at].iter().any(is_data)
            && !(may_be_plain && separator == Separator::COMMA && is_prose(start, at, schema))
            && (separator != Separator::Spaces || separator == likeliest);
        is_header.then_some((header, separator))
    };
    let separators = match schema.dialect.separator {
        Some(stated) => vec![stated],
        None => Separator::USUAL.into_iter().chain([Separator::Spaces]).collect(),
    };
    let candidates = (0..start.len()).filter(|&at| !start[at].trim().is_empty()).take(MAX_TITLE_LINES + 1);
    // A title line may happen to be the column's name, so a header of several columns just below it is preferred.
    let alone = candidates.clone().find_map(|at| header_at(at, Separator::NONE));
    let alone = alone.filter(|_| schema.kind == RowKind::Texts);
    let end = alone.as_ref().map_or(start.len(), |(header, _)| header.lines.start + 4);
    let has_several = |at| separators.iter().find_map(|&separator| header_at(at, separator));
    let several = candidates.take_while(|&at| at < end).find_map(has_several);
    // A single column's name may hold a space.
    several.filter(|found| found.1 != Separator::Spaces || alone.is_none()).or(alone)
}

/// Decides whether a first row that lacks the wanted names is still a header, by comparing it with the rows `below`.
fn classify_first_row(first: &[String], below: &[Vec<String>], schema: &Schema, is_csv: bool) -> FirstRow {
    let column = |at: usize| below.iter().filter_map(move |row| row.get(at));
    let is_indexed = first.first().is_some_and(String::is_empty);
    let has_words = !below.iter().flatten().all(|cell| is_number(cell) || is_missing(cell));
    if counts_up(&first[usize::from(is_indexed)..]) && (has_words || is_indexed) {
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
    let tops_numbers = |at: usize| !is_missing(&first[at]) && are_numbers(below, at, 9);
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

/// The role and the position of each column that is read, in a table that surely has these `names`.
#[cfg(any(feature = "parquet", feature = "python"))]
pub(super) fn named_positions(
    schema: &Schema,
    names: &[String],
    top: &Place,
) -> Result<Vec<(&'static str, usize)>> {
    let mut named = schema.required_columns().filter(|column| column.position().is_none());
    if let Some(column) = named.find(|column| !names.iter().any(|name| column.is_called(name))) {
        return Err(Error::input(format!(
            "{} has no column {:?}; its columns are {}. Name one with {}",
            top.file,
            column.name(),
            listed(names),
            column_flag(column.role)
        )));
    }
    positions(schema, Some(names), names.len(), &top.below(1), Vec::new())
}

/// Adds the role and the position of each other column of the schema that the table has to `columns`.
fn positions(
    schema: &Schema,
    header: Option<&[String]>,
    width: usize,
    place: &Place,
    mut columns: Vec<(&'static str, usize)>,
) -> Result<Vec<(&'static str, usize)>> {
    let names = header.unwrap_or_default();
    let placed = columns.clone();
    let find = |column: &WantedColumn, name: &str| {
        let alike: Vec<_> = (0..names.len()).filter(|&at| column.matches(&names[at], name)).collect();
        let exact: Vec<_> = alike.iter().copied().filter(|&at| names[at].trim() == name).collect();
        match (&alike[..], &exact[..]) {
            (&[only], _) | (_, &[only]) => Some(Ok(only)),
            ([], _) => None,
            _ => Some(Err(place.error(format!("more than one column is called {name:?}; rename one")))),
        }
    };
    // The required ones come first, so that an optional one cannot take a column that the user chose for them.
    let all = schema.required_columns().chain(schema.columns.iter().filter(|column| !column.required));
    for column in all.filter(|column| placed.iter().all(|other| other.0 != column.role)) {
        let is_free = |found: &Result<usize>| {
            !found.as_ref().is_ok_and(|at| columns.iter().any(|(_, used)| used == at))
        };
        let found = match column.position().filter(|_| !numbers_are_names(schema, names)) {
            Some(at) if at >= width => {
                return Err(place.error(format!(
                    "there is no column {}, as the row has {width}; count columns from 1, or say what stands between \
                     them with {SEPARATOR}",
                    at + 1
                )));
            }
            Some(at) if placed.iter().any(|other| other.1 == at) => None,
            Some(at) => Some(Ok(at)),
            None => column.names().filter_map(|name| find(column, name)).find(is_free),
        };
        match (found.transpose()?, schema.numbered().next()) {
            (Some(at), _) => columns.push((column.role, at)),
            (None, Some(numbered)) if column.required && column.position().is_none() => {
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
    let is_name = |column: &WantedColumn| header.iter().any(|name| name.trim() == column.name());
    schema.numbered().next().is_some() && schema.numbered().all(is_name)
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

/// Whether several rows all have as many cells, with no space after the separator as prose would have.
fn has_even_cells(start: &[String], separator: Separator) -> bool {
    let is_cut = |row: SplitRow| row.cells.get(1).is_some_and(|cell| !cell.starts_with(' '));
    widths(start, separator).count() > 3
        && has_one_width(start, separator)
        && records(start, 0, separator).all(is_cut)
}

/// Whether the user asked for column 1 alone, of lines in which `separator` is only punctuation.
fn is_one_column(start: &[String], separator: Separator, schema: &Schema) -> bool {
    let widths = Vec::from_iter(widths(start, separator).take(20));
    schema.required_columns().all(|column| column.position() == Some(0))
        && (widths.iter().any(|&width| width != widths[0])
            || token_list::are_lists(start.iter().map(String::as_str)))
}

/// The number of cells in a row of TSV with no header. Quotes in the first row count only if the second row agrees.
fn unquoted_width(start: &[String]) -> usize {
    match &Vec::from_iter(records(start, 0, Separator::TAB).take(2))[..] {
        [first, second] if first.cells.len() == second.cells.len() && second.cells.len() > 1 => {
            first.cells.len()
        }
        rows => rows.first().map_or(1, |first| start[first.lines.start].split('\t').count()),
    }
}

/// Whether line `at` is a sentence that happens to have a column's name between its commas.
fn is_prose(start: &[String], at: usize, schema: &Schema) -> bool {
    let cells = split_unquoted(&start[at], Separator::COMMA).unwrap_or_default();
    start[at].contains(", ")
        && cells.iter().filter(|cell| schema.wants(cell)).count() < 2
        && widths(start, Separator::COMMA).take(MAX_TITLE_LINES + 1).any(|width| width != cells.len())
}

fn is_common_name(cell: &str) -> bool {
    let name = cell.trim().trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
    COMMON_NAMES.split_whitespace().any(|known| name == known || name.strip_suffix('s') == Some(known))
}

/// How many cells of one line are not blank.
fn filled_in(line: &String, separator: Separator) -> usize {
    records(std::slice::from_ref(line), 0, separator).next().map_or(0, |row| filled(&row.cells))
}

/// The flags that choose the required columns.
fn flags(schema: &Schema) -> String {
    let mut flags: Vec<_> = schema.required_columns().map(|column| column_flag(column.role)).collect();
    flags.dedup();
    flags.join(" and ")
}

/// The error for a file whose columns were not found. It lists the columns that are there.
fn no_header(start: &[String], top: &Place, schema: &Schema) -> Error {
    let names = listed(schema.required_columns().map(WantedColumn::name));
    let columns = if schema.required_columns().count() == 1 { "column" } else { "columns" };
    let row_at = |at: usize| records(start, at, Separator::of(&start[at..=at], false, schema)).next();
    let rows = || (0..start.len().min(10 * MAX_TITLE_LINES)).filter_map(row_at);
    let Some(first) = rows().find(|row| filled(&row.cells) > 1).or_else(|| rows().next()) else {
        return Error::input(format!(
            "{} is empty, where a table with the {columns} {names} was expected",
            top.file
        ));
    };
    // fastText can be trained with a prefix of the user's choice.
    let prefix = first.cells[0].split(' ').next().and_then(|word| Some(&word[..word.rfind("__")? + 2]));
    let starts_all =
        |prefix: &&str| start.iter().all(|line| line.trim().is_empty() || line.starts_with(prefix));
    if let Some(prefix) = prefix.filter(starts_all).filter(|_| schema.takes_fasttext()) {
        return top.error(format!(
            "the labels seem to start with {prefix:?}, and only {LABEL} is known; replace the prefix"
        ));
    }
    let orders: Vec<_> = schema.orders().map(|order| format!("`{}`", order.join(" TAB "))).collect();
    let orders = if orders.is_empty() || schema.kind.is_ragged() {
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
