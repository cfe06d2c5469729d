//! The logistic loss and its gradient, a vector of scores at a time.

use crate::base::simd::{MAX_LANES, Vector};
use crate::engines::aggregate::SATURATION;

/// A few targets, a lane each, and the loss met so far.
pub(super) struct Logistic<V> {
    /// The scale of scores where a high score is wrong, and its negative where a low one is.
    towards_wrong: V,
    counts: V,
    rates: V,
    pub loss: V,
}

impl<V: Vector> Logistic<V> {
    /// For the first `count` of `weights`, which are as the plan has them.
    ///
    /// # Safety
    /// The CPU has `V`'s instruction set.
    #[inline(always)]
    pub unsafe fn new(
        weights: &[f32],
        count: usize,
        rate: f32,
        score_scale: f32,
        loss: &[f32; MAX_LANES],
    ) -> Self {
        const LANE_NUMBERS: [f32; MAX_LANES] =
            [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];
        // SAFETY: each array holds the widest vector, and the caller vouches for the CPU.
        unsafe {
            let zero = V::splat(0.0);
            let one = V::splat(1.0);
            let lanes = V::load(LANE_NUMBERS.as_ptr());
            let weights = V::load(weights[..MAX_LANES].as_ptr());
            let visits = lanes.if_below(V::splat(count as f32), one.div(weights.abs().min(one)), zero);
            let weights = weights.mul(visits);
            Self {
                towards_wrong: weights.if_below(zero, V::splat(score_scale), V::splat(-score_scale)),
                counts: weights.abs().mul(visits),
                rates: weights.mul(V::splat(rate)),
                loss: V::load(loss.as_ptr()),
            }
        }
    }

    /// Repeats the targets in both halves of a vector, for the scores of two inputs.
    #[inline(always)]
    pub fn in_both_halves(self) -> Self {
        let Self { towards_wrong, counts, rates, loss } = self;
        Self {
            towards_wrong: towards_wrong.join_halves(towards_wrong),
            counts: counts.join_halves(counts),
            rates: rates.join_halves(rates),
            loss,
        }
    }

    /// `rate × (label - sigmoid(score))` for each target, times how often it counts and is met.
    #[inline(always)]
    pub fn gradients(&mut self, scores: V, pair_counts: V) -> V {
        let wrongness = scores.mul(self.towards_wrong);
        // SAFETY: a value of `V` proves that the CPU has its instructions.
        unsafe {
            let error = sigmoid(wrongness);
            self.loss = softplus(wrongness, error).mul_add(self.counts.mul(pair_counts), self.loss);
            error.mul(self.rates.mul(pair_counts))
        }
    }
}

/// A rational function within 4e-5 of the table's sigmoid. It needs no gather, and its division is exact,
/// so that it gives the same bits on every vendor's CPU.
///
/// # Safety
/// The CPU has `V`'s instruction set.
#[inline(always)]
pub(super) unsafe fn sigmoid<V: Vector>(x: V) -> V {
    // SAFETY: the caller vouches for the CPU.
    unsafe {
        let square = x.mul(x);
        let one = V::splat(1.0);
        let above = square.mul_add(V::splat(0.005_428_116), V::splat(0.249_925_15)).mul(x);
        let below = square.mul_add(V::splat(0.000_461_7), V::splat(0.104_794_13)).mul_add(square, one);
        let saturated = x.if_below(V::splat(0.0), V::splat(0.0), one);
        x.abs().if_below(V::splat(SATURATION), above.div(below).add(V::splat(0.5)), saturated)
    }
}

/// `ln(1 + eˣ)` to within 0.003, given the sigmoid of `x`. It is `max(x, 0) - ln(1 - q)`, where `q` is the
/// smaller of the sigmoid and its complement. NaN comes through, which is how divergence is noticed.
///
/// # Safety
/// The CPU has `V`'s instruction set.
#[inline(always)]
pub(super) unsafe fn softplus<V: Vector>(x: V, sigmoid: V) -> V {
    // SAFETY: the caller vouches for the CPU.
    unsafe {
        let q = sigmoid.min(V::splat(1.0).sub(sigmoid));
        let log =
            q.mul_add(V::splat(0.806_074_6), V::splat(0.334_617_9)).mul_add(q, V::splat(1.015_284_1)).mul(q);
        x.add(x.abs()).mul_add(V::splat(0.5), log)
    }
}
