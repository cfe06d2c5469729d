//! The fully connected layer.

use super::batch::Batch;
use super::layer::{Layer, Pass};
use super::parameter::{Parameter, Role, weights};
use super::product::add_product;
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

    /// The bias, once for each row of `input`.
    pub(super) fn biases(&self, input: &Batch) -> Batch {
        let mut output = input.zeros_like(self.bias.width());
        let bias = self.bias.values();
        output.values_mut().chunks_exact_mut(bias.len()).for_each(|row| row.copy_from_slice(bias));
        output
    }
}

weights!(Dense: weight, bias);

impl Layer for Dense {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let mut output = self.biases(&input);
        add_product(input.matrix(), self.weight.matrix().transposed(), output.values_mut());
        pass.save(input);
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let input: Batch = pass.restore();
        let mut grad_input = input.zeros_like(input.width());
        add_product(gradient.matrix(), self.weight.matrix(), grad_input.values_mut());
        add_product(gradient.matrix().transposed(), input.matrix(), self.weight.gradient_mut());
        self.bias.add_to_bias_gradient(gradient.values());
        grad_input
    }
}
