//! From a table's label cell to the labels that it lists.

use crate::base::error::{Result, quote};
use crate::base::flags::LABEL_SEPARATOR;
use crate::text::input::place::Place;
use crate::text::table::label::whole_number;
use crate::text::table::token_list;
use crate::text::tokenizer::text::Text;

/// Reads the label cells of one table.
#[derive(Default)]
pub(crate) struct LabelCells<'a> {
    separator: Option<&'a str>,
    /// The number of labels in the first cell.
    width: Option<usize>,
    /// Whether a cell has been anything but that many of 0 and 1.
    has_names: bool,
    /// Whether a cell has been anything but `0,1`, which may well be two labels.
    has_other_order: bool,
}

impl<'a> LabelCells<'a> {
    pub fn new(separator: Option<&'a str>) -> Self {
        Self { separator, ..Self::default() }
    }

    pub fn labels(&mut self, cell: Text, place: &Place) -> Result<Vec<String>> {
        let labels = match cell {
            Text::Tokens(labels) => labels,
            Text::Plain(cell) => self.split(cell, place)?,
        };
        let numbers = || labels.iter().map(|label| whole_number(label.trim()));
        self.has_names = self.has_names
            || *self.width.get_or_insert(labels.len()) != labels.len()
            || numbers().any(|number| !matches!(number, Some("0" | "1")));
        self.has_other_order = self.has_other_order || numbers().ne([Some("0"), Some("1")]);
        Ok(labels)
    }

    /// Refuses cells that are the rows of a matrix of 0 and 1. `first` is the first cell's place.
    pub fn finish(self, first: &Place) -> Result<()> {
        match self.width {
            Some(width @ 2..) if !self.has_names && self.has_other_order => Err(first.error(format!(
                "every label cell is a row of {width} zeros and ones, which would be read as the labels 0 and 1; \
                 list the names or the numbers of the labels that each text has"
            ))),
            _ => Ok(()),
        }
    }

    fn split(&self, cell: String, place: &Place) -> Result<Vec<String>> {
        // Where no list is expected, `[18, 25]` is a range.
        let list =
            token_list::parse(&cell).filter(|_| self.separator.is_some() || cell.contains(['\'', '"']));
        let (None, Some(separator)) = (&list, self.separator) else {
            return Ok(list.unwrap_or_else(|| vec![cell]));
        };
        let labels: Vec<String> =
            cell.split(separator).filter(|label| !label.trim().is_empty()).map(Into::into).collect();
        let is_open = |label: &&String| {
            let opens = |[open, close]: [char; 2]| {
                label.contains(open) && !label.contains(close) && cell.contains(close)
            };
            [['(', ')'], ['[', ']'], ['{', '}']].into_iter().any(opens)
        };
        if let Some(label) = labels.iter().find(is_open) {
            return Err(place.error(format!(
                "{} would be cut inside its brackets, which makes a label of {}; write a list as ['a', 'b'], or give \
                 another {LABEL_SEPARATOR}, or {} to cut nothing", quote(&cell), quote(label), LABEL_SEPARATOR.to("\"\""))));
        }
        Ok(labels)
    }
}
