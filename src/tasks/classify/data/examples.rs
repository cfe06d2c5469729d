//! Labelled texts, from a file or from memory.

use std::fmt::Display;
use std::path::Path;

use hashbrown::{HashMap, HashSet};

use super::label_cells::LabelCells;
use super::reading::ReadOptions;
use crate::base::error::{Error, Result};
use crate::base::flags::{HOLDOUT, LABEL_COLUMN, LABEL_SEPARATOR, TEXT_COLUMN};
use crate::base::memory::MemoryMeter;
use crate::engines::nn::Ids;
use crate::text::input::place::Place;
use crate::text::table::fasttext::LABEL;
use crate::text::table::label::{Spellings, normalized, whole_number};
use crate::text::table::{Schema, Table};
use crate::text::tokenizer::text::Text;

/// What commonly stands between the labels of a list.
pub(crate) const SEPARATORS: [char; 3] = [',', ';', '|'];

/// Texts with their labels, to train or test on. A label is kept in NFC, without the spaces around it.
#[derive(Clone, Debug, Default)]
pub struct Examples {
    pub(crate) texts: Vec<Text>,
    /// For each text, its labels' places in `names`.
    pub(crate) labels: Ids,
    /// The labels' names, in the order in which they first came.
    pub(crate) names: Vec<String>,
    places: HashMap<String, u32>,
    /// Where each text was read. Texts that were pushed come last, and have no place.
    origins: Vec<Place>,
    /// The warnings from reading the file.
    pub(crate) warnings: Vec<String>,
    /// Whether the user has said how labels are cut, so that a label such as `a,b` is no list.
    pub(crate) has_whole_labels: bool,
    /// The labels of the classifier to be tested. They are kept as they stand.
    own_labels: HashSet<String>,
}

impl Examples {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty set that takes labels as `options` say.
    pub(crate) fn with_options(options: &ReadOptions) -> Self {
        let has_whole_labels = options.given.contains(&"label_separator");
        Self { has_whole_labels, own_labels: options.own_labels.iter().cloned().collect(), ..Self::default() }
    }

    /// Says that a label such as `a,b` is one label, as `--label-separator ""` does. Otherwise training refuses it where
    /// `a` or `b` is a label too.
    #[must_use]
    pub fn with_whole_labels(self) -> Self {
        Self { has_whole_labels: true, ..self }
    }

