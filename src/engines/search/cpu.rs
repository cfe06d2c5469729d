//! Search as a blocked matrix product that keeps only the best of its results.
//!
//! Queries are transposed into *panels*, with one query in each SIMD lane. The matrix is read in place, one value at a
//! time, and each value is broadcast to all lanes, so any dimension works without padding or copying. A *tile* of
//! scores (a few rows by one panel) is summed in registers. Usually one comparison for each register then shows that
//! none of its scores is good enough to keep.

// Iterator adaptors would bring closures, which are compiled without the instruction set.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use super::exact::EPSILON;
use super::metric::Metric;
use super::metric::Metric::{Cosine, Dot, Euclidean, Manhattan};
use super::rows::{Rows, Scoring};
use super::split::FullScan;
use super::top_k::TopK;
use crate::base::simd::{Kernel, MAX_LANES, SafeKernel, Simd, Vector};

/// A task's panels take about this many bytes, so that they stay in the second-level cache.
const PANEL_BYTES: usize = 128 << 10;

/// This many rows are scored against every panel before the next ones are read. Every tile's height divides it.
const BLOCK_ROWS: usize = 48;

/// See [`super::nearest`].
pub(super) fn nearest(simd: Simd, rows: Rows, scoring: Scoring, queries: &[f32], k: usize) -> Vec<Vec<u32>> {
    let width = scoring.terms() * rows.dim;
    let count = queries.len() / width;
    let group = (PANEL_BYTES / 4 / width).clamp(1, 256).next_multiple_of(2 * MAX_LANES);
    FullScan { queries: count, group, rows: rows.len(), row_bytes: 4 * width }.run(
        |_| TopK::new(k, f32::NEG_INFINITY),
        |group, range, best| {
            let queries = &queries[group.start * width..group.end * width];
            simd.run(Scan { rows, range, scoring, queries, best });
        },
        |_, best| best.into_rows(),
    )
}

/// One task: some queries against a range of rows.
struct Scan<'a> {
    rows: Rows<'a>,
    range: Range<usize>,
    scoring: Scoring,
    queries: &'a [f32],
    best: &'a mut [TopK],
}

// SAFETY: it accesses only slices that it borrows.
unsafe impl SafeKernel for Scan<'_> {}

impl Kernel for Scan<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(mut self) {
        // SAFETY: the caller vouches for the CPU.
        unsafe {
            // Twelve sums, two query registers and a broadcast fit AVX2's sixteen registers. For a few
            // queries a panel of half the width is enough, and keeps up with memory.
            if self.count() > V::LANES { self.scan::<V, 6, 2>() } else { self.scan::<V, 8, 1>() }
        }
    }
}

impl Scan<'_> {
    fn count(&self) -> usize {
        self.queries.len() / (self.scoring.terms() * self.rows.dim)
    }

    /// Value `i` of query `q` goes to `[q / lanes][i][q % lanes]`. Spare lanes are zero.
    fn panels(&self, lanes: usize) -> Vec<f32> {
        let width = self.scoring.terms() * self.rows.dim;
        let mut panels = vec![0.0; self.count().next_multiple_of(lanes) * width];
        for (q, query) in self.queries.chunks(width).enumerate() {
            for (i, &value) in query.iter().enumerate() {
                panels[(q / lanes * width + i) * lanes + q % lanes] = value;
            }
        }
        panels
    }

    /// Scans in tiles of `R` rows by `W` registers.
    ///
    /// # Safety
    /// The CPU has `V`'s instruction set.
    #[inline(always)]
    unsafe fn scan<V: Vector, const R: usize, const W: usize>(&mut self) {
        let lanes = W * V::LANES;
        let count = self.count();
        let end = self.range.end;
        let panels = self.panels(lanes);
        // The score that a row must beat, for each query. Unused lanes get one that nothing beats.
        let mut thresholds = Vec::from_iter(self.best.iter().map(TopK::bar));
        thresholds.resize(count.next_multiple_of(lanes), f32::INFINITY);
        let mut inverse_norms = [0.0; BLOCK_ROWS];

        for block in self.range.clone().step_by(BLOCK_ROWS) {
            let block = block..end.min(block + BLOCK_ROWS);
            for row in block.clone() {
                let norm = self.rows.norms[row];
                inverse_norms[row - block.start] = if norm >= f32::MIN_POSITIVE { 1.0 / norm } else { 0.0 };
            }
            for (p, panel) in panels.chunks(lanes * self.scoring.terms() * self.rows.dim).enumerate() {
                let thresholds = &mut thresholds[p * lanes..][..lanes];
                for first in block.clone().step_by(R) {
                    // Past the end, the last row stands in, and its scores are dropped.
                    let mut tile = [&[][..]; R];
                    for r in 0..R {
                        tile[r] = self.rows.row((first + r).min(end - 1));
                    }
                    let inverse_norms = &inverse_norms[first - block.start..][..R];
                    // SAFETY: the caller vouches for the CPU, and `thresholds` has `W` registers' worth.
                    unsafe {
                        let scores = self.scores::<V, R, W>(panel, tile, inverse_norms);
                        keep(scores, first..end.min(first + R), thresholds, &mut self.best[p * lanes..]);
                    }
                }
            }
        }
    }

    /// The tile's scores, with distances negated so that larger is better.
    ///
    /// # Safety
    /// The CPU has `V`'s instruction set.
    #[inline(always)]
    unsafe fn scores<V: Vector, const R: usize, const W: usize>(
        &self,
        panel: &[f32],
        tile: [&[f32]; R],
        inverse_norms: &[f32],
    ) -> [[V; W]; R] {
        // SAFETY: the caller vouches for the CPU.
        unsafe {
            match self.scoring {
                Scoring::Metric(Dot) => sums::<V, R, W>(Dot, panel, tile),
                Scoring::Metric(Cosine) => scale(sums::<V, R, W>(Dot, panel, tile), inverse_norms),
                Scoring::Metric(Euclidean) => scale(sums::<V, R, W>(Euclidean, panel, tile), &[-1.0; R]),
                Scoring::Metric(Manhattan) => scale(sums::<V, R, W>(Manhattan, panel, tile), &[-1.0; R]),
                Scoring::Product { positive, .. } => {
                    let half = V::splat(0.5);
                    let mut products = [[[V::splat(1.0); W]; R]; 2];
                    for (term, panel) in panel.chunks(W * V::LANES * self.rows.dim).enumerate() {
                        let cosines = scale(sums::<V, R, W>(Dot, panel, tile), inverse_norms);
                        let product = &mut products[usize::from(term >= positive)];
                        for r in 0..R {
                            for w in 0..W {
                                product[r][w] = product[r][w].mul(cosines[r][w].mul_add(half, half));
                            }
                        }
                    }
                    let [mut above, below] = products;
                    for r in 0..R {
                        for w in 0..W {
                            above[r][w] = above[r][w].div(below[r][w].abs().add(V::splat(EPSILON)));
                        }
                    }
                    above
                }
            }
        }
    }
}

