//! The columns that a caller wants of a table.

use std::fmt::Display;

use super::dialect::Dialect;
use crate::base::error::{Error, Result};
use crate::base::flags::{COLUMN_PREFIX, Flag};
use crate::base::options::SEVERAL_COLUMNS;

/// The wanted columns, and their order in a file that has no header.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schema {
    pub(super) dialect: Dialect,
    pub(super) kind: RowKind,
    pub(super) columns: Vec<WantedColumn>,
    pub(super) orders: &'static [&'static [&'static str]],
    pub(super) keeps_empty_rows: bool,
    pub(super) keeps_blank_lines: bool,
    /// The optional column that may not be passed over for having another name.
    pub(super) sought: Option<&'static str>,
    /// Whether the user has said that the sought column is there.
    pub(super) expects_sought: bool,
    /// Whether a separator in a line of plain text stands between tokens.
    pub(super) has_token_separator: bool,
    pub(super) label_separator: Option<String>,
    /// The names of the columns that will be added to the rows, and so must not be there yet.
    pub(super) added: Vec<String>,
}

/// What the rows hold. Outside of texts the cells are names and numbers, so even spaces may separate them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum RowKind {
    #[default]
    Texts,
    Events,
    /// A line may end with a comment, or with NetworkX's attributes.
    Edges,
    /// A node and any number of its neighbours.
    Neighbours,
    /// Most rows have at least this many cells.
    Words(usize),
}

impl RowKind {
    pub(super) fn is_graph(self) -> bool {
        matches!(self, Self::Edges | Self::Neighbours)
    }

    /// Whether rows may differ in width. The caller then gets all of a line's cells, and must account for each.
    pub(super) fn is_ragged(self) -> bool {
        !matches!(self, Self::Texts | Self::Events)
    }
}

#[derive(Clone, Debug)]
pub(super) struct WantedColumn {
    /// What the column is for, such as `text`. It is also the column's name, unless the user chose another.
    pub role: &'static str,
    /// The name, or the number from 1, that the user gave.
    pub chosen: Option<String>,
    /// The names to try if the user chose none, and no column is named after the role. They are in lower case.
    aliases: &'static [&'static str],
    pub required: bool,
}

impl WantedColumn {
    pub fn name(&self) -> &str {
        self.chosen.as_deref().unwrap_or(self.role)
    }

    /// The column's name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.name()].into_iter().chain(self.aliases.iter().copied().filter(|_| self.chosen.is_none()))
    }

    /// Whether a header's cell has one of its names.
    pub fn is_called(&self, cell: &str) -> bool {
        self.names().any(|name| self.matches(cell, name))
    }

    /// Whether a header's cell is `name`. In an alias, only letters and digits count.
    pub fn matches(&self, cell: &str, name: &str) -> bool {
        let letters = || cell.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
        same_name(cell, name)
            || !self.aliases.is_empty() && self.chosen.is_none() && letters().eq(name.chars())
    }

    /// The column's position from 0, if the user gave a number.
    pub fn position(&self) -> Option<usize> {
        self.chosen.as_ref()?.parse::<usize>().ok()?.checked_sub(1)
    }
}

impl Schema {
    pub fn new(dialect: &Dialect) -> Self {
        Self { dialect: dialect.clone(), ..Self::default() }
    }

    pub fn of_kind(self, kind: RowKind) -> Self {
        Self { kind, ..self }
    }