    /// Reads `label TAB text` lines, fastText's `__label__x text` lines, or CSV, TSV, JSON Lines or Parquet with the
    /// columns `label` and `text`. The path may be a compressed file, a folder, or `-` for standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &ReadOptions::new())
    }

    /// As [`open`](Self::open), with other columns or another encoding. To test on a file, see
    /// [`Classifier::read_examples`](crate::tasks::classify::Classifier::read_examples).
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let separator = options.label_separator.as_deref().filter(|separator| !separator.is_empty());
        let schema = Schema::new(&options.dialect)
            .with_label_separator(options.label_separator.as_deref())
            .required("label", options.label_column.as_deref())
            .required("text", options.text_column.as_deref())
            .without_header(&[&["label", "text"]]);
        let mut table = Table::open(path.as_ref(), options.decoding, schema)?;
        let mut examples = Self::with_options(options);
        let mut meter = MemoryMeter::new(&table.name);
        let mut spellings = Spellings::default();
        let mut cells = LabelCells::new(separator);
        while let Some(mut row) = table.next_row()? {
            let cell = match row.text("label") {
                Text::Plain(label) if examples.own_labels.contains(&label) => Text::Tokens(vec![label]),
                cell => cell,
            };
            let mut labels = cells.labels(cell, &row.place)?;
            for label in
                labels.iter_mut().filter(|label| !examples.own_labels.contains(&examples.spelled(label)))
            {
                // A table that was made for fastText has its prefix.
                *label = spellings.unify(label.trim().strip_prefix(LABEL).unwrap_or(label));
            }
            let text = row.text("text");
            meter.add(text.bytes()).and(meter.add(4 * labels.len()))?;
            examples.origins.push(row.place);
            examples.push_labels(labels, text)?;
        }
        if examples.is_empty() {
            return Err(Error::input(format!(
                "{} has no examples; give a label and a text in each row",
                table.name
            )));
        }
        cells.finish(&examples.origins[0])?;
        Ok(Self { warnings: table.warnings().into(), ..examples })
    }

    fn spelled(&self, label: &str) -> String {
        if self.own_labels.contains(label) { label.into() } else { normalized(label) }
    }

    /// Adds an example. It fails if the label is empty.
    pub fn push(&mut self, label: &str, text: impl Into<Text>) -> Result<()> {
        self.push_labels([label], text)
    }

    /// Adds an example with any number of labels. One that is repeated counts once.
    pub fn push_labels(
        &mut self,
        labels: impl IntoIterator<Item = impl AsRef<str>>,
        text: impl Into<Text>,
    ) -> Result<()> {
        let labels: Vec<_> = labels.into_iter().map(|label| self.spelled(label.as_ref())).collect();
        if labels.iter().any(String::is_empty) {
            return Err(Error::input(
                self.at(self.len(), "the label is empty; give one, or remove the example"),
            ));
        }
        let mut places = Vec::with_capacity(labels.len());
        for label in labels {
            let place = *self.places.entry(label).or_insert_with_key(|label| {
                self.names.push(label.clone());
                self.names.len() as u32 - 1
            });
            places.extend((!places.contains(&place)).then_some(place));
        }
        self.labels.push(places);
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

    /// Each example's label and text, in order. Of several labels it is the first, and of none it is empty.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Text)> {
        self.texts
            .iter()
            .enumerate()
            .map(|(example, text)| (self.labels_of(example).next().unwrap_or_default(), text))
    }

    /// All the labels of an example, which is counted from 0.
    ///
    /// # Panics
    /// If there is no such example.
    pub fn labels_of(&self, example: usize) -> impl ExactSizeIterator<Item = &str> {
        self.labels.sequence(example).iter().map(|&label| &*self.names[label as usize])
    }

    /// About how much memory their texts take as lists of ids, while training prepares them.
    pub(crate) fn bytes_as_ids(&self, ngrams_per_character: usize) -> u128 {
        let ids = |text: &Text| match text {
            Text::Plain(text) => text.len() / 5 + ngrams_per_character * text.len() / 2,
            Text::Tokens(tokens) => tokens.len() * (1 + 3 * ngrams_per_character),
        };
        self.texts.iter().map(|text| 48 + 12 * ids(text) as u128).sum()
    }

    /// A message about one of the examples, with its place.
    pub(crate) fn at(&self, example: usize, message: impl Display) -> String {
        match self.origins.get(example) {
            Some(place) => format!("{place}: {message}"),
            None => format!("example {}: {message}", example + 1),
        }
    }

    /// For each of `names`, its place among the labels that are `known`, and a warning if some have none. It
    /// refuses lists of known labels, and examples of which none has a known label.
    pub(crate) fn match_labels(&self, known: &[String]) -> Result<(Vec<Option<u32>>, Option<String>)> {
        // A label as it stands comes last, and so replaces another that is normalised to it.
        let as_they_stand = known.iter().cloned().zip(0..);
        let spellings: HashMap<_, _> =
            known.iter().map(|label| normalized(label)).zip(0..).chain(as_they_stand).collect();
        let numbers: HashMap<_, _> =
            known.iter().zip(0..).filter_map(|(label, place)| Some((whole_number(label)?, place))).collect();
        let find = |name: &str| spellings.get(name).or_else(|| numbers.get(whole_number(name)?)).copied();
        let place = |name: &String| find(name).or_else(|| find(name.strip_prefix(LABEL)?));
        let places: Vec<_> = self.names.iter().map(place).collect();
        for (label, name) in (0..).zip(&self.names).filter(|&(label, _)| places[label as usize].is_none()) {
            let lists_known = |&mark: &char| name.split(mark).all(|part| find(part.trim()).is_some());
            if let Some(mark) = SEPARATORS.into_iter().find(lists_known).filter(|_| !self.has_whole_labels) {
                return Err(Error::input(self.at(self.first_with(label), format!(
                    "{name:?} is no label of training, but lists some; to cut it apart, give {}, or if it is one label, {}", LABEL_SEPARATOR.to(format_args!("\"{mark}\"")), LABEL_SEPARATOR.to("\"\"")))));
            }
        }
        if !places.is_empty() && places.iter().all(Option::is_none) {
            return Err(Error::input(self.at(0, format!(
                "no example has a label of training, such as {:?}; check the columns of the test file or of \
                 {HOLDOUT}, or name them with {LABEL_COLUMN} and {TEXT_COLUMN}", known[0]))));
        }
        let mut unseen = self.labels.iter().enumerate().filter_map(|(example, labels)| {
            Some((example, *labels.iter().find(|&&label| places[label as usize].is_none())?))
        });
        let warning = unseen.next().map(|(first, label)| {
let label = &self.names[label as usize];
let count = 1 + unseen.count();
            self.at(
                first,
                format!("training never saw the label {label:?}; examples with such labels count as wrong ({count} of {})", self.len()),
            )
        });
        Ok((places, warning))
    }

    /// The first example with the label that has this place in `names`.
    pub(crate) fn first_with(&self, label: u32) -> usize {
        self.labels.iter().position(|labels| labels.contains(&label)).unwrap_or(0)
    }
}
