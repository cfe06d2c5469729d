//! The CUDA engine of a build without the `cuda` feature, which has no [`Gpu`] to make one from.

use std::marker::PhantomData;

use super::{Aggregate, Engine, Job, VectorWeights};
use crate::base::device::Gpu;
use crate::base::error::Result;

pub(crate) fn compile_kernels(gpu: &Gpu, _dim: usize, _ring: bool) -> Result<()> {
    match *gpu {}
}

pub(crate) struct DeviceModel<'a>(Gpu, PhantomData<Job<'a>>);

impl<'a> DeviceModel<'a> {
    pub fn new(gpu: &Gpu, _job: Job<'a>, _weights: &VectorWeights) -> Result<Self> {
        match *gpu {}
    }

    pub fn into_engine(self, _weights: VectorWeights) -> Box<dyn Engine + 'a> {
        match self.0 {}
    }
}

pub(crate) enum GpuInferrer {}

impl GpuInferrer {
    pub fn new(gpu: &Gpu, _job: &Job, _weights: &VectorWeights) -> Result<Self> {
        match *gpu {}
    }

    pub fn vectors<A: Iterator<Item = Aggregate>>(
        &self,
        _job: &Job,
        _documents: &[&[u32]],
        _keeps_all: bool,
        _plan: impl Fn(&[u32]) -> A,
    ) -> Result<Vec<Vec<f32>>> {
        match *self {}
    }
}
