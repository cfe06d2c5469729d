//! The rows that an index is built from and refines its estimates with, however they are stored.

use crate::base::simd::{Kernel, MAX_LANES, SafeKernel, Vector, prefetch_to_read};
use crate::engines::search::codes::Values;
use crate::engines::search::rows::inverse;

#[derive(Clone, Copy)]
pub(crate) struct Vectors<'a> {
    pub values: Values<'a>,
    pub norms: &'a [f32],
    pub dim: usize,
}

impl Vectors<'_> {
    pub(super) fn len(self) -> usize {
        self.norms.len()
    }

    /// Appends the `rows` at length 1 to `units`. A row of zeros stays as it is.
    #[inline(always)]
    pub(super) fn push_units(self, rows: impl IntoIterator<Item = usize>, units: &mut Vec<f32>) {
        let mut buffer = vec![0.0; self.dim];
        for row in rows {
            let factor = inverse(self.norms[row]);
            units.extend(self.values.row(row, &mut buffer).iter().map(|value| value * factor));
        }
    }

    #[inline(always)]
    pub(super) fn prefetch(self, row: usize) {
        let (bytes, width) = match self.values {
            Values::Floats(values) => (values.as_ptr().cast::<u8>(), 4 * self.dim),
            Values::Codes(codes) => {
                prefetch_to_read(&codes.scales[row]);
                (codes.bytes.as_ptr(), codes.precision.bytes(self.dim))
            }
        };
        prefetch_to_read(&self.norms[row]);
        for line in 0..=width.div_ceil(64) {
            prefetch_to_read(bytes.wrapping_add(row * width + (64 * line).min(width - 1)));
        }
    }
}

/// How many rows [`Dots`] takes.
pub(super) const GROUP: usize = 8;

/// A query's dot products with some rows.
pub(super) struct Dots<'a> {
    pub query: &'a [f32],
    pub values: Values<'a>,
    pub rows: [usize; GROUP],
    /// Room to decode the rows in.
    pub buffer: &'a mut [f32],
}

// SAFETY: it accesses only slices that it borrows.
unsafe impl SafeKernel for Dots<'_> {}

impl Kernel for Dots<'_> {
    type Output = [f32; GROUP];

    #[inline(always)]
    unsafe fn run<V: Vector>(self) -> [f32; GROUP] {
        let Self { query, values, mut buffer, .. } = self;
        let mut rows = [query; GROUP];
        for (found, row) in rows.iter_mut().zip(self.rows) {
            let room;
            (room, buffer) = buffer.split_at_mut(query.len());
            *found = &values.row(row, room)[..query.len()];
        }
        let whole = query.len() - query.len() % V::LANES;
        let mut lanes = [0.0; MAX_LANES];
        // SAFETY: the caller vouches for the CPU, each row is as long as the query, and `lanes` holds any vector.
        unsafe {
            let mut sums = [V::splat(0.0); GROUP];
            for at in (0..whole).step_by(V::LANES) {
                let factor = V::load(query.as_ptr().add(at));
                for (sum, row) in sums.iter_mut().zip(&rows) {
                    *sum = V::load(row.as_ptr().add(at)).mul_add(factor, *sum);
                }
            }
            V::sums(sums).store(lanes.as_mut_ptr());
        }
        let mut dots = [0.0; GROUP];
        dots.copy_from_slice(&lanes[..GROUP]);
        for at in whole..query.len() {
            for (dot, row) in dots.iter_mut().zip(&rows) {
                *dot += query[at] * row[at];
            }
        }
        dots
    }
}
