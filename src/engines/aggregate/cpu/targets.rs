//! The lists of output rows that an aggregate's windows are scored against.

use super::rows::{RowAddresses, RowPointer};
use crate::engines::aggregate::draws;

/// The start and end of a part of [`Targets`].
pub(super) type List = (usize, usize);

/// Nodes below so many levels of the tree are too seldom visited to be in the cache.
const WARM_LEVELS: usize = 6;

/// Lists of output rows. None holds a row twice.
#[derive(Default)]
pub(super) struct Targets {
    pub rows: Vec<RowPointer>,
    /// For each row, how often it counts: positive for the label 1, negative for 0. A thinned node has
    /// the chance that it was kept, and counts once. A vector's worth of padding follows.
    pub weights: Vec<f32>,
    /// Rows of either side that are unlikely to be in the cache, in the order of need.
    pub fresh: Vec<RowPointer>,
}

impl Targets {
    #[inline(always)]
    pub fn push(&mut self, row: RowPointer, weight: f32) {
        self.rows.push(row);
        self.weights.push(weight);
    }

    #[inline(always)]
    pub fn fetch(&mut self, (start, end): List) {
        self.fresh.extend_from_slice(&self.rows[start..end]);
    }

    /// A copy of the list, with the nodes of `path` after it, but for the first `skipped`.
    #[inline(always)]
    pub fn with_path(
        &mut self,
        (from, to): List,
        path: &[u32],
        thinned: u32,
        skipped: usize,
        rows: &mut impl RowAddresses,
    ) -> List {
        let path = path.get(skipped..).unwrap_or_default();
        let start = self.rows.len();
        if from < to {
            self.rows.extend_from_within(from..to);
            self.weights.extend_from_within(from..to);
        }
        let first_node = self.rows.len();
        self.rows.reserve(path.len());
        self.weights.reserve(path.len());
        // One loop for both, since its end cannot be predicted.
        let places = self.rows.spare_capacity_mut().iter_mut().zip(self.weights.spare_capacity_mut());
        for ((row, weight), (&step, level)) in places.zip(path.iter().zip(skipped..)) {
            row.write(rows.node(step >> 1));
            weight.write(f32::from_bits(draws::chance_of_level(thinned, level).to_bits() | step << 31));
        }
        let end = first_node + path.len();
        // SAFETY: the two were equally long, and each had room for the values that were just written.
        unsafe {
            self.rows.set_len(end);
            self.weights.set_len(end);
        }
        self.fetch((end.min(first_node + WARM_LEVELS.saturating_sub(skipped)), end));
        (start, end)
    }
}
