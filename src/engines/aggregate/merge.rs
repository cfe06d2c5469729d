//! How changes that were made apart to one row become one change.
//!
//! Summing them diverges, and averaging them learns little. The rule is
//! `change = Σd · min(1, max_overshoot · Σ|d|² / |Σd|²)`, which adds changes that point different ways and
//! averages those that agree.

use crate::base::simd::Vector;

/// The limit between shards: changes that agree entirely move a row twice as far as each would alone.
pub(crate) const SHARD_OVERSHOOT: f32 = 2.0;

/// Between copies that train apart for long enough to correct a common row in full. Twice that correction would
/// leave the row as wrong as it was, so here changes that agree move it once.
pub(crate) const NO_OVERSHOOT: f32 = 1.0;

/// What the sum of the changes is scaled by, given `Σ|d|²` and `|Σd|²`.
#[inline(always)]
pub(crate) fn factor(max_overshoot: f32, apart: f32, together: f32) -> f32 {
    if together > max_overshoot * apart { max_overshoot * apart / together } else { 1.0 }
}

/// Moves `base` by the merged changes that led from it to each of `versions`. The first version is overwritten.
///
/// # Safety
/// The CPU has `V`'s instruction set, `width` is a multiple of its lanes, every row is good for `width`
/// values, and there is at least one version.
#[inline(always)]
pub(crate) unsafe fn merge_row<V: Vector>(
    base: *mut f32,
    versions: &[*mut f32],
    max_overshoot: f32,
    width: usize,
) {
    // SAFETY: the caller vouches for the CPU and the rows.
    unsafe {
        let sums = versions[0];
        let mut apart = V::splat(0.0);
        let mut together = V::splat(0.0);
        let mut k = 0;
        while k < width {
            let start = V::load(base.add(k));
            let mut sum = V::splat(0.0);
            let mut squares = V::splat(0.0);
            for version in versions {
                let change = V::load(version.add(k)).sub(start);
                sum = sum.add(change);
                squares = change.mul_add(change, squares);
            }
            apart = apart.add(squares);
            together = sum.mul_add(sum, together);
            sum.store(sums.add(k));
            k += V::LANES;
        }
        let factor = V::splat(factor(max_overshoot, apart.sum(), together.sum()));
        let mut k = 0;
        while k < width {
            V::load(sums.add(k)).mul_add(factor, V::load(base.add(k))).store(base.add(k));
            k += V::LANES;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::simd::{Kernel, SafeKernel, Simd};

    /// Merges versions of a row of ones, each changed by 1 in the named column.
    struct Merge(&'static [usize]);

    // SAFETY: it uses its own arrays alone.
    unsafe impl SafeKernel for Merge {}

    impl Kernel for Merge {
        type Output = [f32; 32];

        #[inline(always)]
        unsafe fn run<V: Vector>(self) -> [f32; 32] {
            let mut base = [1.0; 32];
            let mut versions = vec![base; self.0.len()];
            versions.iter_mut().zip(self.0).for_each(|(version, &column)| version[column] += 1.0);
            let versions: Vec<_> = versions.iter_mut().map(|version| version.as_mut_ptr()).collect();
            // SAFETY: the rows have 32 values, and the caller vouches for the CPU.
            unsafe { merge_row::<V>(base.as_mut_ptr(), &versions, SHARD_OVERSHOOT, 32) };
            base
        }
    }

    #[test]
    fn changes_that_differ_add_up_and_changes_that_agree_do_not() {
        for simd in Simd::available() {
            let merged = simd.run(Merge(&[0, 9, 31]));
            assert_eq!([merged[0], merged[9], merged[31], merged[1]], [2.0, 2.0, 2.0, 1.0]);
            assert_eq!(simd.run(Merge(&[20; 8]))[20], 1.0 + SHARD_OVERSHOOT);
        }
    }
}
