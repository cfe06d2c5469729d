//! A table's first rows: what they tell about its columns, and checks that the right ones are read.

use hashbrown::HashSet;

use super::cells::filled;
use super::dialect::{Separator, has_decimal_commas};
use super::id::IdRule;
use super::schema::{Schema, listed};
use super::token_list;
use super::unread::{is_id, is_index, looks_like_relevance, looks_like_weights};
use crate::base::error::{Error, Result};
use crate::base::flags::{
    DECIMAL_MARK, ID_COLUMN, NO_IDS, NO_RELEVANCE, RELEVANCE_COLUMN, UNWEIGHTED, WEIGHT_COLUMN,
};
use crate::text::input::place::Place;

/// The start of a file, with all its columns.
pub(crate) struct Preview {
    /// The file's first line.
    pub top: Place,
    /// The columns' names, if the file has any.
    pub names: Option<Vec<String>>,
    pub rows: Vec<Vec<String>>,
    /// The role and the position of each column that is read.
    pub columns: Vec<(&'static str, usize)>,
    pub warnings: Vec<String>,
    /// What stands between the cells, in a table of text.
    pub separator: Option<Separator>,
    /// The first lines of a graph, comments included.
    pub lines: Vec<String>,
    /// Whether the file stores its times in a type of their own, whose unit the user does not see.
    pub has_typed_times: bool,
    /// The decimal mark that the user stated.
    pub(super) decimal_mark: Option<char>,
}

impl Preview {
    pub(super) fn empty(place: Place) -> Self {
        Self {
            top: Place { line: 1, ..place },
            names: None,
            rows: Vec::new(),
            columns: Vec::new(),
            warnings: Vec::new(),
            separator: None,
            lines: Vec::new(),
            has_typed_times: false,
            decimal_mark: None,
        }
    }

    /// Refuses columns that are swapped or would be passed over.
    pub(super) fn check(self, schema: &Schema) -> Result<Self> {
        schema.check_added(self.names.iter().flatten(), &self.top.file)?;
        if self.names.is_none() && schema.numbered().next().is_none() && !schema.kind.is_ragged() {
            self.check_order(schema)?;
        }
        let refusal = match self.lacking(schema) {
            Some("relevance") => self.find_unread(|name, at| {
                looks_like_relevance(name, &Vec::from_iter(self.values(at)), at == 0)
            }).map(|column| format!(
                "column {column} looks like a relevance; to read it give {}, and to count every pair as right \
                 {}", RELEVANCE_COLUMN.to(&column), NO_RELEVANCE.on())),
            _ => None,
        };
        match (refusal, schema.dialect.decimal_mark) {
            (Some(message), _) => Err(self.top.error(message)),
            (_, decimal_mark @ (None | Some('.' | ','))) => Ok(Self { decimal_mark, ..self }),
            (_, Some(other)) => {
                Err(Error::setting(format!("{DECIMAL_MARK} is {other:?}; use \".\" or \",\"")))
            }
        }
    }

    /// The position of the column with this role.
    pub fn position(&self, role: &str) -> Option<usize> {
        self.columns.iter().find(|column| column.0 == role).map(|column| column.1)
    }

    /// What the header calls the column with this role.
    pub fn name(&self, role: &str) -> Option<&str> {
        Some(self.names.as_ref()?.get(self.position(role)?)?.trim())
    }

    /// The decimal mark of the columns at these positions.
    pub fn decimal_mark(&self, positions: &[usize]) -> char {
        let has_commas = || has_decimal_commas(positions.iter().flat_map(|&at| self.values(at)));
        self.decimal_mark.unwrap_or_else(|| if has_commas() { ',' } else { '.' })
    }

    /// The rule for the ids of these roles, whose columns name the same kind of thing.
    pub fn id_rule(&self, roles: &[&str]) -> IdRule {
        let positions = Vec::from_iter(roles.iter().filter_map(|role| self.position(role)));
        let cells = positions.iter().flat_map(|&at| self.values(at));
        let ids = Vec::from_iter(cells.flat_map(|cell| token_list::parse(cell).unwrap_or(vec![cell.into()])));
        let mut rule = IdRule::of(ids.iter().map(String::as_str), self.decimal_mark(&positions));
        let mut later_cells =
            self.rows.iter().flat_map(|row| row.iter().skip(1)).filter(|cell| !cell.is_empty());
        rule.follows_a_space = self.separator.is_some() && later_cells.all(|cell| cell.starts_with(' '));
        rule
    }

    /// The role that the schema seeks, if no column has it.
    pub(super) fn lacking(&self, schema: &Schema) -> Option<&'static str> {
        schema.sought.filter(|&role| self.columns.iter().all(|column| column.0 != role))
    }

    /// Adds the sought column of ids or of weights, if it has another name than its role, and returns it.
    pub(super) fn adopt(&mut self, schema: &Schema) -> Result<Option<(&'static str, usize)>> {
        let found = match self.lacking(schema) {
            Some("id") => self.find_ids(schema)?,
            Some("weight") => self.find_weights(schema)?,
            _ => None,
        };
        let column = schema.sought.zip(found);
        self.columns.extend(column);
        Ok(column)
    }

