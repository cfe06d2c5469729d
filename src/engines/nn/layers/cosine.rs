//! The cosine of every row of one batch with every row of another.

use crate::engines::algebra::product::Factor;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::Pass;

/// Scales each row to length 1.
pub(crate) fn normalized(batch: Batch) -> Batch {
    batch.ops().normalize(batch).0
}

/// A row for each of `left`, with a column for each of `right`.
pub(crate) fn forward(left: Batch, right: Batch, pass: &mut Pass) -> Batch {
    let ops = left.ops();
    let sides = [left, right].map(|side| ops.normalize(side));
    let [(left, _), (right, _)] = &sides;
    let cosines = ops.product(left.factor(), right.factor().transposed(), None, left);
    pass.save(sides);
    cosines
}

/// The gradients with respect to `left` and to `right`.
pub(crate) fn backward(gradient: &Batch, pass: &mut Pass) -> [Batch; 2] {
    let ops = gradient.ops();
    let [left, right]: [(Batch, Batch); 2] = pass.restore();
    let of_side = |gradient: Factor, (units, factors): &(Batch, Batch), others: &Batch| {
        ops.normalize_backward(ops.product(gradient, others.factor(), None, units), units, factors)
    };
    [of_side(gradient.factor(), &left, &right.0), of_side(gradient.factor().transposed(), &right, &left.0)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::nn::Random;
    use crate::engines::nn::differences::{check_gradient, probe};

    #[test]
    fn both_sides_get_the_gradient_of_finite_differences() {
        let [left, right] = [10, 15].map(|count| Random::new(count as u64).uniform(count, 2.0));
        let cosines = |left: &[f32], right: &[f32], pass: &mut Pass| {
            probe(&forward(Batch::new(left.to_vec(), 5), Batch::new(right.to_vec(), 5), pass))
        };
        let mut pass = Pass::training(1);
        let idle = &mut Pass::inference();
        let [grad_left, grad_right] = backward(&cosines(&left, &right, &mut pass).1, &mut pass);
        check_gradient("left", &left, grad_left.values(), &mut |left| cosines(left, &right, idle).0);
        check_gradient("right", &right, grad_right.values(), &mut |right| cosines(&left, right, idle).0);
    }

    #[test]
    fn a_row_of_zeros_has_cosines_and_a_gradient_of_zero() {
        let left = Batch::new(vec![0.0, 0.0, 0.0, 2.0], 2);
        let mut pass = Pass::training(1);
        let cosines = forward(left, Batch::new(vec![0.0, -4.0], 2), &mut pass);
        assert_eq!(cosines.values(), [0.0, -1.0]);
        assert_eq!(backward(&probe(&cosines).1, &mut pass)[0].row(0), [0.0, 0.0]);
    }
}
