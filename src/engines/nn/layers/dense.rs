//! The fully connected layer.

use crate::base::random::Random;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::parameter::{Parameter, Role, weights};

/// Multiplies each row by a matrix, and adds a bias.
#[derive(Clone, Debug)]
pub struct Dense {
    /// A row for each output.
    pub(crate) weight: Parameter,
    pub(crate) bias: Parameter,
}

impl Dense {
    /// A layer from rows of `inputs` values to rows of `outputs`.
    pub fn new(inputs: usize, outputs: usize, random: &mut Random) -> Self {
        let weight = Parameter::weight("weight", inputs, outputs, random);
        Self { weight, bias: Parameter::filled("bias", Role::Bias, outputs, 0.0) }
    }
}

weights!(Dense: weight, bias);

impl Layer for Dense {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let output =
            input.ops().product(input.factor(), self.weight.factor().transposed(), Some(&self.bias), &input);
        pass.save(input);
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let ops = gradient.ops();
        let input: Batch = pass.restore();
        let grad_input = ops.product(gradient.factor(), self.weight.factor(), None, &input);
        ops.add_product(gradient.factor().transposed(), input.factor(), &mut self.weight);
        ops.add_rows(&gradient, &mut self.bias);
        grad_input
    }
}
