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
}

impl Prepared {
    pub fn new(gpu: Gpu, dim: usize) -> Result<Self> {
        // What the usual job needs. One that the ring cannot take has its own module compiled later.
        Module::load(&gpu, Variant::choose(dim, true).ptx)?;
        Ok(Self { gpu, dim, tuning: Tuning::default() })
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
        assert!(job.centres_per_turn() == 1 && job.thinned_levels == 0, "the kernels do neither");
        let plan = self.plan(&job, weights.input.rows())?;
        Ok(Box::new(Cuda::new(&self.gpu, plan, job, weights)?))
    }

    fn plan(&self, job: &Job, input_rows: usize) -> Result<Plan> {
        Plan::new(&self.gpu, self.tuning, job, input_rows, self.dim)
    }
}
