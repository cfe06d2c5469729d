//! What every searcher is asked, whether it reads whole vectors, compressed ones or an index.

use super::rows::Scoring;
use super::top_k::RankKey;
use crate::base::device::Device;

/// A query's best rows with their scores, best first. Of two rows that tie, the earlier comes first.
pub(crate) type RankedRows = Vec<(u32, f32)>;

/// The rows that a search looks at. A *place* is a position among them.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scope<'a> {
    /// This many of the first rows.
    First(usize),
    /// These rows. Where the best are asked for, they are in rising order.
    Listed(&'a [u32]),
}

impl Scope<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::First(count) => count,
            Self::Listed(rows) => rows.len(),
        }
    }

    #[inline(always)]
    pub fn row(self, place: usize) -> usize {
        match self {
            Self::First(_) => place,
            Self::Listed(rows) => rows[place] as usize,
        }
    }
}

/// Some queries, and which results they want.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub scoring: Scoring,
    /// The queries' vectors, end to end.
    pub queries: &'a [f32],
    pub scope: Scope<'a>,
    /// The most results for a query. It may be 0, or more than the scope has rows.
    pub k: usize,
    /// The worst score that a result may have: the least similarity, or the greatest distance.
    pub threshold: Option<f32>,
    pub device: Device,
}

impl Request<'_> {
    /// Turns a query's rows, with their final scores, into its results. A score that is not finite is left out.
    pub fn rank(&self, scored: impl IntoIterator<Item = (u32, f32)>) -> RankedRows {
        let sign = self.scoring.sign();
        let floor = self.threshold.map_or(f32::NEG_INFINITY, |threshold| sign * threshold);
        let passed = scored.into_iter().filter(|hit| hit.1.is_finite() && sign * hit.1 >= floor);
        let mut keys = Vec::from_iter(passed.map(|(row, score)| RankKey::new(sign * score, row)));
        keys.sort_unstable();
        // Adding zero turns -0 into 0.
        keys.iter().take(self.k).map(|key| (key.row(), sign * key.score() + 0.0)).collect()
    }
}
