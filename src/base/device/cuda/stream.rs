//! Queues of work on a GPU.

use cust::event::EventFlags;
use cust::stream::StreamFlags;

use super::gpu::{Gpu, Owned};
use crate::base::error::Result;

/// Work on one stream runs in order, and concurrently with that of other streams.
pub(crate) struct Stream(pub(super) Owned<cust::stream::Stream>);

impl Stream {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        // Without this flag, it would take turns with the default stream, which PyTorch uses.
        let stream =
            gpu.call("create a stream", || cust::stream::Stream::new(StreamFlags::NON_BLOCKING, None))?;
        gpu.add_stream(stream.as_inner());
        Ok(Self(gpu.own(stream)))
    }

    /// Waits for all that is queued. A kernel's fault is reported here.
    pub fn wait(&self) -> Result<()> {
        self.0.gpu.call("finish its work", || self.0.synchronize())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // This fails only where the context is broken, and then nothing runs in it.
        let _ = self.wait();
        self.0.gpu.remove_stream(self.0.as_inner());
    }
}

/// A place in a stream's queue, which the host can wait for.
pub(crate) struct GpuEvent(Owned<cust::event::Event>);

impl GpuEvent {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let event = gpu.call("create an event", || cust::event::Event::new(EventFlags::DISABLE_TIMING))?;
        Ok(Self(gpu.own(event)))
    }

    /// Moves the event to the end of the stream's queue.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        self.0.gpu.call("record an event", || self.0.record(&stream.0))
    }

    /// Waits for the work that was queued before the event. It returns at once if the event was never recorded.
    pub fn wait(&self) -> Result<()> {
        self.0.gpu.call("finish its work", || self.0.synchronize())
    }
}
