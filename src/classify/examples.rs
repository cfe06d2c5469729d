//! Labelled texts, from a file or from memory.

use std::fmt::Display;
use std::path::Path;

use hashbrown::HashMap;

use super::reading::ReadOptions;
use crate::corpus::label::{Spellings, normalized, whole_number};
use crate::corpus::place::Place;
use crate::corpus::table::{Schema, Table};
use crate::corpus::text::Text;
use crate::error::{Error, Result};
use crate::memory::MemoryMeter;

/// Texts with one label each, to train or test on. A label is kept in NFC, without the spaces around it.
#[derive(Clone, Debug, Default)]
pub struct Examples {
    pub(super) texts: Vec<Text>,
    /// For each text, its label's place in `names`.
    pub(super) labels: Vec<u32>,
    /// In the order in which they first came.
    pub(super) names: Vec<String>,
    places: HashMap<String, u32>,
    /// Where each text was read. Those that were pushed come last, and have no place.
    origins: Vec<Place>,
    /// The warnings from reading the file.
    pub(super) warnings: Vec<String>,
}

impl Examples {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads `label TAB text` lines, fastText's `__label__x text` lines, or CSV, TSV or JSON Lines with the columns
    /// `label` and `text`. The path may be a compressed file, a folder, or `-` for standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &ReadOptions::new())
    }

    /// As [`open`](Self::open), with other columns or another encoding.
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let schema = Schema::default()
            .required("label", options.label_column.as_deref())
            .required("text", options.text_column.as_deref())
            .without_header(&[&["label", "text"]]);
        let (mut table, mut examples) = (Table::open(path.as_ref(), options.decoding, schema)?, Self::new());
        let (mut meter, mut spellings) = (MemoryMeter::new(&table.name), Spellings::default());
        while let Some(mut row) = table.next_row()? {
            let label = match row.text("label") {
                Text::Tokens(labels) if labels.len() > 1 => {
                    let (count, remedy) = (labels.len(), "keep one, or train a classifier for each label");
                    return Err(row.place.error(format!("{count} labels, where a text has one; {remedy}")));
                }
                label => label.into_string(),
            };
            let text = row.text("text");
            meter.add(text.bytes()).and(meter.add(label.len()))?;
            examples.origins.push(row.place);
            examples.push(&spellings.unify(&label), text)?;
        }
        if examples.is_empty() {
            return Err(Error::input(format!(
                "{} has no examples; give a label and a text in each row",
                table.name
            )));
        }
        Ok(Self { warnings: table.warnings().into(), ..examples })
    }

    /// Adds an example. It fails if the label is empty.
    pub fn push(&mut self, label: &str, text: impl Into<Text>) -> Result<()> {
        let label = normalized(label);
        if label.is_empty() {
            return Err(Error::input(
                self.at(self.len(), "the label is empty; give one, or remove the example"),
            ));
        }
        let place = *self.places.entry(label).or_insert_with_key(|label| {
            self.names.push(label.clone());
            self.names.len() as u32 - 1
        });
        self.labels.push(place);
        self.texts.push(text.into());
        Ok(())
    }

    /// The number of examples.
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Each example's label and text, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Text)> {
        self.labels.iter().zip(&self.texts).map(|(&label, text)| (&*self.names[label as usize], text))
    }

    /// About how much memory their texts take as lists of ids, while training prepares them.
    pub(super) fn bytes_as_ids(&self) -> u128 {
        let ids = |text: &Text| match text {
            Text::Plain(text) => text.len() / 5,
            Text::Tokens(tokens) => tokens.len(),
        };
        self.texts.iter().map(|text| 48 + 12 * ids(text) as u128).sum()
    }

    /// A message about one of the examples, with its place.
    pub(super) fn at(&self, example: usize, message: impl Display) -> String {
        match self.origins.get(example) {
            Some(place) => format!("{place}: {message}"),
            None => format!("example {}: {message}", example + 1),
        }
    }

    /// For each of `names`, its place among the sorted labels that are `known`, and a warning if some have none.
    pub(super) fn match_labels(&self, known: &[String]) -> (Vec<Option<u32>>, Option<String>) {
        let numbers: HashMap<_, _> = known
            .iter()
            .enumerate()
            .filter_map(|(place, label)| Some((whole_number(label)?, place)))
            .collect();
        let place = |name: &String| {
            let place = known.binary_search(name).ok().or_else(|| numbers.get(whole_number(name)?).copied());
            place.map(|place| place as u32)
        };
        let places: Vec<_> = self.names.iter().map(place).collect();
        let mut unseen = (0..self.len()).filter(|&example| places[self.labels[example] as usize].is_none());
        let warning = unseen.next().map(|first| {
            let (label, count) = (&self.names[self.labels[first] as usize], 1 + unseen.count());
            self.at(
                first,
                format!("training never saw the label {label:?}; examples with such labels count as wrong ({count} of {})", self.len()),
            )
        });
        (places, warning)
    }
}
