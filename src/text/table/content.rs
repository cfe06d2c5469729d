//! Tells a table from prose in a file, where the user has named no column.

use hashbrown::HashSet;

use super::cells::{SplitRow, filled, is_number, records};
use super::dialect::{Dialect, Separator};
use super::fasttext::LABEL;
use super::header::{header_of_texts, is_header_of_texts};
use super::json_lines::{is_row, starts_an_object};
use super::schema::listed;
use super::token_list;
use crate::base::error::{Error, Result, quote_some};
use crate::base::flags::{GROUP_COLUMN, ITEM_COLUMN, PLAIN_TEXT, TEXT_COLUMN, TOKEN_SEPARATOR};
use crate::text::input::decode::Decoding;
use crate::text::input::source::{Source, has_extension};
use crate::text::tokenizer::segmenter::needs_dictionary;

/// Fewer rows than these tell too little, in a table with a column of texts and in one without.
const FEWEST_ROWS: (usize, usize) = (4, 20);

/// What a file holds.
pub(crate) enum Content {
    Prose,
    /// JSON Lines, or a header with the column `text`.
    TextColumn,
    /// A list of tokens a line.
    TokenLists,
    OtherTable(FirstRows),
}

impl Content {
    /// `lines` are the file's first lines that are not blank. The last may be cut off, unless the file `is_whole`.
    pub fn of(file: &str, lines: &[String], is_whole: bool, dialect: &Dialect) -> Self {
        let lines = dialect.below_comments(lines);
        let lines = &lines[..lines.len() - usize::from(!is_whole && lines.len() > 1)];
        if token_list::are_lists(lines.iter().map(String::as_str)) {
            return Self::TokenLists;
        }
        if is_json(file, lines, dialect) {
            return Self::TextColumn;
        }
        let is_named_a_table = has_extension(file, &["csv", "tsv"]);
        let is_used = |&separator: &Separator| {
            separator != Separator::Colons
                && (is_named_a_table || lines.first().is_some_and(|line| separator.find(line).is_some()))
        };
        let splits = Vec::from_iter(
            Separator::USUAL.into_iter().filter(is_used).map(|mark| FirstRows::new(lines, mark)),
        );
        // A line of prose may be the word `text`, or hold it between commas.
        let is_header = |header: SplitRow| {
            (header.lines.start == 0 || header.cells.len() > 1)
                && header.cells.iter().all(|cell| words(cell) <= 4)
        };
        if is_named_a_table && header_of_texts(lines, dialect).is_some_and(is_header)
            || splits.iter().any(FirstRows::has_text_column)
        {
            return Self::TextColumn;
        }
        let is_table = |split: &FirstRows| is_named_a_table && split.has_cells() || split.has_columns();
        splits.into_iter().find(is_table).map_or(Self::Prose, Self::OtherTable)
    }
}

/// Follows the refusal of a file that was taken for a table unasked.
pub(crate) fn or_plain_text() -> String {
    format!("If it is no table, {} reads each line as a text", PLAIN_TEXT.on())
}

