//! How well a classifier does on labelled texts.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::classifier::{Classifier, PredictOptions};
use super::data::examples::Examples;
use super::data::reading::ReadOptions;
use crate::base::error::{Error, Result};

/// With more labels, a confusion matrix is too large to read, and nearly all zeros.
const MAX_MATRIX_LABELS: usize = 1000;

/// How many of the most confused pairs of labels are listed.
const MOST_CONFUSED: usize = 20;

/// What [`Classifier::test`] returns. Shares are from 0 to 1, and a share of nothing is 0.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The share of examples that got their label, or one of them. Where a text can get several labels, it is the
    /// share that got exactly theirs.
    pub accuracy: f64,
    /// The F1 of all labels together. With one label for each text, it is the accuracy.
    pub micro_f1: f64,
    /// The mean of the F1 of `labels`.
    pub macro_f1: f64,
    /// How many examples there were.
    pub examples: usize,
    /// How many of them got no label because their text holds no known word, word pair or n-gram. Their labels count as
    /// missed, and they are in no cell of `confusion`.
    pub unknown: usize,
    /// Every label that an example has or was given.
    pub labels: BTreeMap<String, LabelScores>,
    /// `confusion[i][j]` examples of label `i` were given label `j`, both in the order of `labels`.
    /// With more than 1,000 labels it is empty. Where a text can get several labels or none, so are the cells.
    pub confusion: Vec<Vec<usize>>,
    /// The cells of that matrix that are not 0, for any number of labels: the examples' label, the label that they
    /// were given, and their number.
    pub confusion_cells: Vec<(String, String, usize)>,
    /// The 20 largest of those cells whose two labels differ, the largest first.
    pub most_confused: Vec<(String, String, usize)>,
    /// The examples that count as wrong in `accuracy`, the surest first. They are not serialised.
    #[serde(skip)]
    pub mistakes: Vec<Mistake>,
    /// About labels that training never saw, and texts that were cut.
    pub warnings: Vec<String>,
}

/// An example that did not get its labels.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mistake {
    /// Its place among the [`Examples`], from 0.
    pub example: usize,
    /// The labels that it was given, the likeliest first.
    pub given: Vec<String>,
    /// The probability of the likeliest wrong one of those, or 0 if none is wrong and a label was only missed.
    pub probability: f32,
}

/// One label's part of [`Scores`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LabelScores {
    /// Of the examples that were given the label, the share that have it.
    pub precision: f64,
    /// Of the examples that have the label, the share that were given it.
    pub recall: f64,
    /// The harmonic mean of the two.
    pub f1: f64,
    /// How many examples have it.
    pub examples: usize,
}

impl Classifier {
    /// Reads a file to test on, as `w2v classify test` does. This classifier's own labels are matched first, so one such
    /// as `a,b`, or `1.0` beside `1`, is neither cut nor merged.
    pub fn read_examples(&self, path: impl AsRef<Path>, options: &ReadOptions) -> Result<Examples> {
        Examples::open_with(path, &self.test_options(options))
    }

    /// `options`, with this classifier's labels and a separator that suits them.
    pub(crate) fn test_options(&self, options: &ReadOptions) -> ReadOptions {
        let would_be_cut =
            |label: &String| label.contains(|c: char| c == ',' || c.is_whitespace() && !c.is_ascii());
        let whole = self.labels.iter().any(would_be_cut).then(String::new);
        let label_separator = options.label_separator.clone().or(whole);
        ReadOptions { label_separator, own_labels: self.labels.clone(), ..options.clone() }
            .for_labels(self.takes_label_lists())
    }

    /// Compares the labels that it gives each example with the example's own. A label that training never saw
    /// counts as wrong, with a warning.
    pub fn test(&self, examples: &Examples) -> Result<Scores> {
        self.test_with(examples, &PredictOptions::new())
    }

    /// As [`test`](Self::test), with the labels that `options` choose.
    pub fn test_with(&self, examples: &Examples, options: &PredictOptions) -> Result<Scores> {
        if examples.is_empty() {
            return Err(Error::input("there are no examples to test on"));
        }
        let (places, unseen) = examples.match_labels(&self.labels)?;
        let name = |&label: &u32| match places[label as usize] {
            Some(place) => &*self.labels[place as usize],
            None => &*examples.names[label as usize],
        };
        let gives_one =
            self.most_labels(options) == 1 && options.threshold.is_none() && self.thresholds().is_none();
        let mut own = examples.labels.iter();
        let mut outcomes = Outcomes { gives_one, ..Outcomes::default() };
        let mut mistakes = Vec::new();
        let mut cut = 0;
        for texts in examples.texts.chunks(self.texts_per_batch(options)) {
            let predictions = self.predict_with(texts, options)?;
            for (given, own) in predictions.texts.iter().zip(&mut own) {
                let example = outcomes.examples;
                let own = Vec::from_iter(own.iter().map(name));
                if !outcomes.add(&own, &Vec::from_iter(given.iter().map(|given| given.label))) {
                    let wrong = given.iter().find(|given| !own.contains(&given.label));
                    mistakes.push(Mistake {
                        example,
                        given: given.iter().map(|given| given.label.into()).collect(),
                        probability: wrong.map_or(0.0, |wrong| wrong.probability),
                    });
                }
            }
            cut += predictions.cut;
            outcomes.unknown += predictions.unknown;
        }
        let blank = examples.texts.iter().filter(|text| text.is_blank()).count();
        let blank = (blank > 0).then(|| {
            format!(
                "{blank} of the {} texts are empty; check that the right column holds the texts",
                examples.len()
            )
        });
        let warnings = [unseen, blank, self.cut_warning(cut)].into_iter().flatten();
        mistakes.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        Ok(Scores {
            mistakes,
            ..Scores::new(&outcomes, examples.warnings.iter().cloned().chain(warnings).collect())
        })
    }
}

