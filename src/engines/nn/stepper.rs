//! What the training loop needs of an optimiser, on either device.

use super::optimizer::Optimizer;
use super::parameter::Weights;
use crate::base::error::Result;

pub(super) trait Stepper {
    /// A copy of one parameter's values.
    type Values;

    /// How many steps are taken before their losses are read. Reading makes the host wait for a GPU.
    const STEPS_AHEAD: usize;

    /// Takes a step, and clears the gradients.
    fn step(&mut self, network: &mut dyn Weights);

    /// Gives `network` the weights to validate and keep: the moving average if there is one, or else the latest.
    /// Returns whether they are all finite.
    fn publish(&self, network: &mut dyn Weights) -> bool;

    fn copy(network: &dyn Weights) -> Vec<Self::Values>;

    fn swap(network: &mut dyn Weights, weights: &mut [Self::Values]);

    /// Fails if the device has.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

impl Stepper for Optimizer {
    type Values = Vec<f32>;

    const STEPS_AHEAD: usize = 1;

    fn step(&mut self, network: &mut dyn Weights) {
        Optimizer::step(self, network);
    }

    fn publish(&self, network: &mut dyn Weights) -> bool {
        self.use_average(network);
        // The fold does not stop at the first bad value, so that it can be vectorised.
        let is_finite = |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
        network.parameters().iter().all(|parameter| is_finite(parameter.values()))
    }

    fn copy(network: &dyn Weights) -> Vec<Vec<f32>> {
        network.parameters().iter().map(|parameter| parameter.values().to_vec()).collect()
    }

    fn swap(network: &mut dyn Weights, weights: &mut [Vec<f32>]) {
        for (parameter, values) in network.parameters_mut().into_iter().zip(weights) {
            parameter.values_mut().swap_with_slice(values);
        }
    }
}
