//! The kernel for a few queries, for 3CosMul, and for all scores. Its lanes run along a row, so one query fills them.
//!
//! A score is summed in the same order wherever its row and its query fall in a tile, so it does not depend on the batch.

// Iterator adaptors would bring closures, which are compiled without the instruction set.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use super::exact::EPSILON;
use super::metric::Metric;
use super::metric::Metric::{Cosine, Dot, Euclidean, Manhattan};
use super::request::Scope;
use super::rows::{Rows, Scoring, inverse};
use super::top_k::TopK;
use crate::base::simd::{Kernel, MAX_LANES, SafeKernel, Vector, prefetch, prefetch_to_read};

/// This many rows are scored against every query before the next ones are read.
const BLOCK: usize = 64;

/// A row is fetched this many rows before it is scored.
const AHEAD: usize = 16;

/// The sums of a block's rows, with room for a whole register to be stored at the last.
type Sums = [f32; BLOCK + MAX_LANES];

/// Where the scores go. Distances are negated, so that larger is better, and a Euclidean one is squared.
pub(super) enum Output<'a, 'b> {
    /// Each query's list, which is offered places.
    Best(&'a mut [TopK]),
    /// Each query's slice, with a value for each of the places.
    All(&'a mut [&'b mut [f32]]),
}

/// One task: some queries against a range of a scope's places.
pub(super) struct Rowwise<'a, 'b> {
    pub rows: Rows<'a>,
    pub scope: Scope<'a>,
    pub places: Range<usize>,
    pub scoring: Scoring,
    pub queries: &'a [f32],
    pub output: Output<'a, 'b>,
}

// SAFETY: it accesses only slices that it borrows.
unsafe impl SafeKernel for Rowwise<'_, '_> {}

impl Kernel for Rowwise<'_, '_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(mut self) {
        let Self { rows, scope, scoring, .. } = self;
        let end = self.places.end;
        // Vectors that are shorter than a register are copied, with zeros after them.
        let is_short = rows.dim < V::LANES;
        let dim = rows.dim.max(V::LANES);
        let padded_queries = if is_short { padded(self.queries.chunks(rows.dim), dim) } else { Vec::new() };
        let vectors = if is_short { &padded_queries } else { self.queries };
        let mut padded_rows;

        let mut starts = [std::ptr::null(); BLOCK + AHEAD];
        let mut factors = [1.0; BLOCK];
        let mut sums = [[0.0; BLOCK + MAX_LANES]; 3];
        let mut products = [[1.0; BLOCK]; 2];
        let metric = scoring.metric();
        if metric.is_distance() {
            factors.fill(-1.0);
        }
        for first in self.places.clone().step_by(BLOCK) {
            let block = first..end.min(first + BLOCK);
            // Past the end, the last row stands in, and its scores are dropped.
            for i in 0..BLOCK + AHEAD {
                starts[i] = rows.row(scope.row((first + i).min(end - 1))).as_ptr();
            }
            if is_short {
                padded_rows = padded(block.clone().map(|place| rows.row(scope.row(place))), dim);
                for i in 0..BLOCK {
                    starts[i] = padded_rows[i.min(block.len() - 1) * dim..].as_ptr();
                }
            }
            if metric == Cosine {
                for (factor, place) in factors.iter_mut().zip(block.clone()) {
                    *factor = rows.norms[scope.row(place)];
                }
                for factor in &mut factors {
                    *factor = inverse(*factor);
                }
            }
            for (number, vectors) in vectors.chunks(3 * dim).enumerate() {
                let block_sums = BlockSums {
                    starts: &starts,
                    fetches: number == 0,
                    dim,
                    vectors,
                    metric,
                    sums: &mut sums,
                };
                // SAFETY: the caller vouches for the CPU, and each of the first `BLOCK` starts has `dim` values.
                unsafe { V::call(block_sums) };
                for (sums, vector) in sums.iter().take(vectors.len() / dim).zip(3 * number..) {
                    let mut scores = [0.0; BLOCK];
                    for i in 0..BLOCK {
                        scores[i] = sums[i] * factors[i];
                    }
                    let mut query = vector;
                    if let Scoring::Product { positive, .. } = scoring {
                        let term = vector % scoring.terms();
                        query = vector / scoring.terms();
                        for i in 0..BLOCK {
                            products[usize::from(term >= positive)][i] *= 0.5 * scores[i] + 0.5;
                        }
                        if term + 1 < scoring.terms() {
                            continue;
                        }
                        for i in 0..BLOCK {
                            scores[i] = products[0][i] / (products[1][i].abs() + EPSILON);
                        }
                        products = [[1.0; BLOCK]; 2];
                    }
                    // SAFETY: the caller vouches for the CPU.
                    unsafe { self.emit::<V>(query, block.clone(), &scores) };
                }
            }
        }
    }
}