/// How many examples have a label, how many were given it, and how many both.
#[derive(Default)]
struct LabelOutcomes {
    own: usize,
    given: usize,
    right: usize,
}

#[derive(Default)]
struct Outcomes<'a> {
    /// Whether every example is given one label, unless its text is unknown.
    gives_one: bool,
    examples: usize,
    unknown: usize,
    right: usize,
    counts: BTreeMap<&'a str, LabelOutcomes>,
    /// The number of examples for each pair of their own label and the one that they were given.
    cells: BTreeMap<(&'a str, &'a str), usize>,
}

impl<'a> Outcomes<'a> {
    /// Returns whether the example counts as right.
    fn add(&mut self, own: &[&'a str], given: &[&'a str]) -> bool {
        own.iter().for_each(|label| self.counts.entry(label).or_default().own += 1);
        let mut right = 0;
        for label in given {
            let counts = self.counts.entry(label).or_default();
            let is_right = usize::from(own.contains(label));
            (counts.given, counts.right, right) =
                (counts.given + 1, counts.right + is_right, right + is_right);
        }
        self.examples += 1;
        let is_right = if self.gives_one { right == 1 } else { right == given.len() && right == own.len() };
        self.right += usize::from(is_right);
        // A text with several labels stands in the row of the one that it was given, or else of its first.
        if let (true, [given], [first, ..]) = (self.gives_one, given, own) {
            *self.cells.entry((if right == 1 { given } else { first }, given)).or_default() += 1;
        }
        is_right
    }
}

impl Scores {
    fn new(outcomes: &Outcomes, warnings: Vec<String>) -> Self {
        let Outcomes { counts, cells, examples, .. } = outcomes;
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        let scores = |&LabelOutcomes { own, given, right }: &LabelOutcomes| LabelScores {
            precision: share(right, given),
            recall: share(right, own),
            f1: share(2 * right, own + given),
            examples: own,
        };
        let labels: BTreeMap<_, _> =
            counts.iter().map(|(&label, of)| (label.to_owned(), scores(of))).collect();
        let row = |&own: &&str| {
            counts.keys().map(|&given| cells.get(&(own, given)).copied().unwrap_or(0)).collect()
        };
        let confusion_cells: Vec<(String, String, usize)> =
            cells.iter().map(|(&(own, given), &count)| (own.into(), given.into(), count)).collect();
        let mut confused = Vec::from_iter(confusion_cells.iter().filter(|(own, given, _)| own != given));
        confused.sort_by_key(|&(_, _, count)| Reverse(count));
        Self {
            accuracy: share(outcomes.right, *examples),
            micro_f1: share(
                counts.values().map(|of| 2 * of.right).sum(),
                counts.values().map(|of| of.own + of.given).sum(),
            ),
            macro_f1: labels.values().map(|label| label.f1).sum::<f64>() / labels.len().max(1) as f64,
            examples: *examples,
            unknown: outcomes.unknown,
            confusion: if labels.len() <= MAX_MATRIX_LABELS && outcomes.gives_one {
                counts.keys().map(row).collect()
            } else {
                Vec::new()
            },
            most_confused: confused.into_iter().take(MOST_CONFUSED).cloned().collect(),
            confusion_cells,
            mistakes: Vec::new(),
            labels,
            warnings,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_follow_their_definitions() {
        let mut outcomes = Outcomes { gives_one: true, ..Outcomes::default() };
        for (own, given) in [("a", "a"), ("a", "a"), ("a", "b"), ("b", "b"), ("c", "b")] {
            outcomes.add(&[own], &[given]);
        }
        let scores = Scores::new(&outcomes, Vec::new());
        assert_eq!(scores.confusion, [[2, 1, 0], [0, 1, 0], [0, 1, 0]]);
        assert_eq!(
            scores.labels["a"],
            LabelScores { precision: 1.0, recall: 2.0 / 3.0, f1: 0.8, examples: 3 }
        );
        assert_eq!(
            scores.labels["b"],
            LabelScores { precision: 1.0 / 3.0, recall: 1.0, f1: 0.5, examples: 1 }
        );
        assert_eq!([scores.accuracy, scores.micro_f1, scores.macro_f1], [0.6, 0.6, 1.3 / 3.0]);

        let mut outcomes = Outcomes::default();
        outcomes.add(&["a", "b"], &["a"]);
        outcomes.add(&["a"], &["a", "b"]);
        outcomes.add(&[], &[]);
        outcomes.add(&["b", "a"], &["a", "b"]);
        let scores = Scores::new(&outcomes, Vec::new());
        assert_eq!([scores.accuracy, scores.micro_f1, scores.macro_f1], [0.5, 0.8, 0.75]);
        assert!(scores.confusion.is_empty() && scores.confusion_cells.is_empty());
    }
}
