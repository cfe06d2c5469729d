//! The softmax of one row.

use crate::engines::algebra::lanes;

/// A logit that is this far below the greatest gets the probability 0. The true probability would be subnormal when squared.
const CUTOFF: f32 = -36.0;

/// Softmax in place. Returns the greatest logit, and the sum of the exponentials after subtracting that logit.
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
