//! Arithmetic on whole rows.
//!
//! # Safety
//! For each function here, the CPU has `V`'s instruction set, `width` is a multiple of its lanes, and every
//! row is good for `width` values.

#![allow(clippy::needless_range_loop)]

use super::plan::Row;
use crate::simd::Vector;

/// How many vectors of a row are held in registers while a list of rows goes by. The list's length changes
/// from call to call, so each pass over it risks a mispredicted branch.
const TILE: usize = 8;

#[inline(always)]
pub(super) unsafe fn copy<V: Vector>(from: Row, to: Row, width: usize) {
    let mut k = 0;
    while k < width {
        // SAFETY: see the module's.
        unsafe { V::load(from.add(k)).store(to.add(k)) };
        k += V::LANES;
    }
}

/// Calls `$tile::<V, N>(k, ..)` on tiles that cover a row: whole ones, and then one for the rest.
macro_rules! in_tiles {
    ($tile:ident($($argument:expr),*), $width:expr) => {{
        let mut k = 0;
        while k + TILE * V::LANES <= $width {
            $tile::<V, TILE>(k, $($argument),*);
            k += TILE * V::LANES;
        }
        match ($width - k) / V::LANES {
            0 => {}
            1 => $tile::<V, 1>(k, $($argument),*),
            2 => $tile::<V, 2>(k, $($argument),*),
            3 => $tile::<V, 3>(k, $($argument),*),
            4 => $tile::<V, 4>(k, $($argument),*),
            5 => $tile::<V, 5>(k, $($argument),*),
            6 => $tile::<V, 6>(k, $($argument),*),
            _ => $tile::<V, 7>(k, $($argument),*),
        }
    }};
}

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
    unsafe { in_tiles!(tile(rows, mean), width) }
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
    unsafe { in_tiles!(tile(change, rows), width) }
}
