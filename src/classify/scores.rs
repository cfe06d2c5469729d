//! How well a classifier does on labelled texts.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::classifier::Classifier;
use super::examples::Examples;
use crate::error::{Error, Result};
use crate::memory::check_memory;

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
    pub confusion: Vec<Vec<usize>>,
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
        let predictions = self.predict_batch(&examples.texts, 1)?;
        let pairs =
            examples.iter().zip(&predictions.texts).map(|((label, _), given)| (label, given[0].label));
        let blank = examples.texts.iter().filter(|text| text.is_blank()).count();
        let blank = (blank > 0).then(|| {
            format!(
                "{blank} of the {} texts are empty; check that the right column holds the texts",
                examples.len()
            )
        });
        let warnings = [examples.match_labels(&self.labels).1, blank, self.cut_warning(predictions.cut)];
        Scores::new(
            &pairs.collect::<Vec<_>>(),
            examples.warnings.iter().cloned().chain(warnings.into_iter().flatten()).collect(),
        )
    }
}

impl Scores {
    /// From each example's own label and the one that it was given.
    fn new(pairs: &[(&str, &str)], warnings: Vec<String>) -> Result<Self> {
        let names =
            Vec::from_iter(pairs.iter().flat_map(|&(own, given)| [own, given]).collect::<BTreeSet<_>>());
        check_memory(
            &format!("the confusion matrix of {} labels", names.len()),
            8 * (names.len() as u128).pow(2),
        )?;
        let (mut confusion, mut times_given) =
            (vec![vec![0; names.len()]; names.len()], vec![0; names.len()]);
        for &(own, given) in pairs {
            let [own, given] = [own, given].map(|label| names.partition_point(|&name| name < label));
            confusion[own][given] += 1;
            times_given[given] += 1;
        }
        let share = |part: usize, whole: usize| part as f64 / whole.max(1) as f64;
        let of_label = |(at, name): (usize, &&str)| {
            let (right, examples, given) = (confusion[at][at], confusion[at].iter().sum(), times_given[at]);
            let (precision, recall) = (share(right, given), share(right, examples));
            (
                name.to_string(),
                LabelScores { precision, recall, f1: share(2 * right, examples + given), examples },
            )
        };
        let labels: BTreeMap<_, _> = names.iter().enumerate().map(of_label).collect();
        Ok(Self {
            accuracy: share((0..names.len()).map(|at| confusion[at][at]).sum(), pairs.len()),
            macro_f1: labels.values().map(|label| label.f1).sum::<f64>() / labels.len() as f64,
            examples: pairs.len(),
            labels,
            confusion,
            warnings,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_follow_their_definitions() {
        let pairs = [("a", "a"), ("a", "a"), ("a", "b"), ("b", "b"), ("c", "b")];
        let scores = Scores::new(&pairs, Vec::new()).unwrap();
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
