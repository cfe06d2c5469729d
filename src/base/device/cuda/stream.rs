//! Queues of work on a GPU.
//!
//! These do not use cust's types. Its streams take turns with the default stream, which PyTorch uses, whatever their flags.

use std::ptr::null_mut;

use cust::sys::{self, CUevent_flags, CUstream_flags};

use super::gpu::{Gpu, Handle, Owned};
use crate::base::error::Result;

/// Work on one stream runs in order, and concurrently with that of other streams.
pub(crate) struct Stream {
    raw: Handle<sys::CUstream>,
    pub(super) gpu: Gpu,
}

impl Stream {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut raw = null_mut();
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the driver only writes the pointer.
        gpu.call_raw("create a stream", || unsafe { sys::cuStreamCreateWithPriority(&mut raw, flags, 0) })?;
        gpu.add_stream(raw);
        Ok(Self { raw: Handle(raw), gpu: gpu.clone() })
    }

    pub(super) fn raw(&self) -> sys::CUstream {
        self.raw.0
    }

    /// Waits for all that is queued. A kernel's fault is reported here.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        self.gpu.call_raw("finish its work", || unsafe { sys::cuStreamSynchronize(self.raw()) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // These fail only where the context is broken, and then nothing runs in it.
        let _ = self.wait();
        self.gpu.remove_stream(self.raw());
        // SAFETY: nothing names the stream after this.
        let _ = self.gpu.call_raw("end a stream", || unsafe { sys::cuStreamDestroy_v2(self.raw()) });
    }
}

/// A place in a stream's queue, which the host can wait for.
pub(crate) struct GpuEvent(Owned<RawEvent>);

struct RawEvent(Handle<sys::CUevent>);

impl Drop for RawEvent {
    fn drop(&mut self) {
        // SAFETY: the driver made it, and `Owned` has entered its context.
        unsafe { sys::cuEventDestroy_v2(self.0.0) };
    }
}

impl GpuEvent {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut raw = null_mut();
        let flags = CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the driver only writes the pointer.
        gpu.call_raw("create an event", || unsafe { sys::cuEventCreate(&mut raw, flags) })?;
        Ok(Self(gpu.own(RawEvent(Handle(raw)))))
    }

    fn raw(&self) -> sys::CUevent {
        let RawEvent(Handle(raw)) = *self.0;
        raw
    }

    /// Moves the event to the end of the stream's queue.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both are alive.
        self.0.gpu.call_raw("record an event", || unsafe { sys::cuEventRecord(self.raw(), stream.raw()) })
    }

    /// Waits for the work that was queued before the event. It returns at once if the event was never recorded.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event lives as long as `self`.
        self.0.gpu.call_raw("finish its work", || unsafe { sys::cuEventSynchronize(self.raw()) })
    }
}
