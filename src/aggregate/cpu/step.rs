//! Skip-gram's kernel: one gradient step on a window's inputs against its targets.
//!
//! It is two small matrix products. The first scores every input against every target; the second, a
//! column at a time, updates both sides from one reading of each. Targets are taken [`GROUP`] at a time,
//! which with their accumulators fills 16 registers.

// Indexed loops over constant bounds unroll into registers, and need no closure, which would not inline.
#![allow(clippy::needless_range_loop)]

use super::logistic::Logistic;
use super::plan::{FETCHED, List, Row};
use crate::matrix::LINE;
use crate::simd::{Kernel, MAX_LANES, Vector, prefetch};

pub(super) const GROUP: usize = 6;

/// The vectors that predict the centre.
pub(super) trait Inputs: Copy {
    fn len(self) -> usize;

    /// # Safety
    /// `i` is below `len`.
    unsafe fn row(self, i: usize) -> Row;

    /// The row to which input `i`'s change is added, where that is not the row that it is read from.
    ///
    /// # Safety
    /// `i` is below `len`.
    unsafe fn destination(self, i: usize) -> Option<Row>;
}

/// Distinct rows that are updated where they stand. Exact for one group of targets alone.
#[derive(Clone, Copy)]
pub(super) struct InPlace<'a>(pub &'a [Row]);

/// Vectors that stay as they are, and as many rows that take their changes.
#[derive(Clone, Copy)]
pub(super) struct Apart<'a>(pub &'a [Row], pub &'a [Row]);

impl Inputs for InPlace<'_> {
    #[inline(always)]
    fn len(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    unsafe fn row(self, i: usize) -> Row {
        // SAFETY: the caller keeps `i` in bounds.
        unsafe { *self.0.get_unchecked(i) }
    }

    #[inline(always)]
    unsafe fn destination(self, _: usize) -> Option<Row> {
        None
    }
}

impl Inputs for Apart<'_> {
    #[inline(always)]
    fn len(self) -> usize {
        self.0.len().min(self.1.len())
    }

    #[inline(always)]
    unsafe fn row(self, i: usize) -> Row {
        // SAFETY: the caller keeps `i` in bounds.
        unsafe { *self.0.get_unchecked(i) }
    }

    #[inline(always)]
    unsafe fn destination(self, i: usize) -> Option<Row> {
        // SAFETY: the caller keeps `i` in bounds.
        Some(unsafe { *self.1.get_unchecked(i) })
    }
}

/// What an aggregate's steps share.
pub(super) struct Step<'a> {
    /// The dimension, rounded up to whole vectors.
    pub width: usize,
    pub rate: f32,
    pub frozen_output: bool,
    /// Room for a vector of gradients for each input.
    pub gradients: &'a mut [f32],
    /// The plan's.
    pub weights: &'a [f32],
    /// The loss so far, spread over the lanes.
    pub loss: [f32; MAX_LANES],
    /// Rows to fetch while the arithmetic runs, and how far the fetching has come and may go.
    pub fresh: &'a [Row],
    pub fetched: usize,
    pub fetch_limit: usize,
}

