//! Ranking metrics: MRR, MAP and nDCG.

use serde::Serialize;

/// Means over queries, each from 0 to 1. Documents that tie are taken in the worst order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// Mean reciprocal rank: 1 over the place of the first right document.
    pub mrr: f64,
    /// Mean average precision.
    pub map: f64,
    /// Normalised discounted cumulative gain of the first ten. A document's gain is its relevance.
    pub ndcg_at_10: f64,
    /// How many queries there were.
    pub queries: usize,
}

/// What [`Matcher::test`](super::Matcher::test) or [`Ranker::test`](super::Ranker::test) found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The figures of the towers alone, or of another model's vectors.
    #[serde(flatten)]
    pub towers: Figures,
    /// The figures of BM25 alone, with the statistics of the tested documents.
    pub bm25: Figures,
    /// The figures of their blend.
    pub blend: Figures,
    /// The cosine's share of the blend, or its mean where it depends on the query.
    pub blend_weight: f32,
    /// The queries that were left out, since no document is right for them.
    pub skipped: usize,
    /// What the user should know before trusting the figures.
    pub warnings: Vec<String>,
}

impl Figures {
    /// The figures of one query. `right` has the places of its right documents among the `scores`, each with its relevance.
    pub(super) fn of(scores: &[f32], right: &[(usize, f32)]) -> Self {
        let mut right: Vec<_> = right.iter().map(|&(place, gain)| (scores[place], f64::from(gain))).collect();
        right.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.total_cmp(&b.1)));
        let discounted =
            |rank: usize, gain: f64| if rank <= 10 { gain / (rank as f64 + 1.0).log2() } else { 0.0 };
        let mut figures = Self { queries: 1, ..Self::default() };
        let count = right.len();
        for (found, &(score, gain)) in (1..).zip(&right) {
            // The rank comes from the number of strictly lower scores, so a tie or a NaN lowers it.
            let wrong_below = scores.iter().filter(|&&other| other < score).count()
                - right.iter().filter(|other| other.0 < score).count();
            let rank = found + scores.len() - count - wrong_below;
            figures.mrr = figures.mrr.max(1.0 / rank as f64);
            figures.map += found as f64 / rank as f64 / count as f64;
            figures.ndcg_at_10 += discounted(rank, gain);
        }
        right.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        figures.ndcg_at_10 /= (1..).zip(&right).map(|(rank, best)| discounted(rank, best.1)).sum::<f64>();
        figures
    }

    pub(super) fn mean(all: impl ExactSizeIterator<Item = Self> + Clone) -> Self {
        let queries = all.len();
        let mean = |figure: fn(Self) -> f64| all.clone().map(figure).sum::<f64>() / queries as f64;
        Self { mrr: mean(|of| of.mrr), map: mean(|of| of.map), ndcg_at_10: mean(|of| of.ndcg_at_10), queries }
    }
}
