//! One head of cross-covariance attention: V softmax(τ C)ᵀ, where C holds the cosines between the columns of Q
//! and those of K.

use super::head::{Gradients, Head};
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::algebra::product::{Operand, add_product_strided};
use crate::engines::nn::cpu::softmax::{softmax, softmax_backward};
use crate::engines::nn::ops::COLUMN_EPSILON;

/// The columns of a matrix as rows of length 1, and the factor that each was scaled by.
fn unit_columns(matrix: Operand, length: usize) -> (Vec<f32>, Vec<f32>) {
    let mut columns = matrix.transposed().to_vec();
    let to_unit = |column: &mut [f32]| {
        let factor = 1.0 / (lanes::dot(column, column) + COLUMN_EPSILON).sqrt();
        lanes::scale(column, factor);
        factor
    };
    let factors = columns.chunks_exact_mut(length).map(to_unit).collect();
    (columns, factors)
}

/// Adds the head's output to `mixed`, and returns the cosines followed by the weights.
pub(super) fn forward(head: Head, mixed: &mut [f32]) -> Vec<f32> {
    let [length, _] = head.lengths;
    let [columns, width] = head.widths;
    let queries = unit_columns(head.queries, length).0;
    let keys = unit_columns(head.keys, length).0;
    let mut saved = vec![0.0; 2 * columns * columns];
    let (cosines, weights) = saved.split_at_mut(columns * columns);
    let queries = Operand::new(&queries, length);
    let keys = Operand::new(&keys, length);
    add_product_strided(queries, keys.transposed(), cosines, columns);
    vectorised! {
        lanes::add_scaled(weights, head.per_head[0], cosines);
        for row in weights.chunks_exact_mut(columns) {
            softmax(row);
        }
    }
    add_product_strided(head.values, Operand::new(weights, columns).transposed(), mixed, width);
    saved
}

pub(super) fn backward(head: Head, saved: &[f32], grad_mixed: Operand, to: Gradients) {
    let [length, _] = head.lengths;
    let [columns, width] = head.widths;
    let (cosines, weights) = saved.split_at(columns * columns);
    let grad_values = &mut to.keys_and_values[width..];
    add_product_strided(grad_mixed, Operand::new(weights, columns), grad_values, 2 * width);

    let mut grad_cosines = vec![0.0; weights.len()];
    add_product_strided(grad_mixed.transposed(), head.values, &mut grad_cosines, columns);
    vectorised! {
        for (row, weights) in grad_cosines.chunks_exact_mut(columns).zip(weights.chunks_exact(columns)) {
            softmax_backward(row, weights);
        }
        to.per_head[0] += lanes::dot(&grad_cosines, cosines);
        lanes::scale(&mut grad_cosines, head.per_head[0]);
    }

    let queries = unit_columns(head.queries, length);
    let keys = unit_columns(head.keys, length);
    let grad_cosines = Operand::new(&grad_cosines, columns);
    for ((units, factors), (others, _), grad_cosines, to, stride) in [
        (&queries, &keys, grad_cosines, to.queries, width),
        (&keys, &queries, grad_cosines.transposed(), to.keys_and_values, 2 * width),
    ] {
        let mut grad_units = vec![0.0; units.len()];
        add_product_strided(grad_cosines, Operand::new(others, length), &mut grad_units, length);
        for (column, (unit, grad_unit)) in
            units.chunks_exact(length).zip(grad_units.chunks_exact(length)).enumerate()
        {
            // Scaling to length 1 undoes any change along the column itself.
            let along = lanes::dot(unit, grad_unit);
            for row in 0..length {
                to[row * stride + column] += factors[column] * (grad_unit[row] - along * unit[row]);
            }
        }
    }
}
