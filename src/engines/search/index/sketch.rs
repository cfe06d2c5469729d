//! A row in one bit for each dimension, and the estimate of a cosine from that. It follows RaBitQ (Gao and Long, 2024).
//!
//! A row `x` of length 1 is a multiple of its centroid `c` plus a *residual* at right angles to `c`. The residual is
//! rotated, which spreads it evenly over the dimensions, and only its signs `b` are kept. With two numbers for the row,
//! `q·x ≈ weight × q·c + scale × q·b`. Four signs select one of 16 sums of the query's values, which a byte shuffle does
//! for a whole block of rows at once.
//!
//! A block holds the first 8 signs of each of its rows, a byte each, then their next 8 and so on. It ends with a `u32` for
//! each row: 1 - weight and the scale, each as the upper half of an `f32`. Both are small where rows lie close together,
//! and so more precise where they need to be.

use crate::base::simd::{Kernel, SafeKernel, Vector, prefetch_to_read};
use crate::engines::algebra::lanes;

/// The rows in a block.
pub(crate) const BLOCK: usize = 32;

/// Shorter rows are padded with zeros before they are rotated, which makes their estimates as good.
const MIN_BITS: usize = 128;

/// The variance of `q·b` around its ideal, for a `q` of length 1 at right angles to the centroid. It is 1 - 2/π.
const SIGN_VARIANCE: f32 = 0.363;

/// How many blocks ahead of the one being scanned are fetched.
const AHEAD: usize = 4;

/// The number of signs in a sketch.
fn bits(dim: usize) -> usize {
    dim.max(MIN_BITS).next_multiple_of(16)
}

/// The size of a block, in `u64`s.
pub(crate) fn block_words(dim: usize) -> usize {
    BLOCK * (bits(dim) / 8 + size_of::<u32>()) / 8
}

/// A rotation of vectors that are padded to [`bits`] values. It is fixed, since stored sketches depend on it.
pub(super) struct Rotation {
    values: Vec<f32>,
    spare: Vec<f32>,
}

impl Rotation {
    pub fn new(dim: usize) -> Self {
        Self { values: vec![0.0; bits(dim)], spare: vec![0.0; bits(dim)] }
    }

    /// Twice over, it flips some signs and then mixes all values, as the Walsh-Hadamard transform does: each stage puts
    /// the sums and differences of the two halves side by side.
    #[inline(always)]
    pub fn apply(&mut self, vector: &[f32]) -> &mut [f32] {
        let size = self.values.len();
        self.values[..vector.len()].copy_from_slice(vector);
        self.values[vector.len()..].fill(0.0);
        let stages = size.next_power_of_two().ilog2();
        let factor = ((1 << stages) as f32).sqrt().recip().to_bits();
        for round in 0..2 {
            for (place, value) in self.values.iter_mut().enumerate() {
                let hash = ((round * size + place) as u32).wrapping_mul(0x9e37_79b9);
                let sign = (hash ^ (hash >> 15)).wrapping_mul(0x85eb_ca6b) & (1 << 31);
                *value *= f32::from_bits(factor | sign);
            }
            for _ in 0..stages {
                let (low, high) = self.values.split_at(size / 2);
                for ((pair, low), high) in self.spare.as_chunks_mut().0.iter_mut().zip(low).zip(high) {
                    *pair = [low + high, low - high];
                }
                std::mem::swap(&mut self.values, &mut self.spare);
            }
        }
        &mut self.values
    }
}

/// Writes a row's sketch at a `place` of a block. The row and the centroid are rotated, and the row is overwritten.
#[inline(always)]
pub(super) fn write(row: &mut [f32], centroid: &[f32], block: &mut [u64], place: usize) {
    let along = lanes::dot(row, centroid);
    lanes::add_scaled(row, -along, centroid);
    let squares = lanes::dot(row, row);
    let (signs, numbers) = block.split_at_mut(BLOCK * row.len() / 64);
    let bytes = bytemuck::cast_slice_mut::<_, [u8; BLOCK]>(signs);
    for (bytes, values) in bytes.iter_mut().zip(row.as_chunks::<8>().0) {
        bytes[place] = (0..8).fold(0, |byte, bit| byte | u8::from(values[bit].is_sign_positive()) << bit);
    }
    // This scale makes the estimate exact for a query that is the row itself.
    let scale = squares / lanes::sum_over(row, row, |value, _| value.abs()).max(f32::MIN_POSITIVE);
    let weight = along - scale * lanes::sum_over(row, centroid, |value, other| 1f32.copysign(value) * other);
    let upper_half = |value: f32| value.to_bits().wrapping_add(1 << 15) >> 16;
    bytemuck::cast_slice_mut::<_, u32>(numbers)[place] = upper_half(1.0 - weight) << 16 | upper_half(scale);
}

