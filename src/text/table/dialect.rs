//! How a table of text is written. What the user does not state is found from the file's first lines.

use std::cell::LazyCell;
use std::fmt;
use std::ops::Range;

use super::cells::{is_decimal, is_number, records, widths};
use super::schema::{RowKind, Schema};
use crate::base::error::{Error, Result};
use crate::base::options::{Value, ValueKind, options};

options! {
    /// How a table of text is written. Whatever is left unset is found from each file's first lines.
    pub struct Dialect {
        "Tables" {
            /// What stands between a row's cells: comma, tab, semicolon, bar, space, :: or any one character. By
            /// default the file tells.
            separator(impl Into<Separator>): Separator;
            /// Whether a cell may stand in double quotes, yes or no. By default the file tells.
            quotes(impl Into<YesOrNo>): YesOrNo;
            /// Skip every line that starts with this text. "" skips none. By default a line that starts with # or % is
            /// skipped if it stands above the data or has another number of cells.
            comment(impl Into<String>): String;
            /// Whether the first row names the columns, yes or no. By default the file tells.
            header(impl Into<YesOrNo>): YesOrNo;
            /// The decimal mark of weights, times and ids: a point or a comma. By default the file tells.
            decimal_mark: char;
        }
    }
}

impl Dialect {
    /// A dialect that states nothing, so that the file's content decides.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the user has said something that only a table can have.
    pub(crate) fn implies_a_table(&self) -> bool {
        self.separator.is_some() || self.header == Some(YesOrNo(true))
    }

    /// The lines from the first that is surely no comment, whatever the table's width.
    pub(crate) fn below_comments<'a>(&self, lines: &'a [String]) -> &'a [String] {
        let is_comment =
            |line: &&String| self.comment_mark(line).is_some_and(|mark| mark != CommentMark::Attached);
        &lines[lines.iter().take_while(is_comment).count()..]
    }

    /// How surely a line is a comment, by its start alone.
    pub(super) fn comment_mark(&self, line: &str) -> Option<CommentMark> {
        let line = line.trim_start_matches(' ');
        if let Some(mark) = &self.comment {
            return (!mark.is_empty() && line.starts_with(mark)).then_some(CommentMark::Stated);
        }
        // A spreadsheet puts a comment in quotes.
        let line = if line.starts_with("\"# ") { &line[1..] } else { line };
        let rest = line.strip_prefix(['#', '%']).or_else(|| line.strip_prefix("//"))?;
        let is_url_escape = rest.as_bytes().get(..2).is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit));
        if rest.is_empty() || rest.starts_with([' ', '#', '%', '-', '=', '!']) {
            Some(CommentMark::Apart)
        } else if line.starts_with('#') || line.starts_with('%') && !is_url_escape {
            Some(CommentMark::Attached)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CommentMark {
    /// The mark that the user gave.
    Stated,
    /// The mark stands apart, as in `# note`.
    Apart,
    /// The mark starts a word, as in `#rust`, which may be a name.
    Attached,
}

/// The value of an option that is neither on nor off until it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct YesOrNo(pub(crate) bool);

impl From<bool> for YesOrNo {
    fn from(is_yes: bool) -> Self {
        Self(is_yes)
    }
}

impl Value for YesOrNo {
    const PLACEHOLDER: &str = "yes|no";
    const KIND: ValueKind = ValueKind::YesOrNo;

    fn parse(text: &str) -> Result<Self> {
        match &*text.to_ascii_lowercase() {
            "yes" | "true" => Ok(Self(true)),
            "no" | "false" => Ok(Self(false)),
            _ => Err(Error::setting(format!("{text:?} is neither yes nor no"))),
        }
    }
}

/// What stands between the cells of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Separator {
    /// One character, such as a comma.
    Character(char),
    /// `::`, as in MovieLens.
    Colons,
    /// Any run of spaces and tabs.
    Spaces,
}

impl From<char> for Separator {
    fn from(character: char) -> Self {
        if character == ' ' { Self::Spaces } else { Self::Character(character) }
    }
}

impl Value for Separator {
    const PLACEHOLDER: &str = "SEPARATOR";

    fn parse(text: &str) -> Result<Self> {
        match (&*text.to_ascii_lowercase(), char::parse(text)) {
            ("comma", _) => Ok(Self::COMMA),
            ("semicolon", _) => Ok(';'.into()),
            ("bar" | "pipe", _) => Ok('|'.into()),
            ("space" | "spaces" | "whitespace", _) => Ok(Self::Spaces),
            ("::", _) => Ok(Self::Colons),
            (_, Ok(character)) if !"\"\r\n".contains(character) => Ok(character.into()),
            _ => Err(Error::setting(format!(
                "{text:?} is no separator; use comma, tab, semicolon, bar, space, :: or one character"
            ))),
        }
    }
}

/// A separator prints as it is written between two cells.
impl fmt::Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Character(character) => character.fmt(f),
            Self::Colons => f.write_str("::"),
            Self::Spaces => f.write_str(" "),
        }
    }
}

impl Separator {
    pub(crate) const TAB: Self = Self::Character('\t');
    pub(crate) const COMMA: Self = Self::Character(',');

    /// The separator of a table with one column. No line holds it, so no row is split.
    pub(super) const NONE: Self = Self::Character('\n');

