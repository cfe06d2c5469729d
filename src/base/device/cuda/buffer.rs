//! Memory on a GPU, and copies to and from it.
//!
//! A copy is queued in a stream, and its method waits for it, so the driver never uses a slice after the borrow ends.

use std::marker::PhantomData;
use std::ptr;

use bytemuck::Pod;
use cust::memory::DeviceBuffer;
use cust::sys::{self, CUDA_MEMCPY2D, CUmemorytype};

use super::gpu::Owned;
use super::stream::Stream;
use crate::base::error::{Result, size};

/// A device pointer, as an argument for a kernel.
#[repr(transparent)]
pub(crate) struct Address<T>(u64, PhantomData<T>);

impl<T> Address<T> {
    /// For an optional array.
    pub const NULL: Self = Self(0, PhantomData);

    pub(super) fn new(raw: u64) -> Self {
        Self(raw, PhantomData)
    }

    pub fn raw(&self) -> u64 {
        self.0
    }
}

/// The shape of a copy between matrices whose rows are padded differently. All are counted in values.
#[derive(Clone, Copy)]
pub(crate) struct CopyShape {
    pub dim: usize,
    pub host_stride: usize,
    pub device_stride: usize,
}

/// An array on a GPU. An empty one has the null address.
pub(crate) struct Buffer<T> {
    bytes: Owned<DeviceBuffer<u8>>,
    _of: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// An array of zeros. The zeroing is queued in `stream`, so other streams must wait for that one first.
    pub fn zeros(stream: &Stream, len: usize) -> Result<Self> {
        let buffer = Self::unwritten(stream, len)?;
        buffer.clear(stream)?;
        Ok(buffer)
    }

    /// An array of any bytes.
    pub(super) fn unwritten(stream: &Stream, len: usize) -> Result<Self> {
        let gpu = &stream.gpu;
        let bytes = len.saturating_mul(size_of::<T>());
        let what = format!("allocate {}", size(bytes as u128));
        // SAFETY: any bytes are a valid `T`.
        let bytes = gpu.call(&what, || unsafe { DeviceBuffer::uninitialized(bytes) })?;
        Ok(Self { bytes: gpu.own(bytes), _of: PhantomData })
    }

    pub fn from_slice(stream: &Stream, values: &[T]) -> Result<Self> {
        let buffer = Self::zeros(stream, values.len())?;
        buffer.write(stream, values)?;
        Ok(buffer)
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / size_of::<T>()
    }

    pub fn address(&self) -> Address<T> {
        Address(self.raw(), PhantomData)
    }

    pub(super) fn raw(&self) -> u64 {
        self.bytes.as_device_ptr().as_raw()
    }

    /// Queues the zeroing of the array, and does not wait for it.
    pub fn clear(&self, stream: &Stream) -> Result<()> {
        self.clear_from(stream, 0)
    }

    /// Clears the values from `first` on.
    pub fn clear_from(&self, stream: &Stream, first: usize) -> Result<()> {
        if first >= self.len() {
            return Ok(());
        }
        let skipped = first * size_of::<T>();
        let start = self.raw() + skipped as u64;
        let bytes = self.bytes.len() - skipped;
        // SAFETY: the range lies in the allocation, which is not freed while work is queued.
        let clear = || unsafe { sys::cuMemsetD8Async(start, 0, bytes, stream.raw()) };
        self.bytes.gpu.call_raw("clear memory", clear)
    }

    /// Overwrites the start of the array.
    pub fn write(&self, stream: &Stream, values: &[T]) -> Result<()> {
        assert!(values.len() <= self.len());
        // SAFETY: both ranges are valid, and `copy` waits while `values` is still borrowed.
        self.copy(stream, values.len(), || unsafe {
            let from = values.as_ptr().cast();
            sys::cuMemcpyHtoDAsync_v2(self.raw(), from, size_of_val(values), stream.raw())
        })
    }

    /// Reads the start of the array.
    pub fn read(&self, stream: &Stream, values: &mut [T]) -> Result<()> {
        self.read_from(stream, 0, values)
    }

    /// Reads the array from the value `first` on.
    pub fn read_from(&self, stream: &Stream, first: usize, values: &mut [T]) -> Result<()> {
        assert!(first + values.len() <= self.len());
        let from = self.raw() + (first * size_of::<T>()) as u64;
        let bytes = size_of_val(values);
        // SAFETY: as in `write`. Any bytes are a valid `T`.
        self.copy(stream, values.len(), || unsafe {
            sys::cuMemcpyDtoHAsync_v2(values.as_mut_ptr().cast(), from, bytes, stream.raw())
        })
    }

    /// Overwrites the first rows. Padding is copied only where both sides have the same.
    pub fn write_rows(&self, stream: &Stream, rows: CopyShape, values: &[T]) -> Result<()> {
        if rows.host_stride == rows.device_stride {
            return self.write(stream, values);
        }
        let copy = CUDA_MEMCPY2D {
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
            srcHost: values.as_ptr().cast(),
            srcPitch: rows.host_stride * size_of::<T>(),
            ..self.describe_copy(rows, values.len())
        };
        // SAFETY: as in `write`; `describe_copy` checked the shape.
        self.copy(stream, values.len(), || unsafe { sys::cuMemcpy2DAsync_v2(&copy, stream.raw()) })
    }

    /// Reads the first rows. Padding is copied only where both sides have the same.
    pub fn read_rows(&self, stream: &Stream, rows: CopyShape, values: &mut [T]) -> Result<()> {
        if rows.host_stride == rows.device_stride {
            return self.read(stream, values);
        }
        let copy = CUDA_MEMCPY2D {
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
            dstHost: values.as_mut_ptr().cast(),
            dstPitch: rows.host_stride * size_of::<T>(),
            ..self.describe_copy(rows, values.len())
        };
        // SAFETY: as in `read`; `describe_copy` checked the shape.
        self.copy(stream, values.len(), || unsafe { sys::cuMemcpy2DAsync_v2(&copy, stream.raw()) })
    }

    /// Describes a copy from this buffer to itself, of the rows in `host_len` values. The caller replaces one side by
    /// the host's memory.
    fn describe_copy(&self, rows: CopyShape, host_len: usize) -> CUDA_MEMCPY2D {
        let height = host_len / rows.host_stride;
        assert!(rows.dim <= rows.host_stride.min(rows.device_stride));
        assert!(height * rows.device_stride <= self.len());
        CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            srcHost: ptr::null(),
            srcDevice: self.raw(),
            srcArray: ptr::null_mut(),
            srcPitch: rows.device_stride * size_of::<T>(),
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            dstHost: ptr::null_mut(),
            dstDevice: self.raw(),
            dstArray: ptr::null_mut(),
            dstPitch: rows.device_stride * size_of::<T>(),
            WidthInBytes: rows.dim * size_of::<T>(),
            Height: height,
        }
    }

    fn copy(&self, stream: &Stream, len: usize, queue: impl FnOnce() -> sys::CUresult) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        self.bytes.gpu.call_raw("copy memory", queue)?;
        stream.wait()
    }
}
