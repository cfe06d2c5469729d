//! The loss of rows that have any number of labels: a sigmoid and binary cross-entropy for each column.

use super::Cpu;
use crate::engines::algebra::lanes;
use crate::engines::nn::batch::{Batch, Ids};
use crate::engines::nn::kinds::Activation;
use crate::engines::nn::ops::PointwiseOps;

/// Returns the mean loss of a row, and its gradient with respect to the logits.
pub(super) fn binary_cross_entropy(logits: Batch, labels: &Ids, class_weights: &[f32]) -> (f64, Batch) {
    assert_eq!(logits.rows(), labels.sequences(), "each row needs its labels");
    let width = logits.width();
    let share = 1.0 / labels.sequences().max(1) as f32;
    let mut gradient = Cpu.activate(Activation::Sigmoid, logits.clone());
    // At first every column counts as wrong, with the loss ln(1 + e^x) = max(x, 0) - ln(sigmoid(|x|)).
    let mut loss: f64 = logits.values().iter().map(|logit| f64::from(logit.max(0.0))).sum();
    for part in gradient.values().chunks(64) {
        loss -= f64::from(part.iter().map(|chance| chance.max(1.0 - chance)).product::<f32>().ln());
    }
    let softplus = |x: f32| f64::from(x.max(0.0) + (-x.abs()).exp().ln_1p());
    for (row, (gradient, labels)) in
        gradient.values_mut().chunks_exact_mut(width).zip(labels.iter()).enumerate()
    {
        for label in labels.iter().map(|&label| label as usize) {
            let logit = logits.row(row)[label];
            let weight = class_weights[label];
            loss += f64::from(weight) * softplus(-logit) - softplus(logit);
            gradient[label] = weight * (gradient[label] - 1.0);
        }
        lanes::scale(gradient, share);
    }
    (loss * f64::from(share), gradient)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loss_and_its_gradient_follow_the_definition() {
        let logits = [0.5, -2.0, 30.0, -1.0, 3.0, 0.0];
        let labels = Ids::from_iter([vec![0, 1], vec![]]);
        let weights = [1.0, 3.0, 1.0];
        let definition = |logits: [f64; 6]| {
            let term = |at: usize| {
                if at < 2 {
                    f64::from(weights[at]) * (-logits[at]).exp().ln_1p()
                } else {
                    logits[at].exp().ln_1p()
                }
            };
            (0..6).map(term).sum::<f64>() / 2.0
        };
        let (loss, gradient) =
            binary_cross_entropy(Batch::new(logits.map(|x| x as f32).into(), 3), &labels, &weights);
        assert!((loss - definition(logits)).abs() < 1e-5);
        for at in 0..6 {
            let mut moved = logits;
            moved[at] += 1e-6;
            assert!(
                ((definition(moved) - definition(logits)) / 1e-6 - f64::from(gradient.values()[at])).abs()
                    < 1e-4
            );
        }
    }
}
