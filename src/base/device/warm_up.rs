//! The start of a GPU while a job's input is read.

use std::thread::JoinHandle;

use super::{Device, Gpu, check_device};
use crate::base::error::Result;

/// A GPU that is starting on another thread. Any failure there comes again when the job uses it.
pub(crate) struct GpuWarmUp(Option<JoinHandle<Result<()>>>);

impl GpuWarmUp {
    /// Only a GPU that was asked for by name is started, and one that is not there is an error at once. Under
    /// `auto`, only the input can tell whether the driver should be touched.
    pub fn start(device: Device, compile: impl FnOnce(&Gpu) -> Result<()> + Send + 'static) -> Result<Self> {
        check_device(device)?;
        let Device::Cuda(ordinal) = device else { return Ok(Self(None)) };
        Ok(Self(Some(std::thread::spawn(move || compile(&Gpu::open(ordinal)?)))))
    }
}

impl Drop for GpuWarmUp {
    /// The driver must not be starting while the process ends.
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}
