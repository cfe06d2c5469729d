//! Classification as a task for the training loop.

use super::thresholds::{Candidates, Thresholds};
use crate::base::threads;
use crate::engines::algebra::lanes;
use crate::engines::nn::ops::MeanLoss;
use crate::engines::nn::{Activation, Batch, Ids, Pass, Task, Validation, Weights, weights};
use crate::tasks::classify::network::layers::{GPU_GROUP, GROUP, TextNetwork};
use crate::tasks::classify::network::lexicon::{START, UNKNOWN};

/// The fewest held-out examples that probabilities are calibrated on, and the most.
pub(crate) const CALIBRATION: (usize, usize) = (100, 2000);

/// Texts as rows of the table, and the labels of each.
#[derive(Default)]
pub(crate) struct EncodedExamples {
    pub texts: Ids,
    pub labels: Ids,
}

impl EncodedExamples {
    fn some(&self, examples: impl Iterator<Item = usize> + Clone) -> Self {
        let pick =
            |all: &Ids| examples.clone().map(|example| all.sequence(example).iter().copied()).collect();
        Self { texts: pick(&self.texts), labels: pick(&self.labels) }
    }
}

pub(crate) struct Classification {
    pub network: TextNetwork,
    pub training: EncodedExamples,
    pub held_out: EncodedExamples,
    /// How many labels of held-out texts training lacks. They count as missed.
    pub unseen_labels: usize,
    pub class_weights: Vec<f32>,
    pub word_dropout: f32,
    /// Whether an example may have any number of labels, and not exactly one.
    pub is_multi_label: bool,
}

weights!(Classification: network);

impl Classification {
    /// Starts each label's bias at the odds of the label, so that the first steps are not all spent on learning those.
    pub fn start_from_odds(&mut self, counts: &[usize]) {
        let examples = self.examples();
        let Some(bias) = self.network.parameters_mut().pop() else { return };
        for (bias, &count) in bias.values_mut().iter_mut().zip(counts) {
            *bias = ((count + 1) as f32 / (examples - count + 1) as f32).ln();
        }
    }

    /// Some words are replaced by the unknown word, which also trains that word's row.
    fn batch(&self, examples: &[usize], pass: &mut Pass) -> EncodedExamples {
        let mut batch = EncodedExamples::default();
        for &example in examples {
            batch.texts.push(self.training.texts.sequence(example).iter().filter_map(|&id| {
                let is_hidden = pass.random().is_some_and(|random| random.fraction() < self.word_dropout);
                if is_hidden && id != START {
                    (!self.network.joins_word(id)).then_some(UNKNOWN)
                } else {
                    Some(id)
                }
            }));
            batch.labels.push(self.training.labels.sequence(example).iter().copied());
        }
        batch
    }

    fn loss(&self, logits: Batch, labels: &Ids) -> (MeanLoss, Batch) {
        match self.is_multi_label {
            true => logits.ops().binary_cross_entropy(logits, labels, &self.class_weights),
            false => logits.ops().cross_entropy(logits, labels.all(), Some(&self.class_weights)),
        }
    }

    /// The most accurate epoch tends to be overconfident. Temperature scaling: this is the factor on the logits that gives
    /// the held-out examples the least loss.
    pub fn calibration(&self) -> f32 {
        let count = self.held_out.texts.sequences();
        if count < CALIBRATION.0 {
            return 1.0;
        }
        let EncodedExamples { texts, labels } =
            self.held_out.some((0..count).step_by(count.div_ceil(CALIBRATION.1)));
        let logits = self.network.logits(&texts);
        let with_loss = |factor: f32| {
            let mut scaled = logits.clone();
            lanes::scale(scaled.values_mut(), factor);
            (factor, self.loss(scaled, &labels).0.read())
        };
        let tried = (5..=20).map(|twentieths| with_loss(twentieths as f32 / 20.0));
        tried.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(1.0, |best| best.0)
    }

