//! A GPU's context, and calls within it.
//!
//! The driver keeps a current context for each thread. Every call here pushes its own GPU's context and pops it afterwards.
//! So a [`Gpu`] and all that it owns may move between threads, and PyTorch on the same thread keeps its device.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cust::error::{CudaError, CudaResult};
use cust::sys::{self, CUresult};

use super::card::{Card, checked};
use super::driver::Status;
use crate::base::device::hardware::Specs;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::flags::DEVICE;

/// An open GPU. Clones share it.
#[derive(Clone)]
pub(crate) struct Gpu {
    card: Arc<Card>,
    /// Kept until the process ends, as in the CUDA runtime, because creating a context takes tenths of a second.
    context: Handle<sys::CUcontext>,
    /// The streams that were made through this and its clones. Other libraries have theirs in the same context.
    streams: Arc<Mutex<Vec<Handle<sys::CUstream>>>>,
}

/// The driver's pointer to a context, a stream or an event.
#[derive(Clone, Copy)]
pub(super) struct Handle<T>(pub T);

// SAFETY: the pointer is only a name for the driver, which any thread may use.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<*mut T> {}

/// While it lives, a GPU's context is this thread's current one.
struct Entered;

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: `Gpu::enter` pushed a context on this thread, and the driver only writes the pointer.
        unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
    }
}

pub(super) fn succeeded(status: CUresult) -> CudaResult<()> {
    (status == CUresult::CUDA_SUCCESS).then_some(()).ok_or(CudaError::UnknownError)
}

impl Gpu {
    pub fn open(ordinal: u32) -> Result<Self> {
        let card = Card::find(ordinal)?;
        let mut context = null_mut();
        // SAFETY: the driver only writes the pointer. cust's `Context::new` would also make the context current.
        checked(succeeded(unsafe { sys::cuDevicePrimaryCtxRetain(&mut context, card.device.as_raw()) }))?;
        Ok(Self { card: card.into(), context: Handle(context), streams: Arc::default() })
    }

    pub(super) fn ordinal(&self) -> u32 {
        self.card.ordinal
    }

    pub fn name(&self) -> &str {
        &self.card.name
    }

    pub fn specs(&self) -> Specs {
        self.card.specs
    }

    /// The bytes that may be allocated now. A margin is subtracted, since the driver rounds each allocation up
    /// and needs memory of its own to launch a kernel.
    pub fn free_memory(&self) -> Result<usize> {
        let (free, _total) = self.call("report its memory", cust::memory::mem_get_info)?;
        Ok(free - (free / 8).min(256 << 20))
    }

    /// Calls the driver in this GPU's context. A failure reads "NAME failed to `what`".
    pub(super) fn call<T>(&self, what: &str, call: impl FnOnce() -> CudaResult<T>) -> Result<T> {
        self.enter().and_then(|_entered| call()).map_err(|_| {
            let status = Status::last_failure();
            let kind = if status == Status::OUT_OF_MEMORY { ErrorKind::Limit } else { ErrorKind::Device };
            let name = self.name();
            let cause = status.explain();
            Error::new(kind, format!("{name} failed to {what}: {cause}, or use `{}`", DEVICE.to("cpu")))
        })
    }

    /// As [`call`](Self::call), for the functions that cust does not wrap.
    pub(super) fn call_raw(&self, what: &str, call: impl FnOnce() -> CUresult) -> Result<()> {
        self.call(what, || succeeded(call()))
    }

    fn enter(&self) -> CudaResult<Entered> {
        // SAFETY: the context is never released.
        succeeded(unsafe { sys::cuCtxPushCurrent_v2(self.context.0) }).map(|()| Entered)
    }

    /// Until it is removed, no handle is released before the work in `stream` has ended.
    pub(super) fn add_stream(&self, stream: sys::CUstream) {
        self.streams().push(Handle(stream));
    }

    pub(super) fn remove_stream(&self, stream: sys::CUstream) {
        self.streams().retain(|own| own.0 != stream);
    }

    fn streams(&self) -> MutexGuard<'_, Vec<Handle<sys::CUstream>>> {
        self.streams.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn own<T>(&self, handle: T) -> Owned<T> {
        Owned { handle: ManuallyDrop::new(handle), gpu: self.clone() }
    }
}

/// A handle, which is released in its own context once no queued work can need it.
pub(super) struct Owned<T> {
    handle: ManuallyDrop<T>,
    pub gpu: Gpu,
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.handle
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // These fail only where the context is broken, and then nothing runs in it.
        let Ok(_entered) = self.gpu.enter() else { return };
        for stream in self.gpu.streams().iter() {
            // SAFETY: a stream is removed from the list before it is destroyed.
            unsafe { sys::cuStreamSynchronize(stream.0) };
        }
        // SAFETY: nothing uses the handle after this.
        unsafe { ManuallyDrop::drop(&mut self.handle) }
    }
}
