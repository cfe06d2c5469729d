//! Absolute positions.

use super::compose::sum;
use super::embedding::Embedding;
use crate::engines::nn::batch::{Batch, Ids};
use crate::engines::nn::kinds::Lookup;
use crate::engines::nn::layer::{Layer, Pass};
use crate::engines::nn::parameter::weights;

/// Adds a learned position embedding to each row. The embeddings start as sines and cosines.
#[derive(Clone, Debug)]
pub struct Positions(Embedding);

impl Positions {
    /// A layer for rows of `width` values. The first `places` positions each have an embedding. Later ones share the last.
    pub fn new(width: usize, places: usize) -> Self {
        let wave = |at: usize| {
            let place = at / width;
            let column = at % width;
            let angle = place as f64 * 1000f64.powf(-((column / 2 * 2) as f64) / width as f64);
            0.5 * if column.is_multiple_of(2) { angle.sin() } else { angle.cos() } as f32
        };
        Self(Embedding::new((0..places.max(1) * width).map(wave).collect(), width, Lookup::Each))
    }
}

weights!(Positions: 0);

impl Layer for Positions {
    fn forward(&self, input: Batch, pass: &mut Pass) -> Batch {
        let last = self.0.table.rows() - 1;
        let places: Ids =
            input.spans().map(|span| (0..span.len()).map(|place| place.min(last) as u32)).collect();
        sum(self.0.forward(&places, pass), input)
    }

    fn backward(&mut self, gradient: Batch, pass: &mut Pass) -> Batch {
        self.0.backward(gradient.clone(), pass);
        gradient
    }
}
