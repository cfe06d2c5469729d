//! Operations that move values, or treat each on its own.

use super::Cpu;
use crate::engines::algebra::lanes;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::nn::batch::Batch;
use crate::engines::nn::kinds::Activation;
use crate::engines::nn::ops::{Mask, PointwiseOps};
use crate::engines::nn::parameter::Parameter;

/// The slope of [`Activation::LeakyRelu`] below zero.
const LEAK: f32 = 0.01;

impl PointwiseOps for Cpu {
    fn add(&self, mut a: Batch, b: &Batch) -> Batch {
        let values = a.values_mut();
        vectorised!(lanes::add(values, b.values()));
        a
    }

    fn join(&self, parts: &[Batch]) -> Batch {
        let width = parts.iter().map(Batch::width).sum();
        let mut whole = parts[0].zeros_like(width);
        for (row, mut values) in whole.values_mut().chunks_exact_mut(width).enumerate() {
            for part in parts {
                values[..part.width()].copy_from_slice(part.row(row));
                values = &mut values[part.width()..];
            }
        }
        whole
    }

    fn columns(&self, whole: &Batch, first: usize, width: usize) -> Batch {
        let mut part = whole.zeros_like(width);
        for (row, values) in part.values_mut().chunks_exact_mut(width).enumerate() {
            values.copy_from_slice(&whole.row(row)[first..][..width]);
        }
        part
    }

    fn transposed(&self, batch: &Batch) -> Batch {
        Batch::new(batch.matrix().transposed().to_vec(), batch.rows())
    }

    fn repeat(&self, row: &Parameter, times: usize) -> Batch {
        Batch::new(row.values().repeat(times), row.width())
    }

    fn activate(&self, activation: Activation, mut batch: Batch) -> Batch {
        let values = batch.values_mut();
        vectorised! {
            match activation {
                Activation::Tanh => for x in values { *x = lanes::tanh(*x) },
                Activation::Sigmoid => for x in values { *x = lanes::sigmoid(*x) },
                Activation::Relu => for x in values { *x = if *x < 0.0 { 0.0 } else { *x } },
                Activation::LeakyRelu => for x in values { *x = if *x < 0.0 { LEAK * *x } else { *x } },
            }
        }
        batch
    }

    fn activate_backward(&self, activation: Activation, mut gradient: Batch, output: &Batch) -> Batch {
        /// `slope` gives the activation's derivative from its output.
        #[inline(always)]
        fn apply(gradient: &mut [f32], output: &Batch, slope: impl Fn(f32) -> f32) {
            for (gradient, &y) in gradient.iter_mut().zip(output.values()) {
                *gradient = lanes::flush(*gradient * slope(y));
            }
        }
        let values = gradient.values_mut();
        vectorised! {
            match activation {
                Activation::Tanh => apply(values, output, |y| 1.0 - y * y),
                Activation::Sigmoid => apply(values, output, |y| y * (1.0 - y)),
                Activation::Relu => apply(values, output, |y| if y > 0.0 { 1.0 } else { 0.0 }),
                Activation::LeakyRelu => apply(values, output, |y| if y > 0.0 { 1.0 } else { LEAK }),
            }
        }
        gradient
    }

    fn drop_out(&self, mut batch: Batch, mask: Mask) -> Batch {
        let values = batch.values_mut();
        vectorised! {
            // Copied to locals, so that the compiler knows that writing the values cannot change them.
            let Mask { seed, threshold, factor } = mask;
            for (place, value) in values.iter_mut().enumerate() {
                let bits = (place as u32).wrapping_mul(0x9e37_79b9) ^ seed;
                let bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
                let bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
                *value *= if bits < threshold { 0.0 } else { factor };
            }
        }
        batch
    }
}
