//! One head of cross-covariance attention: V softmax(τ C)ᵀ, where C holds the cosines between the columns of Q
//! and those of K.

use super::head::{Gradients, Head};
use crate::nn::lanes::{self, vectorised};
use crate::nn::product::{Operand, add_product_strided};
use crate::nn::softmax::{softmax, softmax_backward};

/// Added to a column's squared length, so that one of zeros has cosines.
const EPSILON: f32 = 1e-6;

/// The columns of a matrix as rows of length 1, and the factor that made each so.
fn unit_columns(matrix: Operand, length: usize) -> (Vec<f32>, Vec<f32>) {
    let mut columns = matrix.transposed().to_vec();
    let to_unit = |column: &mut [f32]| {
        let factor = 1.0 / (lanes::dot(column, column) + EPSILON).sqrt();
        lanes::scale(column, factor);
        factor
    };
    let factors = columns.chunks_exact_mut(length).map(to_unit).collect();
    (columns, factors)
}

/// Adds the head's output to `mixed`, and returns the cosines followed by the weights.
pub(super) fn forward(head: Head, mixed: &mut [f32]) -> Vec<f32> {
    let ([length, _], [columns, width]) = (head.lengths, head.widths);
    let (queries, keys) = (unit_columns(head.queries, length).0, unit_columns(head.keys, length).0);
    let mut kept = vec![0.0; 2 * columns * columns];
    let (cosines, weights) = kept.split_at_mut(columns * columns);
    add_product_strided(
        Operand::new(&queries, length),
        Operand::new(&keys, length).transposed(),
        cosines,
        columns,
    );
    vectorised! {
        lanes::add_scaled(weights, head.own[0], cosines);
        for row in weights.chunks_exact_mut(columns) {
            softmax(row);
        }
    }
    add_product_strided(head.values, Operand::new(weights, columns).transposed(), mixed, width);
    kept
}

pub(super) fn backward(head: Head, kept: &[f32], by_mixed: Operand, to: Gradients) {
    let ([length, _], [columns, width]) = (head.lengths, head.widths);
    let (cosines, weights) = kept.split_at(columns * columns);
    add_product_strided(
        by_mixed,
        Operand::new(weights, columns),
        &mut to.keys_and_values[width..],
        2 * width,
    );

    let mut by_cosines = vec![0.0; weights.len()];
    add_product_strided(by_mixed.transposed(), head.values, &mut by_cosines, columns);
    vectorised! {
        for (row, weights) in by_cosines.chunks_exact_mut(columns).zip(weights.chunks_exact(columns)) {
            softmax_backward(row, weights);
        }
        to.own[0] += lanes::dot(&by_cosines, cosines);
        lanes::scale(&mut by_cosines, head.own[0]);
    }

    let (queries, keys) = (unit_columns(head.queries, length), unit_columns(head.keys, length));
    let by_cosines = Operand::new(&by_cosines, columns);
    for ((units, factors), (others, _), by_cosines, to, stride) in [
        (&queries, &keys, by_cosines, to.queries, width),
        (&keys, &queries, by_cosines.transposed(), to.keys_and_values, 2 * width),
    ] {
        let mut by_units = vec![0.0; units.len()];
        add_product_strided(by_cosines, Operand::new(others, length), &mut by_units, length);
        for (column, (unit, by_unit)) in
            units.chunks_exact(length).zip(by_units.chunks_exact(length)).enumerate()
        {
            // Scaling to length 1 undoes any change along the column itself.
            let along = lanes::dot(unit, by_unit);
            for row in 0..length {
                to[row * stride + column] += factors[column] * (by_unit[row] - along * unit[row]);
            }
        }
    }
}
