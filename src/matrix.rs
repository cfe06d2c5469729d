//! Rows of `f32`: [`Matrix`] while they are written, [`Floats`] once they are only read.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::sync::Arc;

use memmap2::MmapMut;

use crate::error::{Error, Result, size};

/// The values in one cache line. Rows are padded to a multiple of this.
pub(crate) const LINE: usize = 16;

/// The most values that a vector may have.
pub(crate) const MAX_DIM: usize = 65_536;

/// Refuses a job that needs more memory than the machine, or the container, has.
pub(crate) fn check_memory(what: &str, bytes: u128) -> Result<()> {
    // Asking costs a few system calls, which small jobs need not pay.
    if bytes < 64 << 20 {
        return Ok(());
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    if memory > 0 && bytes > memory.into() {
        return Err(too_large(what, bytes, &format!("there is {}", size(memory.into()))));
    }
    Ok(())
}

fn too_large(what: &str, bytes: u128, reason: &str) -> Error {
    Error::limit(format!(
        "{what} needs {} of memory, and {reason}; use fewer words or dimensions",
        size(bytes)
    ))
}

/// Rows that start on cache lines. The padding after each row is zero, and kernels keep it so.
pub(crate) struct Matrix {
    map: MmapMut,
    rows: usize,
    dim: usize,
}

impl Matrix {
    /// A matrix of zeros. Its pages take memory only once they are written.
    pub fn zeros(rows: usize, dim: usize) -> Result<Self> {
        let (what, bytes) = (format!("a matrix of {rows} × {dim}"), Self::bytes(rows, dim));
        check_memory(&what, bytes)?;
        let map = MmapMut::map_anon(usize::try_from(bytes).unwrap_or(usize::MAX).max(4 * LINE))
            .map_err(|cause| too_large(&what, bytes, &format!("the system refused it ({cause})")))?;
        // Rows are reached at random, so small pages overflow the TLB. This is only advice.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self { map, rows, dim })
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
        let (stride, dim) = (self.stride(), self.dim);
        &mut self.padded_mut()[row * stride..][..dim]
    }

    pub fn view(&self, rows: Range<usize>) -> View<'_> {
        let stride = self.stride();
        View { values: &self.padded()[rows.start * stride..rows.end * stride], dim: self.dim, stride }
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
        let (rows, dim, stride) = (self.rows, self.dim, self.stride());
        if dim != stride {
            let values = self.padded_mut();
            (1..rows).for_each(|row| values.copy_within(row * stride..row * stride + dim, row * dim));
        }
        Floats::new(Arc::new(self.map), 0..rows * dim * 4)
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

/// Borrowed rows, padded or not.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    values: &'a [f32],
    dim: usize,
    stride: usize,
}

impl<'a> View<'a> {
    /// Rows of `dim` values with nothing between them.
    pub fn packed(values: &'a [f32], dim: usize) -> Self {
        Self { values, dim, stride: dim }
    }

    pub fn rows(self) -> usize {
        self.values.len() / self.stride
    }

    pub fn dim(self) -> usize {
        self.dim
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [f32]> {
        self.values.chunks_exact(self.stride).map(move |row| &row[..self.dim])
    }
}

/// Read-only values that keep their memory alive, be it a mapped file or an allocation. Clones share it.
#[derive(Clone)]
pub(crate) struct Floats {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    bytes: Range<usize>,
}

impl Floats {
    /// The values in `bytes` of `owner`, a range that the caller has checked for bounds and alignment.
    pub fn new(owner: Arc<dyn AsRef<[u8]> + Send + Sync>, bytes: Range<usize>) -> Self {
        Self { owner, bytes }
    }

    pub fn slice(&self, values: Range<usize>) -> Self {
        assert!(values.end <= self.len());
        Self::new(self.owner.clone(), self.bytes.start + 4 * values.start..self.bytes.start + 4 * values.end)
    }
}

impl From<Vec<f32>> for Floats {
    fn from(values: Vec<f32>) -> Self {
        struct Owned(Vec<f32>);
        impl AsRef<[u8]> for Owned {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }
        let bytes = 0..4 * values.len();
        Self::new(Arc::new(Owned(values)), bytes)
    }
}

impl Deref for Floats {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&(*self.owner).as_ref()[self.bytes.clone()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_closes_the_gaps_between_rows() {
        let mut matrix = Matrix::zeros(3, 2).unwrap();
        (0..3).for_each(|row| matrix.row_mut(row).fill(row as f32));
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