/// Whether a file of texts, each of which gets an answer, is a table. Refuses a table whose column of texts is in doubt.
/// A classifier's `labels` settle that doubt if they stand just before the last column.
pub(crate) fn is_table(
    source: &Source,
    decoding: Decoding,
    dialect: &Dialect,
    labels: &[String],
) -> Result<bool> {
    if source.is_parquet() || dialect.implies_a_table() {
        return Ok(true);
    }
    let file = &source.name;
    let refusal = |fault: String| Err(Error::input(format!("{file} {fault}")).with_note(or_plain_text()));
    let lines = decoding.first_lines(source);
    let Some(first) = lines.first().filter(|first| !first.starts_with(LABEL)) else { return Ok(false) };
    if let Ok(object) = serde_json::from_str::<serde_json::Map<_, _>>(first)
        && !object.keys().any(|key| key.trim().eq_ignore_ascii_case("text"))
    {
        return refusal(format!(
            "has no key \"text\"; its keys are {}. Name one with {TEXT_COLUMN}",
            listed(object.keys())
        ));
    } else if starts_an_object(first) || is_header_of_texts(first) {
        return Ok(true);
    }
    let tabbed = FirstRows::new(&lines, Separator::TAB);
    let width = tabbed.rows[0].len();
    let mostly = |at: usize, is_such: &dyn Fn(&str) -> bool| {
        width > 1 && 2 * tabbed.column(at).filter(|cell| is_such(cell)).count() > tabbed.rows.len()
    };
    let has_labels = |&at: &usize| mostly(at, &|cell| labels.iter().any(|label| label == cell));
    if (2..=3).contains(&width) && has_labels(&(width - 2)) && !mostly(width - 1, &is_number) {
        return Ok(true);
    } else if let Some(at) =
        (0..width).find(has_labels).filter(|_| !lines.iter().any(|line| is_header_of_texts(line)))
    {
        return refusal(format!(
            "has labels in column {} of {width}; give {TEXT_COLUMN} the number of the texts' column, from 1",
            at + 1
        ));
    } else if has_extension(file, &["csv", "tsv", "jsonl", "ndjson", "json"]) {
        // TSV of one column and no header is a text a line, and so its blank lines count.
        return Ok(!has_extension(file, &["tsv"]) || lines.iter().any(|line| line.contains('\t')));
    }
    match Content::of(file, &lines, source.is_short(), dialect) {
        Content::Prose | Content::TokenLists => Ok(false),
        Content::TextColumn => Ok(true),
        Content::OtherTable(table) => refusal(format!(
            "looks like a table, and has no column \"text\"; it starts with {}. Give {TEXT_COLUMN} a column's name, or \
             its number from 1",
            listed(&table.rows[0])
        )),
    }
}

/// Whether it is JSON Lines, or one JSON document, which the table reader refuses with its remedy.
fn is_json(file: &str, lines: &[String], dialect: &Dialect) -> bool {
    let rows = Vec::from_iter(lines.iter().map(|line| line.trim()).filter(|line| is_row(line, dialect)));
    let start = String::from_iter(rows.iter().take(3).copied());
    has_extension(file, &["json", "jsonl", "ndjson"]) && start.starts_with(['{', '[', '"'])
        || 2 * rows.iter().filter(|row| starts_an_object(row)).count() > rows.len()
        || start.strip_prefix('[').is_some_and(starts_an_object)
        || rows.first() == Some(&"{") && starts_an_object(&start)
}

/// The first rows of a file, cut at one separator.
pub(crate) struct FirstRows {
    separator: Separator,
    rows: Vec<Vec<String>>,
}

impl FirstRows {
    fn new(lines: &[String], separator: Separator) -> Self {
        let mut rows = Vec::from_iter(records(lines, 0, separator).map(|row| row.cells));
        // The lines may end inside a quoted cell, whose own lines are no rows.
        let is_open = |cell: &String| cell.starts_with('"') && cell.matches('"').count() % 2 == 1;
        let open = rows.iter().position(|row| separator != Separator::TAB && row.iter().any(is_open));
        rows.truncate(open.map_or(rows.len(), |at| at.max(1)));
        Self { separator, rows }
    }

