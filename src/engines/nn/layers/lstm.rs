//! Long short-term memory.

use super::compose::Concat;
use super::dense::Dense;
use crate::base::random::Random;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::ops::Recurrent;
use crate::engines::nn::parameter::{Parameter, weights};

/// Reads each sequence a row at a time, and gives its hidden state after each.
#[derive(Clone, Debug)]
pub struct Lstm {
    /// The layer from an input row to the gates: input, forget, output and the candidate, `units` values each.
    input: Dense,
    /// The weights from the last hidden state to the gates.
    recurrent: Parameter,
    reversed: bool,
}

impl Lstm {
    /// A layer from rows of `inputs` values to rows of `units`, reading from first to last.
    pub fn new(inputs: usize, units: usize, random: &mut Random) -> Self {
        let mut input = Dense::new(inputs, 4 * units, random);
        // Forget gates start open, so that gradients flow far back in time from the start of training.
        input.bias.values_mut()[units..2 * units].fill(1.0);
        Self { input, recurrent: Parameter::weight("recurrent", units, 4 * units, random), reversed: false }
    }

    /// Reads from last to first. The output rows stay in the input's order.
    #[must_use]
    pub fn reversed(self) -> Self {
        Self { reversed: true, ..self }
    }

    /// An LSTM for each direction, side by side: rows of twice `units` values.
    pub fn both_ways(inputs: usize, units: usize, random: &mut Random) -> Concat {
        Concat::new(Self::new(inputs, units, random)).and(Self::new(inputs, units, random).reversed())
    }

    fn recurrent(&self) -> Recurrent<'_> {
        Recurrent { weights: &self.recurrent, reversed: self.reversed }
    }
}

weights!(Lstm: input, recurrent);

impl Layer for Lstm {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let states = input.ops().recur(self.recurrent(), self.input.forward(input, pass));
        let hidden = states.hidden.clone();
        pass.save(states);
        hidden
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let ops = gradient.ops();
        let (grad_sums, last_states) = ops.recur_backward(self.recurrent(), &gradient, &pass.restore());
        ops.add_product(grad_sums.factor().transposed(), last_states.factor(), &mut self.recurrent);
        self.input.backward(grad_sums, pass)
    }
}
