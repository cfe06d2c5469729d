//! What every searcher is asked, whether it reads whole vectors, compressed ones or an index.

use super::metric::Metric;
use super::rows::Scoring;
use crate::base::device::Device;

/// A query's best rows with their scores, best first. Of two rows that tie, the earlier comes first.
pub(crate) type Ranking = Vec<(u32, f32)>;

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
    pub fn rank(&self, scored: impl IntoIterator<Item = (u32, f32)>) -> Ranking {
        let is_distance = matches!(self.scoring, Scoring::Metric(metric) if Metric::is_distance(metric));
        let sign = if is_distance { -1.0 } else { 1.0 };
        let floor = self.threshold.map_or(f32::NEG_INFINITY, |threshold| sign * threshold);
        // Adding zero turns -0 into 0, so that the two tie.
        let scored = scored.into_iter().map(|(row, score)| (row, score + 0.0));
        let mut ranking: Ranking = scored.filter(|hit| hit.1.is_finite() && sign * hit.1 >= floor).collect();
        ranking.sort_unstable_by(|a, b| (sign * b.1).total_cmp(&(sign * a.1)).then(a.0.cmp(&b.0)));
        ranking.truncate(self.k);
        ranking
    }
}
