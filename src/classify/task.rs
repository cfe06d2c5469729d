//! Classification as a task for the training loop.

use super::lexicon::{START, UNKNOWN};
use super::network::{GROUP, Network};
use crate::error::Result;
use crate::nn::cuda::Learner;
use crate::nn::fit::Stepper;
use crate::nn::{Ids, Pass, Task, Validation, Weights, cross_entropy, lanes, weights};
use crate::threads;

/// The fewest held-out examples that probabilities are calibrated on, and the most.
const CALIBRATION: (usize, usize) = (100, 2000);

pub(super) struct Classification {
    pub network: Network,
    pub texts: Ids,
    pub labels: Vec<u32>,
    /// The held-out texts whose labels training has, and those labels.
    pub held_out: Vec<(Vec<u32>, u32)>,
    /// How many held-out texts have a label that training lacks. They count as wrong.
    pub unseen_labels: usize,
    pub class_weights: Vec<f32>,
    pub word_dropout: f32,
}

weights!(Classification: network);

impl Classification {
    /// The examples' texts and labels. Some words are replaced by the unknown word, which also trains that word's row.
    fn batch(&self, examples: &[usize], pass: &mut Pass) -> (Ids, Vec<u32>) {
        let mut hide = |id: u32| {
            let is_hidden = pass.random().is_some_and(|random| random.fraction() < self.word_dropout);
            if is_hidden && id != START { UNKNOWN } else { id }
        };
        let mut texts = Ids::default();
        examples
            .iter()
            .for_each(|&example| texts.push(self.texts.sequence(example).iter().map(|&id| hide(id))));
        (texts, examples.iter().map(|&example| self.labels[example]).collect())
    }

    /// The most accurate epoch tends to be overconfident. Temperature scaling: this scales the logits down by the factor that gives
    /// the held-out examples the least loss, which changes no text's order of labels.
    pub fn calibrate(&mut self) {
        if self.held_out.len() < CALIBRATION.0 {
            return;
        }
        let examples = self.held_out.iter().step_by(self.held_out.len().div_ceil(CALIBRATION.1));
        let logits = self.network.logits(&examples.clone().map(|(text, _)| text.iter().copied()).collect());
        let labels: Vec<u32> = examples.map(|&(_, label)| label).collect();
        let with_loss = |factor: f32| {
            let mut scaled = logits.clone();
            lanes::scale(scaled.values_mut(), factor);
            (factor, cross_entropy(scaled, &labels, Some(&self.class_weights)).0)
        };
        let tried = (5..=20).map(|twentieths| with_loss(twentieths as f32 / 20.0));
        let factor = tried.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(1.0, |best| best.0);
        for weight_or_bias in self.network.parameters_mut().into_iter().rev().take(2) {
            lanes::scale(weight_or_bias.values_mut(), factor);
        }
    }

    /// For some held-out examples: their total weight, the weight of those that are answered rightly, and their loss.
    fn measure(&self, examples: &[(Vec<u32>, u32)]) -> [f64; 3] {
        let logits = self.network.logits(&examples.iter().map(|(text, _)| text.iter().copied()).collect());
        let labels: Vec<u32> = examples.iter().map(|&(_, label)| label).collect();
        let (mut all, mut right) = (0.0, 0.0);
        for (row, &label) in labels.iter().enumerate() {
            let (logits, weight) = (logits.row(row), f64::from(self.class_weights[label as usize]));
            let first_best = (0..logits.len()).min_by(|&a, &b| logits[b].total_cmp(&logits[a]));
            all += weight;
            right += if first_best == Some(label as usize) { weight } else { 0.0 };
        }
        [all, right, cross_entropy(logits, &labels, Some(&self.class_weights)).0 * labels.len() as f64]
    }
}

impl Task for Classification {
    fn examples(&self) -> usize {
        self.labels.len()
    }

    fn gradients(&mut self, examples: &[usize], pass: &mut Pass) -> f64 {
        let (texts, labels) = self.batch(examples, pass);
        let (loss, gradient) =
            cross_entropy(self.network.forward(&texts, pass), &labels, Some(&self.class_weights));
        self.network.backward(gradient, pass);
        loss
    }

    /// The score is the accuracy, with each example counting as its label's weight.
    fn validate(&self) -> Option<Validation> {
        let parts = threads::map(self.held_out.chunks(GROUP), |examples| self.measure(examples));
        let [all, right, loss] = [0, 1, 2].map(|at| parts.iter().map(|part| part[at]).sum::<f64>());
        (!parts.is_empty()).then(|| Validation::new(right / (all + self.unseen_labels as f64), loss / all))
    }
}

impl Stepper<Classification> for Learner {
    fn step(&mut self, task: &mut Classification, examples: &[usize], pass: &mut Pass) -> Result<f64> {
        let (texts, labels) = task.batch(examples, pass);
        self.learn(&texts, &labels, pass)
    }

    fn publish(&mut self, task: &mut Classification) -> Result<()> {
        self.download(task)
    }
}
