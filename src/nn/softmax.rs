//! Softmax, alone and fused with its loss.

use super::batch::Batch;
use super::lanes::{self, vectorised};
use super::layer::{Layer, Pass};
use super::parameter::Weights;

/// A logit that is this far below the greatest gets the probability 0. Its true one would be subnormal when squared.
const CUTOFF: f32 = -36.0;

/// Turns each row of logits, however large, into probabilities.
#[derive(Clone, Copy, Debug, Default)]
pub struct Softmax;

/// Softmax in place. Returns the greatest logit, and the sum of the exponentials after that has been subtracted.
#[inline(always)]
pub(crate) fn softmax(row: &mut [f32]) -> (f32, f32) {
    let mut greatest = f32::MIN;
    for value in &mut *row {
        *value = value.clamp(f32::MIN, f32::MAX);
        greatest = greatest.max(*value);
    }
    for value in &mut *row {
        let below = *value - greatest;
        *value = if below < CUTOFF { 0.0 } else { lanes::exp(below) };
    }
    let sum = lanes::sum(row);
    lanes::scale(row, 1.0 / sum);
    (greatest, sum)
}

/// Turns the gradient with respect to a row of probabilities into that with respect to their logits.
#[inline(always)]
pub(crate) fn softmax_backward(gradient: &mut [f32], probabilities: &[f32]) {
    let mean = lanes::dot(gradient, probabilities);
    for (gradient, probability) in gradient.iter_mut().zip(probabilities) {
        *gradient = lanes::flush(probability * (*gradient - mean));
    }
}

impl Weights for Softmax {}

impl Layer for Softmax {
    fn forward(&self, mut batch: Batch, pass: &mut Pass) -> Batch {
        let width = batch.width();
        vectorised! {
            for row in batch.values_mut().chunks_exact_mut(width) {
                softmax(row);
            }
        }
        pass.save(batch.clone());
        batch
    }

    fn backward(&mut self, mut gradient: Batch, pass: &mut Pass) -> Batch {
        let output: Batch = pass.restore();
        vectorised! {
            for (row, gradient) in gradient.values_mut().chunks_exact_mut(output.width()).enumerate() {
                softmax_backward(gradient, output.row(row));
            }
        }
        gradient
    }
}

/// Softmax and categorical cross-entropy in one, which is finite for any logits.
///
/// Each row has its right column in `labels`, and counts as much as that label's entry in `class_weights`, or 1.
/// Returns the mean loss of a row, and its gradient with respect to the logits.
///
/// # Panics
/// Unless there is a label for each row, and a column for each label.
pub fn cross_entropy(mut logits: Batch, labels: &[u32], class_weights: Option<&[f32]>) -> (f64, Batch) {
    assert_eq!(logits.rows(), labels.len(), "each row needs a label");
    let (width, share, mut loss) = (logits.width(), 1.0 / labels.len().max(1) as f32, 0.0);
    vectorised! {
        for (row, &label) in logits.values_mut().chunks_exact_mut(width).zip(labels) {
            let weight = class_weights.map_or(1.0, |weights| weights[label as usize]);
            let right = row[label as usize].clamp(f32::MIN, f32::MAX);
            let (greatest, sum) = softmax(row);
            loss += f64::from(weight) * (f64::from(greatest) - f64::from(right) + f64::from(sum).ln());
            row[label as usize] -= 1.0;
            lanes::scale(row, weight * share);
        }
    }
    (loss / labels.len().max(1) as f64, logits)
}
