//! Activation functions.

use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::lanes::{self, vectorised};
use super::layer::{Layer, Pass};
use super::parameter::Weights;
use crate::options::names;

/// The slope of [`Activation::LeakyRelu`] below zero.
const LEAK: f32 = 0.01;

/// An activation function, which is applied to every value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Activation {
    /// The hyperbolic tangent, from -1 to 1.
    Tanh,
    /// The logistic function, from 0 to 1.
    Sigmoid,
    /// `max(x, 0)`.
    Relu,
    /// `max(x, 0.01 x)`.
    LeakyRelu,
}

impl Weights for Activation {}

impl Layer for Activation {
    fn forward(&self, mut batch: Batch, pass: &mut Pass) -> Batch {
        let values = batch.values_mut();
        vectorised! {
            match self {
                Self::Tanh => for x in values { *x = lanes::tanh(*x) },
                Self::Sigmoid => for x in values { *x = lanes::sigmoid(*x) },
                Self::Relu => for x in values { *x = if *x < 0.0 { 0.0 } else { *x } },
                Self::LeakyRelu => for x in values { *x = if *x < 0.0 { LEAK * *x } else { *x } },
            }
        }
        pass.save(batch.clone());
        batch
    }

    fn backward(&mut self, mut gradient: Batch, pass: &mut Pass) -> Batch {
        /// `slope` gives the activation's derivative from its output.
        #[inline(always)]
        fn apply(gradient: &mut [f32], output: &Batch, slope: impl Fn(f32) -> f32) {
            for (gradient, &y) in gradient.iter_mut().zip(output.values()) {
                *gradient = lanes::flush(*gradient * slope(y));
            }
        }
        let (output, values) = (&pass.restore(), gradient.values_mut());
        vectorised! {
            match self {
                Self::Tanh => apply(values, output, |y| 1.0 - y * y),
                Self::Sigmoid => apply(values, output, |y| y * (1.0 - y)),
                Self::Relu => apply(values, output, |y| if y > 0.0 { 1.0 } else { 0.0 }),
                Self::LeakyRelu => apply(values, output, |y| if y > 0.0 { 1.0 } else { LEAK }),
            }
        }
        gradient
    }
}

names!(Activation, "activation": Tanh = "tanh", Sigmoid = "sigmoid", Relu = "relu", LeakyRelu = "leaky-relu");