/// A query in the form that sketches are scored with: `q·b ≈ step × (the sum of the selected entries) + offset`.
pub(super) struct QueryTables {
    rotation: Rotation,
    /// For each four values of the query, their sums under all 16 choices of sign.
    entries: Vec<[u8; 16]>,
    step: f32,
    offset: f32,
}

impl QueryTables {
    pub fn new(dim: usize) -> Self {
        Self { rotation: Rotation::new(dim), entries: vec![[0; 16]; bits(dim) / 4], step: 0.0, offset: 0.0 }
    }

    #[inline(always)]
    pub fn fill(&mut self, query: &[f32]) {
        // Adding this leaves a rounded integer in the low bits.
        const ROUND: f32 = 12_582_912.0;
        const SIGNS: [[f32; 16]; 4] = {
            let mut signs = [[-1.0; 16]; 4];
            let mut at = 0;
            while at < 64 {
                signs[at / 16][at % 16] += (2 * ((at % 16) >> (at / 16) & 1)) as f32;
                at += 1;
            }
            signs
        };
        let groups = self.rotation.apply(query).as_chunks::<4>().0;
        let middle = (usize::from(u16::MAX) / groups.len() / 2).min(31) as f32;
        let sums = groups.iter().map(|[a, b, c, d]| (a.abs() + b.abs() + c.abs() + d.abs()).to_bits());
        self.step = f32::from_bits(sums.max().unwrap_or(0)).max(f32::MIN_POSITIVE) / middle;
        self.offset = -self.step * middle * groups.len() as f32;
        for (entries, group) in self.entries.iter_mut().zip(groups) {
            let mut sums = [middle; 16];
            for (value, signs) in group.iter().zip(&SIGNS) {
                lanes::add_scaled(&mut sums, value / self.step, signs);
            }
            for (entry, sum) in entries.iter_mut().zip(sums) {
                *entry = (sum + ROUND).to_bits() as u8 & 63;
            }
        }
    }

    /// The standard error of `q·b`, from the signs and from rounding, in a partition whose centroid has this `cosine`.
    fn standard_error(&self, cosine: f32) -> f32 {
        let rounding = self.step * self.step * self.entries.len() as f32 / 12.0;
        (SIGN_VARIANCE * (1.0 - cosine * cosine).max(0.0) + rounding).sqrt()
    }
}

/// Calls `found` with each place in some blocks whose estimate, raised by `slack` standard errors, is above `bar`.
pub(super) struct SketchScan<'a, F> {
    pub tables: &'a QueryTables,
    pub blocks: &'a [u64],
    /// The blocks that will be scanned next, which are only fetched.
    pub next: &'a [u64],
    /// The query's cosine with the blocks' centroid.
    pub cosine: f32,
    pub slack: f32,
    pub bar: f32,
    pub found: F,
}

// SAFETY: it accesses only slices that it borrows.
unsafe impl<F: FnMut(usize, f32)> SafeKernel for SketchScan<'_, F> {}

impl<F: FnMut(usize, f32)> Kernel for SketchScan<'_, F> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { tables, blocks, next, cosine, slack, bar, mut found } = self;
        let step = tables.step;
        let offset = tables.offset + slack * tables.standard_error(cosine);
        let entries: &[[[u8; 32]; 2]] = bytemuck::cast_slice(&tables.entries);
        let words = block_words(4 * tables.entries.len());
        let mut ahead = blocks.chunks_exact(words).chain(next.chunks_exact(words)).skip(AHEAD);
        for (number, block) in blocks.chunks_exact(words).enumerate() {
            for line in ahead.next().unwrap_or_default().as_chunks::<8>().0 {
                prefetch_to_read(line);
            }
            let (signs, numbers) = block.split_at(words - BLOCK / 2);
            let numbers: &[u32; BLOCK] = &bytemuck::cast_slice(numbers)[0];
            // SAFETY: the caller vouches for the CPU.
            let sums = unsafe { V::look_up(bytemuck::cast_slice(signs), entries) };
            let mut estimates = [0.0; BLOCK];
            let mut above = 0u32;
            for place in 0..BLOCK {
                let weight = 1.0 - f32::from_bits(numbers[place] & 0xffff_0000);
                let scale = f32::from_bits(numbers[place] << 16);
                estimates[place] = weight * cosine + scale * (step * f32::from(sums[place]) + offset);
                above |= u32::from(estimates[place] > bar) << place;
            }
            while above != 0 {
                let place = above.trailing_zeros() as usize;
                found(number * BLOCK + place, estimates[place]);
                above &= above - 1;
            }
        }
    }
}
