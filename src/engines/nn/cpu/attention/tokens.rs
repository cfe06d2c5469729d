//! One head of attention between rows: softmax(Q Kᵀ / √d + bias) V.

use super::head::{Gradients, Head};
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::algebra::product::{Operand, add_product_strided};
use crate::engines::nn::cpu::softmax::{softmax, softmax_backward};
use crate::engines::nn::layers::pattern::Pattern;
use crate::engines::nn::ops::OFFSETS;

#[inline(always)]
fn offset(query: usize, key: usize) -> usize {
    (key + OFFSETS / 2).saturating_sub(query).min(OFFSETS - 1)
}

/// Adds the head's output to `mixed`, and returns the weight of each key for each query.
pub(super) fn forward(head: Head, pattern: Pattern, mixed: &mut [f32]) -> Vec<f32> {
    let [queries, keys] = head.lengths;
    let [columns, width] = head.widths;
    let mut scores = vec![0.0; queries * keys];
    let mut ranked = Vec::new();
    add_product_strided(head.queries, head.keys.transposed(), &mut scores, keys);
    vectorised! {
        for (query, row) in scores.chunks_exact_mut(keys).enumerate() {
            lanes::scale(row, 1.0 / (columns as f32).sqrt());
            if !head.per_head.is_empty() {
                for (key, score) in row.iter_mut().enumerate() {
                    *score += head.per_head[offset(query, key)];
                }
            }
            match pattern {
                Pattern::Causal => row[query + 1..].fill(f32::NEG_INFINITY),
                Pattern::Sparse(top) if top < keys => {
                    row.clone_into(&mut ranked);
                    let least = *ranked.select_nth_unstable_by(keys - top, f32::total_cmp).1;
                    for score in &mut *row {
                        *score = if *score < least { f32::NEG_INFINITY } else { *score };
                    }
                }
                _ => {}
            }
            softmax(row);
        }
    }
    add_product_strided(Operand::new(&scores, keys), head.values, mixed, width);
    scores
}

/// A key that was masked has the weight 0, and so gets no gradient.
pub(super) fn backward(head: Head, weights: &[f32], grad_mixed: Operand, to: Gradients) {
    let [_, keys] = head.lengths;
    let [columns, width] = head.widths;
    let mut grad_scores = vec![0.0; weights.len()];
    add_product_strided(grad_mixed, head.values.transposed(), &mut grad_scores, keys);
    vectorised! {
        for (query, row) in grad_scores.chunks_exact_mut(keys).enumerate() {
            softmax_backward(row, &weights[query * keys..][..keys]);
            if !to.per_head.is_empty() {
                for (key, grad_score) in row.iter().enumerate() {
                    to.per_head[offset(query, key)] += grad_score;
                }
            }
            lanes::scale(row, 1.0 / (columns as f32).sqrt());
        }
    }
    let weights = Operand::new(weights, keys);
    let grad_scores = Operand::new(&grad_scores, keys);
    add_product_strided(grad_scores, head.keys, to.queries, width);
    add_product_strided(grad_scores.transposed(), head.queries, to.keys_and_values, 2 * width);
    add_product_strided(weights.transposed(), grad_mixed, &mut to.keys_and_values[width..], 2 * width);
}
