//! Training on an NVIDIA GPU.

use super::{Engine, Job, Weights};
use crate::device::Gpu;
use crate::error::{Error, ErrorKind, Result};

/// A GPU with the kernels for one dimension loaded.
pub(crate) struct Prepared(Gpu);

impl Prepared {
    pub fn new(gpu: Gpu, _dim: usize) -> Result<Self> {
        Ok(Self(gpu))
    }

    pub fn name(&self) -> &str {
        self.0.name()
    }

    pub fn fits(&self, _job: &Job, _input_rows: usize) -> Result<()> {
        Ok(())
    }

    pub fn engine<'a>(self, _job: Job<'a>, _weights: Weights) -> Result<Box<dyn Engine + 'a>> {
        Err(Error::new(ErrorKind::Device, "the CUDA kernels are not written yet; use `--device cpu`"))
    }
}
