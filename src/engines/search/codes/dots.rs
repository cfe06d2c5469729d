//! Dot products of rows of unsigned bytes with a query of signed bytes, for each instruction set.

// Iterator adaptors would bring closures, which are compiled without the instruction set.
#![allow(clippy::needless_range_loop)]

use crate::base::simd::Simd;

/// A query's length is a multiple of this.
pub(super) const STEP: usize = 32;

/// The number of rows is a multiple of this.
pub(super) const TILE: usize = 8;

/// AVX2 adds the products of this many values in 16 bits, before it widens the sums.
const RUN: usize = 4 * STEP;

/// The most values of a query that meet in one 16-bit sum.
pub(super) const VALUES_PER_SUM: usize = 2 * RUN / STEP;

/// The largest total of the positive values, or of the negative ones, that meet in one 16-bit sum.
pub(super) fn largest_total(query: &[f32]) -> f32 {
    let mut largest = 0.0f32;
    for run in query.chunks(RUN) {
        let mut totals = [[0.0; 2]; STEP / 2];
        for (i, &value) in run.iter().enumerate() {
            totals[i % STEP / 2][usize::from(value < 0.0)] += value.abs();
        }
        largest = totals.as_flattened().iter().copied().fold(largest, f32::max);
    }
    largest
}

/// A kernel that this CPU can run.
#[derive(Clone, Copy)]
pub(super) struct ByteDots(unsafe fn(&[u8], usize, &[i8], &mut [i32]));

impl ByteDots {
    /// The kernels that go with `simd`, fastest first.
    pub fn available(simd: Simd) -> Vec<Self> {
        let kernels = [
            #[cfg(target_arch = "x86_64")]
            (Self(x86::avx512_vnni), simd.name() == "avx512" && x86::has_avx512_vnni()),
            #[cfg(target_arch = "x86_64")]
            (Self(x86::avx_vnni), x86::has_avx_vnni()),
            #[cfg(target_arch = "x86_64")]
            (Self(x86::avx2), is_x86_feature_detected!("avx2")),
            #[cfg(target_arch = "aarch64")]
            (Self(arm::dotprod), std::arch::is_aarch64_feature_detected!("dotprod")),
        ];
        let allowed = kernels
            .into_iter()
            .filter(|&(_, is_present): &(Self, bool)| is_present && simd.name() != "portable");
        allowed.map(|(kernel, _)| kernel).chain([Self(portable)]).collect()
    }

    /// Sets each of `dots` to the product of `query` with a row. The rows start `stride` bytes apart.
    ///
    /// The products are exact if the query's [`largest_total`] times the largest byte fits an `i16`.
    #[inline(always)]
    pub fn run(self, rows: &[u8], stride: usize, query: &[i8], dots: &mut [i32]) {
        assert!(query.len().is_multiple_of(STEP) && dots.len().is_multiple_of(TILE));
        assert!(dots.len().saturating_sub(1) * stride + query.len() <= rows.len());
        // SAFETY: `available` asked the CPU, and a kernel reads no more than was just checked.
        unsafe { self.0(rows, stride, query, dots) }
    }
}

fn portable(rows: &[u8], stride: usize, query: &[i8], dots: &mut [i32]) {
    for (row, dot) in dots.iter_mut().enumerate() {
        *dot = rows[row * stride..].iter().zip(query).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
    }
}