/// The tile's sums over all dimensions. `metric` is a constant at every call, so the loop has no branch on it.
///
/// # Safety
/// The CPU has `V`'s instruction set.
#[inline(always)]
unsafe fn sums<V: Vector, const R: usize, const W: usize>(
    metric: Metric,
    panel: &[f32],
    tile: [&[f32]; R],
) -> [[V; W]; R] {
    let dim = panel.len() / (W * V::LANES);
    for row in tile {
        assert!(row.len() == dim);
    }
    // SAFETY: the panel has `W` registers' worth for each of `dim` values, and each row has `dim` values.
    unsafe {
        let mut sums = [[V::splat(0.0); W]; R];
        for i in 0..dim {
            let mut queries = [V::splat(0.0); W];
            for w in 0..W {
                queries[w] = V::load(panel.as_ptr().add((i * W + w) * V::LANES));
            }
            for r in 0..R {
                let value = V::splat(*tile[r].get_unchecked(i));
                for w in 0..W {
                    let sum = sums[r][w];
                    let query = queries[w];
                    sums[r][w] = match metric {
                        Cosine | Dot => query.mul_add(value, sum),
                        // |a|² - 2ab + |b|² would be faster, but loses its precision between near neighbours.
                        Euclidean => query.sub(value).mul_add(query.sub(value), sum),
                        Manhattan => sum.add(query.sub(value).abs()),
                    };
                }
            }
        }
        sums
    }
}

/// # Safety
/// The CPU has `V`'s instruction set.
#[inline(always)]
unsafe fn scale<V: Vector, const R: usize, const W: usize>(
    mut sums: [[V; W]; R],
    factors: &[f32],
) -> [[V; W]; R] {
    for r in 0..R {
        for w in 0..W {
            // SAFETY: the caller vouches for the CPU.
            sums[r][w] = sums[r][w].mul(unsafe { V::splat(factors[r]) });
        }
    }
    sums
}

/// Adds each score that beats its query's threshold to that query's list. NaN beats nothing.
///
/// # Safety
/// The CPU has `V`'s instruction set, and `thresholds` has `W * V::LANES` values.
#[inline(always)]
unsafe fn keep<V: Vector, const R: usize, const W: usize>(
    scores: [[V; W]; R],
    rows: Range<usize>,
    thresholds: &mut [f32],
    best: &mut [TopK],
) {
    for w in 0..W {
        let mut beaten = [0.0; MAX_LANES];
        let mut spilled = [[0.0; MAX_LANES]; R];
        // SAFETY: the caller vouches for the CPU and for `thresholds`, and the arrays hold the widest register.
        unsafe {
            let threshold = V::load(thresholds.as_ptr().add(w * V::LANES));
            let mut any = V::splat(0.0);
            for r in 0..R {
                any = threshold.if_below(scores[r][w], V::splat(1.0), any);
            }
            if any.sum() == 0.0 {
                continue;
            }
            any.store(beaten.as_mut_ptr());
            for r in 0..R {
                scores[r][w].store(spilled[r].as_mut_ptr());
            }
        }
        for lane in 0..V::LANES {
            if beaten[lane] == 0.0 {
                continue;
            }
            let query = w * V::LANES + lane;
            for (row, scores) in rows.clone().zip(&spilled) {
                best[query].offer(scores[lane], row as u32);
            }
            thresholds[query] = best[query].bar();
        }
    }
}
