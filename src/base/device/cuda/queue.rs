//! A stream with its own memory, for work that is made of many small launches.
//!
//! Nothing that is queued returns an error. The first failure is kept, all later work is skipped, and
//! [`Queue::check`] reports it. So whatever is read back counts only once that has been called.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;
use cust::sys;

use super::buffer::{Address, Buffer};
use super::gpu::Gpu;
use super::kernel::{KernelParameters, Module};
use super::pool::Pool;
use super::staging::Staging;
use super::stream::Stream;
use crate::base::error::{Error, Result};
use crate::base::flags::{BATCH, DEVICE};

/// The bytes of a value of an [`GpuArray`].
const WORD: usize = 4;

/// Clones share the queue, and so can threads.
#[derive(Clone)]
pub(crate) struct Queue {
    state: Arc<Mutex<State>>,
    turn: Arc<Mutex<()>>,
    multiprocessors: usize,
    /// Tests turn it off, so that the simulator sees each array's bounds, and which values were never written.
    is_pooled: bool,
}

struct State {
    stream: Stream,
    module: Module,
    pool: Pool,
    staging: Staging,
    failure: Option<Error>,
}

/// Floats or ids on a GPU. Clones share them.
#[derive(Clone)]
pub(crate) struct GpuArray(Arc<Memory>);

struct Memory {
    queue: Queue,
    addresses: Range<u64>,
    len: usize,
    /// The array's own allocation, unless the array lies in the pool. The mutex lets threads share the buffer.
    own: Option<Mutex<Buffer<u32>>>,
}

impl Queue {
    /// For the kernels of `ptx`.
    pub fn new(gpu: &Gpu, ptx: &'static str) -> Result<Self> {
        let stream = Stream::new(gpu)?;
        let module = Module::load(gpu, ptx)?;
        let state =
            State { staging: Staging::new(&stream)?, stream, module, pool: Pool::default(), failure: None };
        let multiprocessors = gpu.specs().multiprocessors as usize;
        Ok(Self { state: Arc::new(state.into()), turn: Arc::default(), multiprocessors, is_pooled: true })
    }

    #[cfg(test)]
    pub fn without_pool(self) -> Self {
        Self { is_pooled: false, ..self }
    }

    /// Chooses kernels as for a card with so many multiprocessors.
    #[cfg(test)]
    pub fn with_multiprocessors(self, multiprocessors: usize) -> Self {
        Self { multiprocessors, ..self }
    }

    pub fn multiprocessors(&self) -> usize {
        self.multiprocessors
    }

    /// Fails if any work has failed so far. It does not wait.
    pub fn check(&self) -> Result<()> {
        self.lock().failure.as_ref().map_or(Ok(()), |error| Err(Error::new(error.kind(), error.to_string())))
    }

    /// Threads that each hold this for a whole pass need the memory of one pass between them.
    pub fn take_turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An array from the pool, for a kernel to write.
    pub fn array(&self, len: usize) -> GpuArray {
        if !self.is_pooled || len == 0 {
            return self.allocate(len);
        }
        let addresses = self.attempt(|state| state.pool.take(&state.stream, (WORD * len) as u64));
        GpuArray(Memory { queue: self.clone(), addresses: addresses.unwrap_or(0..0), len, own: None }.into())
    }

    /// A copy of `values` in the pool.
    pub fn upload<T: Pod>(&self, values: &[T]) -> GpuArray {
        self.array(size_of_val(values) / WORD).filled(values)
    }

    /// A copy of `values` that is to last, in an allocation of its own.
    pub fn keep<T: Pod>(&self, values: &[T]) -> GpuArray {
        self.allocate(size_of_val(values) / WORD).filled(values)
    }

    /// Zeros that are to last.
    pub fn zeros(&self, len: usize) -> GpuArray {
        let array = self.allocate(len);
        // SAFETY: the range is the array's.
        array.call("clear memory", |stream| unsafe {
            sys::cuMemsetD8Async(array.raw(), 0, WORD * len, stream)
        });
        array
    }

