//! Search by cosine or dot product among integer codes.
//!
//! The query is rounded to bytes, and multiplied with the codes as they are stored. By the Cauchy-Schwarz inequality,
//! that product is off by no more than the length of the rounding error times the length of the row. Only a row that
//! could be among the best within that margin is decoded and scored, so the rounding never changes a result.

// Iterator adaptors would bring closures, which are compiled without the instruction set.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use super::dots::{ByteDots, STEP, TILE, VALUES_PER_SUM, largest_total};
use super::{Codes, Precision};
use crate::base::simd::{Kernel, SafeKernel, Vector};
use crate::engines::search::request::Scope;
use crate::engines::search::top_k::TopK;
use crate::engines::search::{Metric, Scoring, exact};

/// The most rows that are scored against every query before the next ones are read.
const BLOCK_ROWS: usize = 128;

/// A block's codes take about this many bytes at most, so that they stay in the first-level cache.
const BLOCK_BYTES: usize = 16 << 10;

/// From this many queries on, copying a block to aligned memory costs less than it saves.
const MANY_QUERIES: usize = 16;

/// A query that has been rounded to bytes.
pub(super) struct RoundedQuery {
    /// The query as it was given, padded with zeros.
    values: Vec<f32>,
    /// In the order of the unpacked codes.
    pub bytes: Vec<i8>,
    /// What a byte of 1 stands for.
    pub step: f32,
    /// The product of `bytes` with the codes of a row of zeros.
    pub offset: f32,
    /// How far a sum in `f32` may be off, for a row of length 1.
    float_error: f32,
    /// How far a sum of `bytes` may be off: the length of their rounding error, and `float_error`.
    pub error: f32,
}

impl RoundedQuery {
    pub fn new(precision: Precision, query: &[f32]) -> Self {
        let half = precision.bytes(query.len());
        let mut ordered = vec![0.0; unpacked_width(precision, query.len())];
        for (i, &value) in query.iter().enumerate() {
            let (nibble, byte) = (i / half, i % half);
            let place = if precision == Precision::Int4 { byte + (byte / STEP + nibble) * STEP } else { i };
            ordered[place] = value;
        }
        let largest_code = if precision == Precision::Int4 { 15 } else { 255 };
        // Rounding adds up to a half to each value of a total.
        let allowed_total = (i16::MAX as usize / largest_code - VALUES_PER_SUM / 2) as f32;
        let largest = query.iter().fold(0.0f32, |largest, value| largest.max(value.abs()));
        let step = (largest_total(&ordered) / allowed_total).max(largest / 127.0).max(f32::MIN_POSITIVE);
        let bytes = Vec::from_iter(ordered.iter().map(|value| (value / step).round() as i8));

        let errors = ordered.iter().zip(&bytes).map(|(value, &byte)| value - step * f32::from(byte));
        let float_error = (query.len() + 8) as f32 * f32::EPSILON * length(query.iter().copied());
        let error = length(errors) + float_error;
        let offset = precision.zero() * bytes.iter().map(|&byte| f32::from(byte)).sum::<f32>();
        let mut values = query.to_vec();
        values.resize(query.len().next_multiple_of(STEP), 0.0);
        Self { values, bytes, step, offset, float_error, error }
    }
}

fn length(values: impl Iterator<Item = f32>) -> f32 {
    values.map(|value| f64::from(value).powi(2)).sum::<f64>().sqrt() as f32
}

/// The bytes that a row takes with a byte for each code, and padded to whole steps.
fn unpacked_width(precision: Precision, dim: usize) -> usize {
    precision.bytes(dim).next_multiple_of(STEP) * if precision == Precision::Int4 { 2 } else { 1 }
}

/// One task: some queries against a range of places in the scope.
pub(super) struct CodeScan<'a> {
    pub dots: ByteDots,
    pub codes: Codes<'a>,
    pub norms: &'a [f32],
    pub scope: Scope<'a>,
    pub places: Range<usize>,
    pub scoring: Scoring,
    pub queries: &'a [f32],
    /// A list for each query. The lists get rows, and not places, with their exact scores.
    pub best: &'a mut [TopK],
}

/// What is prepared once for a block of rows, and used for every query.
struct BlockScales {
    /// A row's score is its levels' product with the query, times this.
    factors: [f32; BLOCK_ROWS],
    /// The length of a row as it is scored: 1 under the cosine.
    lengths: [f32; BLOCK_ROWS],
}

// SAFETY: it accesses only slices that it borrows.
unsafe impl SafeKernel for CodeScan<'_> {}

