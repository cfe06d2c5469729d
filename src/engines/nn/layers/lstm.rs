//! Long short-term memory.

use super::compose::{join, split, sum};
use super::dense::Dense;
use crate::base::random::Random;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::ops::{Recurrent, States};
use crate::engines::nn::parameter::{Parameter, weights};

/// Reads each sequence a row at a time, and gives its hidden state after each.
#[derive(Clone, Debug)]
pub struct Lstm(Vec<Direction>);

#[derive(Clone, Debug)]
struct Direction {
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
        let recurrent = Parameter::weight("recurrent", units, 4 * units, random);
        Self(vec![Direction { input, recurrent, reversed: false }])
    }

    /// Reads from last to first. The output rows stay in the input's order.
    #[must_use]
    pub fn reversed(mut self) -> Self {
        self.0[0].reversed = true;
        self.0[1..].iter_mut().for_each(|other| other.reversed = false);
        self
    }

    /// An LSTM for each direction, side by side: rows of twice `units` values.
    pub fn both_ways(inputs: usize, units: usize, random: &mut Random) -> Self {
        let mut both = Self::new(inputs, units, random);
        both.0.extend(Self::new(inputs, units, random).reversed().0);
        both
    }

    fn recurrent(&self) -> Vec<Recurrent<'_>> {
        self.0.iter().map(|of| Recurrent { weights: &of.recurrent, reversed: of.reversed }).collect()
    }
}

weights!(Direction: input, recurrent);
weights!(Lstm: 0);

impl Layer for Lstm {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let sums = self.0.iter().map(|direction| direction.input.forward(input.clone(), pass)).collect();
        let states = input.ops().recur(&self.recurrent(), sums);
        let hidden: Vec<_> = states.iter().map(|states| states.hidden.clone()).collect();
        pass.save(states);
        join(&hidden)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let ops = gradient.ops();
        let parts = split(&gradient, &vec![gradient.width() / self.0.len(); self.0.len()]);
        let results = ops.recur_backward(&self.recurrent(), &parts, &pass.restore::<Vec<States>>());
        let gradients = self.0.iter_mut().zip(results).rev().map(|(direction, [grad_sums, last_states])| {
            ops.add_product(grad_sums.factor().transposed(), last_states.factor(), &mut direction.recurrent);
            direction.input.backward(grad_sums, pass)
        });
        gradients.reduce(sum).expect("there is at least one direction")
    }
}
