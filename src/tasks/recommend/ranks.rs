//! Where hidden rows come among the candidates. A tie counts against the hidden row.

/// The rank, from 1, of one of the `scores`. A candidate that was left out has none.
pub(crate) fn rank_among(scores: &[f32], column: usize) -> Option<usize> {
    let score = scores[column];
    score.is_finite().then(|| scores.iter().filter(|&&other| other >= score).count())
}

/// The share of one query's hidden rows that are among the first `k`.
pub(crate) fn recall(ranks: &[Option<usize>], k: usize) -> f64 {
    ranks.iter().flatten().filter(|&&rank| rank <= k).count() as f64 / ranks.len().max(1) as f64
}