    fn column(&self, at: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| row.get(at)).map(|cell| cell.trim())
    }

    /// Whether the separator separates cells in this row. In prose, a space follows it, or a tab only indents.
    fn separates(&self, row: &[String]) -> bool {
        filled(row) > 1 && row[1..].iter().any(|cell| !cell.starts_with(' '))
    }

    /// Whether nine rows in ten are as wide as the first, which has several cells.
    fn is_even(&self) -> bool {
        let width = self.rows.first().map_or(0, Vec::len);
        width > 1 && 10 * self.rows.iter().filter(|row| row.len() != width).count() <= self.rows.len()
    }

    fn has_text_column(&self) -> bool {
        let is_text = |cell: &String| cell.trim().eq_ignore_ascii_case("text");
        // Among sequences of one length, `text` may be just one of the tokens.
        let is_name = |at: usize| is_text(&self.rows[0][at]) && !self.rows[1..].iter().flatten().any(is_text);
        self.is_even()
            && (self.separates(&self.rows[0]) || self.has_header())
            && self.rows[0].iter().all(|cell| words(cell) <= 2)
            && (0..self.rows[0].len()).any(is_name)
    }

    /// Whether a file with the name of a table has more than one column.
    fn has_cells(&self) -> bool {
        self.rows.first().is_some_and(|first| self.separates(first))
            || 2 * self.rows.iter().filter(|row| self.separates(row)).count() > self.rows.len()
            || self.is_even() && self.rows[0].iter().all(|cell| words(cell) <= 1)
    }

    /// Whether the content alone shows a table: rows of one width, with a header or a column of ids or labels.
    fn has_columns(&self) -> bool {
        let fewest = if self.text_column().is_some() { FEWEST_ROWS.0 } else { FEWEST_ROWS.1 };
        self.rows.len() >= fewest
            && self.is_even()
            && 10 * self.rows.iter().filter(|row| !self.separates(row)).count() <= self.rows.len()
            && (self.has_header() || (0..self.rows[0].len()).any(|at| self.is_key_column(at)))
    }

    /// Whether the first row has a word in each cell, above a column of texts.
    fn has_header(&self) -> bool {
        self.rows.len() >= FEWEST_ROWS.0
            && self.rows[0].iter().all(|cell| words(cell) == 1 && !cell.contains(needs_dictionary))
            && self.text_column().is_some()
    }

    /// Whether a column holds ids or labels: single words that the other columns lack. In prose, and in sequences that
    /// happen to be of one length, the same words stand in every column.
    fn is_key_column(&self, at: usize) -> bool {
        // Without spaces, a short clause before a comma looks like one word.
        let is_key = |cell: &str| {
            words(cell) == 1 && (self.separator == Separator::TAB || !cell.contains(needs_dictionary))
        };
        if !self.column(at).skip(1).all(is_key) {
            return false;
        }
        let others =
            (0..self.rows[0].len()).filter(|&other| other != at).flat_map(|other| self.column(other));
        let others = HashSet::<_>::from_iter(others.flat_map(str::split_whitespace));
        // Users and items may share their numbers, but not with a time or an action.
        let is_unlike_the_first = || {
            let first = HashSet::<_>::from_iter(self.column(0));
            at > 0 && self.text_column().is_none() && self.shares_few(at, &first)
        };
        self.shares_few(at, &others) || is_unlike_the_first()
    }

    fn shares_few(&self, at: usize, words: &HashSet<&str>) -> bool {
        let limit = if self.text_column().is_some() { 2 } else { 10 };
        limit * self.column(at).filter(|cell| words.contains(cell)).count() < self.rows.len()
    }

    /// The column with the most words, if its cells have three or more on average.
    fn text_column(&self) -> Option<usize> {
        let total = |at| self.column(at).skip(1).map(words).sum::<usize>();
        let longest = (0..self.rows.first()?.len()).max_by_key(|&at| total(at))?;
        (total(longest) >= (3 * (self.rows.len() - 1)).max(1)).then_some(longest)
    }

    /// The refusal of a corpus's file.
    pub fn refusal(&self, file: &str) -> Error {
        let remedy = match self.text_column() {
            Some(at) => {
                format!("To read one column, give its name or its number, as in {}", TEXT_COLUMN.to(at + 1))
            }
            None => format!(
                "If a row is an event, use `w2v items train` with {GROUP_COLUMN} and {ITEM_COLUMN}, or for edges \
                 `w2v graph train`. If a row is a sequence, give {}. To read one column, name it with {TEXT_COLUMN}",
                TOKEN_SEPARATOR.to(format_args!("{:?}", self.separator.to_string()))
            ),
        };
        Error::input(format!(
            "{file} looks like a table, and has no column \"text\"; it starts with {}. {remedy}. To read all of it \
             as prose, give {}",
            quote_some(&self.rows[0], self.rows[0].len()),
            PLAIN_TEXT.on()
        ))
    }
}

/// About how many words a cell has. In a script without spaces, three letters count as one.
fn words(cell: &str) -> usize {
    cell.split_whitespace().count().max(cell.chars().filter(|&c| needs_dictionary(c)).count() / 3)
}
