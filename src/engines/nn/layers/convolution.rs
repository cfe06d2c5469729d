//! Convolution along a sequence.

use super::dense::Dense;
use crate::base::random::Random;
use crate::engines::algebra::product::WRONG_WIDTH;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::parameter::weights;

/// A [`Dense`] layer over a window of rows around each row. Past a sequence's ends the window sees zeros, so
/// lengths are kept.
#[derive(Clone, Debug)]
pub struct Convolution {
    dense: Dense,
    window: usize,
}

impl Convolution {
    /// A layer from rows of `inputs` values to rows of `filters`, each from `window` rows.
    pub fn new(inputs: usize, filters: usize, window: usize, random: &mut Random) -> Self {
        Self { dense: Dense::new(window * inputs, filters, random), window }
    }
}

weights!(Convolution: dense);

impl Layer for Convolution {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        assert_eq!(self.window * input.width(), self.dense.weight.width(), "{WRONG_WIDTH}");
        let output = input.ops().convolve(&input, self.window, &self.dense.weight, &self.dense.bias);
        pass.save(input);
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let ops = gradient.ops();
        let input = pass.restore();
        if let Some(grad_input) = ops.convolve_backward_sparse(&gradient, &input, &mut self.dense.weight) {
            ops.add_rows(&gradient, &mut self.dense.bias);
            return grad_input;
        }
        pass.save(ops.unfold(&input, self.window));
        ops.fold(&self.dense.backward(gradient, pass), self.window)
    }
}
