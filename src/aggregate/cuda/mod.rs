//! Training on an NVIDIA GPU, with one warp-sized block for an aggregate. The kernels are in `ptx/`.

mod damping;
mod engine;
mod feed;
mod kernels;
mod plan;
#[cfg(test)]
mod tests;

use self::engine::Cuda;
use self::kernels::Variant;
use self::plan::{Plan, Tuning};
use super::{Engine, Job, Weights};
use crate::device::Gpu;
use crate::device::cuda::Module;
use crate::error::Result;

/// A GPU with the kernels for one dimension compiled. That takes time but no corpus, so it can go on while
/// the corpus is read.
pub(crate) struct Prepared {
    gpu: Gpu,
    dim: usize,
    tuning: Tuning,
    /// What the usual job of this dimension needs. Any other has its own compiled later.
    variant: &'static Variant,
    module: Module,
}

impl Prepared {
    pub fn new(gpu: Gpu, dim: usize) -> Result<Self> {
        Self::tuned(gpu, dim, Tuning::default())
    }

    fn tuned(gpu: Gpu, dim: usize, tuning: Tuning) -> Result<Self> {
        let variant = Variant::choose(dim, tuning.ring);
        let module = Module::load(&gpu, variant.ptx)?;
        Ok(Self { gpu, dim, tuning, variant, module })
    }

    pub fn name(&self) -> &str {
        self.gpu.name()
    }

    /// Refuses a model that is larger than the GPU's free memory. The corpus may have any size.
    pub fn fits(&self, job: &Job, input_rows: usize) -> Result<()> {
        self.plan(job, input_rows).map(drop)
    }

    /// Moves the job to the GPU.
    pub fn engine<'a>(self, job: Job<'a>, weights: Weights) -> Result<Box<dyn Engine + 'a>> {
        assert!(weights.input.dim() == self.dim && weights.output.dim() == self.dim);
        let plan = self.plan(&job, weights.input.rows())?;
        let is_loaded = std::ptr::eq(plan.variant, self.variant);
        let module = if is_loaded { self.module } else { Module::load(&self.gpu, plan.variant.ptx)? };
        Ok(Box::new(Cuda::new(&self.gpu, &module, plan, job, weights)?))
    }

    fn plan(&self, job: &Job, input_rows: usize) -> Result<Plan> {
        Plan::new(&self.gpu, self.tuning, job, input_rows, self.dim)
    }
}
