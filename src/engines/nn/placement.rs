//! Moving a network between the CPU and a GPU. An operation runs on the device that its input lies on.

use std::ops::Deref;

use super::batch::Batch;
use super::cpu::Cpu;
use super::cuda;
use super::ops::Ops;
use super::parameter::{Parameter, Weights};
use crate::base::device::{Device, Gpu, GpuArray, Queue};
use crate::base::error::Result;

/// A queue for inference on `device`, if that is a GPU. `auto` takes the CPU.
pub(crate) fn queue_for(device: Device) -> Result<Option<Queue>> {
    let Device::Cuda(ordinal) = device else { return Ok(None) };
    cuda::queue(&Gpu::open(ordinal)?).map(Some)
}

/// The queue of the GPU that `network` is on, if it is on one.
pub(crate) fn queue_of(network: &dyn Weights) -> Option<Queue> {
    Some(network.parameters().first()?.array()?.queue().clone())
}

/// Copies `network` to the GPU of `queue`, where it then runs. With none, or if that fails, it runs on the CPU.
pub(crate) fn move_to(network: &mut dyn Weights, queue: Option<&Queue>) -> Result<()> {
    leave_gpu(network);
    let Some(queue) = queue else { return Ok(()) };
    for parameter in network.parameters_mut() {
        parameter.set_array(queue.keep(parameter.values()));
    }
    queue.check().inspect_err(|_| leave_gpu(network))
}

/// Brings `network` back to the CPU, with the values that it has learned on a GPU. If the GPU fails, the values on
/// the CPU stay as they were.
pub(super) fn fetch(network: &mut dyn Weights) -> Result<()> {
    let Some(queue) = queue_of(network) else { return Ok(()) };
    let learned = Vec::from_iter(network.parameters().into_iter().map(Parameter::fetched));
    queue.check()?;
    for (parameter, values) in network.parameters_mut().into_iter().zip(learned) {
        parameter.load(values.into());
    }
    leave_gpu(network);
    Ok(())
}

fn leave_gpu(network: &mut dyn Weights) {
    for parameter in network.parameters_mut() {
        // A step that failed leaves the rows that it touched.
        parameter.clear_gradient();
        parameter.on_gpu = None;
    }
}

/// The operations of the CPU, or of a GPU.
pub(crate) struct Backend(Option<Queue>);

impl Backend {
    fn of(array: Option<&GpuArray>) -> Self {
        Self(array.map(|array| array.queue().clone()))
    }
}

impl Deref for Backend {
    type Target = dyn Ops;

    fn deref(&self) -> &Self::Target {
        match &self.0 {
            None => &Cpu,
            #[cfg(feature = "cuda")]
            Some(queue) => queue,
            #[cfg(not(feature = "cuda"))]
            Some(queue) => queue.never(),
        }
    }
}

impl Batch {
    pub(crate) fn ops(&self) -> Backend {
        Backend::of(self.array())
    }
}

impl Parameter {
    pub(crate) fn ops(&self) -> Backend {
        Backend::of(self.array())
    }
}
