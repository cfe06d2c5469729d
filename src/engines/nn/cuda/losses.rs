//! Softmax, and the losses of a whole batch.

use super::kernels;
use super::kernels::NULL;
use super::products::sum_rows;
use super::sequences::upload_lists;
use crate::base::device::Queue;
use crate::engines::nn::batch::{Batch, Ids};
use crate::engines::nn::kinds::RankingLoss;
use crate::engines::nn::ops::{LossOps, MeanLoss, RankingOptions};
use crate::engines::nn::parameter::Parameter;

#[track_caller]
fn assert_are_columns(labels: &[u32], batch: &Batch) {
    assert!(
        labels.iter().max().is_none_or(|&label| (label as usize) < batch.width()),
        "a label has no column"
    );
}

/// The bits of each label's weight.
fn weights_of(labels: &[u32], class_weights: Option<&[f32]>) -> Vec<u32> {
    labels
        .iter()
        .map(|&label| class_weights.map_or(1.0, |weights| weights[label as usize]).to_bits())
        .collect()
}

impl LossOps for Queue {
    fn softmax(&self, logits: Batch) -> Batch {
        let to = logits.unwritten_like(logits.width());
        // SAFETY: both have one shape.
        unsafe { kernels::softmax(self, to.rows(), &logits, to.width(), NULL, NULL, NULL, &to) };
        to
    }

    fn softmax_backward(&self, gradient: Batch, output: &Batch) -> Batch {
        let to = output.unwritten_like(output.width());
        gradient.assert_shape_of(output);
        // SAFETY: all have one shape.
        unsafe { kernels::softmax_backward(self, to.rows(), &gradient, output, to.width(), &to) };
        to
    }

    fn cross_entropy(
        &self,
        logits: Batch,
        labels: &[u32],
        class_weights: Option<&[f32]>,
    ) -> (MeanLoss, Batch) {
        assert_eq!(logits.rows(), labels.len(), "each row needs a label");
        assert_are_columns(labels, &logits);
        let (sent, firsts) = upload_lists(self, [labels, &weights_of(labels, class_weights)]);
        let [labels, weights] = firsts.map(|first| sent.at(first));
        let losses = self.array(logits.rows());
        let to = logits.unwritten_like(logits.width());
        // SAFETY: each row has a label, which is one of its columns.
        unsafe { kernels::softmax(self, to.rows(), &logits, to.width(), labels, weights, &losses, &to) };
        (MeanLoss::Queued(losses), to)
    }

    fn binary_cross_entropy(&self, logits: Batch, labels: &Ids, class_weights: &[f32]) -> (MeanLoss, Batch) {
        assert_eq!(logits.rows(), labels.sequences(), "each row needs its labels");
        assert_are_columns(labels.all(), &logits);
        let starts = Vec::from_iter(labels.starts());
        let weights = weights_of(labels.all(), Some(class_weights));
        let (sent, firsts) = upload_lists(self, [&starts, labels.all(), &weights]);
        let [starts, labels, weights] = firsts.map(|first| sent.at(first));
        let losses = self.array(logits.rows());
        let to = logits.unwritten_like(logits.width());
        // SAFETY: each row has its labels, which are some of its columns.
        unsafe {
            kernels::binary_cross_entropy(
                self,
                to.rows(),
                &logits,
                to.width(),
                starts,
                labels,
                weights,
                &losses,
                &to,
            )
        };
        (MeanLoss::Queued(losses), to)
    }

    fn rank(
        &self,
        cosines: Batch,
        candidates: &Ids,
        ranking: RankingOptions,
        offset: &mut Parameter,
    ) -> (MeanLoss, Batch) {
        let RankingOptions { loss, gamma } = ranking;
        let rows = cosines.rows();
        let width = cosines.width();
        assert!(
            candidates.sequences() == rows
                && candidates.iter().all(|places| places.len() > 1)
                && offset.rows() == 1
        );
        assert_are_columns(candidates.all(), &cosines);
        let (sent, firsts) = upload_lists(self, [&Vec::from_iter(candidates.starts()), candidates.all()]);
        let [starts, places] = firsts.map(|first| sent.at(first));
        let losses = self.array(rows);
        let terms = self.array(rows);
        let to = cosines.unwritten_like(width);
        // SAFETY: each row has its candidates, which are some of its columns.
        unsafe {
            kernels::rank(
                self,
                rows,
                &cosines,
                width,
                starts,
                places,
                loss as usize,
                gamma,
                &*offset,
                &losses,
                &terms,
                &to,
            );
        }
        if loss == RankingLoss::Nce {
            sum_rows(&terms, None, &offset.gpu_gradient(), true);
        }
        (MeanLoss::Queued(losses), to)
    }
}
