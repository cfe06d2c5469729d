//! Turns the scores of the support vector machines and of naive Bayes into probabilities.

use super::svm::Svm;
use crate::engines::algebra::lanes;
use crate::engines::nn::{Ids, Validation};
use crate::tasks::classify::network::lexicon::Lexicon;
use crate::tasks::classify::training::task::EncodedExamples;

/// The most held-out examples that a blend is searched on.
const SEARCHED: usize = 2000;

/// The factors on the two models' scores, whose sum goes into the softmax.
#[derive(Clone, Copy)]
pub(super) struct Blend {
    pub svm: f32,
    pub bayes: f32,
}

impl Blend {
    /// One table from the two models' tables. Each row is centred, which changes no probability, and lets its length
    /// show how much it matters.
    pub fn table(self, mut svm: Vec<f32>, bayes: &[f32], labels: usize) -> Vec<f32> {
        for (row, bayes) in svm.chunks_exact_mut(labels).zip(bayes.chunks_exact(labels)) {
            self.mix(row, bayes);
            let mean = lanes::sum(row) / labels as f32;
            row.iter_mut().for_each(|weight| *weight -= mean);
        }
        svm
    }

    #[inline(always)]
    fn mix(self, svm: &mut [f32], bayes: &[f32]) {
        lanes::scale(svm, self.svm);
        lanes::add_scaled(svm, self.bayes, bayes);
    }
}

pub(super) struct HeldOut<'a> {
    lexicon: &'a Lexicon,
    examples: &'a EncodedExamples,
    class_weights: &'a [f32],
    /// How many held-out examples have a label that training lacks. They count as wrong.
    unseen_labels: usize,
    bayes_scores: Vec<f32>,
}

impl<'a> HeldOut<'a> {
    pub fn new(
        lexicon: &'a Lexicon,
        examples: &'a EncodedExamples,
        class_weights: &'a [f32],
        unseen_labels: usize,
        bayes: &[f32],
    ) -> Self {
        let bayes_scores = scores(lexicon, &examples.texts, bayes, class_weights.len());
        Self { lexicon, examples, class_weights, unseen_labels, bayes_scores }
    }

    /// How many examples of equal weight would measure a loss as well.
    pub fn effective_size(&self) -> f32 {
        let weights =
            Vec::from_iter(self.examples.labels.all().iter().map(|&own| self.class_weights[own as usize]));
        lanes::sum(&weights).powi(2) / lanes::dot(&weights, &weights).max(f32::MIN_POSITIVE)
    }

    /// The blend with the least loss, and how well it does. It stays near the `usual` one unless the examples say
    /// otherwise, so a few examples, or ones that are all right, cannot make it overconfident.
    pub fn best_blend(&self, svm: &Svm, usual: Blend) -> (Blend, Option<Validation>) {
        let count = self.examples.texts.sequences();
        if count == 0 {
            return (usual, None);
        }
        let svm_scores = scores(self.lexicon, &self.examples.texts, &svm.table(), self.class_weights.len());
        let blend =
            |[svm, bayes]: [f32; 2]| Blend { svm: usual.svm * svm.exp(), bayes: usual.bayes * bayes.exp() };
        let cost = |at: [f32; 2]| {
            let [_, _, loss] = self.measure(&svm_scores, blend(at), count.div_ceil(SEARCHED));
            (loss + f64::from(lanes::dot(&at, &at)), at)
        };
        let mut best = cost([0.0; 2]);
        for step in [0.4, 0.2, 0.1, 0.05] {
            for [svm, bayes] in
                [[step, 0.0], [-step, 0.0], [0.0, step], [0.0, -step], [step, -step], [-step, step]]
            {
                while let Some(better) =
                    Some(cost([best.1[0] + svm, best.1[1] + bayes])).filter(|next| next.0 < best.0)
                {
                    best = better;
                }
            }
        }
        let [all, right, loss] = self.measure(&svm_scores, blend(best.1), 1);
        (blend(best.1), Some(Validation::new(right / (all + self.unseen_labels as f64), loss / all)))
    }

    /// Over every `stride`th example: the weight of all, the weight of those that are right, and the weighted loss.
    fn measure(&self, svm_scores: &[f32], blend: Blend, stride: usize) -> [f64; 3] {
        let labels = self.class_weights.len();
        let both = svm_scores.chunks_exact(labels).zip(self.bayes_scores.chunks_exact(labels));
        let mut logits = vec![0.0; labels];
        let mut sums = [0.0; 3];
        lanes::vectorised! {
            for ((svm, bayes), &own) in both.zip(self.examples.labels.all()).step_by(stride) {
                logits.copy_from_slice(svm);
                blend.mix(&mut logits, bayes);
                let top = logits.iter().copied().fold(f32::MIN, f32::max);
                let is_right = logits.iter().position(|&logit| logit == top) == Some(own as usize);
                let total = lanes::sum_over(&logits, &logits, |logit, _| lanes::exp(logit - top));
                let terms = [1.0, f32::from(is_right), total.ln() + top - logits[own as usize]];
                for (sum, term) in sums.iter_mut().zip(terms) {
                    *sum += f64::from(self.class_weights[own as usize] * term);
                }
            }
        }
        sums
    }
}

/// Each text's scores under a folded table, as prediction computes them.
fn scores(lexicon: &Lexicon, texts: &Ids, table: &[f32], labels: usize) -> Vec<f32> {
    let mut all = vec![0.0; texts.sequences() * labels];
    lanes::vectorised! {
        for (text, scores) in texts.iter().zip(all.chunks_exact_mut(labels)) {
            lanes::add_rows(table, text, scores);
            lanes::scale(scores, lexicon.linear_length(text).sqrt().recip());
        }
    }
    all
}
