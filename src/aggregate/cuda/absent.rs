//! The CUDA engine of a build without the `cuda` feature, which has no [`Gpu`] to make one from.

use super::{Engine, Job, Weights};
use crate::device::Gpu;
use crate::error::Result;

pub(crate) struct Prepared(Gpu);

impl Prepared {
    pub fn new(gpu: Gpu, _dim: usize) -> Result<Self> {
        match gpu {}
    }

    pub fn name(&self) -> &str {
        self.0.name()
    }

    pub fn fits(&self, _job: &Job, _input_rows: usize) -> Result<()> {
        match self.0 {}
    }

    pub fn engine<'a>(self, _job: Job<'a>, _weights: Weights) -> Result<Box<dyn Engine + 'a>> {
        match self.0 {}
    }
}
