//! A matrix on the device, which exchanges single rows with its copy on the host. The kernels are in
//! `ptx/transfer.cu`.

use crate::base::device::Gpu;
use crate::base::device::cuda::{Address, Buffer, CopyShape, Module, Stream, parameters};
use crate::base::error::Result;
use crate::base::matrix::Matrix;

pub(super) const PTX: &str = include_str!("../../../../ptx/transfer.ptx");

/// The most values in one copy of chosen rows.
const PACKED_VALUES: usize = 1 << 20;

/// The most blocks that look for changed rows.
const BLOCKS: usize = 1 << 13;

parameters! {
    struct FindChanged {
        matrix: Address<f32>,
        rows: u32,
        stride: u32,
        checksums: Address<u64>,
        changed: Address<u32>,
        count: Address<u32>,
    }
}

parameters! {
    struct CopyRows {
        matrix: Address<f32>,
        stride: u32,
        rows: Address<u32>,
        packed: Address<f32>,
        dim: u32,
        unpack: u32,
    }
}

pub(super) struct DeviceMatrix {
    values: Buffer<f32>,
    shape: CopyShape,
    module: Module,
    /// Of each row, when the host's copy of it was last the same.
    checksums: Buffer<u64>,
    /// A list of row numbers, its length, and the values of some of those rows.
    rows: Buffer<u32>,
    count: Buffer<u32>,
    packed: Buffer<f32>,
}

impl DeviceMatrix {
    /// The device memory that a matrix takes.
    pub fn bytes(rows: usize, dim: usize, stride: usize) -> u128 {
        rows as u128 * (4 * stride as u128 + 12) + 4 * (packed_rows(rows, dim) * dim) as u128
    }

    /// A copy of `host`, with `stride` values from one row to the next.
    pub fn new(gpu: &Gpu, stream: &Stream, host: &Matrix, stride: usize) -> Result<Self> {
        let (rows, dim) = (host.rows(), host.dim());
        let matrix = Self {
            values: Buffer::zeros(stream, rows * stride)?,
            shape: CopyShape { dim, host_stride: host.stride(), device_stride: stride },
            module: Module::load(gpu, PTX)?,
            checksums: Buffer::zeros(stream, rows)?,
            rows: Buffer::zeros(stream, rows)?,
            count: Buffer::zeros(stream, 1)?,
            packed: Buffer::zeros(stream, packed_rows(rows, dim) * dim)?,
        };
        matrix.values.write_rows(stream, matrix.shape, host.padded())?;
        matrix.find_changed(stream).map(|()| matrix)
    }

    pub fn address(&self) -> Address<f32> {
        self.values.address()
    }

    pub fn download_all(&self, stream: &Stream, host: &mut Matrix) -> Result<()> {
        self.values.read_rows(stream, self.shape, host.padded_mut())
    }

    /// Copies the rows that kernels have changed to `host`.
    pub fn download_changed(&self, stream: &Stream, host: &mut Matrix) -> Result<()> {
        self.find_changed(stream)?;
        let mut count = [0];
        self.count.read(stream, &mut count)?;
        let mut changed = vec![0; count[0] as usize];
        self.rows.read(stream, &mut changed)?;
        let dim = self.shape.dim;
        let mut packed = Vec::new();
        for rows in changed.chunks(self.packed.len() / dim) {
            self.copy_rows(stream, rows, false)?;
            packed.resize(rows.len() * dim, 0.0);
            self.packed.read(stream, &mut packed)?;
            for (&row, values) in rows.iter().zip(packed.chunks(dim)) {
                host.row_mut(row as usize).copy_from_slice(values);
            }
        }
        Ok(())
    }

    /// Copies these rows from `host`, which agrees with the device in all others.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub fn upload(&self, stream: &Stream, host: &Matrix, rows: &[u32]) -> Result<()> {
        for rows in rows.chunks(self.packed.len() / self.shape.dim) {
            let values: Vec<_> = rows.iter().map(|&row| host.row(row as usize)).collect();
            self.packed.write(stream, &values.concat())?;
            self.copy_rows(stream, rows, true)?;
        }
        // Only for the checksums.
        self.find_changed(stream)
    }

    fn find_changed(&self, stream: &Stream) -> Result<()> {
        let rows = self.checksums.len();
        let parameters = FindChanged {
            matrix: self.address(),
            rows: rows as u32,
            stride: self.shape.device_stride as u32,
            checksums: self.checksums.address(),
            changed: self.rows.address(),
            count: self.count.address(),
        };
        self.count.clear(stream)?;
        // SAFETY: the checksums and the list have a place for each row.
        unsafe {
            self.module.kernel("find_changed").launch(stream, rows.clamp(1, BLOCKS) as u32, &parameters)
        }
    }

    fn copy_rows(&self, stream: &Stream, rows: &[u32], unpack: bool) -> Result<()> {
        assert!(rows.len() * self.shape.dim <= self.packed.len());
        assert!(rows.iter().all(|&row| (row as usize) < self.checksums.len()));
        self.rows.write(stream, rows)?;
        let parameters = CopyRows {
            matrix: self.address(),
            stride: self.shape.device_stride as u32,
            rows: self.rows.address(),
            packed: self.packed.address(),
            dim: self.shape.dim as u32,
            unpack: unpack.into(),
        };
        // SAFETY: the rows were checked above.
        unsafe { self.module.kernel("copy_rows").launch(stream, rows.len() as u32, &parameters) }
    }
}

fn packed_rows(rows: usize, dim: usize) -> usize {
    (rows / 8).min(PACKED_VALUES / dim).max(1)
}

#[test]
fn every_entry_point_takes_what_its_wrapper_passes() {
    use crate::base::device::cuda::KernelParameters;

    let source = include_str!("../../../../ptx/transfer.cu");
    FindChanged::assert_matches(PTX, "find_changed", source, " find_changed(");
    CopyRows::assert_matches(PTX, "copy_rows", source, " copy_rows(");
    assert_eq!(PTX.matches(".entry ").count(), 2);
}