    /// The only named column that may hold weights. It is refused unless the user expects weights.
    fn find_weights(&self, schema: &Schema) -> Result<Option<usize>> {
        let named = self
            .unread()
            .filter_map(|(at, name)| Some((at, name.filter(|name| at > 0 || !name.is_empty())?)));
        match Vec::from_iter(named.filter(|&(at, name)| looks_like_weights(name, self.values(at))))[..] {
            [] => Ok(None),
            [(at, _)] if schema.expects_sought => Ok(Some(at)),
            ref likely @ [(at, first), ..] => Err(self.top.error(format!(
                "{} may hold weights; to read a column give {}, and to leave them out {}",
                listed(likely.iter().map(|column| column.1)),
                WEIGHT_COLUMN.to(if first.is_empty() { (at + 1).to_string() } else { format!("{first:?}") }),
                UNWEIGHTED.on()
            ))),
        }
    }

    /// The only column that is named like an id and has no value twice, or else pandas' index.
    fn find_ids(&mut self, schema: &Schema) -> Result<Option<usize>> {
        let starts =
            |name: &str, starts: &[&str]| starts.iter().any(|start| name.to_lowercase().starts_with(start));
        let of_documents = &["doc"][..];
        let of_queries = &["query", "qid"][..];
        let (ours, theirs) =
            if schema.has("query") { (of_queries, of_documents) } else { (of_documents, &[][..]) };
        let rows = self.rows.iter().filter(|row| filled(row) > 0).count().max(1);
        // A `doc_id` with a value twice is a fault that the caller reports, and a `user_id` with one names no document.
        let names_rows = |at: usize, name: &str| self.distinct(at) == rows || starts(name, ours);
        let unread = Vec::from_iter(self.unread().filter_map(|(at, name)| Some((at, name?))));
        let (named, repeating): (Vec<_>, Vec<_>) = unread
            .iter()
            .filter(|(_, name)| is_id(name) && !starts(name, theirs))
            .partition(|&&(at, name)| names_rows(at, name));
        let index = unread
            .iter()
            .find(|&&(at, name)| (is_index(name) || at == 0 && name.is_empty()) && names_rows(at, name));
        let found = match named[..] {
            [] => index.map(|column| column.0),
            [&(at, _)] => Some(at),
            [&(_, first), ..] => {
                let names = listed(named.iter().map(|column| column.1));
                return Err(self.top.error(format!(
                    "any of {names} may hold the ids; name one, as with {}, or call it id. To number the rows \
                     instead, give {}", ID_COLUMN.to(format_args!("{first:?}")), NO_IDS.on())));
            }
        };
        let warning = repeating.first().filter(|_| found.is_none()).map(|(_, name)| {
            format!(
                "{}: {name:?} has a value twice or an empty cell, so it gives no ids, and the rows are numbered",
                self.top.file
            )
        });
        self.warnings.extend(warning);
        Ok(found)
    }

    /// The cells of a column that are not blank.
    pub fn values(&self, at: usize) -> impl Iterator<Item = &str> + Clone {
        self.rows
            .iter()
            .filter_map(move |row| row.get(at))
            .map(|cell| cell.trim())
            .filter(|cell| !cell.is_empty())
    }

    fn distinct(&self, at: usize) -> usize {
        self.values(at).collect::<HashSet<_>>().len()
    }

    /// The position and the name of each column that is not read.
    pub fn unread(&self) -> impl Iterator<Item = (usize, Option<&str>)> {
        let width = self.names.as_ref().or(self.rows.first()).map_or(0, Vec::len);
        let unread = (0..width).filter(|&at| self.columns.iter().all(|column| column.1 != at));
        unread.map(|at| (at, self.names.as_ref().map(|names| names[at].trim())))
    }

    /// Refuses a file whose ids or labels are sentences that all differ, while its texts are a word or two.
    fn check_order(&self, schema: &Schema) -> Result<()> {
        let (texts, others): (Vec<_>, Vec<_>) =
            self.columns.iter().partition(|column| !["id", "label"].contains(&column.0));
        let (&[&(text_role, text)], rows @ 3..) = (&texts[..], self.rows.len()) else { return Ok(()) };
        let words = |at| self.values(at).map(|cell| cell.split_whitespace().count()).sum::<usize>();
        let has_sentences =
            |at| words(at) >= 3 * rows && words(at) > 2 * words(text) && 2 * self.distinct(at) > rows;
        let Some(&&(role, at)) =
            others.iter().find(|column| has_sentences(column.1) && words(text) <= 2 * rows)
        else {
            return Ok(());
        };
        let role = if schema.has("label") && others.len() == 1 && self.distinct(text) < rows {
            "label"
        } else {
            role
        };
        let rest = others.iter().filter(|column| column.1 != at).map(|&&column| column);
        Err(self.top.error(format!(
            "column {} holds sentences and column {} a word or two, so the columns seem to be swapped; give{}. \
             If they are not, give the numbers as they are",
            at + 1,
            text + 1,
            schema.flags_for([(text_role, at), (role, text)].into_iter().chain(rest))
        )))
    }

    /// The first unread column whose name and position `fit`, as a flag would name it.
    fn find_unread(&self, fit: impl Fn(&str, usize) -> bool) -> Option<String> {
        let is_index = |at: usize, name: Option<&str>| at == 0 && name == Some("");
        let (at, name) =
            self.unread().find(|&(at, name)| !is_index(at, name) && fit(name.unwrap_or_default(), at))?;
        Some(name.filter(|name| !name.is_empty()).map_or((at + 1).to_string(), |name| format!("{name:?}")))
    }
}