impl Step<'_> {
    /// The next rows to fetch. Those past the limit are fetched early, and then again.
    #[inline(always)]
    pub fn take_fresh(&mut self) -> [Row; FETCHED] {
        let rows = *self.fresh[self.fetched..].first_chunk().expect("the plan pads this list");
        self.fetched = (self.fetched + FETCHED).min(self.fetch_limit);
        rows
    }

    /// # Safety
    /// Every row is good for `width` values, and the listed targets are distinct.
    #[inline(always)]
    pub unsafe fn run<V: Vector>(&mut self, inputs: impl Inputs, targets: &[Row], (mut start, end): List) {
        assert!(self.gradients.len() >= inputs.len() * V::LANES);
        while start < end {
            // Seven targets go faster as four and three than as six and one.
            let taken = match end - start {
                all @ ..=GROUP => all,
                all if all < 2 * GROUP => all.div_ceil(2),
                _ => GROUP,
            };
            let (targets, weights) =
                (&targets[start..start + taken], &self.weights[start..start + MAX_LANES]);
            // SAFETY: the caller vouches for the rows, and the lengths were checked above.
            unsafe {
                match taken {
                    GROUP => V::call(Group::<_, GROUP> { step: self, inputs, targets, weights }),
                    5 => V::call(Group::<_, 5> { step: self, inputs, targets, weights }),
                    4 => V::call(Group::<_, 4> { step: self, inputs, targets, weights }),
                    3 => V::call(Group::<_, 3> { step: self, inputs, targets, weights }),
                    2 => V::call(Group::<_, 2> { step: self, inputs, targets, weights }),
                    _ => V::call(Group::<_, 1> { step: self, inputs, targets, weights }),
                }
            }
            start += taken;
        }
    }

    /// The step for `N` targets.
    #[inline(always)]
    unsafe fn group<V: Vector, const N: usize>(
        &mut self,
        inputs: impl Inputs,
        targets: &[Row],
        weights: &[f32],
    ) {
        // SAFETY: as for `run`.
        unsafe {
            let targets = *targets.first_chunk::<N>().unwrap_unchecked();
            let gradients = self.gradients.as_mut_ptr();
            let mut i = 0;
            while i + 2 <= inputs.len() {
                let [a, b] = scores::<V, 2, N>([inputs.row(i), inputs.row(i + 1)], targets, self.width);
                a.store(gradients.add(i * V::LANES));
                b.store(gradients.add((i + 1) * V::LANES));
                i += 2;
            }
            if i < inputs.len() {
                scores::<V, 1, N>([inputs.row(i)], targets, self.width)[0].store(gradients.add(i * V::LANES));
            }

            let mut logistic = Logistic::<V>::new(weights, N, self.rate, &self.loss);
            for i in 0..inputs.len() {
                let at = gradients.add(i * V::LANES);
                logistic.gradients(V::load(at)).store(at);
            }
            logistic.loss.store(self.loss.as_mut_ptr());
            self.update::<V, N>(inputs, targets);
        }
    }

    #[inline(always)]
    unsafe fn update<V: Vector, const N: usize>(&mut self, inputs: impl Inputs, targets: [Row; N]) {
        let coming = self.take_fresh();
        let (gradients, width, frozen_output) = (self.gradients.as_ptr(), self.width, self.frozen_output);
        // SAFETY: as for `run`.
        unsafe {
            let mut k = 0;
            while k < width {
                // Spread over the loop, so that the misses overlap with the arithmetic and not with each other.
                if k % LINE == 0 {
                    for row in coming {
                        prefetch(row.wrapping_add(k));
                    }
                }
                let mut old = [V::splat(0.0); N];
                for j in 0..N {
                    old[j] = V::load(targets[j].add(k));
                }
                let mut new = old;
                for i in 0..inputs.len() {
                    let row = inputs.row(i).add(k);
                    let input = V::load(row);
                    let (to, mut moved) = match inputs.destination(i) {
                        Some(other) => (other.add(k), V::load(other.add(k))),
                        None => (row, input),
                    };
                    for j in 0..N {
                        let gradient = V::splat(*gradients.add(i * V::LANES + j));
                        moved = gradient.mul_add(old[j], moved);
                        new[j] = gradient.mul_add(input, new[j]);
                    }
                    moved.store(to);
                }
                if !frozen_output {
                    for j in 0..N {
                        new[j].store(targets[j].add(k));
                    }
                }
                k += V::LANES;
            }
        }
    }
}

/// [`Step::group`] as a function of its own.
struct Group<'a, 'b, I, const N: usize> {
    step: &'a mut Step<'b>,
    inputs: I,
    targets: &'a [Row],
    weights: &'a [f32],
}

impl<I: Inputs, const N: usize> Kernel for Group<'_, '_, I, N> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        // SAFETY: only `Step::run` makes a group, and its caller vouches for the rows.
        unsafe { self.step.group::<V, N>(self.inputs, self.targets, self.weights) }
    }
}

/// Lane `j` of vector `i` is the dot product of input `i` and target `j`.
#[inline(always)]
pub(super) unsafe fn scores<V: Vector, const M: usize, const N: usize>(
    inputs: [Row; M],
    targets: [Row; N],
    width: usize,
) -> [V; M] {
    // SAFETY: the caller vouches for the CPU and the rows.
    unsafe {
        let (mut products, mut input) = ([[V::splat(0.0); N]; M], [V::splat(0.0); M]);
        let mut k = 0;
        while k < width {
            for i in 0..M {
                input[i] = V::load(inputs[i].add(k));
            }
            for j in 0..N {
                let target = V::load(targets[j].add(k));
                for i in 0..M {
                    products[i][j] = input[i].mul_add(target, products[i][j]);
                }
            }
            k += V::LANES;
        }
        let mut sums = input;
        for i in 0..M {
            sums[i] = V::sums(products[i]);
        }
        sums
    }
}
