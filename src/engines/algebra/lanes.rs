//! Arithmetic on slices, written without branches so that the compiler vectorises it.
//!
//! Nothing here is fused or reordered, so a value has the same bits wherever it lies in a batch.

use std::sync::LazyLock;

use bytemuck::Pod;

use crate::base::simd::{Kernel, SafeKernel, Simd, Vector, prefetch_to_read};

/// Gradients below this count as zero. Their squares and products would be subnormal, which is many times
/// slower on some CPUs.
const NEGLIGIBLE: f32 = 1e-18;

/// An invalid `W2V_SIMD` is ignored here, because commands and trainers have already reported it.
pub(crate) static SIMD: LazyLock<Simd> =
    LazyLock::new(|| Simd::choose().unwrap_or_else(|_| Simd::available()[0]));

pub(crate) fn with_simd<R>(work: impl FnOnce() -> R) -> R {
    struct Work<F>(F);
    // SAFETY: the closure is safe code.
    unsafe impl<R, F: FnOnce() -> R> SafeKernel for Work<F> {}

    impl<R, F: FnOnce() -> R> Kernel for Work<F> {
        type Output = R;

        #[inline(always)]
        unsafe fn run<V: Vector>(self) -> R {
            (self.0)()
        }
    }
    SIMD.run(Work(work))
}

/// Compiles its statements once for each instruction set, and runs the version for this CPU. Functions that they call
/// must be `#[inline(always)]`, or they are compiled for the baseline alone.
macro_rules! vectorised {
    ($($body:tt)*) => {
        $crate::engines::algebra::lanes::with_simd(#[inline(always)] || { $($body)* })
    };
}
pub(crate) use vectorised;

#[inline(always)]
pub(crate) fn flush(value: f32) -> f32 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value }
}

/// e^`x` within two units in the last place, for `x` from -40 to 40. Other `x` are clamped to that range.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    // Adding this leaves a rounded integer in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let x = x.clamp(-40.0, 40.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUND;
    let power = rounded - ROUND;
    // ln 2 in two parts, of which the first multiplies exactly.
    let r = x - power * (355.0 / 512.0) + power * 2.121_944_4e-4;
    let series = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * series)));
    series * f32::from_bits((rounded.to_bits() << 23).wrapping_add(1.0f32.to_bits()))
}

