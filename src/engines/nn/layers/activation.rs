//! Activation functions as layers, and softmax, alone and fused with its loss.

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

/// Turns each row of logits, however large, into probabilities.
#[derive(Clone, Copy, Debug, Default)]
pub struct Softmax;

impl Weights for Softmax {}

impl Layer for Softmax {
    fn forward(&self, logits: Batch, pass: &mut Pass) -> Batch {
        let output = logits.ops().softmax(logits);
        pass.save(output.clone());
        output
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        gradient.ops().softmax_backward(gradient, &pass.restore())
    }
}

/// Softmax and categorical cross-entropy in one, which is finite for any logits.
///
/// Each row has its right column in `labels`, and counts as much as that label's entry in `class_weights`, or 1.
/// Returns the mean loss of a row, and its gradient with respect to the logits.
///
/// # Panics
/// Unless there is a label for each row, and a column for each label.
pub fn cross_entropy(logits: Batch, labels: &[u32], class_weights: Option<&[f32]>) -> (f64, Batch) {
    let (loss, gradient) = logits.ops().cross_entropy(logits, labels, class_weights);
    (loss.read(), gradient)
}
