//! How CBOW's means are made from a window's inputs, and how their changes go back to those.
//!
//! Rows are read from `sources` and changed at `destinations`. The two differ only for a frozen row, whose
//! destination is never read.

#![allow(clippy::needless_range_loop)]

use super::rows::{RowPointer, add_to, load};
use super::scratch::Scratch;
use super::window::{Window, join};
use crate::base::simd::Vector;

/// The inputs of `C` neighbouring centres. Both methods take `N` vectors of each row, from column `k` on.
pub(super) trait Context<const C: usize> {
    /// # Safety
    /// The CPU has `V`'s instruction set, and every row has those columns.
    unsafe fn means<V: Vector, const N: usize>(&self, k: usize) -> [[V; N]; C];

    /// As in word2vec.c, each input gets its mean's whole change, and not just its share.
    ///
    /// # Safety
    /// As for [`means`](Self::means).
    unsafe fn add<V: Vector, const N: usize>(&self, k: usize, changes: [[V; N]; C]);
}

/// Inputs that all count alike.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub sources: &'a [RowPointer],
    pub destinations: &'a [RowPointer],
}

impl Inputs<'_> {
    /// # Safety
    /// As for [`Context::means`].
    #[inline(always)]
    unsafe fn added_to<V: Vector, const N: usize>(self, k: usize, mut sums: [V; N]) -> [V; N] {
        for &row in self.sources {
            // SAFETY: the caller vouches for the CPU and the rows.
            let values = unsafe { load::<V, N>(row, k) };
            for n in 0..N {
                sums[n] = sums[n].add(values[n]);
            }
        }
        sums
    }
}

#[inline(always)]
fn scaled<V: Vector, const N: usize>(mut values: [V; N], factor: V) -> [V; N] {
    for n in 0..N {
        values[n] = values[n].mul(factor);
    }
    values
}

// Every block below needs only what the method's caller vouches for.
#[allow(clippy::undocumented_unsafe_blocks)]
impl Context<1> for Inputs<'_> {
    #[inline(always)]
    unsafe fn means<V: Vector, const N: usize>(&self, k: usize) -> [[V; N]; 1] {
        unsafe { [scaled(self.added_to(k, [V::splat(0.0); N]), V::splat(1.0 / self.sources.len() as f32))] }
    }

    #[inline(always)]
    unsafe fn add<V: Vector, const N: usize>(&self, k: usize, changes: [[V; N]; 1]) {
        for &row in self.destinations {
            unsafe { add_to(row, k, changes[0]) };
        }
    }
}

/// The windows of two neighbours, whose common inputs are read and written once for both.
pub(super) struct TwoWindows<'a> {
    common: Inputs<'a>,
    /// For each centre, the other centre and the far end of its own window. Where a sentence ends first, that end is
    /// a row of zeros.
    sources: [[RowPointer; 2]; 2],
    destinations: [[RowPointer; 2]; 2],
    /// One over each centre's number of inputs.
    shares: [f32; 2],
}

impl<'a> TwoWindows<'a> {
    /// `all` has every word of the plan. The common rows are listed in `sources`, and in `destinations` if any is frozen.
    #[inline(always)]
    pub fn new(
        window: &Window,
        all: Inputs,
        sources: &'a mut [RowPointer],
        destinations: Option<&'a mut Vec<RowPointer>>,
        scratch: Scratch,
    ) -> Self {
        let &Window { at, first, last, .. } = window;
        let radius = window.radius as usize;
        // Unless a sentence's end cuts it short, each end belongs to one centre alone.
        let has_first = at - 1 - first == radius;
        let has_last = last - at == radius;
        let before = first + usize::from(has_first)..at - 1;
        let after = at + 1..last + 1 - usize::from(has_last);
        let sources = join(sources, all.sources, before.clone(), after.clone());
        let destinations =
            destinations.map_or(sources, |buffer| join(buffer, all.destinations, before, after));
        let own = |all: &[RowPointer], unused| {
            [
                [all[at], if has_first { all[first] } else { unused }],
                [all[at - 1], if has_last { all[last] } else { unused }],
            ]
        };
        let share = |has_end| 1.0 / (sources.len() + 1 + usize::from(has_end)) as f32;
        Self {
            common: Inputs { sources, destinations },
            sources: own(all.sources, scratch.zeros()),
            destinations: own(all.destinations, scratch.sink()),
            shares: [share(has_first), share(has_last)],
        }
    }
}

