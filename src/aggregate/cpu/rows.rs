//! Rows by their addresses, and arithmetic on whole rows.
//!
//! # Safety
//! For each function here, the CPU has `V`'s instruction set, `width` is a multiple of its lanes, and every
//! row is good for `width` values.

#![allow(clippy::needless_range_loop)]

use crate::simd::Vector;

/// The address of a row.
pub(super) type Row = *mut f32;

/// A scheduler's choice of where rows are. Each address is good for a padded row while the aggregate runs.
pub(super) trait RowSource {
    fn input(&mut self, row: u32) -> Row;
    /// A word's row under negative sampling.
    fn output(&mut self, word: u32) -> Row;
    fn node(&mut self, node: u32) -> Row;
}

#[inline(always)]
pub(super) unsafe fn copy<V: Vector>(from: Row, to: Row, width: usize) {
    let mut k = 0;
    while k < width {
        // SAFETY: see the module's.
        unsafe { V::load(from.add(k)).store(to.add(k)) };
        k += V::LANES;
    }
}

/// Calls `$tile::<V, N>(k, ..)` on tiles that cover a row: whole ones of `$whole` vectors, and then one of a
/// smaller size for the rest. A tile stays in registers while a list of rows goes by. The list's length
/// changes from call to call, so each pass over it risks a mispredicted branch, and tiles are wide.
macro_rules! in_tiles {
    ($tile:ident $arguments:tt, $width:expr, $whole:literal: $($smaller:literal)*) => {{
        let (mut k, width) = (0, $width);
        while k + $whole * V::LANES <= width {
            in_tiles!(@call $tile, $whole, k, $arguments);
            k += $whole * V::LANES;
        }
        match (width - k) / V::LANES {
            $($smaller => in_tiles!(@call $tile, $smaller, k, $arguments),)*
            _ => {}
        }
    }};
    (@call $tile:ident, $size:literal, $k:ident, ($($argument:expr),*)) => {
        $tile::<V, $size>($k, $($argument),*)
    };
}
pub(super) use in_tiles;

/// `rows` is not empty.
#[inline(always)]
pub(super) unsafe fn average<V: Vector>(rows: &[Row], mean: Row, width: usize) {
    #[inline(always)]
    unsafe fn tile<V: Vector, const N: usize>(k: usize, rows: &[Row], mean: Row) {
        // SAFETY: see the module's.
        unsafe {
            let (mut sums, share) = ([V::splat(0.0); N], V::splat(1.0 / rows.len() as f32));
            for &row in rows {
                for j in 0..N {
                    sums[j] = sums[j].add(V::load(row.add(k + j * V::LANES)));
                }
            }
            for j in 0..N {
                sums[j].mul(share).store(mean.add(k + j * V::LANES));
            }
        }
    }
    // SAFETY: see the module's.
    unsafe { in_tiles!(tile(rows, mean), width, 8: 1 2 3 4 5 6 7) }
}

/// A row that is listed twice gets the change twice.
#[inline(always)]
pub(super) unsafe fn add_to_each<V: Vector>(change: Row, rows: &[Row], width: usize) {
    #[inline(always)]
    unsafe fn tile<V: Vector, const N: usize>(k: usize, change: Row, rows: &[Row]) {
        // SAFETY: see the module's.
        unsafe {
            let mut changes = [V::splat(0.0); N];
            for j in 0..N {
                changes[j] = V::load(change.add(k + j * V::LANES));
            }
            for &row in rows {
                for j in 0..N {
                    let at = row.add(k + j * V::LANES);
                    V::load(at).add(changes[j]).store(at);
                }
            }
        }
    }
    // SAFETY: see the module's.
    unsafe { in_tiles!(tile(change, rows), width, 8: 1 2 3 4 5 6 7) }
}