    /// The separators that are tried, beside spaces.
    pub(super) const USUAL: [Self; 5] =
        [Self::TAB, Self::COMMA, Self::Character(';'), Self::Character('|'), Self::Colons];

    /// The place of the first separator in `text`.
    pub(super) fn find(self, text: &str) -> Option<Range<usize>> {
        match self {
            Self::Character(character) => text.find(character).map(|at| at..at + character.len_utf8()),
            Self::Colons => text.find("::").map(|at| at..at + 2),
            Self::Spaces => {
                let at = text.find([' ', '\t'])?;
                Some(at..text.len() - text[at..].trim_start_matches([' ', '\t']).len())
            }
        }
    }

    /// The stated separator, or the likeliest one of a table that starts with these lines.
    pub(super) fn of(start: &[String], is_csv: bool, schema: &Schema) -> Self {
        let widths = |separator| Vec::from_iter(widths(start, separator).take(100));
        let fewest = if let RowKind::Words(fewest) = schema.kind { fewest } else { 2 };
        let splitting = |separator| widths(separator).iter().filter(|&&width| width >= fewest).count();
        let most =
            LazyCell::new(|| Self::USUAL.into_iter().chain([Self::Spaces]).map(splitting).max().unwrap_or(0));
        // Texts hold all kinds of marks, so their first row decides. Among names, most rows must agree.
        let is_possible = |&separator: &Self| match schema.kind {
            RowKind::Texts => widths(separator).first().is_some_and(|&width| width > 1),
            _ => 2 * splitting(separator) > *most,
        };
        let evenness = |&separator: &Self| {
            let widths = &widths(separator)[..];
            let even = widths.iter().take(20).filter(|&&width| width == widths[0]).count();
            (even, separator == Self::TAB, separator != Self::Colons, widths[0])
        };
        // Prose has spaces too, so they separate texts only where the columns that are asked for say so.
        let names_columns = || {
            let first = records(start, 0, Self::Spaces).next().map(|row| row.cells).unwrap_or_default();
            let wanted = first.iter().filter(|cell| schema.wants(cell)).count();
            let is_chosen = schema.columns.iter().any(|column| column.chosen.is_some());
            first.len() > 1 && wanted > usize::from(schema.takes_plain_text() && !is_chosen)
        };
        let counts_columns = schema.numbered().any(|column| column.position() > Some(0));
        let needs_cells = schema.kind != RowKind::Texts
            || (counts_columns || names_columns()) && has_one_width(start, Self::Spaces);
        let others = || Self::USUAL.into_iter().chain(needs_cells.then_some(Self::Spaces));
        let has_decimals =
            || others().any(|other| other != Self::COMMA && has_only_decimal_commas(start, other));
        let is_possible =
            |separator: &Self| is_possible(separator) && (*separator != Self::COMMA || !has_decimals());
        let tab = Some(Self::TAB).filter(|tab| !is_csv && is_possible(tab));
        let found = || Self::USUAL.into_iter().rev().filter(is_possible).max_by_key(evenness);
        let otherwise = if needs_cells { Self::Spaces } else { Self::NONE };
        schema.dialect.separator.or(tab).or_else(found).unwrap_or(otherwise)
    }
}

/// Whether rows of one width have commas only inside numbers, as in `1;0,5`. In `1,2;3` the comma may precede a list.
fn has_only_decimal_commas(start: &[String], separator: Separator) -> bool {
    let rows = Vec::from_iter(records(start, 0, separator).take(100).map(|row| row.cells));
    let has_comma = |cell: &String| cell.contains(',');
    let has_header = rows.first().is_some_and(|first| first.len() > 1 && !first.iter().any(has_comma));
    (has_header || rows.iter().any(|row| row.iter().skip(1).any(has_comma)))
        && rows.iter().flatten().all(|cell| !has_comma(cell) || !cell.ends_with(',') && is_decimal(cell))
        && has_one_width(start, separator)
}

/// Whether all rows have the same number of cells.
pub(super) fn has_one_width(start: &[String], separator: Separator) -> bool {
    let mut widths = widths(start, separator);
    widths.next().is_some_and(|first| widths.all(|width| width == first))
}

/// Whether the numbers among these cells have a decimal comma. `1,000` may be a thousand, and so tells nothing.
pub(super) fn has_decimal_commas<'a>(mut cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let has_comma = |cell: &str| {
        cell.split_once(',').is_some_and(|(whole, fraction)| {
            (fraction.len() != 3 || whole == "0") && is_number(&format!("{whole}.{fraction}"))
        })
    };
    cells.clone().any(has_comma) && !cells.any(|cell| cell.contains('.') && is_number(cell))
}

/// A line of a graph without the comment at its end, and the dictionary of attributes that NetworkX writes there.
pub(crate) fn without_notes(line: &str) -> (&str, Option<&str>) {
    let line = if line.contains('\t') { line } else { line.split(" # ").next().unwrap_or(line) };
    let opening = line.find("{'").or_else(|| line.rfind("{}")).filter(|_| line.trim_end().ends_with('}'));
    match opening.filter(|&at| line[..at].ends_with([' ', '\t', ',', ';', '|'])) {
        Some(at) => (&line[..at - 1], Some(&line[at..])),
        None => (line, None),
    }
}
