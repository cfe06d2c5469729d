//! Solves the linear classifier as a logistic regression with an L2 penalty, over all examples at once.
//!
//! Adam moves every word of a rare label's few texts equally far, and so learns those texts by heart before it finds the
//! words that they share. The penalty prefers the shared words, and no epoch has to be chosen on a handful of examples.

use std::time::Instant;

use super::task::{Classification, EncodedExamples};
use crate::base::error::Result;
use crate::base::events::Event;
use crate::base::memory::check_memory;
use crate::base::run::Run;
use crate::engines::nn::lbfgs::{Lbfgs, VECTORS};
use crate::engines::nn::{FitEpoch, History, Task, Weights};
use crate::tasks::classify::network::lexicon::{FIRST, Lexicon};

/// The solver's memory and time grow with the labels, so it takes no more than this many.
pub(crate) const MOST_LABELS: usize = 16;

/// The steps of L-BFGS that are reported as one epoch.
const STEPS: usize = 10;

/// The solution is reached when an epoch lowers the penalised loss by less than this share.
const SETTLED: f64 = 1e-3;

/// The standard deviation of the prior on a word's weight, for each unit of its inverse document frequency.
const SPREAD: f32 = 0.3;

/// Gives the network of `task` the solution. Its table must have a column for each label, and one dense layer after it.
pub(crate) fn solve(
    task: &mut Classification,
    lexicon: &Lexicon,
    epochs: usize,
    run: &Run,
) -> Result<History> {
    let training = std::mem::take(&mut task.training);
    let class_weights = task.class_weights.clone();
    let regression = Regression::new(&training, &class_weights, lexicon);
    let size = (lexicon.rows() + 1) * class_weights.len();
    check_memory("training", 4 * VECTORS as u128 * size as u128)?;

    let examples = training.texts.sequences();
    let mut search = Lbfgs::new(|point: &[f32]| regression.loss_and_gradient(point), vec![0.0; size]);
    let mut history = History::default();
    for number in 1..=epochs {
        let began = Instant::now();
        let before = search.value;
        for step in 1..=STEPS {
            run.check_cancelled()?;
            if !search.step() {
                break;
            }
            run.tell(Event::Progress { words: (step * examples / STEPS) as u64, total: examples as u64 });
        }
        regression.store(&search.point, task);
        let validation = task.validate();
        let epoch = FitEpoch {
            loss: search.value / examples as f64,
            validation,
            seconds: began.elapsed().as_secs_f64(),
        };
        history.epochs.push(epoch);
        history.best_epoch = number;
        run.tell(epoch.event(number, epochs, task.score_name()));
        if before - search.value <= SETTLED * before {
            break;
        }
    }
    task.training = training;
    Ok(history)
}

/// A point has each label's weight for each row of the table, in units of the row's spread, and then the labels' biases.
struct Regression<'a> {
    examples: &'a EncodedExamples,
    class_weights: &'a [f32],
    spreads: Vec<f32>,
}

impl<'a> Regression<'a> {
    /// As under TF-IDF, a rare word may weigh more than a common one. Pairs and n-grams repeat what their words say, and
    /// get half the spread. What is unknown gets none.
    fn new(examples: &'a EncodedExamples, class_weights: &'a [f32], lexicon: &Lexicon) -> Self {
        let mut counts = vec![0usize; lexicon.rows()];
        examples.texts.all().iter().for_each(|&row| counts[row as usize] += 1);
        let spread = |(row, count): (usize, usize)| {
            let rarity = 1.0 + ((examples.texts.sequences() + 1) as f32 / (count + 1) as f32).ln();
            match row {
                _ if row < FIRST as usize => 0.0,
                _ if row < lexicon.first_word() => SPREAD * rarity / 2.0,
                _ => SPREAD * rarity,
            }
        };
        Self { examples, class_weights, spreads: counts.into_iter().enumerate().map(spread).collect() }
    }

    /// The sum of the examples' weighted cross-entropies and the penalty.
    fn loss_and_gradient(&self, point: &[f32]) -> (f64, Vec<f32>) {
        let labels = self.class_weights.len();
        let (weights, biases) = point.split_at(point.len() - labels);
        let mut loss = weights.iter().map(|&weight| f64::from(weight).powi(2)).sum::<f64>() / 2.0;
        let mut gradient = [weights, &vec![0.0; labels]].concat();
        let (of_weights, of_biases) = gradient.split_at_mut(weights.len());
        let mut scores = vec![0.0; labels];
        for (text, &own) in self.examples.texts.iter().zip(self.examples.labels.all()) {
            let share = 1.0 / (text.len() as f32).sqrt();
            let features =
                || text.iter().map(|&row| (row as usize * labels, share * self.spreads[row as usize]));
            scores.copy_from_slice(biases);
            for (start, value) in features() {
                scores.iter_mut().zip(&weights[start..]).for_each(|(score, weight)| *score += value * weight);
            }
            loss += to_slopes(&mut scores, own as usize, self.class_weights[own as usize]);
            for (start, value) in features() {
                of_weights[start..].iter_mut().zip(&scores).for_each(|(sum, slope)| *sum += value * slope);
            }
            of_biases.iter_mut().zip(&scores).for_each(|(sum, slope)| *sum += slope);
        }
        (loss, gradient)
    }

    /// The table's first columns become the labels' weights, and the dense layer passes them on.
    fn store(&self, point: &[f32], task: &mut Classification) {
        let labels = self.class_weights.len();
        let (weights, biases) = point.split_at(point.len() - labels);
        let mut parameters = task.network.parameters_mut();
        let [table, dense, bias] = &mut parameters[..] else { unreachable!("the network is linear") };
        let dim = table.width();
        table.values_mut().fill(0.0);
        let rows = table.values_mut().chunks_exact_mut(dim).zip(weights.chunks_exact(labels));
        for ((row, weights), spread) in rows.zip(&self.spreads) {
            row.iter_mut().zip(weights).for_each(|(value, weight)| *value = spread * weight);
        }
        dense.values_mut().fill(0.0);
        dense.values_mut().iter_mut().step_by(dim + 1).for_each(|diagonal| *diagonal = 1.0);
        bias.values_mut().copy_from_slice(biases);
    }
}

/// Returns an example's weighted cross-entropy, and turns its `logits` into that loss's gradient.
fn to_slopes(logits: &mut [f32], own: usize, weight: f32) -> f64 {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    let total = f64::from(top) + logits.iter().map(|&logit| f64::from(logit - top).exp()).sum::<f64>().ln();
    let loss = f64::from(weight) * (total - f64::from(logits[own]));
    logits.iter_mut().for_each(|logit| *logit = weight * (f64::from(*logit) - total).exp() as f32);
    logits[own] -= weight;
    loss
}
