//! Layer normalisation and batch normalisation.

use super::batch::Batch;
use super::lanes::{self, vectorised};
use super::layer::{Layer, Pass};
use super::parameter::{Parameter, Role, weights};
use super::product::WRONG_WIDTH;

/// Added to a variance, so that nothing is divided by zero.
const EPSILON: f32 = 1e-5;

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

    fn forward(&self, mut batch: Batch) -> Batch {
        let (gain, bias) = (self.gain.values(), self.bias.values());
        assert_eq!(batch.width(), gain.len(), "{WRONG_WIDTH}");
        vectorised! {
            for row in batch.values_mut().chunks_exact_mut(gain.len()) {
                for ((value, gain), bias) in row.iter_mut().zip(gain).zip(bias) {
                    *value = *value * gain + bias;
                }
            }
        }
        batch
    }

    fn backward(&mut self, mut gradient: Batch, input: &Batch) -> Batch {
        self.bias.add_to_bias_gradient(gradient.values());
        let (gain, grad_gain) = self.gain.values_and_gradient();
        vectorised! {
            for (row, gradient) in gradient.values_mut().chunks_exact_mut(gain.len()).enumerate() {
                let columns = gain.iter().zip(&mut *grad_gain).zip(input.row(row));
                for (gradient, ((gain, grad_gain), input)) in gradient.iter_mut().zip(columns) {
                    *grad_gain += *gradient * input;
                    *gradient *= gain;
                }
            }
        }
        gradient
    }
}

/// Brings each row to mean 0 and variance 1 in place. Returns each one's mean and variance.
fn standardise(batch: &mut Batch) -> Vec<(f32, f32)> {
    let (width, mut moments) = (batch.width(), Vec::with_capacity(batch.rows()));
    vectorised! {
        for row in batch.values_mut().chunks_exact_mut(width) {
            let mean = lanes::sum(row) / width as f32;
            for value in &mut *row {
                *value -= mean;
            }
            let variance = lanes::dot(row, row) / width as f32;
            lanes::scale(row, 1.0 / (variance + EPSILON).sqrt());
            moments.push((mean, variance));
        }
    }
    moments
}

fn standardise_backward(gradient: &mut Batch, output: &Batch, moments: &[(f32, f32)]) {
    let width = output.width();
    vectorised! {
        for (row, gradient) in gradient.values_mut().chunks_exact_mut(width).enumerate() {
            let (output, factor) = (output.row(row), 1.0 / (moments[row].1 + EPSILON).sqrt());
            let (mean, along) = (lanes::sum(gradient) / width as f32, lanes::dot(gradient, output) / width as f32);
            for (gradient, output) in gradient.iter_mut().zip(output) {
                *gradient = factor * (*gradient - mean - along * output);
            }
        }
    }
}

/// Brings each row to mean 0 and variance 1, then applies a learned gain and bias.
#[derive(Clone, Debug)]
pub struct LayerNorm(Affine);

impl LayerNorm {
    /// For rows of `width` values.
    pub fn new(width: usize) -> Self {
        Self(Affine::new(width))
    }
}

weights!(LayerNorm: 0);

impl Layer for LayerNorm {
    fn forward(&self, mut batch: Batch, pass: &mut Pass) -> Batch {
        let moments = standardise(&mut batch);
        pass.save((batch.clone(), moments));
        self.0.forward(batch)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let (standard, moments): (Batch, Vec<(f32, f32)>) = pass.restore();
        let mut gradient = self.0.backward(gradient, &standard);
        standardise_backward(&mut gradient, &standard, &moments);
        gradient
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
    /// For rows of `width` values.
    pub fn new(width: usize) -> Self {
        let filled = |name, value| Parameter::filled(name, Role::Statistic, width, value);
        Self { affine: Affine::new(width), mean: filled("mean", 0.0), variance: filled("variance", 1.0) }
    }

    /// Calls `change` with each value, and its column's running mean and deviation.
    fn map_with_running_statistics(&self, batch: &mut Batch, change: impl Fn(f32, f32, f32) -> f32) {
        let columns = self.mean.values().iter().zip(self.variance.values());
        let columns: Vec<_> = columns.map(|(&mean, variance)| (mean, (variance + EPSILON).sqrt())).collect();
        for row in batch.values_mut().chunks_exact_mut(columns.len()) {
            for (value, &(mean, deviation)) in row.iter_mut().zip(&columns) {
                *value = change(*value, mean, deviation);
            }
        }
    }
}

/// `batch` with its rows as columns.
fn transposed(batch: &Batch) -> Batch {
    Batch::new(batch.matrix().transposed().to_vec(), batch.rows())
}

weights!(BatchNorm: affine, mean, variance);

impl Layer for BatchNorm {
    fn forward(&self, mut batch: Batch, pass: &mut Pass) -> Batch {
        let mut moments = Vec::new();
        if pass.is_training() && batch.rows() > 1 {
            let mut columns = transposed(&batch);
            moments = standardise(&mut columns);
            batch.values_mut().copy_from_slice(transposed(&columns).values());
        } else {
            self.map_with_running_statistics(&mut batch, |value, mean, deviation| (value - mean) / deviation);
        }
        pass.save((batch.clone(), moments));
        self.affine.forward(batch)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        let (standard, moments): (Batch, Vec<(f32, f32)>) = pass.restore();
        let mut gradient = self.affine.backward(gradient, &standard);
        if moments.is_empty() {
            self.map_with_running_statistics(&mut gradient, |value, _, deviation| value / deviation);
            return gradient;
        }
        let mut columns = transposed(&gradient);
        standardise_backward(&mut columns, &transposed(&standard), &moments);
        gradient.values_mut().copy_from_slice(transposed(&columns).values());

        let unbiased = standard.rows() as f32 / (standard.rows() - 1) as f32;
        let running = self.mean.values_mut().iter_mut().zip(self.variance.values_mut());
        for ((mean, variance), (new_mean, new_variance)) in running.zip(moments) {
            *mean = lanes::flush(*mean + MOMENTUM * (new_mean - *mean));
            *variance = lanes::flush(*variance + MOMENTUM * (unbiased * new_variance - *variance));
        }
        gradient
    }
}
