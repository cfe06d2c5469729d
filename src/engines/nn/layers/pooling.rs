//! Pooling, which turns a sequence into one row.

use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::parameter::Weights;

/// Gives each sequence the greatest value of each column, or zeros if it is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaxPool;

/// Gives each sequence the mean of its rows, or zeros if it is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct MeanPool;

impl Weights for MaxPool {}

impl Layer for MaxPool {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let (output, winners) = input.ops().max_pool(&input);
        pass.save((input, winners));
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let (input, winners) = pass.restore();
        gradient.ops().max_pool_backward(&gradient, &input, winners)
    }
}

impl Weights for MeanPool {}

impl Layer for MeanPool {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let output = input.ops().mean_pool(&input);
        pass.save(input);
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        gradient.ops().mean_pool_backward(&gradient, &pass.restore())
    }
}
