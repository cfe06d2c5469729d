//! Dropout.

use crate::engines::nn::batch::Batch;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::ops::Mask;
use crate::engines::nn::parameter::Weights;

/// In training, sets a share of the values to zero and scales the others up to match. In inference, does nothing.
#[derive(Clone, Copy, Debug)]
pub struct Dropout {
    /// A value is dropped if its 32 random bits are below this.
    threshold: u32,
    factor: f32,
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
}

impl Weights for Dropout {}

impl Layer for Dropout {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let &Self { threshold, factor } = self;
        let random = pass.random().filter(|_| threshold > 0);
        let mask = random.map(|random| Mask { seed: random.bits() as u32, threshold, factor });
        pass.save(mask);
        masked(input, mask)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        masked(gradient, pass.restore())
    }
}

fn masked(batch: Batch, mask: Option<Mask>) -> Batch {
    match mask {
        Some(mask) => batch.ops().drop_out(batch, mask),
        None => batch,
    }
}