impl Rowwise<'_, '_> {
    /// # Safety
    /// The CPU has `V`'s instruction set.
    #[inline(always)]
    unsafe fn emit<V: Vector>(&mut self, query: usize, block: Range<usize>, scores: &[f32; BLOCK]) {
        match &mut self.output {
            Output::All(all) => {
                let out = &mut all[query][block.start - self.places.start..][..block.len()];
                out.copy_from_slice(&scores[..block.len()]);
                for i in (BLOCK..2 * BLOCK).step_by(16) {
                    prefetch(out.as_ptr().wrapping_add(i));
                }
            }
            Output::Best(best) => {
                let best = &mut best[query];
                let mut better = 0;
                for i in (0..BLOCK).step_by(V::LANES) {
                    // SAFETY: the caller vouches for the CPU, and the lanes divide `BLOCK`.
                    let lanes = unsafe { V::splat(best.bar()).below(V::load(scores.as_ptr().add(i))) };
                    better |= u64::from(lanes) << i;
                }
                better &= u64::MAX >> (BLOCK - block.len());
                while better != 0 {
                    let i = better.trailing_zeros() as usize;
                    best.offer(scores[i], (block.start + i) as u32);
                    better &= better - 1;
                }
            }
        }
    }
}

fn padded<'a>(vectors: impl Iterator<Item = &'a [f32]>, dim: usize) -> Vec<f32> {
    vectors.flat_map(|vector| vector.iter().copied().chain(std::iter::repeat(0.0)).take(dim)).collect()
}

/// The sums over all dimensions of one to three `vectors` with a block of rows. `dim` is at least the number of lanes,
/// and that many values can be read at each of the first `BLOCK` starts.
struct BlockSums<'a> {
    starts: &'a [*const f32; BLOCK + AHEAD],
    /// Whether the rows have yet to come from memory.
    fetches: bool,
    dim: usize,
    vectors: &'a [f32],
    metric: Metric,
    sums: &'a mut [Sums; 3],
}

impl Kernel for BlockSums<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(mut self) {
        // SAFETY: the caller vouches for the CPU and the starts.
        unsafe {
            match self.metric {
                Cosine | Dot => self.with_metric::<V>(Dot),
                Euclidean => self.with_metric::<V>(Euclidean),
                Manhattan => self.with_metric::<V>(Manhattan),
            }
        }
    }
}

impl BlockSums<'_> {
    /// `metric` is a constant at every call, so the loops have no branch on it.
    ///
    /// # Safety
    /// As for [`Kernel::run`].
    #[inline(always)]
    unsafe fn with_metric<V: Vector>(&mut self, metric: Metric) {
        // SAFETY: the caller vouches for the CPU and the starts.
        unsafe {
            match self.vectors.len() / self.dim {
                // Twelve sums, three vectors and a row fit AVX2's sixteen registers.
                3 => self.tiles::<V, 4, 3>(metric),
                2 => self.tiles::<V, 4, 2>(metric),
                _ => self.tiles::<V, 4, 1>(metric),
            }
        }
    }

    /// Sums in tiles of `R` rows by `Q` vectors.
    ///
    /// # Safety
    /// As for [`Kernel::run`], and there are `Q` vectors.
    #[inline(always)]
    unsafe fn tiles<V: Vector, const R: usize, const Q: usize>(&mut self, metric: Metric) {
        let dim = self.dim;
        // The last register ends with the row. `fresh` is 1 in its lanes that no earlier register held, and else 0.
        let last = dim - V::LANES;
        let mut fresh = [1.0; MAX_LANES];
        fresh[..dim.next_multiple_of(V::LANES) - dim].fill(0.0);
        // SAFETY: no register is loaded past `last` of a row or a vector, and `Sums` has room for each store.
        unsafe {
            for first in (0..BLOCK).step_by(R) {
                let mut tile = [std::ptr::null(); R];
                tile.copy_from_slice(&self.starts[first..][..R]);
                if self.fetches {
                    for start in &self.starts[first + AHEAD..][..R] {
                        for i in (0..dim).step_by(16) {
                            prefetch_to_read(start.wrapping_add(i));
                        }
                    }
                }
                let mut sums = [[V::splat(0.0); R]; Q];
                let mut i = 0;
                while i < last {
                    self.add_terms(&mut sums, metric, tile, i, None);
                    i += V::LANES;
                }
                self.add_terms(&mut sums, metric, tile, last, Some(V::load(fresh.as_ptr())));
                for q in 0..Q {
                    V::sums(sums[q]).store(self.sums[q].as_mut_ptr().add(first));
                }
            }
        }
    }

    /// Adds the terms of one register, from value `i` on, multiplied by any `weights`.
    ///
    /// # Safety
    /// As for [`tiles`](Self::tiles), and the register ends within a row.
    #[inline(always)]
    unsafe fn add_terms<V: Vector, const R: usize, const Q: usize>(
        &self,
        sums: &mut [[V; R]; Q],
        metric: Metric,
        tile: [*const f32; R],
        i: usize,
        weights: Option<V>,
    ) {
        // SAFETY: the caller vouches for the CPU and for `i`.
        unsafe {
            let mut vectors = [V::splat(0.0); Q];
            for q in 0..Q {
                vectors[q] = V::load(self.vectors.as_ptr().add(q * self.dim + i));
                if let Some(weights) = weights {
                    vectors[q] = vectors[q].mul(weights);
                }
            }
            for r in 0..R {
                let mut row = V::load(tile[r].add(i));
                if let Some(weights) = weights.filter(|_| metric != Dot) {
                    row = row.mul(weights);
                }
                for q in 0..Q {
                    sums[q][r] = metric.add_term(sums[q][r], vectors[q], row);
                }
            }
        }
    }
}
