//! The trait of all layers, and the state of one pass through a network.

use std::any::Any;

use super::batch::Batch;
use super::parameter::Weights;
use crate::base::random::Random;

/// A layer of a network. It panics if its input rows do not have the width that it was made for.
///
/// A layer keeps nothing about a batch: what `backward` will need goes into the [`Pass`]. So threads can share
/// one layer to predict, and one layer can run several times in a step.
pub trait Layer: Weights + Send + Sync {
    /// The layer's output.
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch;

    /// Takes the loss's gradient with respect to the output, adds to the parameters' gradients, and returns the
    /// gradient with respect to the input. Calls must come in the reverse order of the `forward` calls on the same pass.
    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch;
}

/// One run through a network: whether it trains, its random numbers, and a stack of what the layers saved.
#[derive(Debug)]
pub struct Pass {
    random: Option<Random>,
    saved: Vec<Box<dyn Any + Send>>,
}

impl Pass {
    /// A pass that drops out, normalises by the batch, and can be run backward.
    pub fn training(seed: u64) -> Self {
        Self { random: Some(Random::new(seed)), saved: Vec::new() }
    }

    /// A pass that saves nothing, and in which a sequence's result does not depend on the others.
    pub fn inference() -> Self {
        Self { random: None, saved: Vec::new() }
    }

    /// The random numbers of a training pass. Inference has none.
    pub fn random(&mut self) -> Option<&mut Random> {
        self.random.as_mut()
    }

    /// Whether it is a training pass.
    pub fn is_training(&self) -> bool {
        self.random.is_some()
    }

    /// Keeps `value` for the backward pass, if this is a training pass.
    pub fn save(&mut self, value: impl Any + Send) {
        if self.is_training() {
            self.saved.push(Box::new(value));
        }
    }

    /// Takes back what was saved last.
    ///
    /// # Panics
    /// If there is nothing, or it has another type.
    pub fn restore<T: Any>(&mut self) -> T {
        let saved = self.saved.pop().and_then(|saved| saved.downcast().ok());
        *saved.expect("backward calls must mirror the forward calls of a training pass")
    }
}
