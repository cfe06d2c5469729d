//! From scores to the best candidates, and to the ranks of hidden ones.

use crate::engines::algebra::lanes::vectorised;

/// The columns of the `k` best scores above −∞, with those scores. The best come first, and of a tie the earliest.
pub(super) fn best_of(scores: &[f32], k: usize) -> Vec<(usize, f32)> {
    // The columns are dealt into lanes. Any `k` lanes' maxima are `k` scores, so no score below them is wanted.
    let lanes = k.saturating_mul(4).clamp(64, scores.len().max(64));
    let mut maxima = vec![f32::MIN; lanes];
    vectorised! {
        for scores in scores.chunks(lanes) {
            for (maximum, &score) in maxima.iter_mut().zip(scores) {
                *maximum = if score > *maximum { score } else { *maximum };
            }
        }
    }
    let bar =
        if k < lanes { *maxima.clone().select_nth_unstable_by(k, |a, b| b.total_cmp(a)).1 } else { f32::MIN };
    let columns =
        (0..lanes).filter(|&lane| maxima[lane] >= bar).flat_map(|lane| (lane..scores.len()).step_by(lanes));
    let mut best =
        Vec::from_iter(columns.map(|column| (column, scores[column] + 0.0)).filter(|hit| hit.1 >= bar));
    best.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    best.truncate(k);
    best
}

/// The rank, from 1, of one of the `scores`. A tie counts against it, and a candidate that was left out has none.
pub(crate) fn rank_among(scores: &[f32], column: usize) -> Option<usize> {
    let score = scores[column];
    score.is_finite().then(|| scores.iter().filter(|&&other| other >= score).count())
}

/// The share of one query's hidden rows that are among the first `k`.
pub(crate) fn recall(ranks: &[Option<usize>], k: usize) -> f64 {
    ranks.iter().flatten().filter(|&&rank| rank <= k).count() as f64 / ranks.len().max(1) as f64
}
