//! Copies to a GPU that the host does not wait for.
//!
//! They go through page-locked memory in two halves. The host waits only if it comes back to a half whose copies have
//! not run yet, and is then a whole half ahead of the device.

use std::ffi::c_void;

use cust::sys;

use super::gpu::Owned;
use super::stream::{GpuEvent, Stream};
use crate::base::error::Result;

/// The size of each half of the staging buffer, in bytes.
const HALF: usize = if cfg!(test) { 4 << 10 } else { 4 << 20 };

pub(super) struct Staging {
    memory: Owned<PageLocked>,
    /// For each half, the end of its last copies.
    copied: [GpuEvent; 2],
    half: usize,
    used: usize,
}

struct PageLocked(*mut c_void);

// SAFETY: it owns its memory, as a `Box` does.
unsafe impl Send for PageLocked {}

impl Drop for PageLocked {
    fn drop(&mut self) {
        // SAFETY: the driver allocated it, and `Owned` has waited for all copies.
        unsafe { sys::cuMemFreeHost(self.0) };
    }
}

impl Staging {
    pub fn new(stream: &Stream) -> Result<Self> {
        let gpu = &stream.gpu;
        let mut memory = std::ptr::null_mut();
        // SAFETY: the driver only writes the pointer.
        gpu.call_raw("lock memory for copies", || unsafe { sys::cuMemAllocHost_v2(&mut memory, 2 * HALF) })?;
        let memory = gpu.own(PageLocked(memory));
        Ok(Self { memory, copied: [GpuEvent::new(gpu)?, GpuEvent::new(gpu)?], half: 0, used: 0 })
    }

    /// Queues a copy of `bytes` to the address `to`.
    ///
    /// # Safety
    /// The device's memory has room for them there, and every call gives the same stream.
    pub unsafe fn send(&mut self, stream: &Stream, bytes: &[u8], to: u64) -> Result<()> {
        for (part, to) in bytes.chunks(HALF).zip((to..).step_by(HALF)) {
            if self.used + part.len() > HALF {
                self.copied[self.half].record(stream)?;
                (self.half, self.used) = (1 - self.half, 0);
                self.copied[self.half].wait()?;
            }
            // SAFETY: the part fits the rest of its half, which no queued copy reads.
            stream.gpu.call_raw("copy memory", || unsafe {
                let staged = self.memory.0.add(self.half * HALF + self.used);
                staged.copy_from_nonoverlapping(part.as_ptr().cast(), part.len());
                sys::cuMemcpyHtoDAsync_v2(to, staged, part.len(), stream.raw())
            })?;
            self.used += part.len();
        }
        Ok(())
    }
}