/// Each kernel needs its instruction set, and the sizes that [`ByteDots::run`] checks.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{RUN, STEP, TILE};

    pub fn has_avx512_vnni() -> bool {
        is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512vl")
    }

    pub fn has_avx_vnni() -> bool {
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("avxvnni")
    }

    /// Defines a kernel from `$add`, which adds the products of some `$codes` and `$values` to 32-bit `$sums`.
    macro_rules! kernel {
        ($name:ident, $features:literal, |$sums:ident, $codes:ident, $values:ident| $add:block) => {
            #[target_feature(enable = $features)]
            pub unsafe fn $name(rows: &[u8], stride: usize, query: &[i8], dots: &mut [i32]) {
                #[target_feature(enable = $features)]
                #[inline]
                unsafe fn add_steps<const N: usize>(
                    all: &mut [__m256i; TILE],
                    rows: *const u8,
                    stride: usize,
                    query: *const i8,
                ) {
                    // SAFETY: the query and each row have `N` steps from here on.
                    let $values = unsafe { query.cast::<[__m256i; N]>().read_unaligned() };
                    for row in 0..TILE {
                        let start = rows.wrapping_add(row * stride).cast::<[__m256i; N]>();
                        // SAFETY: as above.
                        let $codes = unsafe { start.read_unaligned() };
                        let $sums = &mut all[row];
                        $add
                    }
                }

                for tile in 0..dots.len() / TILE {
                    let mut sums = [_mm256_setzero_si256(); TILE];
                    let mut at = 0;
                    // SAFETY: the caller vouches for the sizes.
                    unsafe {
                        let rows = rows.as_ptr().add(tile * TILE * stride);
                        while at + RUN <= query.len() {
                            add_steps::<{ RUN / STEP }>(
                                &mut sums,
                                rows.add(at),
                                stride,
                                query.as_ptr().add(at),
                            );
                            at += RUN;
                        }
                        while at < query.len() {
                            add_steps::<1>(&mut sums, rows.add(at), stride, query.as_ptr().add(at));
                            at += STEP;
                        }
                        _mm256_storeu_si256(dots.as_mut_ptr().add(tile * TILE).cast(), totals(sums));
                    }
                }
            }
        };
    }

    kernel!(avx2, "avx2", |sums, codes, values| {
        let mut pairs = _mm256_setzero_si256();
        for step in 0..N {
            pairs = _mm256_add_epi16(pairs, _mm256_maddubs_epi16(codes[step], values[step]));
        }
        *sums = _mm256_add_epi32(*sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    });

    kernel!(avx_vnni, "avx2,avxvnni", |sums, codes, values| {
        for step in 0..N {
            *sums = _mm256_dpbusd_avx_epi32(*sums, codes[step], values[step]);
        }
    });

    kernel!(avx512_vnni, "avx2,avx512vnni,avx512vl", |sums, codes, values| {
        for step in 0..N {
            *sums = _mm256_dpbusd_epi32(*sums, codes[step], values[step]);
        }
    });

    /// Lane `i` of the result is the sum of the lanes of `sums[i]`.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn totals(mut sums: [__m256i; TILE]) -> __m256i {
        for i in 0..4 {
            let [a, b] = [sums[2 * i], sums[2 * i + 1]];
            sums[i] = _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
        }
        for i in 0..2 {
            let [a, b] = [sums[2 * i], sums[2 * i + 1]];
            sums[i] = _mm256_add_epi32(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
        }
        let [a, b, ..] = sums;
        _mm256_add_epi32(_mm256_blend_epi32::<0xf0>(a, b), _mm256_permute2x128_si256::<0x21>(a, b))
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use super::TILE;

    /// `sdot` multiplies signed bytes, so 128 is taken from each code, and 128 times the query's sum is added back.
    ///
    /// # Safety
    /// The CPU has the instruction, and the sizes are those that [`ByteDots::run`](super::ByteDots::run) checks.
    #[target_feature(enable = "dotprod")]
    pub unsafe fn dotprod(rows: &[u8], stride: usize, query: &[i8], dots: &mut [i32]) {
        let offset = 128 * query.iter().map(|&value| i32::from(value)).sum::<i32>();
        for first in (0..dots.len()).step_by(TILE) {
            let mut sums = [vdupq_n_s32(0); TILE];
            for at in (0..query.len()).step_by(16) {
                for row in 0..TILE {
                    // SAFETY: the caller vouches for the CPU and the sizes. The intrinsic for `sdot` is not stable.
                    unsafe {
                        let codes = vld1q_u8(rows.as_ptr().add((first + row) * stride + at));
                        std::arch::asm!(
                            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                            inout(vreg) sums[row],
                            in(vreg) veorq_u8(codes, vdupq_n_u8(128)),
                            in(vreg) vld1q_s8(query.as_ptr().add(at)),
                            options(pure, nomem, nostack, preserves_flags),
                        );
                    }
                }
            }
            for row in 0..TILE {
                dots[first + row] = vaddvq_s32(sums[row]) + offset;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_gives_the_portable_products_up_to_the_largest_total() {
        for length in [STEP, RUN, 2 * RUN + 3 * STEP] {
            let stride = length - 5;
            let varied = Vec::from_iter((0..2 * TILE * length).map(|i| (i * i / 7) as u8));
            let mixed = Vec::from_iter((0..length).map(|i| (i * 5 % 33) as i8 - 16));
            for rows in [varied, vec![255; 2 * TILE * length]] {
                for query in [&mixed, &vec![16; length], &vec![-16; length]] {
                    assert!(largest_total(&Vec::from_iter(query.iter().map(|&value| value.into()))) <= 128.0);
                    let mut expected = [0; 2 * TILE];
                    portable(&rows, stride, query, &mut expected);
                    for kernel in ByteDots::available(Simd::available()[0]) {
                        let mut dots = [0; 2 * TILE];
                        kernel.run(&rows, stride, query, &mut dots);
                        assert_eq!(dots, expected);
                    }
                }
            }
        }
    }
}
