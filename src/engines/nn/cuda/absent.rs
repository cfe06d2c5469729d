//! Stand-ins for the GPU's part in a build without the `cuda` feature, which has no [`Gpu`] and no [`Queue`].

use super::optimizer;
use super::optimizer::OptimizerOptions;
use super::parameter::Weights;
use crate::base::device::{Gpu, Queue};
use crate::base::error::Result;

pub(crate) fn queue(gpu: &Gpu) -> Result<Queue> {
    match *gpu {}
}

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) fn compile_kernels(gpu: &Gpu) -> Result<()> {
    match *gpu {}
}

pub(super) enum GpuOptimizer {}

impl GpuOptimizer {
    #[expect(clippy::new_ret_no_self)]
    pub fn new(queue: Queue, _: OptimizerOptions, _: &mut dyn Weights) -> Result<optimizer::Optimizer> {
        queue.never()
    }
}
