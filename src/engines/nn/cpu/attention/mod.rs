//! Attention, one head of one sequence at a time.

mod channels;
mod head;
mod tokens;

use self::head::{Gradients, Head};
use super::Cpu;
use crate::base::threads;
use crate::engines::algebra::lanes;
use crate::engines::algebra::product::Operand;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::layers::pattern::Pattern;
use crate::engines::nn::ops::{AttentionOps, ForwardState, Heads};
use crate::engines::nn::parameter::Parameter;

/// For each sequence and head, what its forward pass returned.
type SavedHeads = Vec<Vec<Vec<f32>>>;

impl AttentionOps for Cpu {
    fn attend(
        &self,
        heads: &Heads,
        per_head: Option<&Parameter>,
        is_training: bool,
    ) -> (Batch, ForwardState) {
        let mut mixed = heads.queries.zeros_like(heads.queries.width());
        let forward_sequence = |(sequence, mixed): (usize, &mut [f32])| {
            let saved = heads_of(heads, per_head, sequence).map(|(first, head)| match heads.pattern {
                Pattern::CrossCovariance => channels::forward(head, &mut mixed[first..]),
                pattern => tokens::forward(head, pattern, &mut mixed[first..]),
            });
            saved.filter(|_| is_training).collect()
        };
        let saved: SavedHeads = threads::map(mixed.sequences_mut().into_iter().enumerate(), forward_sequence);
        (mixed, ForwardState::new(saved))
    }

    fn attend_backward(
        &self,
        gradient: &Batch,
        heads: &Heads,
        per_head: Option<&mut Parameter>,
        kept: ForwardState,
    ) -> [Batch; 2] {
        let saved: SavedHeads = kept.take();
        let weights = per_head.as_deref();
        let width = heads.queries.width();
        let per_head_width = weights.map_or(0, Parameter::width);
        let mut grad_queries = heads.queries.zeros_like(width);
        let mut grad_both = heads.keys_and_values.zeros_like(2 * width);
        let backward_sequence = |(sequence, (grad_queries, grad_both)): (usize, (&mut [f32], &mut [f32]))| {
            let mut grad_per_head = vec![0.0; heads.count * per_head_width];
            for (number, (first, head)) in heads_of(heads, weights, sequence).enumerate() {
                let grad_mixed =
                    Operand::new(gradient.sequence(sequence), width).columns(first, head.widths[0]);
                let to = Gradients {
                    queries: &mut grad_queries[first..],
                    keys_and_values: &mut grad_both[first..],
                    per_head: &mut grad_per_head[number * per_head_width..][..per_head_width],
                };
                let saved = &saved[sequence][number];
                match heads.pattern {
                    Pattern::CrossCovariance => channels::backward(head, saved, grad_mixed, to),
                    _ => tokens::backward(head, saved, grad_mixed, to),
                }
            }
            grad_per_head
        };
        let sequences = grad_queries.sequences_mut().into_iter().zip(grad_both.sequences_mut());
        let grad_per_head: Vec<Vec<f32>> = threads::map(sequences.enumerate(), backward_sequence);
        if let Some(per_head) = per_head {
            grad_per_head.iter().for_each(|part| lanes::add(per_head.gradient_mut(), part));
        }
        [grad_queries, grad_both]
    }
}

/// The heads of a sequence, each with its first column. A sequence with no keys gets none.
fn heads_of<'a>(
    heads: &'a Heads,
    per_head: Option<&'a Parameter>,
    sequence: usize,
) -> impl Iterator<Item = (usize, Head<'a>)> {
    let width = heads.queries.width();
    let columns = heads.queries.width() / heads.count;
    let queries = heads.queries.sequence(sequence);
    let both = heads.keys_and_values.sequence(sequence);
    (0..if both.is_empty() { 0 } else { heads.count }).map(move |number| {
        let part =
            |rows, stride, first| Operand::new(rows, stride).columns(first + number * columns, columns);
        let head = Head {
            queries: part(queries, width, 0),
            keys: part(both, 2 * width, 0),
            values: part(both, 2 * width, width),
            lengths: [queries.len() / width, both.len() / (2 * width)],
            widths: [columns, width],
            per_head: per_head.map_or(&[], |rows| &rows.values()[number * rows.width()..][..rows.width()]),
        };
        (number * columns, head)
    })
}
