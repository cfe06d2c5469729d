//! What a caller wants of a table.

use super::same_name;
use crate::error::{Error, Result};

/// The columns that a caller wants, in the order in which each row gives them, and the forms that a file
/// with no header may take.
#[derive(Clone, Debug, Default)]
pub(crate) struct Schema {
    pub(super) columns: Vec<Column>,
    pub(super) bare: &'static [&'static [usize]],
    pub(super) fasttext: Option<[usize; 2]>,
    pub(super) keeps_empty_rows: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    /// What the column is for, and its name unless the user chose another.
    pub role: &'static str,
    pub chosen: Option<String>,
    pub required: bool,
}

impl Column {
    pub fn name(&self) -> &str {
        self.chosen.as_deref().unwrap_or(self.role)
    }

    /// Its place from 0, if the user gave a number.
    fn place(&self) -> Option<usize> {
        self.chosen.as_ref()?.parse::<usize>().ok()?.checked_sub(1)
    }

    /// Whether the user gave it a name that only a header can have.
    fn is_renamed(&self) -> bool {
        !self.name().eq_ignore_ascii_case(self.role)
    }
}

impl Schema {
    /// Adds a column that every table must have. It is called `role`, unless the user has `chosen` another
    /// name, or its number from 1 in TSV with no header.
    pub fn required(mut self, role: &'static str, chosen: Option<&str>) -> Self {
        self.columns.push(Column { role, chosen: chosen.map(Into::into), required: true });
        self
    }

    /// Adds a column that a table may lack, unless the user has `chosen` it.
    pub fn optional(mut self, role: &'static str, chosen: Option<&str>) -> Self {
        self.columns.push(Column { role, chosen: chosen.map(Into::into), required: chosen.is_some() });
        self
    }

    /// The forms of TSV with no header, which differ in their number of cells. Each lists its columns from left
    /// to right, as indices into those added: with id, label and text, `&[&[2], &[0, 2], &[0, 1, 2]]`.
    pub fn bare(self, bare: &'static [&'static [usize]]) -> Self {
        Self { bare, ..self }
    }

    /// Also takes fastText's `__label__x text` lines, into these columns. Several labels come as tokens.
    pub fn fasttext(self, label: usize, text: usize) -> Self {
        Self { fasttext: Some([label, text]), ..self }
    }

    /// Rows of empty cells count too, for a caller that answers row by row. Blank lines still do not.
    pub fn with_empty_rows(self) -> Self {
        Self { keeps_empty_rows: true, ..self }
    }

    /// Each column's place, if the user gave numbers.
    pub(super) fn numbered(&self) -> Result<Option<Vec<Option<usize>>>> {
        let places: Vec<_> = self.columns.iter().map(Column::place).collect();
        let Some(numbered) = self.columns.iter().find(|column| column.place().is_some()) else {
            return Ok(None);
        };
        match self.columns.iter().find(|column| column.required && column.place().is_none()) {
            None => Ok(Some(places)),
            Some(other) => Err(Error::setting(format!(
                "--{}-column is a number, which means TSV with no header, so --{}-column needs a number too",
                numbered.role, other.role
            ))),
        }
    }

    /// Refuses one column in two roles.
    pub(super) fn check(&self) -> Result<()> {
        for (at, column) in self.columns.iter().enumerate().filter(|(_, column)| column.required) {
            if let Some(other) =
                self.columns[..at].iter().find(|other| other.required && other.name() == column.name())
            {
                return Err(Error::setting(format!(
                    "the column {:?} cannot be both the {} and the {}; name another",
                    column.name(),
                    other.role,
                    column.role
                )));
            }
        }
        Ok(())
    }

    pub(super) fn needs_header(&self) -> bool {
        self.bare.is_empty() || self.columns.iter().any(Column::is_renamed)
    }

    /// Whether plain text, with a row a line, is one of the forms.
    pub(super) fn takes_plain_text(&self) -> bool {
        !self.needs_header() && self.has_plain_form()
    }

    pub(super) fn has_plain_form(&self) -> bool {
        self.bare.iter().any(|form| form.len() == 1)
    }

    pub(super) fn wants(&self, name: &str) -> bool {
        self.columns.iter().any(|column| same_name(name, column.name()))
    }

    pub(super) fn required_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| column.required).map(Column::name)
    }

    /// Each column's place in the form that has `width` cells.
    pub(super) fn bare_places(&self, width: usize) -> Option<Vec<Option<usize>>> {
        let form = self.bare.iter().find(|form| form.len() == width)?;
        let places: Vec<_> =
            (0..self.columns.len()).map(|column| form.iter().position(|&at| at == column)).collect();
        self.columns
            .iter()
            .zip(&places)
            .all(|(column, place)| place.is_some() || !column.required)
            .then_some(places)
    }

    /// The forms with no header, as a message lists them.
    pub(super) fn bare_forms(&self) -> String {
        let shown = |form: &&[usize]| {
            format!("`{}`", form.iter().map(|&at| self.columns[at].role).collect::<Vec<_>>().join(" TAB "))
        };
        let possible = self.bare.iter().filter(|form| self.bare_places(form.len()).is_some());
        possible.map(shown).collect::<Vec<_>>().join(" or ")
    }
}
