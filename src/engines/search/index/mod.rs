//! Approximate search by cosine.
//!
//! The rows are grouped into *partitions* around centroids (`build.rs`), and each row has a short *sketch* from which its
//! score is estimated (`sketch.rs`). A query scans the sketches of the partitions near it, and scores in full only the
//! rows whose estimate could be among the best (`probe.rs`). How near and how likely is set on sample queries (`tune.rs`).

mod build;
mod probe;
mod sketch;
#[cfg(test)]
mod tests;
mod tune;
mod vectors;

use serde::{Deserialize, Serialize};

pub(crate) use self::sketch::{BLOCK, block_words};
pub(crate) use self::vectors::Vectors;
use super::metric::Metric;
use super::request::{RankedRows, Request, Scope};
use super::rows::Scoring;
use super::split::spread;
use crate::base::array::{Array, Floats};
use crate::base::device::Device;

/// Recall is the share of this many true nearest rows that are found.
const NEAREST: usize = 10;

/// With fewer rows than this for each result, an exact search is as fast.
const ROWS_PER_RESULT: usize = 64;

/// A clone shares its memory. If the shapes agree and `starts` rises, no values make a search leave the arrays.
#[derive(Clone)]
pub(crate) struct SearchIndex {
    /// A vector of length 1 for each partition.
    pub centroids: Floats,
    /// Each partition's first block, and then the number of blocks.
    pub starts: Array<u32>,
    /// The sketches, in blocks of [`BLOCK`] rows that take [`block_words`] each.
    pub blocks: Array<u64>,
    /// The row of each sketch. A partition's rows rise, and `u32::MAX` fills its last block.
    pub rows: Array<u32>,
    pub tuning: Tuning,
}

/// How thorough a search is, and the recall that comes of it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Tuning {
    /// The recall that was asked for.
    pub recall: f64,
    /// The lowest recall among the kinds of sample query.
    pub reached: f64,
    pub seed: u64,
    /// A partition is scanned if its centroid's cosine distance is at most this many times the last result's.
    pub reach: f32,
    /// A row is scored in full if its estimate is at most this many standard errors below the last result's score.
    pub slack: f32,
}

impl SearchIndex {
    pub fn partitions(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether the index can answer a request, and sooner than an exact search.
    pub fn serves(&self, request: &Request) -> bool {
        let Scope::First(rows) = request.scope else { return false };
        // With a threshold, `k` is often no limit at all, and says nothing about the number of results.
        let results = if request.threshold.is_some() { NEAREST } else { request.k.max(NEAREST) };
        request.scoring == Scoring::Metric(Metric::Cosine)
            && !matches!(request.device, Device::Cuda(_))
            && rows.saturating_sub(4 * self.partitions()) / ROWS_PER_RESULT >= results
    }

    /// Answers a request that the index [`serves`](Self::serves). A row that is found has its exact score.
    pub fn answer(&self, vectors: Vectors, request: Request) -> Vec<RankedRows> {
        let queries = request.queries.len() / vectors.dim;
        let parts = spread(queries, 4 * size_of_val(&*self.centroids), |part| {
            let mut probe = probe::Probe::new(self, vectors, &request);
            let queries = request.queries.chunks(vectors.dim).skip(part.start).take(part.len());
            Vec::from_iter(queries.map(|query| probe.answer(query)))
        });
        parts.into_iter().flatten().collect()
    }
}
