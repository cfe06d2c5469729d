//! Normalisations.

use super::Cpu;
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::ops::{NormOps, SHORTEST, VARIANCE_EPSILON};
use crate::engines::nn::parameter::Parameter;

impl NormOps for Cpu {
    fn standardise(&self, mut batch: Batch) -> (Batch, Batch) {
        let width = batch.width();
        let mut moments = Vec::with_capacity(2 * batch.rows());
        vectorised! {
            for row in batch.values_mut().chunks_exact_mut(width) {
                let mean = lanes::sum(row) / width as f32;
                for value in &mut *row {
                    *value -= mean;
                }
                let variance = lanes::dot(row, row) / width as f32;
                lanes::scale(row, 1.0 / (variance + VARIANCE_EPSILON).sqrt());
                moments.extend([mean, variance]);
            }
        }
        (batch, Batch::new(moments, 2))
    }

    fn standardise_backward(&self, mut gradient: Batch, output: &Batch, moments: &Batch) -> Batch {
        let width = output.width();
        vectorised! {
                    for (row, gradient) in gradient.values_mut().chunks_exact_mut(width).enumerate() {
        let output = output.row(row);
        let factor = 1.0 / (moments.row(row)[1] + VARIANCE_EPSILON).sqrt();
        let mean = lanes::sum(gradient) / width as f32;
        let along = lanes::dot(gradient, output) / width as f32;
                        for (gradient, output) in gradient.iter_mut().zip(output) {
                            *gradient = factor * (*gradient - mean - along * output);
                        }
                    }
                }
        gradient
    }

    fn standardise_by(&self, mut batch: Batch, mean: Option<&Parameter>, variance: &Parameter) -> Batch {
        let column = |(column, variance): (usize, &f32)| {
            (mean.map_or(0.0, |mean| mean.values()[column]), (variance + VARIANCE_EPSILON).sqrt())
        };
        let columns: Vec<_> = variance.values().iter().enumerate().map(column).collect();
        for row in batch.values_mut().chunks_exact_mut(columns.len()) {
            for (value, &(mean, deviation)) in row.iter_mut().zip(&columns) {
                *value = (*value - mean) / deviation;
            }
        }
        batch
    }

    fn track(&self, [mean, variance]: [&mut Parameter; 2], moments: &Batch, share: f32, unbiased: f32) {
        let running = mean.values_mut().iter_mut().zip(variance.values_mut());
        for ((mean, variance), [new_mean, new_variance]) in running.zip(moments.values().as_chunks().0) {
            *mean = lanes::flush(*mean + share * (new_mean - *mean));
            *variance = lanes::flush(*variance + share * (unbiased * new_variance - *variance));
        }
    }

    fn affine(&self, mut batch: Batch, gain: &Parameter, bias: &Parameter) -> Batch {
        let gain = gain.values();
        let bias = bias.values();
        vectorised! {
            for row in batch.values_mut().chunks_exact_mut(gain.len()) {
                for ((value, gain), bias) in row.iter_mut().zip(gain).zip(bias) {
                    *value = *value * gain + bias;
                }
            }
        }
        batch
    }

    fn affine_backward(&self, mut gradient: Batch, input: &Batch, gain: &mut Parameter) -> Batch {
        let (gain, grad_gain) = gain.values_and_gradient();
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

    fn normalize(&self, mut batch: Batch) -> (Batch, Batch) {
        let width = batch.width();
        let mut factors = Vec::with_capacity(batch.rows());
        vectorised! {
            for row in batch.values_mut().chunks_exact_mut(width) {
                let length = lanes::dot(row, row).sqrt();
                let factor = if length < SHORTEST { 0.0 } else { 1.0 / length };
                lanes::scale(row, factor);
                factors.push(factor);
            }
        }
        (batch, Batch::new(factors, 1))
    }

    /// The result does not depend on a row's length, so the gradient's component along the row is removed.
    fn normalize_backward(&self, mut gradient: Batch, units: &Batch, factors: &Batch) -> Batch {
        vectorised! {
            for (row, values) in gradient.values_mut().chunks_exact_mut(units.width()).enumerate() {
                lanes::add_scaled(values, -lanes::dot(values, units.row(row)), units.row(row));
                lanes::scale(values, factors.values()[row]);
            }
        }
        gradient
    }
}
