//! Ranking losses, which push the right candidate's score above those of the negatives.
//!
//! Each takes the right candidate's logit and then the negatives', leaves the gradient in their place, and returns
//! the loss. There must be at least one negative.

use super::softmax::softmax;
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::nn::kinds::RankingLoss;
use crate::engines::nn::ops::RankingOptions;

/// Computes the loss that the options name, from the candidates' cosines.
pub(crate) fn loss(cosines: &mut [f32], RankingOptions { loss, gamma }: RankingOptions, offset: f32) -> f64 {
    cosines.iter_mut().for_each(|cosine| *cosine = gamma * (*cosine - offset));
    let loss = match loss {
        RankingLoss::Softmax => softmax_loss(cosines),
        RankingLoss::Nce => nce_loss(cosines),
        RankingLoss::PairRank => pair_loss(cosines),
    };
    lanes::scale(cosines, gamma);
    loss
}

/// Softmax cross-entropy over the candidates.
fn softmax_loss(logits: &mut [f32]) -> f64 {
    let right = logits[0];
    let (greatest, sum) = vectorised!(softmax(logits));
    logits[0] -= 1.0;
    f64::from(greatest - right) + f64::from(sum).ln()
}

/// Noise-contrastive estimation: each candidate is classified on its own as data or noise. A logit is the logarithm
/// of the model's probability over the noise's, and is corrected here for the number of negatives.
fn nce_loss(logits: &mut [f32]) -> f64 {
    let correction = ((logits.len() - 1) as f32).ln();
    logits.iter_mut().for_each(|logit| *logit -= correction);
    logits[0] = -logits[0];
    let loss = softplus(logits);
    logits[0] = -logits[0];
    loss
}

/// RankNet's logistic loss on the right candidate's margin over a negative, averaged over the negatives.
fn pair_loss(logits: &mut [f32]) -> f64 {
    let (right, negatives) = logits.split_first_mut().expect("there is a right candidate");
    let share = 1.0 / negatives.len() as f32;
    negatives.iter_mut().for_each(|logit| *logit -= *right);
    let loss = softplus(negatives);
    lanes::scale(negatives, share);
    *right = -lanes::sum(negatives);
    loss * f64::from(share)
}

/// The sum of ln(1 + eˣ). Each value is replaced by its derivative.
fn softplus(values: &mut [f32]) -> f64 {
    let term = |&x: &f32| f64::from(x.max(0.0) + lanes::exp(-x.abs()).ln_1p());
    let sum = values.iter().map(term).sum();
    vectorised! {
        for value in values {
            *value = lanes::flush(lanes::sigmoid(*value));
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::nn::differences::check_gradient;

    #[test]
    fn each_loss_has_its_formula_s_value_and_gradient_and_stays_finite() {
        type Loss = fn(&mut [f32]) -> f64;
        let losses: [(Loss, f64); 3] = [(softmax_loss, 3.0), (nce_loss, 3.0 * 1.5 * 1.5), (pair_loss, 2.0)];
        for (loss, at_zero) in losses {
            assert!((loss(&mut [0.0; 3]) - at_zero.ln()).abs() < 1e-6);
            let logits = [0.7, -2.0, 3.0, 0.1];
            let mut gradient = logits;
            loss(&mut gradient);
            check_gradient("loss", &logits, &gradient, &mut |logits| loss(&mut logits.to_vec()));

            let mut far = [-1e4, 1e4, -1e4];
            assert!(loss(&mut far).is_finite() && far[0] < -0.7 && far[1] > 0.49, "{far:?}");
        }
    }
}