/// The natural logarithm of a positive, normal `x`, within a few units in the last place.
#[inline(always)]
#[cfg_attr(not(feature = "items"), allow(dead_code))]
pub(crate) fn ln(x: f32) -> f32 {
    // `x` is 2^power × m, with m from √½ to √2.
    let power = (x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let m = f32::from_bits(x.to_bits().wrapping_sub((power << 23) as u32));
    let r = (m - 1.0) / (m + 1.0);
    let square = r * r;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    power as f32 * std::f32::consts::LN_2 + r * series
}

#[inline(always)]
pub(crate) fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

#[inline(always)]
pub(crate) fn tanh(x: f32) -> f32 {
    1.0 - 2.0 / (1.0 + exp(2.0 * x))
}

#[inline(always)]
pub(crate) fn add(to: &mut [f32], values: &[f32]) {
    for (to, value) in to.iter_mut().zip(values) {
        *to += value;
    }
}

#[inline(always)]
pub(crate) fn add_scaled(to: &mut [f32], factor: f32, values: &[f32]) {
    for (to, value) in to.iter_mut().zip(values) {
        *to += factor * value;
    }
}

#[inline(always)]
pub(crate) fn scale(values: &mut [f32], factor: f32) {
    for value in values {
        *value *= factor;
    }
}

/// Adds the rows `ids` of `table` to `sum`, in order. A block of columns stays in registers meanwhile.
#[inline(always)]
pub(crate) fn add_rows<T: Pod>(table: &[T], ids: &[u32], sum: &mut [f32]) {
    #[inline(always)]
    fn add_blocks<const BLOCK: usize, T: Pod>(
        table: &[T],
        ids: &[u32],
        sum: &mut [f32],
        first: usize,
    ) -> usize {
        let width = sum.len();
        let mut column = first;
        for block in sum[first..].as_chunks_mut::<BLOCK>().0 {
            let mut sums = *block;
            for &id in ids {
                for (sum, &value) in sums.iter_mut().zip(&table[id as usize * width + column..][..BLOCK]) {
                    *sum += bytemuck::cast::<T, f32>(value);
                }
            }
            (*block, column) = (sums, column + BLOCK);
        }
        column
    }
    let done = add_blocks::<64, T>(table, ids, sum, 0);
    let done = add_blocks::<32, T>(table, ids, sum, done);
    let done = add_blocks::<16, T>(table, ids, sum, done);
    let done = add_blocks::<4, T>(table, ids, sum, done);
    add_blocks::<1, T>(table, ids, sum, done);
}

/// Adds the rows `ids` of `table` to `sum`, in order and each times its `weight`. It reads eight whole rows side by side,
/// which for a table that is larger than the cache is quicker than [`add_rows`].
#[inline(always)]
pub(crate) fn add_weighted_rows(table: &[f32], ids: &[u32], weight: impl Fn(u32) -> f32, sum: &mut [f32]) {
    const ROWS: usize = 8;
    let dim = sum.len();
    let row = |id: u32| &table[id as usize * dim..][..dim];
    let mut rest = ids;
    while let Some((&[a, b, c, d, e, f, g, h], later)) = rest.split_first_chunk::<ROWS>() {
        later
            .iter()
            .take(ROWS)
            .for_each(|&id| prefetch_to_read(table.as_ptr().wrapping_add(id as usize * dim)));
        let by = [weight(a), weight(b), weight(c), weight(d), weight(e), weight(f), weight(g), weight(h)];
        let [a, b, c, d, e, f, g, h] = [row(a), row(b), row(c), row(d), row(e), row(f), row(g), row(h)];
        for at in 0..dim {
            let half = sum[at] + by[0] * a[at] + by[1] * b[at] + by[2] * c[at] + by[3] * d[at];
            sum[at] = half + by[4] * e[at] + by[5] * f[at] + by[6] * g[at] + by[7] * h[at];
        }
        rest = later;
    }
    for &id in rest {
        add_scaled(sum, weight(id), row(id));
    }
}

/// The sum of `term` over pairs of values, in sixteen lanes.
#[inline(always)]
pub(crate) fn sum_over(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let mut sums = [0.0; 16];
    let (a, a_rest) = a.as_chunks::<16>();
    let (b, b_rest) = b.as_chunks::<16>();
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let mut sum = 0.0;
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        sum += term(a, b);
    }
    for lanes in sums.as_chunks::<4>().0 {
        sum += (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    }
    sum
}

#[inline(always)]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_over(a, b, |a, b| a * b)
}

#[inline(always)]
pub(crate) fn sum(values: &[f32]) -> f32 {
    sum_over(values, values, |value, _| value)
}

/// Sums in eight lanes, which the compiler turns into registers.
#[inline(always)]
pub(crate) fn dot_f64(a: &[f64], b: &[f64]) -> f64 {
    let (a_blocks, a_rest) = a.as_chunks::<8>();
    let (b_blocks, b_rest) = b.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curves_agree_with_the_standard_library_s() {
        for x in (-4000..=4000).map(|step| step as f32 / 100.0) {
            assert!((f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs() < 2.4e-7, "{x}");
            assert!((ln(x.exp()) - x).abs() < 3e-7 * x.abs().max(1.0), "{x}");
            assert!((tanh(x) - x.tanh()).abs() < 3e-7, "{x}");
        }
        assert_eq!([tanh(f32::MAX), tanh(f32::MIN), sigmoid(f32::INFINITY)], [1.0, -1.0, 1.0]);
        assert!(exp(f32::NAN).is_nan());
    }
}
