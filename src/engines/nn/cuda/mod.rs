//! The operations of [`ops`](super::ops) on an NVIDIA GPU, and its optimiser. The kernels are in `ptx/layers.cu`.
//!
//! A kernel never changes a batch that another may share: it writes a new one, from the pool of the [`Queue`].
//! The array of a batch holds its rows times its width, and that of a parameter or a gradient all of its values. The
//! safety of each launch rests on that.

mod attention;
mod kernels;
mod losses;
mod lstm;
mod norms;
mod optimizer;
mod pointwise;
mod products;
mod sequences;
#[cfg(test)]
mod tests;

pub(super) use self::optimizer::GpuOptimizer;
use crate::base::device::cuda::Module;
use crate::base::device::{Gpu, Queue};
use crate::base::error::Result;

/// A queue that networks can be sent to.
pub(crate) fn queue(gpu: &Gpu) -> Result<Queue> {
    Queue::new(gpu, kernels::PTX)
}

/// Has the driver compile the kernels, which [`queue`] would otherwise wait for.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) fn compile_kernels(gpu: &Gpu) -> Result<()> {
    Module::load(gpu, kernels::PTX).map(drop)
}
