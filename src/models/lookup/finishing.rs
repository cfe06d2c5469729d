//! How a trained model's vectors were made from its rows, and the input rows as they were trained.
//!
//! `vector = scale × (input + output_share × output) − (input mean + output_share × output mean)`

use serde::{Deserialize, Serialize};

use super::stored_rows::StoredRows;
use crate::base::array::Floats;
use crate::base::error::Result;
use crate::models::storage::container::{Container, Tensor};

#[derive(Clone)]
pub(crate) struct Finishing {
    pub factors: Factors,
    /// The words' input rows. With subwords, their n-grams are averaged in.
    pub input: StoredRows,
    /// Two rows: what was taken out of the input rows, and out of the output rows.
    pub means: Floats,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Factors {
    pub output_share: f32,
    /// The weight decay that a checkpoint's rows have yet to be multiplied by. It is 1 in any other model.
    pub scale: f32,
}

impl Finishing {
    pub(crate) fn read(file: &Container, factors: Factors, words: usize, dim: usize) -> Result<Self> {
        Ok(Self {
            factors,
            input: StoredRows::read(file, "trained_input", words, dim)?,
            means: file.floats("means", &[2, dim])?,
        })
    }

    pub(crate) fn tensors(&self, dim: usize) -> impl Iterator<Item = Tensor<'_>> {
        self.input.tensors("trained_input", dim).into_iter().chain([Tensor::matrix(
            "means",
            &self.means,
            dim,
        )])
    }

    /// Turns an input row into a vector. A word that was composed from its n-grams has no `output` row.
    pub fn apply(&self, row: &mut [f32], output: Option<&[f32]>) {
        let Factors { output_share, scale } = self.factors;
        let (input_mean, output_mean) = self.means.split_at(row.len());
        row.iter_mut().zip(input_mean).for_each(|(value, mean)| *value = scale * *value - mean);
        if let Some(output) = output.filter(|_| output_share != 0.0) {
            for ((value, output), mean) in row.iter_mut().zip(output).zip(output_mean) {
                *value += output_share * (scale * output - mean);
            }
        }
    }
}
