//! The kernel for many queries: a blocked matrix product that keeps only the best of its results.
//!
//! Queries are transposed into *panels*, with one query in each SIMD lane. The matrix is read in place, one value at a
//! time, and each value is broadcast to all lanes, so any dimension works without padding or copying. A *tile* of
//! scores (a few rows by one panel) is summed in registers. Usually one comparison for each register then shows that
//! none of its scores is good enough to keep.

// Iterator adaptors would bring closures, which are compiled without the instruction set.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use super::metric::Metric;
use super::metric::Metric::{Cosine, Dot, Euclidean, Manhattan};
use super::request::Scope;
use super::rows::{Rows, inverse};
use super::top_k::TopK;
use crate::base::simd::{Kernel, MAX_LANES, SafeKernel, Vector};

/// A tile's rows, and the registers of its panel. Twelve sums, two of queries and a broadcast fit AVX2's sixteen registers.
const R: usize = 6;
const W: usize = 2;

/// This many rows are scored against every panel before the next ones are read. `R` divides it.
const BLOCK_ROWS: usize = 48;

/// One task: some queries against a range of a scope's places. Distances are negated, and a Euclidean one is squared.
pub(super) struct Panels<'a> {
    pub rows: Rows<'a>,
    pub scope: Scope<'a>,
    pub places: Range<usize>,
    pub metric: Metric,
    pub queries: &'a [f32],
    /// Each query's list, which is offered places.
    pub best: &'a mut [TopK],
}

// SAFETY: it accesses only slices that it borrows.
unsafe impl SafeKernel for Panels<'_> {}

impl Kernel for Panels<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { rows, scope, places, metric, queries, best } = self;
        let lanes = W * V::LANES;
        let panels = transposed(queries, rows.dim, lanes);
        let panels: &[f32] = bytemuck::cast_slice(&panels);
        let mut scores = [[0.0; R * MAX_LANES]; W];
        // Unused lanes get a bar that nothing beats.
        let mut bars = Vec::from_iter(best.iter().map(TopK::bar));
        bars.resize(best.len().next_multiple_of(lanes), f32::INFINITY);
        let mut values = [&[][..]; BLOCK_ROWS];
        let mut factors = [if metric.is_distance() { -1.0 } else { 1.0 }; BLOCK_ROWS];

        for block in places.clone().step_by(BLOCK_ROWS) {
            let block = block..places.end.min(block + BLOCK_ROWS);
            // Past the end, the last row stands in, and its scores are dropped.
            for i in 0..BLOCK_ROWS {
                let row = scope.row((block.start + i).min(block.end - 1));
                values[i] = rows.row(row);
                if metric == Cosine {
                    factors[i] = inverse(rows.norms[row]);
                }
            }
            for (p, panel) in panels.chunks(lanes * rows.dim).enumerate() {
                let bars = &mut bars[p * lanes..][..lanes];
                let tiles = values.as_chunks().0.iter().zip(factors.as_chunks().0);
                for ((rows, factors), first) in tiles.zip(block.clone().step_by(R)) {
                    if p == 0 {
                        for place in first + BLOCK_ROWS..places.end.min(first + BLOCK_ROWS + R) {
                            self.rows.prefetch(scope.row(place));
                        }
                    }
                    // SAFETY: the caller vouches for the CPU.
                    let better =
                        unsafe { V::call(Tile { metric, panel, rows, factors, bars, scores: &mut scores }) };
                    for (w, mut better) in better.into_iter().enumerate() {
                        while better != 0 {
                            let bit = better.trailing_zeros() as usize;
                            better &= better - 1;
                            let place = first + bit / V::LANES;
                            let lane = w * V::LANES + bit % V::LANES;
                            if place < block.end {
                                let best = &mut best[p * lanes + lane];
                                best.offer(scores[w][bit], place as u32);
                                bars[lane] = best.bar();
                            }
                        }
                    }
                }
            }
        }
    }
}

/// Sixteen values that start a cache line, so that no register is loaded from two lines.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([f32; 16]);

// SAFETY: zeros are floats.
unsafe impl bytemuck::Zeroable for CacheLine {}
// SAFETY: the floats fill all 64 bytes, and any bits are a float.
unsafe impl bytemuck::Pod for CacheLine {}

/// Value `i` of query `q` goes to `[q / lanes][i][q % lanes]`. Spare lanes are zero.
fn transposed(queries: &[f32], dim: usize, lanes: usize) -> Vec<CacheLine> {
    let mut lines = vec![CacheLine([0.0; 16]); queries.len().next_multiple_of(lanes * dim) / 16];
    let panels: &mut [f32] = bytemuck::cast_slice_mut(&mut lines);
    for (queries, panel) in queries.chunks(lanes * dim).zip(panels.chunks_mut(lanes * dim)) {
        for (lane, query) in queries.chunks(dim).enumerate() {
            panel.chunks_mut(lanes).zip(query).for_each(|(values, &value)| values[lane] = value);
        }
    }
    lines
}

/// Scores `R` rows against a panel. It is a function of its own, so that the sums have the registers to themselves.
struct Tile<'a> {
    metric: Metric,
    panel: &'a [f32],
    rows: &'a [&'a [f32]; R],
    /// What each row's sums are multiplied by.
    factors: &'a [f32; R],
    bars: &'a [f32],
    /// For each register of the panel, a register of scores for each row.
    scores: &'a mut [[f32; R * MAX_LANES]; W],
}

impl Kernel for Tile<'_> {
    /// A bit for each of the scores, which is set if the score beats its query's bar.
    type Output = [u128; W];

    #[inline(always)]
    unsafe fn run<V: Vector>(self) -> Self::Output {
        // SAFETY: the caller vouches for the CPU.
        unsafe {
            match self.metric {
                Cosine | Dot => self.score::<V>(Dot),
                Euclidean => self.score::<V>(Euclidean),
                Manhattan => self.score::<V>(Manhattan),
            }
        }
    }
}

impl Tile<'_> {
    /// `metric` is a constant at every call, so the loop has no branch on it.
    ///
    /// # Safety
    /// The CPU has `V`'s instruction set.
    #[inline(always)]
    unsafe fn score<V: Vector>(self, metric: Metric) -> [u128; W] {
        let dim = self.panel.len() / (W * V::LANES);
        assert!(self.bars.len() == W * V::LANES);
        for row in self.rows {
            assert!(row.len() == dim);
        }
        // SAFETY: the panel has `W` registers' worth for each of `dim` values, each row has `dim` values, and `scores`
        // holds the widest registers.
        unsafe {
            let mut sums = [[V::splat(0.0); W]; R];
            for i in 0..dim {
                let mut queries = [V::splat(0.0); W];
                for w in 0..W {
                    queries[w] = V::load(self.panel.as_ptr().add((i * W + w) * V::LANES));
                }
                for r in 0..R {
                    let value = V::splat(*self.rows[r].get_unchecked(i));
                    for w in 0..W {
                        sums[r][w] = metric.add_term(sums[r][w], queries[w], value);
                    }
                }
            }
            let mut better = [0; W];
            for w in 0..W {
                let bar = V::load(self.bars.as_ptr().add(w * V::LANES));
                for r in 0..R {
                    let score = sums[r][w].mul(V::splat(self.factors[r]));
                    score.store(self.scores[w].as_mut_ptr().add(r * V::LANES));
                    better[w] |= u128::from(bar.below(score)) << (r * V::LANES);
                }
            }
            better
        }
    }
}
