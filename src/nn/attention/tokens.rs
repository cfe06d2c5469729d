//! One head of attention between rows: softmax(Q Kᵀ / √d + bias) V.

use super::head::{Gradients, Head};
use crate::nn::lanes::{self, vectorised};
use crate::nn::product::{Operand, add_product_strided};
use crate::nn::softmax::{softmax, softmax_backward};

/// How many offsets between a query and a key have a bias of their own.
pub(super) const OFFSETS: usize = 33;

/// Which keys a query sees.
#[derive(Clone, Copy)]
pub(super) enum Sight {
    All,
    Earlier,
    Top(usize),
}

#[inline(always)]
fn offset(query: usize, key: usize) -> usize {
    (key + OFFSETS / 2).saturating_sub(query).min(OFFSETS - 1)
}

/// Adds the head's output to `mixed`, and returns the weight of each key for each query.
pub(super) fn forward(head: Head, sight: Sight, mixed: &mut [f32]) -> Vec<f32> {
    let ([queries, keys], [columns, width]) = (head.lengths, head.widths);
    let (mut scores, mut ranked) = (vec![0.0; queries * keys], Vec::new());
    add_product_strided(head.queries, head.keys.transposed(), &mut scores, keys);
    vectorised! {
        for (query, row) in scores.chunks_exact_mut(keys).enumerate() {
            lanes::scale(row, 1.0 / (columns as f32).sqrt());
            if !head.own.is_empty() {
                for (key, score) in row.iter_mut().enumerate() {
                    *score += head.own[offset(query, key)];
                }
            }
            match sight {
                Sight::Earlier => row[query + 1..].fill(f32::NEG_INFINITY),
                Sight::Top(top) if top < keys => {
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

/// A key that was out of sight has the weight 0, and so gets no gradient.
pub(super) fn backward(head: Head, weights: &[f32], by_mixed: Operand, to: Gradients) {
    let ([_, keys], [columns, width]) = (head.lengths, head.widths);
    let mut by_scores = vec![0.0; weights.len()];
    add_product_strided(by_mixed, head.values.transposed(), &mut by_scores, keys);
    vectorised! {
        for (query, row) in by_scores.chunks_exact_mut(keys).enumerate() {
            softmax_backward(row, &weights[query * keys..][..keys]);
            if !to.own.is_empty() {
                for (key, by_score) in row.iter().enumerate() {
                    to.own[offset(query, key)] += by_score;
                }
            }
            lanes::scale(row, 1.0 / (columns as f32).sqrt());
        }
    }
    let (weights, by_scores) = (Operand::new(weights, keys), Operand::new(&by_scores, keys));
    add_product_strided(by_scores, head.keys, to.queries, width);
    add_product_strided(by_scores.transposed(), head.queries, to.keys_and_values, 2 * width);
    add_product_strided(weights.transposed(), by_mixed, &mut to.keys_and_values[width..], 2 * width);
}