    /// Queues a launch, unless it has no blocks.
    ///
    /// # Safety
    /// As for [`Kernel::launch`](super::Kernel::launch).
    pub unsafe fn launch(&self, name: &'static str, blocks: usize, parameters: &impl KernelParameters) {
        self.attempt(|state| match i32::try_from(blocks) {
            Ok(0) => Ok(()),
            // SAFETY: the caller's promise. An array that has no memory has ended all launches.
            Ok(blocks) => unsafe {
                state.module.kernel(name).launch(&state.stream, blocks as u32, parameters)
            },
            Err(_) => Err(Error::limit(format!(
                "a batch is too large for a GPU; use a smaller {BATCH}, or `{}`",
                DEVICE.to("cpu")
            ))),
        });
    }

    fn allocate(&self, len: usize) -> GpuArray {
        let buffer =
            (len > 0).then(|| self.attempt(|state| state.pool.allocate(&state.stream, len))).flatten();
        let start = buffer.as_ref().map_or(0, Buffer::raw);
        GpuArray(
            Memory { queue: self.clone(), addresses: start..start, len, own: buffer.map(Mutex::new) }.into(),
        )
    }

    fn attempt<T>(&self, work: impl FnOnce(&mut State) -> Result<T>) -> Option<T> {
        let mut state = self.lock();
        if state.failure.is_some() {
            return None;
        }
        work(&mut state).map_err(|error| state.failure = Some(error)).ok()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl GpuArray {
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    pub fn len(&self) -> usize {
        self.0.len
    }

    /// The address of the value `first`.
    pub fn at(&self, first: usize) -> Address<u32> {
        Address::new(self.raw() + (WORD * first) as u64)
    }

    /// Waits for the values. After a failure they mean nothing.
    pub fn to_vec(&self) -> Vec<f32> {
        let mut values = vec![0.0; self.len()];
        self.queue().attempt(|State { stream, .. }| {
            let to = values.as_mut_ptr().cast();
            let bytes = WORD * self.len();
            // SAFETY: both ranges are valid, and the copy is waited for.
            let copy = || unsafe { sys::cuMemcpyDtoHAsync_v2(to, self.raw(), bytes, stream.raw()) };
            if bytes == 0 { Ok(()) } else { stream.gpu.call_raw("copy memory", copy).and(stream.wait()) }
        });
        values
    }

    /// A copy that is to last.
    pub fn duplicate(&self) -> Self {
        let copy = self.queue().allocate(self.len());
        let bytes = WORD * self.len();
        // SAFETY: both arrays have that many bytes.
        self.call("copy memory", |stream| unsafe {
            sys::cuMemcpyDtoDAsync_v2(copy.raw(), self.raw(), bytes, stream)
        });
        copy
    }

    fn filled<T: Pod>(self, values: &[T]) -> Self {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        assert_eq!(bytes.len(), WORD * self.len());
        // SAFETY: the array has that many bytes.
        self.queue().attempt(|state| unsafe { state.staging.send(&state.stream, bytes, self.raw()) });
        self
    }

    /// Calls the driver with the queue's stream, unless the array is empty.
    fn call(&self, what: &str, call: impl FnOnce(sys::CUstream) -> sys::CUresult) {
        if self.len() > 0 {
            self.queue().attempt(|State { stream, .. }| stream.gpu.call_raw(what, || call(stream.raw())));
        }
    }

    fn raw(&self) -> u64 {
        self.0.addresses.start
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.own.is_none() && !self.addresses.is_empty() {
            self.queue.lock().pool.give_back(self.addresses.clone());
        }
    }
}

/// Arrays are equal if they share their memory.
impl PartialEq for GpuArray {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for GpuArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} values on a GPU", self.len())
    }
}