    /// Multiplies the logits by `factor`, which changes no text's order of labels.
    pub fn scale_logits(&mut self, factor: f32) {
        for weight_or_bias in self.network.parameters_mut().into_iter().rev().take(2) {
            lanes::scale(weight_or_bias.values_mut(), factor);
        }
    }

    /// The labels' thresholds. With no held-out examples, each threshold is 0.5.
    pub fn thresholds(&self) -> Thresholds {
        let gives_one_or_more = self.gives_one_or_more();
        let parts =
            self.for_held_out(|logits, labels| Candidates::new(&sigmoids(logits), labels, gives_one_or_more));
        Candidates::join(parts).thresholds(self.class_weights.len(), gives_one_or_more)
    }

    fn gives_one_or_more(&self) -> bool {
        self.training.labels.iter().all(|labels| !labels.is_empty())
    }

    /// Gives `measure` the logits and the labels of the held-out examples, a group at a time.
    fn for_held_out<T: Send>(&self, measure: impl Fn(Batch, &Ids) -> T + Sync) -> Vec<T> {
        let count = self.held_out.texts.sequences();
        let group = if self.network.queue().is_some() { GPU_GROUP } else { GROUP };
        threads::map((0..count).step_by(group), |first| {
            let EncodedExamples { texts, labels } = self.held_out.some(first..count.min(first + group));
            measure(self.network.logits(&texts), &labels)
        })
    }

    /// The accuracy, with each example counting as its label's weight.
    fn validate_one_label(&self) -> Validation {
        let parts = self.for_held_out(|logits, labels| {
            let mut all = 0.0;
            let mut right = 0.0;
            for (row, &label) in labels.all().iter().enumerate() {
                let logits = logits.row(row);
                let weight = f64::from(self.class_weights[label as usize]);
                let first_best = (0..logits.len()).min_by(|&a, &b| logits[b].total_cmp(&logits[a]));
                all += weight;
                right += if first_best == Some(label as usize) { weight } else { 0.0 };
            }
            [all, right, self.loss(logits, labels).0.read() * labels.sequences() as f64]
        });
        let [all, right, loss] = [0, 1, 2].map(|at| parts.iter().map(|part| part[at]).sum::<f64>());
        Validation::new(right / (all + self.unseen_labels as f64), loss / all)
    }

    /// The micro F1.
    fn validate_multi_label(&self) -> Validation {
        let gives_one_or_more = self.gives_one_or_more();
        let parts = self.for_held_out(|logits, labels| {
            let candidates = Candidates::new(&sigmoids(logits.clone()), labels, gives_one_or_more);
            (candidates, self.loss(logits, labels).0.read() * labels.sequences() as f64)
        });
        let (candidates, losses): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let loss = losses.iter().sum::<f64>() / self.held_out.texts.sequences() as f64;
        Validation::new(Candidates::join(candidates).best_f1(self.unseen_labels), loss)
    }
}

impl Task<MeanLoss> for Classification {
    fn score_name(&self) -> &'static str {
        if self.is_multi_label { "micro F1" } else { "accuracy" }
    }

    fn examples(&self) -> usize {
        self.training.texts.sequences()
    }

    fn gradients(&mut self, examples: &[usize], pass: &mut Pass) -> MeanLoss {
        let EncodedExamples { texts, labels } = self.batch(examples, pass);
        let (loss, gradient) = self.loss(self.network.forward(&texts, pass), &labels);
        self.network.backward(gradient, pass);
        loss
    }

    fn validate(&self) -> Option<Validation> {
        let validate =
            if self.is_multi_label { Self::validate_multi_label } else { Self::validate_one_label };
        (self.held_out.texts.sequences() > 0).then(|| validate(self))
    }
}

fn sigmoids(logits: Batch) -> Batch {
    logits.ops().activate(Activation::Sigmoid, logits)
}
