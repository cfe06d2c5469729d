//! The fully connected layer.

use super::batch::Batch;
use super::layer::{Layer, Pass};
use super::parameter::{Parameter, Role, weights};
use super::random::Random;

/// Multiplies each row by a matrix, and adds a bias.
#[derive(Clone, Debug)]
pub struct Dense {
    /// A row for each output.
    pub(super) weight: Parameter,
    pub(super) bias: Parameter,
}

impl Dense {
    /// From rows of `inputs` values to rows of `outputs`.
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
        let (ops, input): (_, Batch) = (gradient.ops(), pass.restore());
        let grad_input = ops.product(gradient.factor(), self.weight.factor(), None, &input);
        ops.add_product(gradient.factor().transposed(), input.factor(), &mut self.weight);
        ops.add_rows(&gradient, &mut self.bias);
        grad_input
    }
}
