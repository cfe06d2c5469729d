//! The cosine of every row of one batch with every row of another.

use super::batch::Batch;
use super::lanes::{self, vectorised};
use super::layer::Pass;
use super::product::{Operand, add_product};

/// A row that is shorter than this counts as zero: its cosines are 0, and so is its gradient.
const SHORTEST: f32 = 1e-12;

/// Scales each row to length 1, and returns the factors.
pub(crate) fn normalize(batch: &mut Batch) -> Vec<f32> {
    let (width, mut factors) = (batch.width(), Vec::with_capacity(batch.rows()));
    vectorised! {
        for row in batch.values_mut().chunks_exact_mut(width) {
            let length = lanes::dot(row, row).sqrt();
            let factor = if length < SHORTEST { 0.0 } else { 1.0 / length };
            lanes::scale(row, factor);
            factors.push(factor);
        }
    }
    factors
}

/// A row for each of `left`, with a column for each of `right`.
pub(crate) fn forward(mut left: Batch, mut right: Batch, pass: &mut Pass) -> Batch {
    let factors = [normalize(&mut left), normalize(&mut right)];
    let mut cosines = left.zeros_like(right.rows());
    add_product(left.matrix(), right.matrix().transposed(), cosines.values_mut());
    pass.save(([left, right], factors));
    cosines
}

/// The gradients with respect to `left` and to `right`.
pub(crate) fn backward(gradient: &Batch, pass: &mut Pass) -> [Batch; 2] {
    let ([left, right], [left_factors, right_factors]): ([Batch; 2], [Vec<f32>; 2]) = pass.restore();
    [
        gradient_of_side(gradient.matrix(), &left, &left_factors, &right),
        gradient_of_side(gradient.matrix().transposed(), &right, &right_factors, &left),
    ]
}

/// A cosine does not depend on a row's length, so the gradient's component along the row is removed.
fn gradient_of_side(gradient: Operand, units: &Batch, factors: &[f32], others: &Batch) -> Batch {
    let mut grad_side = units.zeros_like(units.width());
    add_product(gradient, others.matrix(), grad_side.values_mut());
    vectorised! {
        for (row, values) in grad_side.values_mut().chunks_exact_mut(units.width()).enumerate() {
            lanes::add_scaled(values, -lanes::dot(values, units.row(row)), units.row(row));
            lanes::scale(values, factors[row]);
        }
    }
    grad_side
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nn::Random;
    use crate::nn::differences::{check_gradient, probe};

    #[test]
    fn both_sides_get_the_gradient_of_finite_differences() {
        let [left, right] = [10, 15].map(|count| Random::new(count as u64).uniform(count, 2.0));
        let cosines = |left: &[f32], right: &[f32], pass: &mut Pass| {
            probe(&forward(Batch::new(left.to_vec(), 5), Batch::new(right.to_vec(), 5), pass))
        };
        let (mut pass, idle) = (Pass::training(1), &mut Pass::inference());
        let [grad_left, grad_right] = backward(&cosines(&left, &right, &mut pass).1, &mut pass);
        check_gradient("left", &left, grad_left.values(), &mut |left| cosines(left, &right, idle).0);
        check_gradient("right", &right, grad_right.values(), &mut |right| cosines(&left, right, idle).0);
    }

    #[test]
    fn a_row_of_zeros_has_cosines_and_a_gradient_of_zero() {
        let (left, mut pass) = (Batch::new(vec![0.0, 0.0, 0.0, 2.0], 2), Pass::training(1));
        let cosines = forward(left, Batch::new(vec![0.0, -4.0], 2), &mut pass);
        assert_eq!(cosines.values(), [0.0, -1.0]);
        assert_eq!(backward(&probe(&cosines).1, &mut pass)[0].row(0), [0.0, 0.0]);
    }
}
