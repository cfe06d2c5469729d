//! Softmax, and the losses of a whole batch.

use super::softmax::{softmax, softmax_backward};
use super::{Cpu, ranking, sigmoid};
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::nn::batch::{Batch, Ids};
use crate::engines::nn::kinds::RankingLoss;
use crate::engines::nn::ops::{LossOps, MeanLoss, RankingOptions};
use crate::engines::nn::parameter::Parameter;

impl LossOps for Cpu {
    fn softmax(&self, mut logits: Batch) -> Batch {
        let width = logits.width();
        vectorised! {
            for row in logits.values_mut().chunks_exact_mut(width) {
                softmax(row);
            }
        }
        logits
    }

    fn softmax_backward(&self, mut gradient: Batch, output: &Batch) -> Batch {
        vectorised! {
            for (row, gradient) in gradient.values_mut().chunks_exact_mut(output.width()).enumerate() {
                softmax_backward(gradient, output.row(row));
            }
        }
        gradient
    }

    fn cross_entropy(
        &self,
        mut logits: Batch,
        labels: &[u32],
        class_weights: Option<&[f32]>,
    ) -> (MeanLoss, Batch) {
        assert_eq!(logits.rows(), labels.len(), "each row needs a label");
        let width = logits.width();
        let share = 1.0 / labels.len().max(1) as f32;
        let mut loss = 0.0;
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
        (MeanLoss::Known(loss / labels.len().max(1) as f64), logits)
    }

    fn binary_cross_entropy(&self, logits: Batch, labels: &Ids, class_weights: &[f32]) -> (MeanLoss, Batch) {
        let (loss, gradient) = sigmoid::binary_cross_entropy(logits, labels, class_weights);
        (MeanLoss::Known(loss), gradient)
    }

    fn rank(
        &self,
        mut cosines: Batch,
        candidates: &Ids,
        ranking: RankingOptions,
        offset: &mut Parameter,
    ) -> (MeanLoss, Batch) {
        let width = cosines.width();
        let rows = cosines.rows();
        let mut loss = 0.0;
        let share = 1.0 / rows as f32;
        for (row, places) in cosines.values_mut().chunks_exact_mut(width).zip(candidates.iter()) {
            let mut chosen: Vec<_> = places.iter().map(|&place| row[place as usize]).collect();
            loss += ranking::loss(&mut chosen, ranking, offset.values()[0]);
            row.fill(0.0);
            places.iter().zip(chosen).for_each(|(&place, gradient)| row[place as usize] = share * gradient);
        }
        if ranking.loss == RankingLoss::Nce {
            offset.gradient_mut()[0] -= lanes::sum(cosines.values());
        }
        (MeanLoss::Known(loss / rows as f64), cosines)
    }
}