#[allow(clippy::undocumented_unsafe_blocks)]
impl Context<2> for TwoWindows<'_> {
    #[inline(always)]
    unsafe fn means<V: Vector, const N: usize>(&self, k: usize) -> [[V; N]; 2] {
        unsafe {
            let mut means = [self.common.added_to(k, [V::splat(0.0); N]); 2];
            for c in 0..2 {
                let own = Inputs { sources: &self.sources[c], destinations: &[] };
                means[c] = scaled(own.added_to(k, means[c]), V::splat(self.shares[c]));
            }
            means
        }
    }

    #[inline(always)]
    unsafe fn add<V: Vector, const N: usize>(&self, k: usize, changes: [[V; N]; 2]) {
        let mut both = changes[0];
        for n in 0..N {
            both[n] = both[n].add(changes[1][n]);
        }
        unsafe {
            for c in 0..2 {
                add_to(self.destinations[c][0], k, changes[c]);
                add_to(self.destinations[c][1], k, changes[c]);
            }
            self.common.add(k, [both]);
        }
    }
}

/// Inputs that are each multiplied by the position weights of their offset.
pub(super) struct WeightedInputs<'a, const C: usize> {
    /// The whole window, with the centres.
    inputs: Inputs<'a>,
    /// Input `i` has the weights `i + C - 1 - c` for centre `c`. Where it is no input of that centre, they are zeros.
    weights: Inputs<'a>,
    /// One over each centre's number of inputs.
    shares: [f32; C],
    /// A factor on the weights' changes. At zero they do not learn.
    rate: f32,
}

impl<'a, const C: usize> WeightedInputs<'a, C> {
    /// `all` has every word of the plan, and `positions` the weights of each offset from one before the window to one
    /// after it.
    #[inline(always)]
    pub fn new(window: &Window, all: Inputs<'a>, positions: Inputs<'a>, rate: f32) -> Self {
        let &Window { at, first, last, .. } = window;
        let radius = window.radius as usize;
        let offset = radius + 1 + first - at;
        let count = |centre: usize| (centre - first).min(radius) + (last - centre).min(radius);
        Self {
            inputs: Inputs {
                sources: &all.sources[first..=last],
                destinations: &all.destinations[first..=last],
            },
            weights: Inputs {
                sources: &positions.sources[offset..],
                destinations: &positions.destinations[offset..],
            },
            shares: std::array::from_fn(|c| 1.0 / count(at + 1 + c - C) as f32),
            rate,
        }
    }
}

#[allow(clippy::undocumented_unsafe_blocks)]
impl<const C: usize> Context<C> for WeightedInputs<'_, C> {
    #[inline(always)]
    unsafe fn means<V: Vector, const N: usize>(&self, k: usize) -> [[V; N]; C] {
        unsafe {
            let mut sums = [[V::splat(0.0); N]; C];
            for (&row, weights) in self.inputs.sources.iter().zip(self.weights.sources.windows(C)) {
                for n in 0..N {
                    let input = V::load(row.add(k + n * V::LANES));
                    for c in 0..C {
                        sums[c][n] =
                            input.mul_add(V::load(weights[C - 1 - c].add(k + n * V::LANES)), sums[c][n]);
                    }
                }
            }
            for c in 0..C {
                sums[c] = scaled(sums[c], V::splat(self.shares[c]));
            }
            sums
        }
    }

    #[inline(always)]
    unsafe fn add<V: Vector, const N: usize>(&self, k: usize, changes: [[V; N]; C]) {
        let Self { inputs, weights, .. } = self;
        unsafe {
            if self.rate > 0.0 {
                for c in 0..C {
                    let changes = scaled(changes[c], V::splat(self.rate * self.shares[c]));
                    for (&row, &weight) in inputs.sources.iter().zip(&weights.destinations[C - 1 - c..]) {
                        let (values, old) = (load::<V, N>(row, k), load::<V, N>(weight, k));
                        for n in 0..N {
                            values[n].mul_add(changes[n], old[n]).store(weight.add(k + n * V::LANES));
                        }
                    }
                }
            }
            for (&row, weights) in inputs.destinations.iter().zip(weights.sources.windows(C)) {
                for n in 0..N {
                    let mut input = V::load(row.add(k + n * V::LANES));
                    for c in 0..C {
                        input =
                            changes[c][n].mul_add(V::load(weights[C - 1 - c].add(k + n * V::LANES)), input);
                    }
                    input.store(row.add(k + n * V::LANES));
                }
            }
        }
    }
}
