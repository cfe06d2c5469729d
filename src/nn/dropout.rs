//! Dropout.

use super::batch::Batch;
use super::lanes::vectorised;
use super::layer::{Layer, Pass};
use super::parameter::Weights;

/// In training, sets a share of the values to zero and scales the others up to match. In inference, does nothing.
#[derive(Clone, Copy, Debug)]
pub struct Dropout {
    /// A value is dropped if its 32 random bits are below this.
    pub(super) threshold: u32,
    pub(super) factor: f32,
}

impl Dropout {
    /// Drops this share of the values.
    ///
    /// # Panics
    /// Unless the share is from 0 to just below 1.
    pub fn new(share: f32) -> Self {
        assert!((0.0..1.0).contains(&share), "a share of {share} cannot be dropped");
        Self { threshold: (f64::from(share) * 2f64.powi(32)) as u32, factor: 1.0 / (1.0 - share) }
    }

    /// The seed of the next mask, or `None` if nothing is to be dropped.
    pub(super) fn draw(self, pass: &mut Pass) -> Option<u32> {
        pass.random().filter(|_| self.threshold > 0).map(|random| random.bits() as u32)
    }

    /// The mask is a hash of the seed and a value's place, so it need not be kept, and a GPU can repeat it.
    fn mask(self, mut batch: Batch, seed: Option<u32>) -> Batch {
        let Some(seed) = seed else { return batch };
        let values = batch.values_mut();
        vectorised! {
            // Copied to locals, so that the compiler knows that writing the values cannot change them.
            let (Self { threshold, factor }, seed) = (self, seed);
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

impl Weights for Dropout {}

impl Layer for Dropout {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let seed = self.draw(pass);
        pass.save(seed);
        self.mask(input, seed)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        self.mask(gradient, pass.restore())
    }
}
