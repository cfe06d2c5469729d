//! Rows by their addresses, and arithmetic on whole rows.
//!
//! # Safety
//! For each function here, the CPU has `V`'s instruction set, `width` is a multiple of its lanes, and every
//! row is good for `width` values.

#![allow(clippy::needless_range_loop)]

use crate::base::simd::Vector;

/// The address of a row.
pub(super) type RowPointer = *mut f32;

/// A scheduler's choice of where rows are. Each address is good for a padded row while the aggregate runs.
pub(super) trait RowAddresses {
    fn input(&mut self, row: u32) -> RowPointer;
    /// A word's row under negative sampling.
    fn output(&mut self, word: u32) -> RowPointer;
    fn node(&mut self, node: u32) -> RowPointer;
}

#[inline(always)]
pub(super) unsafe fn copy<V: Vector>(from: RowPointer, to: RowPointer, width: usize) {
    let mut k = 0;
    while k < width {
        // SAFETY: see the module's.
        unsafe { V::load(from.add(k)).store(to.add(k)) };
        k += V::LANES;
    }
}

/// `N` vectors of a row, from column `k` on.
#[inline(always)]
pub(super) unsafe fn load<V: Vector, const N: usize>(row: RowPointer, k: usize) -> [V; N] {
    // SAFETY: see the module's.
    unsafe {
        let mut values = [V::splat(0.0); N];
        for n in 0..N {
            values[n] = V::load(row.add(k + n * V::LANES));
        }
        values
    }
}

/// Writes `N` vectors of a row, from column `k` on.
#[inline(always)]
pub(super) unsafe fn store<V: Vector, const N: usize>(row: RowPointer, k: usize, values: [V; N]) {
    for n in 0..N {
        // SAFETY: see the module's.
        unsafe { values[n].store(row.add(k + n * V::LANES)) };
    }
}

/// Adds to `N` vectors of a row, from column `k` on.
#[inline(always)]
pub(super) unsafe fn add_to<V: Vector, const N: usize>(row: RowPointer, k: usize, changes: [V; N]) {
    for n in 0..N {
        // SAFETY: see the module's.
        unsafe { V::load(row.add(k + n * V::LANES)).add(changes[n]).store(row.add(k + n * V::LANES)) };
    }
}

/// Calls `$tile::<V, N>(k, ..)` on tiles that cover a row: whole ones of `$whole` vectors, and then one of a
/// smaller size for the rest. A tile stays in registers while a list of rows goes by. The list's length
/// changes from call to call, so each pass over it risks a mispredicted branch, and tiles are wide.
macro_rules! in_tiles {
    ($tile:ident $(::<$($generic:ident),*>)? ($($argument:expr),*), $($sizes:tt)*) => {
        in_tiles!(@loop ($tile ($($($generic),*)?) ($($argument),*)), $($sizes)*)
    };
    (@loop $call:tt, $width:expr, $whole:literal: $($smaller:literal)*) => {{
let mut k = 0;
let width = $width;
        while k + $whole * V::LANES <= width {
            in_tiles!(@call $call, $whole, k);
            k += $whole * V::LANES;
        }
        match (width - k) / V::LANES {
            $($smaller => in_tiles!(@call $call, $smaller, k),)*
            _ => {}
        }
    }};
    (@call ($tile:ident ($($generic:ident),*) ($($argument:expr),*)), $size:literal, $k:ident) => {
        $tile::<V, $size $(, $generic)*>($k, $($argument),*)
    };
}
pub(super) use in_tiles;

/// `rows` is not empty.
#[inline(always)]
pub(super) unsafe fn average<V: Vector>(rows: &[RowPointer], mean: RowPointer, width: usize) {
    #[inline(always)]
    unsafe fn tile<V: Vector, const N: usize>(k: usize, rows: &[RowPointer], mean: RowPointer) {
        // SAFETY: see the module's.
        unsafe {
            let mut sums = [V::splat(0.0); N];
            let share = V::splat(1.0 / rows.len() as f32);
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
pub(super) unsafe fn add_to_each<V: Vector>(change: RowPointer, rows: &[RowPointer], width: usize) {
    #[inline(always)]
    unsafe fn tile<V: Vector, const N: usize>(k: usize, change: RowPointer, rows: &[RowPointer]) {
        // SAFETY: see the module's.
        unsafe {
            let changes = load::<V, N>(change, k);
            for &row in rows {
                add_to(row, k, changes);
            }
        }
    }
    // SAFETY: see the module's.
    unsafe { in_tiles!(tile(change, rows), width, 8: 1 2 3 4 5 6 7) }
}
