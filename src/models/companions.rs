//! What a model of items knows beside its vectors: each item's companions, and how to blend them with the vectors.

use serde::{Deserialize, Serialize};

use crate::base::array::{Array, Floats};
use crate::base::error::Result;
use crate::models::storage::container::{Container, Tensor};

const ROWS: &str = "companions";
const WEIGHTS: &str = "companion_weights";

/// The weights of a recommendation's terms, in standard deviations of the vectors' products. `docs/items.md` has the sum.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Blend {
    /// An item that is `n` events old weighs `(1 + n / 2)^-recency`.
    pub recency: f32,
    pub sharpness: f32,
    pub companions: f32,
    /// The weight of the logarithm of a candidate's count.
    pub popularity: f32,
    /// For a candidate in the history: the weights of 1, of the logarithm of its count there, and of its events' weight
    /// over the greatest such weight.
    pub own: [f32; 3],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Blends {
    /// For items that the history lacks.
    pub new: Blend,
    /// For all items.
    pub repeats: Blend,
}

/// A sparse matrix of items × items, with the same number of places in each row. A place that is not used weighs 0.
#[derive(Clone)]
pub(crate) struct Companions {
    pub blends: Blends,
    width: usize,
    rows: Array<u32>,
    weights: Floats,
}

impl Companions {
    /// From each item's companions and their weights, of which the first `width` are kept.
    pub fn new(
        blends: Blends,
        width: usize,
        lists: impl Iterator<Item: Iterator<Item = (u32, f32)>>,
    ) -> Self {
        let places = lists.flat_map(|list| list.chain(std::iter::repeat((0, 0.0))).take(width));
        let (rows, weights): (Vec<_>, Vec<_>) = places.unzip();
        Self { blends, width, rows: rows.into(), weights: weights.into() }
    }

    /// An item's companions with their weights. A damaged file cannot make them anything but rows of the model.
    pub fn of(&self, item: u32) -> impl Iterator<Item = (u32, f32)> {
        let places = item as usize * self.width..(item as usize + 1) * self.width;
        let items = self.rows.len() / self.width;
        let all = self.rows[places.clone()].iter().copied().zip(self.weights[places].iter().copied());
        all.filter(move |&(row, weight)| weight != 0.0 && (row as usize) < items)
    }

    pub fn bytes_per_item(&self) -> usize {
        self.width * (size_of::<u32>() + size_of::<f32>())
    }

    /// The matrix of a model that has only the `kept` rows, which rise.
    pub fn select(&self, kept: &[usize]) -> Self {
        let renumbered = |(row, weight)| Some((kept.binary_search(&(row as usize)).ok()? as u32, weight));
        Self::new(
            self.blends,
            self.width,
            kept.iter().map(|&item| self.of(item as u32).filter_map(renumbered)),
        )
    }

    pub fn tensors(&self) -> [Tensor<'_>; 2] {
        [
            Tensor::list(ROWS, &self.rows).in_rows_of(self.width),
            Tensor::matrix(WEIGHTS, &self.weights, self.width),
        ]
    }

    pub fn read(file: &Container, blends: Blends, items: usize) -> Result<Self> {
        let [rows, width] = file.shape(ROWS)?;
        if rows != items || width == 0 {
            return Err(file.misshapen(ROWS));
        }
        Ok(Self { blends, width, rows: file.array(ROWS)?, weights: file.floats(WEIGHTS, &[items, width])? })
    }
}
