//! Stand-ins for the GPU's networks in a build without the `cuda` feature. The types are uninhabited.

use super::batch::{Batch, Ids};
use super::embedding::Embedding;
use super::layer::Pass;
use super::optimizer::OptimizerOptions;
use super::parameter::Weights;
use super::stage::Stage;
use crate::device::Gpu;
use crate::error::Result;

pub(crate) enum Predictor {}

impl Predictor {
    pub fn new(gpu: &Gpu, _: &dyn Weights, _: super::embedding::Lookup, _: Vec<Stage>) -> Result<Self> {
        match *gpu {}
    }

    pub fn probabilities(&mut self, _: &Ids) -> Result<Batch> {
        match *self {}
    }
}

pub(crate) enum Learner {}

impl Learner {
    pub fn new(
        gpu: &Gpu,
        _: &Embedding,
        _: &dyn Weights,
        _: Vec<Stage>,
        _: &[f32],
        _: OptimizerOptions,
    ) -> Result<Self> {
        match *gpu {}
    }

    pub fn learn(&mut self, _: &Ids, _: &[u32], _: &mut Pass) -> Result<f64> {
        match *self {}
    }

    pub fn download(&mut self, _: &mut dyn Weights) -> Result<()> {
        match *self {}
    }
}