impl Kernel for CodeScan<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Codes { precision, dim, .. } = self.codes;
        let width = unpacked_width(precision, dim);
        let block_rows = (BLOCK_BYTES / width).next_multiple_of(TILE).clamp(TILE, BLOCK_ROWS);
        let queries =
            Vec::from_iter(self.queries.chunks(dim).map(|query| RoundedQuery::new(precision, query)));
        let mut block = BlockScales { factors: [0.0; BLOCK_ROWS], lengths: [0.0; BLOCK_ROWS] };
        let mut memory = vec![0; block_rows * width + STEP];
        let aligned = memory.as_ptr().addr().wrapping_neg() % STEP;
        let unpacked = &mut memory[aligned..];
        let mut values = vec![0.0; dim.next_multiple_of(STEP)];
        let mut dots = [0; BLOCK_ROWS];

        for first in self.places.clone().step_by(block_rows) {
            let places = first..self.places.end.min(first + block_rows);
            self.measure(places.clone(), &mut block);
            let (rows, stride) = match self.in_place(first, block_rows) {
                Some(rows) if queries.len() < MANY_QUERIES => (rows, dim),
                _ => (self.unpack(places.clone(), unpacked), width),
            };
            for number in 0..queries.len() {
                let query = &queries[number];
                let best = &mut self.best[number];
                self.dots.run(rows, stride, &query.bytes, &mut dots[..places.len().next_multiple_of(TILE)]);
                let mut hopeful = block.hopeful(query, &dots, best.bar());
                while hopeful != 0 && (hopeful.trailing_zeros() as usize) < places.len() {
                    let at = hopeful.trailing_zeros() as usize;
                    hopeful &= hopeful - 1;
                    let row = self.scope.row(first + at);
                    precision.decode(self.codes.of(row), block.factors[at], &mut values[..dim]);
                    // SAFETY: the caller vouches for the CPU.
                    let estimate = unsafe { dot::<V>(&values, &query.values) };
                    if estimate + query.float_error * block.lengths[at] > best.bar() {
                        self.codes.decode(row, &mut values[..dim]);
                        best.offer(
                            exact::score(self.scoring, &query.values[..dim], &values[..dim]) as f32,
                            row as u32,
                        );
                    }
                }
            }
        }
    }
}

impl<'a> CodeScan<'a> {
    #[inline(always)]
    fn measure(&self, places: Range<usize>, BlockScales { factors, lengths }: &mut BlockScales) {
        if let Scope::First(_) = self.scope {
            factors[..places.len()].copy_from_slice(&self.codes.scales[places.clone()]);
            lengths[..places.len()].copy_from_slice(&self.norms[places]);
        } else {
            for (at, place) in places.enumerate() {
                factors[at] = self.codes.scales[self.scope.row(place)];
                lengths[at] = self.norms[self.scope.row(place)];
            }
        }
        if self.scoring == Scoring::Metric(Metric::Cosine) {
            for at in 0..BLOCK_ROWS {
                factors[at] = if lengths[at] >= f32::MIN_POSITIVE { factors[at] / lengths[at] } else { 0.0 };
                lengths[at] = 1.0;
            }
        }
    }

    /// A block's codes, if the kernel can read them where they lie. It reads past a row's end, where a query has zeros.
    #[inline(always)]
    fn in_place(&self, first: usize, rows: usize) -> Option<&'a [u8]> {
        let Codes { precision: Precision::Int8, bytes, dim, .. } = self.codes else { return None };
        let Scope::First(_) = self.scope else { return None };
        bytes.get(first * dim..(first + rows) * dim + STEP)
    }

    /// Copies rows to `unpacked`. A step of 4-bit codes becomes two: its bytes' low halves, then their high halves.
    #[inline(always)]
    fn unpack<'b>(&self, places: Range<usize>, unpacked: &'b mut [u8]) -> &'b [u8] {
        let Codes { precision, bytes, dim, .. } = self.codes;
        let width = precision.bytes(dim);
        let steps = unpacked.as_chunks_mut::<STEP>().0;
        let mut next = 0;
        let mut last = [0; STEP];
        for place in places {
            let start = self.scope.row(place) * width;
            for at in (start..start + width).step_by(STEP) {
                let step = match bytes[at..].first_chunk() {
                    Some(whole) => whole,
                    None => {
                        last[..bytes.len() - at].copy_from_slice(&bytes[at..]);
                        &last
                    }
                };
                if precision == Precision::Int4 {
                    const LOW_HALVES: u64 = 0x0f0f_0f0f_0f0f_0f0f;
                    let [a, b, c, d]: [u64; 4] = bytemuck::cast(*step);
                    steps[next] =
                        bytemuck::cast([a & LOW_HALVES, b & LOW_HALVES, c & LOW_HALVES, d & LOW_HALVES]);
                    let [a, b, c, d] = [a >> 4, b >> 4, c >> 4, d >> 4];
                    steps[next + 1] =
                        bytemuck::cast([a & LOW_HALVES, b & LOW_HALVES, c & LOW_HALVES, d & LOW_HALVES]);
                    next += 2;
                } else {
                    steps[next] = *step;
                    next += 1;
                }
            }
        }
        unpacked
    }
}

impl BlockScales {
    /// A bit for each row whose score may beat `bar`.
    #[inline(always)]
    fn hopeful(&self, query: &RoundedQuery, dots: &[i32; BLOCK_ROWS], bar: f32) -> u128 {
        let mut words = [0u32; BLOCK_ROWS / 32];
        for word in 0..words.len() {
            for bit in 0..32 {
                let at = 32 * word + bit;
                let estimate = (dots[at] as f32 - query.offset) * query.step * self.factors[at];
                words[word] |= u32::from(estimate + query.error * self.lengths[at] > bar) << bit;
            }
        }
        bytemuck::cast(words)
    }
}

/// # Safety
/// The CPU has `V`'s instruction set.
#[inline(always)]
unsafe fn dot<V: Vector>(a: &[f32], b: &[f32]) -> f32 {
    assert!(a.len() == b.len() && a.len().is_multiple_of(2 * V::LANES));
    // SAFETY: the caller vouches for the CPU, and both slices hold whole pairs of registers.
    unsafe {
        let mut sums = [V::splat(0.0); 2];
        for pair in 0..a.len() / (2 * V::LANES) {
            for half in 0..2 {
                let at = (2 * pair + half) * V::LANES;
                sums[half] = V::load(a.as_ptr().add(at)).mul_add(V::load(b.as_ptr().add(at)), sums[half]);
            }
        }
        sums[0].add(sums[1]).sum()
    }
}
