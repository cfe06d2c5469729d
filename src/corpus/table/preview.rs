//! Checks on a table's first rows that the right columns are read.

use hashbrown::HashSet;

use super::schema::{Schema, is_named_like_an_id};
use crate::corpus::place::Place;
use crate::corpus::text::parse_relevance;
use crate::error::Result;

/// Parts of the names that people give to a column which says whether a pair is right.
const RELEVANCE_NAMES: [&str; 9] =
    ["relevan", "label", "rating", "score", "grade", "click", "correct", "judg", "target"];

/// The start of a file, with all its columns.
pub(super) struct Preview {
    /// The file's first line.
    pub top: Place,
    /// The columns' names, if the file has any.
    pub names: Option<Vec<String>>,
    pub rows: Vec<Vec<String>>,
    /// The role and the position of each column that is read.
    pub columns: Vec<(&'static str, usize)>,
    pub warnings: Vec<String>,
}

impl Preview {
    pub fn empty(place: Place) -> Self {
        Self {
            top: Place { line: 1, ..place },
            names: None,
            rows: Vec::new(),
            columns: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Refuses columns that are swapped, and returns the warnings.
    pub fn check(mut self, schema: &Schema) -> Result<Vec<String>> {
        schema.check_added(self.names.iter().flatten(), &self.top.file)?;
        if self.names.is_none() && schema.numbered().next().is_none() {
            self.check_order(schema)?;
        }
        let lacks = |role| schema.has(role) && self.columns.iter().all(|column| column.0 != role);
        // No flag names the ids of queries.
        let ids = self.unread_ids().filter(|_| lacks("id") && !schema.has("query"));
        let relevance = if lacks("relevance") { self.unread_relevance()? } else { None };
        self.warnings.extend(ids.into_iter().chain(relevance));
        Ok(self.warnings)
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
    fn unread(&self) -> impl Iterator<Item = (usize, Option<&str>)> {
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
        // A command has no flag for a column that it does not read.
        let flags = [(text_role, at), (role, text)]
            .into_iter()
            .chain(rest)
            .filter(|column| schema.has(column.0))
            .map(|(role, at)| format!(" --{role}-column {}", at + 1));
        Err(self.top.error(format!(
            "column {} holds sentences and column {} a word or two, so the columns seem to be swapped; give{}. \
             If they are not, give the numbers as they are",
            at + 1,
            text + 1,
            flags.collect::<String>()
        )))
    }

    fn unread_ids(&self) -> Option<String> {
        let flag_value = |(at, name): (usize, Option<&str>)| match name? {
            // pandas and R write their index so.
            "" if at == 0 => Some("1".into()),
            name => (is_named_like_an_id(name) || name == "Unnamed: 0").then(|| format!("{name:?}")),
        };
        let (file, column) = (&self.top.file, self.unread().find_map(flag_value)?);
        Some(format!(
            "{file} has no column \"id\", so its documents are numbered from 1; to name them, give --id-column {column}"
        ))
    }

    /// Without a relevance every pair counts as right, the wrong ones too.
    fn unread_relevance(&self) -> Result<Option<String>> {
        let scores = |at| {
            self.values(at).map(parse_relevance).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
        };
        let is_relevance = |&(at, name): &(usize, Option<&str>)| {
            let name = name.unwrap_or_default();
            let repeats = self.distinct(at) < self.values(at).count();
            // A first column of small numbers that all differ is the row's number.
            let is_small = |score: &f32| score.abs() <= if repeats { 10.0 } else { 1.0 };
            let has_scores =
                (repeats || at > 0) && scores(at).is_some_and(|scores| scores.iter().all(is_small));
            !is_named_like_an_id(name)
                && !name.eq_ignore_ascii_case("id")
                && (has_scores || RELEVANCE_NAMES.iter().any(|part| name.to_lowercase().contains(part)))
        };
        let Some((at, name)) = self.unread().find(is_relevance) else { return Ok(None) };
        let column =
            name.filter(|name| !name.is_empty()).map_or((at + 1).to_string(), |name| format!("{name:?}"));
        let message = format!(
            "column {column} looks like a relevance and is not read, so every pair counts as right; give \
             --relevance-column {column}, or remove it"
        );
        match name.is_none() && at > 0 && self.values(at).all(|value| ["0", "1"].contains(&value)) {
            true => Err(self.top.error(message)),
            false => Ok(Some(format!("{}: {message}", self.top.file))),
        }
    }
}
