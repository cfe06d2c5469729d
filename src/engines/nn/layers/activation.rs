//! Activation functions as layers.

use crate::engines::nn::batch::Batch;
use crate::engines::nn::kinds::Activation;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::parameter::Weights;

impl Weights for Activation {}

impl Layer for Activation {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let output = input.ops().activate(*self, input);
        pass.save(output.clone());
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        gradient.ops().activate_backward(*self, gradient, &pass.restore())
    }
}
