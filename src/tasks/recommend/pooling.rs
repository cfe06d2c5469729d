//! The soft maximum of products: [`start`](Pooling::start), a weighted mean, and [`finish`](Pooling::finish).

use crate::engines::algebra::lanes::{self, vectorised};

#[derive(Clone, Copy)]
pub(super) struct Pooling {
    /// The factor of a product in the exponent, or 0 for the plain mean.
    t: f32,
    /// What the products of a checkpoint's rows have yet to be multiplied by.
    scale: f32,
}

impl Pooling {
    pub fn new(sharpness: f32, spread: f32, scale: f32) -> Self {
        // Below this sharpness, the soft maximum differs from the mean by less than its rounding.
        Self { t: if sharpness >= 0.01 && spread > 0.0 { sharpness / spread } else { 0.0 }, scale }
    }

    pub fn is_mean(self) -> bool {
        self.t == 0.0
    }

    /// Turns products into the terms of the mean.
    pub fn start(self, products: &mut [f32]) {
        if !self.is_mean() {
            vectorised! {
                for product in products {
                    // Squaring doubles the range of `exp`. Within these bounds, every mean is a normal number.
                    let root = lanes::exp((0.5 * self.t * *product).clamp(-35.0, 40.0));
                    *product = root * root;
                }
            }
        }
    }

    /// Turns means of terms into scores.
    pub fn finish(self, means: &mut [f32]) {
        if self.is_mean() {
            return lanes::scale(means, self.scale);
        }
        let factor = self.scale / self.t;
        vectorised! {
            for mean in means {
                *mean = factor * lanes::ln(*mean);
            }
        }
    }
}
