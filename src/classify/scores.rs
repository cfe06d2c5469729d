//! How well a classifier does on labelled texts.

use std::collections::BTreeMap;

use serde::Serialize;

use super::classifier::Classifier;
use super::examples::Examples;
use crate::error::{Error, Result};

/// With more labels, a confusion matrix is too large to read, and nearly all zeros.
const MAX_MATRIX_LABELS: usize = 1000;

/// What [`Classifier::test`] returns. Shares are from 0 to 1, and a share of nothing is 0.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The share of examples that got their label.
    pub accuracy: f64,
    /// The mean of the F1 of `labels`.
    pub macro_f1: f64,
    /// How many examples there were.
    pub examples: usize,
    /// Every label that an example has or was given.
    pub labels: BTreeMap<String, LabelScores>,
    /// `confusion[i][j]` examples of label `i` were given label `j`, both in the order of `labels`.
    /// With more than 1,000 labels it is empty.
    pub confusion: Vec<Vec<usize>>,
    /// The cells of that matrix that are not 0, for any number of labels: the examples' label, the label that they
    /// were given, and their number.
    pub confusion_cells: Vec<(String, String, usize)>,
    /// About labels that training never saw, and texts that were cut.
    pub warnings: Vec<String>,
}

/// One label's part of [`Scores`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LabelScores {
    /// Of the examples that were given it, the share that have it.
    pub precision: f64,
    /// Of the examples that have it, the share that were given it.
    pub recall: f64,
    /// The harmonic mean of the two.
    pub f1: f64,
    /// How many examples have it.
    pub examples: usize,
}

impl Classifier {
    /// Compares its likeliest label for each example with the example's own. A label that training never saw
    /// counts as wrong, with a warning.
    pub fn test(&self, examples: &Examples) -> Result<Scores> {
        if examples.is_empty() {
            return Err(Error::input("there are no examples to test on"));
        }
        let (places, unseen) = examples.match_labels(&self.labels);
        let mut own = examples.labels.iter().map(|&label| match places[label as usize] {
            Some(place) => &*self.labels[place as usize],
            None => &*examples.names[label as usize],
        });
        let (mut cells, mut cut) = (BTreeMap::new(), 0);
        for texts in examples.texts.chunks(self.texts_per_batch(1)) {
            let predictions = self.predict_batch(texts, 1)?;
            for (given, own) in predictions.texts.iter().zip(&mut own) {
                *cells.entry((own, given[0].label)).or_default() += 1;
            }
            cut += predictions.cut;
        }
        let blank = examples.texts.iter().filter(|text| text.is_blank()).count();
        let blank = (blank > 0).then(|| {
            format!(
                "{blank} of the {} texts are empty; check that the right column holds the texts",
                examples.len()
            )
        });
        let warnings = [unseen, blank, self.cut_warning(cut)].into_iter().flatten();
        Ok(Scores::new(&cells, examples.warnings.iter().cloned().chain(warnings).collect()))
    }
}

/// One label's examples: those that have it, those that were given it, and those that are both.
#[derive(Default)]
struct Counts {
    own: usize,
    given: usize,
    right: usize,
}

impl Scores {
    /// `cells` has the number of examples for each pair of their own label and the one that they were given.
    fn new(cells: &BTreeMap<(&str, &str), usize>, warnings: Vec<String>) -> Self {
        let mut counts = BTreeMap::<&str, Counts>::new();
        for (&(own, given), &count) in cells {
            counts.entry(own).or_default().own += count;
            counts.entry(given).or_default().given += count;
            counts.entry(own).or_default().right += if own == given { count } else { 0 };
        }
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        let scores = |&Counts { own, given, right }: &Counts| LabelScores {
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
        let examples = cells.values().sum();
        Self {
            accuracy: share(counts.values().map(|of| of.right).sum(), examples),
            macro_f1: labels.values().map(|label| label.f1).sum::<f64>() / labels.len() as f64,
            examples,
            confusion: if labels.len() <= MAX_MATRIX_LABELS {
                counts.keys().map(row).collect()
            } else {
                Vec::new()
            },
            confusion_cells: cells
                .iter()
                .map(|(&(own, given), &count)| (own.into(), given.into(), count))
                .collect(),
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
        let cells = [(("a", "a"), 2), (("a", "b"), 1), (("b", "b"), 1), (("c", "b"), 1)];
        let scores = Scores::new(&cells.into(), Vec::new());
        assert_eq!(scores.confusion, [[2, 1, 0], [0, 1, 0], [0, 1, 0]]);
        assert_eq!(
            scores.labels["a"],
            LabelScores { precision: 1.0, recall: 2.0 / 3.0, f1: 0.8, examples: 3 }
        );
        assert_eq!(
            scores.labels["b"],
            LabelScores { precision: 1.0 / 3.0, recall: 1.0, f1: 0.5, examples: 1 }
        );
        assert_eq!([scores.accuracy, scores.macro_f1], [0.6, 1.3 / 3.0]);
    }
}
