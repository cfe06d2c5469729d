//! Rows of `f32` while they are written.

use std::marker::PhantomData;
use std::sync::Arc;

use memmap2::MmapMut;

use crate::base::array::Floats;
use crate::base::error::Result;
use crate::base::memory::{check_memory, map_table};

/// The values in one cache line. Rows are padded to a multiple of this.
pub(crate) const LINE: usize = 16;

/// The most values that a vector may have.
pub(crate) const MAX_DIM: usize = 65_536;

/// Rows that start on cache lines. The padding after each row is zero, and kernels keep it so.
pub(crate) struct Matrix {
    map: MmapMut,
    rows: usize,
    dim: usize,
}

impl Matrix {
    /// A matrix of zeros. Its pages take memory only once they are written.
    pub fn zeros(rows: usize, dim: usize) -> Result<Self> {
        let what = format!("a matrix of {rows} × {dim}");
        let bytes = Self::bytes(rows, dim);
        check_memory(&what, bytes)?;
        let map = map_table(&what, bytes.max(4 * LINE as u128))?;
        Ok(Self { map, rows, dim })
    }

    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = Self::zeros(self.rows, self.dim)?;
        copy.padded_mut().copy_from_slice(self.padded());
        Ok(copy)
    }

    /// The memory that a matrix of this shape takes.
    pub fn bytes(rows: usize, dim: usize) -> u128 {
        rows as u128 * (dim as u128).next_multiple_of(LINE as u128) * 4
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The distance between the starts of two rows, in values.
    pub fn stride(&self) -> usize {
        self.dim.next_multiple_of(LINE)
    }

    /// All values, padding included.
    pub fn padded(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.map)[..self.rows * self.stride()]
    }

    pub fn padded_mut(&mut self) -> &mut [f32] {
        let len = self.rows * self.stride();
        &mut bytemuck::cast_slice_mut(&mut self.map)[..len]
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.padded()[row * self.stride()..][..self.dim]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let stride = self.stride();
        let dim = self.dim;
        &mut self.padded_mut()[row * stride..][..dim]
    }

    /// Keeps only so many first rows.
    #[cfg(feature = "python")]
    pub fn truncate(&mut self, rows: usize) {
        self.rows = self.rows.min(rows);
    }

    /// Copies packed rows in, from row `first` on.
    pub fn fill(&mut self, first: usize, rows: &[f32]) {
        for (row, values) in (first..).zip(rows.chunks_exact(self.dim)) {
            self.row_mut(row).copy_from_slice(values);
        }
    }

    /// Lends the rows to several threads at once.
    pub fn share(&mut self) -> Shared<'_> {
        Shared {
            rows: self.rows,
            stride: self.stride(),
            first: self.map.as_mut_ptr().cast(),
            _of: PhantomData,
        }
    }

    /// Closes the gaps between the rows, in place.
    pub fn pack(mut self) -> Floats {
        self.close_gaps();
        Floats::new(Arc::new(self.map), 0..self.rows * self.dim * 4)
    }

    /// Packs the rows in place for as long as `read` runs, which must keep no clone of them.
    pub fn lend<T>(&mut self, read: impl FnOnce(Floats) -> Result<T>) -> Result<T> {
        let rows = self.rows;
        let dim = self.dim;
        let stride = self.stride();
        let stand_in = Self::zeros(0, 1)?.map;
        self.close_gaps();
        let map = Arc::new(std::mem::replace(&mut self.map, stand_in));
        let outcome = read(Floats::new(map.clone(), 0..rows * dim * 4));
        self.map = Arc::into_inner(map).expect("no clone is kept");
        let values = self.padded_mut();
        for row in (0..rows).rev().filter(|_| dim != stride) {
            values.copy_within(row * dim..(row + 1) * dim, row * stride);
            values[row * stride + dim..(row + 1) * stride].fill(0.0);
        }
        outcome
    }

    fn close_gaps(&mut self) {
        let rows = self.rows;
        let dim = self.dim;
        let stride = self.stride();
        let values = self.padded_mut();
        for row in (1..rows).filter(|_| dim != stride) {
            values.copy_within(row * stride..row * stride + dim, row * dim);
        }
    }
}

/// A matrix that threads write without locks (Hogwild).
///
/// It gives out addresses and never references, so the compiler is promised nothing about the rows.
/// Two threads may still update one value at once, which Rust's memory model leaves undefined: it has no
/// atomic vector access. We rely on the hardware, where a load or store never tears a 4-byte lane, so the
/// worst outcome is a lost update, which gradient descent absorbs. No value read this way decides an
/// address or a length.
#[derive(Clone, Copy)]
pub(crate) struct Shared<'a> {
    first: *mut f32,
    rows: usize,
    stride: usize,
    _of: PhantomData<&'a mut Matrix>,
}

// SAFETY: it is an address inside a matrix that is borrowed for as long as it lives. See above for races.
unsafe impl Send for Shared<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Shared<'_> {}

impl Shared<'_> {
    /// Where the rows start, even if there are none.
    #[inline(always)]
    pub fn first_row(self) -> *mut f32 {
        self.first
    }

    /// The address of a row, which is good for the matrix's stride.
    #[inline(always)]
    pub fn row(self, row: usize) -> *mut f32 {
        assert!(row < self.rows, "a row outside the matrix");
        self.first.wrapping_add(row * self.stride)
    }
}

/// The mean of packed rows. It is zero where there are none.
pub(crate) fn mean(rows: &[f32], dim: usize) -> Vec<f32> {
    let mut sums = vec![0.0; dim];
    for row in rows.chunks(dim) {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    sums.iter().map(|sum| (sum / (rows.len() / dim).max(1) as f64) as f32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_closes_the_gaps_between_rows() {
        let mut matrix = Matrix::zeros(3, 2).unwrap();
        (0..3).for_each(|row| matrix.row_mut(row).fill(row as f32));
        let before = matrix.padded().to_vec();
        assert_eq!(matrix.lend(|values| Ok(values.to_vec())).unwrap(), [0.0, 0.0, 1.0, 1.0, 2.0, 2.0]);
        assert_eq!(matrix.padded(), before);
        assert_eq!(*matrix.pack(), [0.0, 0.0, 1.0, 1.0, 2.0, 2.0]);
    }

    /// Only the pages that are written take memory.
    #[test]
    #[ignore = "needs 18 GB of address space"]
    fn rows_past_four_billion_values_are_their_own() {
        let rows = (1 << 32) / 128 + 10;
        let mut matrix = Matrix::zeros(rows, 128).unwrap();
        matrix.row_mut(rows - 1).fill(1.0);
        assert_eq!(matrix.share().row(rows - 1).cast_const(), matrix.row(rows - 1).as_ptr());
        assert_eq!([matrix.row(9)[0], matrix.padded()[(1 << 32) + 9 * 128]], [0.0, 1.0]);
    }
}
