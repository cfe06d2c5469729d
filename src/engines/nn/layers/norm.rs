//! Layer normalisation and batch normalisation.

use crate::engines::algebra::product::WRONG_WIDTH;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::parameter::{Parameter, Role, weights};

/// The weight of the newest batch in the running mean and variance.
const MOMENTUM: f32 = 0.1;

/// The learned gain and bias of each column, which follow either normalisation.
#[derive(Clone, Debug)]
struct Affine {
    gain: Parameter,
    bias: Parameter,
}

weights!(Affine: gain, bias);

impl Affine {
    fn new(width: usize) -> Self {
        let filled = |name, value| Parameter::filled(name, Role::Bias, width, value);
        Self { gain: filled("gain", 1.0), bias: filled("bias", 0.0) }
    }

    fn forward(&self, batch: Batch) -> Batch {
        assert_eq!(batch.width(), self.gain.width(), "{WRONG_WIDTH}");
        batch.ops().affine(batch, &self.gain, &self.bias)
    }

    fn backward(&mut self, gradient: Batch, input: &Batch) -> Batch {
        let ops = gradient.ops();
        ops.add_rows(&gradient, &mut self.bias);
        ops.affine_backward(gradient, input, &mut self.gain)
    }
}

/// Brings each row to mean 0 and variance 1, then applies a learned gain and bias.
#[derive(Clone, Debug)]
pub struct LayerNorm(Affine);

impl LayerNorm {
    /// A layer for rows of `width` values.
    pub fn new(width: usize) -> Self {
        Self(Affine::new(width))
    }
}

weights!(LayerNorm: 0);

impl Layer for LayerNorm {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let (standard, moments) = input.ops().standardise(input);
        pass.save((standard.clone(), moments));
        self.0.forward(standard)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let (standard, moments) = pass.restore();
        gradient.ops().standardise_backward(self.0.backward(gradient, &standard), &standard, &moments)
    }
}

/// Brings each column to mean 0 and variance 1, then applies a learned gain and bias.
///
/// Training uses the batch's own mean and variance. Inference uses their running averages, and so does a training
/// batch with fewer than two rows.
#[derive(Clone, Debug)]
pub struct BatchNorm {
    affine: Affine,
    mean: Parameter,
    variance: Parameter,
}

impl BatchNorm {
    /// A layer for rows of `width` values.
    pub fn new(width: usize) -> Self {
        let filled = |name, value| Parameter::filled(name, Role::Statistic, width, value);
        Self { affine: Affine::new(width), mean: filled("mean", 0.0), variance: filled("variance", 1.0) }
    }
}

weights!(BatchNorm: affine, mean, variance);

/// Undoes a transposition of `like`, which gives back its sequences too.
fn as_rows(columns: &Batch, like: &Batch) -> Batch {
    columns.ops().transposed(columns).with_lengths(like.spans().map(|span| span.len()))
}

impl Layer for BatchNorm {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        assert_eq!(input.width(), self.mean.width(), "{WRONG_WIDTH}");
        let ops = input.ops();
        let (standard, moments) = if pass.is_training() && input.rows() > 1 {
            let (columns, moments) = ops.standardise(ops.transposed(&input));
            (as_rows(&columns, &input), Some((columns, moments)))
        } else {
            (ops.standardise_by(input, Some(&self.mean), &self.variance), None)
        };
        pass.save((standard.clone(), moments));
        self.affine.forward(standard)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let (standard, moments): (Batch, Option<(Batch, Batch)>) = pass.restore();
        let ops = gradient.ops();
        let gradient = self.affine.backward(gradient, &standard);
        let Some((columns, moments)) = moments else {
            return ops.standardise_by(gradient, None, &self.variance);
        };
        let unbiased = standard.rows() as f32 / (standard.rows() - 1) as f32;
        ops.track([&mut self.mean, &mut self.variance], &moments, MOMENTUM, unbiased);
        as_rows(&ops.standardise_backward(ops.transposed(&gradient), &columns, &moments), &gradient)
    }
}
