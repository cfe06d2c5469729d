//! For a multi-label classifier: the probability from which each label is given, chosen on held-out examples.

use serde::{Deserialize, Serialize};

use crate::engines::nn::{Batch, Ids};
use crate::tasks::classify::ranking::{LabelProbability, likeliest};

/// No threshold is lower, so the many probabilities below it need not be kept.
pub(crate) const LOWEST: f32 = 0.02;

/// With this many held-out examples, a label's own best threshold counts as much as the best one for all labels.
const EVEN_AT: f32 = 10.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Thresholds {
    pub each: Vec<f32>,
    /// Whether every training text had a label. The likeliest is then given even if it is below its threshold.
    pub gives_one_or_more: bool,
}

/// The labels of held-out texts that a threshold decides about.
#[derive(Default)]
pub(crate) struct Candidates {
    /// A label, its probability, and whether the text has it.
    found: Vec<(u32, f32, bool)>,
}

impl Candidates {
    pub fn new(probabilities: &Batch, labels: &Ids, gives_one_or_more: bool) -> Self {
        let mut all = Self::default();
        let mut best = Vec::new();
        for (row, own) in labels.iter().enumerate() {
            let row = probabilities.row(row);
            likeliest(row, gives_one_or_more.into(), &mut best);
            let text = (0..).zip(row).map(|(label, &probability)| LabelProbability { label, probability });
            all.add(text, own, best.first());
        }
        all
    }

    /// Adds a text's labels, which must include its `own`. A label that is `given` in any case counts as certain.
    pub fn add(
        &mut self,
        text: impl Iterator<Item = LabelProbability>,
        own: &[u32],
        given: Option<&LabelProbability>,
    ) {
        for LabelProbability { label, probability } in text {
            let probability = if given.is_some_and(|given| given.label == label) { 1.0 } else { probability };
            let is_own = own.contains(&label);
            self.found.extend((probability >= LOWEST || is_own).then_some((label, probability, is_own)));
        }
    }

    pub fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        Self { found: parts.into_iter().flat_map(|part| part.found).collect() }
    }

    /// The micro F1 at the best threshold that all labels share. `unseen` more labels count as missed.
    pub fn best_f1(mut self, unseen: usize) -> f64 {
        best_cut(&mut self.found, unseen).1
    }

    /// The shared threshold gives the best micro F1, and a label's own the best macro F1. A rare label's own is
    /// mostly chance, so each gets a mean of the two, weighted by its number of examples.
    pub fn thresholds(mut self, labels: usize, gives_one_or_more: bool) -> Thresholds {
        let shared = best_cut(&mut self.found, 0).0;
        let mut each = vec![shared; labels];
        self.found.sort_by_key(|found| found.0);
        for of_label in self.found.chunk_by_mut(|a, b| a.0 == b.0) {
            let examples = of_label.iter().filter(|found| found.2).count() as f32;
            let own = best_cut(of_label, 0).0;
            each[of_label[0].0 as usize] = (examples * own + EVEN_AT * shared) / (examples + EVEN_AT);
        }
        Thresholds { each, gives_one_or_more }
    }
}

/// The threshold with the highest F1, and that F1. It lies halfway between two probabilities, or is 0.5 if none helps.
fn best_cut(found: &mut [(u32, f32, bool)], unseen: usize) -> (f32, f64) {
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    let own = unseen + found.iter().filter(|found| found.2).count();
    let mut right = 0;
    let mut best = (0.5, 0.0);
    for (at, &(_, probability, is_own)) in found.iter().enumerate().take_while(|(_, found)| found.1 >= LOWEST)
    {
        right += usize::from(is_own);
        let f1 = 2.0 * right as f64 / (own + at + 1) as f64;
        let next = found.get(at + 1).map_or(0.0, |next| next.1);
        if f1 > best.1 && next < probability {
            best = (((probability + next) / 2.0).max(LOWEST), f1);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_whose_probabilities_run_low_gets_a_lower_threshold() {
        let rows = [[0.9, 0.3], [0.6, 0.1], [0.9, 0.3], [0.6, 0.1]].repeat(100);
        let labels: Ids = (0..rows.len()).map(|row| if row % 2 == 0 { vec![0, 1] } else { vec![] }).collect();
        let candidates = || Candidates::new(&Batch::new(rows.concat(), 2), &labels, false);
        let each = candidates().thresholds(2, false).each;
        assert!(each[0] > 0.6 && each[0] < 0.9 && each[1] > 0.1 && each[1] < 0.3, "{each:?}");
        assert_eq!(candidates().best_f1(0), 0.8);
    }
}
