//! Pairs of words that mean the same.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::memory::MemoryMeter;
use crate::text::table::{RowKind, Schema, Table};
use crate::text::{Decoding, Dialect};

/// Pairs of an old model's word and a new model's word that mean the same, such as a dictionary of two languages.
///
/// Pairs with an unknown word are skipped. If far more pairs are known the other way round, all are taken that way.
///
/// ```
/// let pairs = w2v::AnchorPairs::from_iter([("dog", "Hund"), ("cat", "Katze")]);
/// let options = w2v::AlignOptions::new().pairs(pairs);
/// ```
#[derive(Clone, Debug, Default)]
pub struct AnchorPairs {
    pairs: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl AnchorPairs {
    /// Reads lines of two words with tabs, commas, semicolons or spaces between them, or a table with the columns `old`
    /// and `new`. Columns of numbers beside two columns of words are passed over.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, Decoding::default(), &Dialect::new())
    }

    /// As [`open`](Self::open), for a file whose encoding, separator or comments must be stated.
    pub fn open_with(path: impl AsRef<Path>, decoding: Decoding, dialect: &Dialect) -> Result<Self> {
        let schema = Schema::new(dialect)
            .of_kind(RowKind::Words(2))
            .optional("old", None, &["target", "tgt"])
            .optional("new", None, &["source", "src"]);
        let mut table = Table::open(path.as_ref(), decoding, schema)?;
        let mut meter = MemoryMeter::new(&table.name);
        let mut pairs = Vec::new();
        let columns = word_columns(&table.preview.rows);
        // A first pair can look like a header. A real header's names are skipped later, as unknown words.
        if let (Some(names), Some((width, [old, new]))) = (&table.preview.names, columns)
            && names.len() == width
            && table.preview.columns.is_empty()
        {
            pairs.push((names[old].trim().into(), names[new].trim().into()));
        }
        while let Some(mut row) = table.next_row()? {
            let [old, new] = match (row.take("old"), row.take("new")) {
                (Some(old), Some(new)) => [old.into_string(), new.into_string()],
                _ => match columns {
                    Some((width, at)) if (at[1] + 1..=width).contains(&row.all.len()) => {
                        at.map(|at| std::mem::take(&mut row.all[at]))
                    }
                    _ => {
                        return Err(row.place.error(
                            "this is no pair of words; give two words a line, with a tab between them if they hold \
                             spaces, or call two columns old and new",
                        ));
                    }
                },
            };
            meter.add(old.len()).and(meter.add(new.len()))?;
            // Below a title, the header comes as a row, and its names are common words.
            if [old.trim(), new.trim()] != ["old", "new"] {
                pairs.push((old.trim().into(), new.trim().into()));
            }
        }
        if pairs.is_empty() {
            return Err(Error::input(format!("{} has no pairs; give two words a line", table.name)));
        }
        Ok(Self { pairs, warnings: table.warnings().into() })
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.pairs.iter().map(|(old, new)| (&**old, &**new))
    }

    pub(super) fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl<S: Into<String>> FromIterator<(S, S)> for AnchorPairs {
    fn from_iter<I: IntoIterator<Item = (S, S)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter().map(|(old, new)| (old.into(), new.into())).collect();
        Self { pairs, warnings: Vec::new() }
    }
}

/// The usual number of cells in the first `rows`, and the two columns that hold words.
fn word_columns(rows: &[Vec<String>]) -> Option<(usize, [usize; 2])> {
    let mut widths = Vec::from_iter(rows.iter().map(Vec::len));
    widths.sort_unstable();
    let width = *widths.get(widths.len().saturating_sub(1) / 2)?;
    let is_word = |cell: &&String| !cell.trim().is_empty() && cell.trim().parse::<f64>().is_err();
    let words_in = |at: usize| rows.iter().filter_map(|row| row.get(at)).filter(is_word).count();
    let has_words = |&at: &usize| width == 2 || 2 * words_in(at) > rows.len();
    Some((width, Vec::from_iter((0..width).filter(has_words)).try_into().ok()?))
}