    /// Gives other names to the column that was added last.
    pub fn or_called(mut self, aliases: &'static [&'static str]) -> Self {
        self.columns.last_mut().into_iter().for_each(|column| column.aliases = aliases);
        self
    }

    /// If the sought column `is_expected`, the only likely one is read, where otherwise it is refused.
    pub fn expecting(self, is_expected: bool) -> Self {
        Self { expects_sought: is_expected, ..self }
    }

    /// Adds a column that every table must have. The user may have `chosen` several, whose cells are then joined.
    pub fn required(mut self, role: &'static str, chosen: Option<&str>) -> Self {
        for name in chosen.unwrap_or_default().split(SEVERAL_COLUMNS) {
            self.columns.push(WantedColumn {
                role,
                chosen: chosen.map(|_| name.into()),
                aliases: &[],
                required: true,
            });
        }
        self
    }

    /// Adds a column that a table may lack, unless the user has `chosen` it.
    pub fn optional(
        mut self,
        role: &'static str,
        chosen: Option<&str>,
        aliases: &'static [&'static str],
    ) -> Self {
        self.columns.push(WantedColumn {
            role,
            chosen: chosen.map(Into::into),
            aliases,
            required: chosen.is_some(),
        });
        self
    }

    /// If it `is_sought`, a table that lacks the column of this role is searched for it under other names: `id`,
    /// `relevance` or `weight`. Ids are then read, and the others refused with the flags that settle the doubt.
    pub fn seeking(self, role: &'static str, is_sought: bool) -> Self {
        Self { sought: is_sought.then_some(role), ..self }
    }

    /// Says whether the caller cuts texts at a separator, so that lines of as many tokens each are no table.
    pub fn with_token_separator(self, has_token_separator: bool) -> Self {
        Self { has_token_separator, ..self }
    }

    /// Takes the column of this `name` for a `role`.
    pub(super) fn rename(&mut self, role: &str, name: &str) {
        self.columns
            .iter_mut()
            .filter(|column| column.role == role)
            .for_each(|column| column.chosen = Some(name.into()));
    }

    /// Accepts a table with no header. Each of the `orders` lists the roles for one number of cells in a row.
    pub fn without_header(self, orders: &'static [&'static [&'static str]]) -> Self {
        Self { orders, ..self }
    }

    /// Keeps rows whose cells are all empty, for a caller that answers row by row. A table with ids needs none.
    pub fn with_empty_rows(self) -> Self {
        Self { keeps_empty_rows: true, ..self }
    }

    /// Keeps the blank lines too in a table of one column, which is how polars and DuckDB write a missing value there.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub fn with_blank_lines(self) -> Self {
        Self { keeps_blank_lines: true, ..self.with_empty_rows() }
    }

    /// Says that the caller cuts label cells at this text, so that it is not in doubt inside one of fastText's labels.
    pub fn with_label_separator(self, separator: Option<&str>) -> Self {
        Self { label_separator: separator.map(Into::into), ..self }
    }

    /// Refuses a table, at `place`, whose column `names` include one that is to be added.
    pub(super) fn check_added<'a>(
        &self,
        mut names: impl Iterator<Item = &'a String>,
        place: impl Display,
    ) -> Result<()> {
        match names.find(|name| self.added.iter().any(|added| same_name(name, added))) {
            Some(name) => Err(Error::input(format!(
                "{place}: there is a column {name:?} already; name the added columns apart, as with {}",
                COLUMN_PREFIX.to("\"predicted_\"")
            ))),
            None => Ok(()),
        }
    }

    /// Refuses one column in two roles.
    pub(super) fn check(&self) -> Result<()> {
        for (at, column) in self.required_columns().enumerate() {
            if let Some(other) = self.required_columns().take(at).find(|other| other.name() == column.name())
            {
                let name = column.name();
                let first = other.role;
                let second = column.role;
                return Err(Error::setting(format!(
                    "the column {name:?} cannot be both the {first} and the {second}; name another"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn required_columns(&self) -> impl Iterator<Item = &WantedColumn> + Clone {
        self.columns.iter().filter(|column| column.required)
    }

    /// The columns that the user gave by number.
    pub(super) fn numbered(&self) -> impl Iterator<Item = &WantedColumn> + Clone {
        self.columns.iter().filter(|column| column.position().is_some())
    }

    /// The flags that give each role its position, each after a space. A command has none for a role that it does not read.
    pub(super) fn flags_for(&self, columns: impl Iterator<Item = (&'static str, usize)>) -> String {
        let flag = |(role, at): (&str, usize)| format!(" {}", Flag(&format!("{role}-column")).to(at + 1));
        columns.filter(|column| self.has(column.0)).map(flag).collect()
    }

    /// Where a header has one of the names of this role's column.
    pub fn position_among(&self, role: &str, names: &[String]) -> Option<usize> {
        let column = self.columns.iter().find(|column| column.role == role)?;
        names.iter().position(|name| column.is_called(name))
    }

    pub(super) fn has(&self, role: &str) -> bool {
        self.columns.iter().any(|column| column.role == role)
    }

    /// Whether `name` is a column's name or role.
    pub(super) fn wants(&self, name: &str) -> bool {
        self.columns.iter().any(|column| {
            same_name(name, column.role) || column.position().is_none() && column.is_called(name)
        })
    }

    /// The orders of columns that a file with no header can have. There are none if the user renamed a column.
    pub(super) fn orders(&self) -> impl Iterator<Item = &'static [&'static str]> {
        self.orders.iter().copied().filter(|order| {
            self.required_columns()
                .all(|column| same_name(column.name(), column.role) && order.contains(&column.role))
        })
    }

    /// Whether plain text, with a row a line, is accepted.
    pub(super) fn takes_plain_text(&self) -> bool {
        self.orders().any(|order| order.len() == 1)
    }

    pub(super) fn takes_fasttext(&self) -> bool {
        self.dialect.separator.is_none()
            && self.has("label")
            && self.has("text")
            && self.orders().next().is_some()
    }
}

/// Column names match in any letter case, and without the spaces around them.
pub(super) fn same_name(found: &str, wanted: &str) -> bool {
    // The test of the length spares a long text the copy in lower case.
    found.trim().len() <= 3 * wanted.len() && found.trim().to_lowercase() == wanted.trim().to_lowercase()
}

/// Whether a name is like `doc_id`, `docId` or `docid`. `paid` is not.
pub(super) fn is_named_like_an_id(name: &str) -> bool {
    let name = name.trim();
    let is_camel_case = name.ends_with("Id") && !name.contains(' ');
    is_camel_case || ["_id", "-id", "docid", "uuid"].iter().any(|end| name.to_lowercase().ends_with(end))
}

/// Column names as a message lists them.
pub(super) fn listed(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let shown = |name: &str| format!("{:?}", name.trim().chars().take(40).collect::<String>());
    names.into_iter().take(30).map(|name| shown(name.as_ref())).collect::<Vec<_>>().join(", ")
}
