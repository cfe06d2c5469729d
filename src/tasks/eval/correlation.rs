//! Pearson's and Spearman's coefficients. Neither exists where a side has fewer than two distinct values.

pub(super) fn pearson(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let (xs, ys) = (centred(xs)?, centred(ys)?);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Some(dot(&xs, &ys) / (dot(&xs, &xs) * dot(&ys, &ys)).sqrt()).filter(|r| r.is_finite())
}

pub(super) fn spearman(xs: &[f64], ys: &[f64]) -> Option<f64> {
    pearson(&ranks(xs), &ranks(ys))
}

fn centred(values: &[f64]) -> Option<Vec<f64>> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().any(|&value| value != values[0]).then(|| values.iter().map(|value| value - mean).collect())
}

/// Values that tie share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tie in order.chunk_by(|&a, &b| values[a] == values[b]) {
        tie.iter().for_each(|&index| ranks[index] = below as f64 + (tie.len() + 1) as f64 / 2.0);
        below += tie.len();
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_share_their_ranks() {
        assert_eq!(ranks(&[5.0, 1.0, 5.0, 9.0]), [2.5, 1.0, 2.5, 4.0]);
        // The ranks about their mean are (0, -1.5, 0, 1.5) and (-0.5, -1.5, 0.5, 1.5).
        assert_eq!(spearman(&[5.0, 1.0, 5.0, 9.0], &[2.0, 1.0, 30.0, 400.0]), Some(4.5 / 22.5f64.sqrt()));
    }

    #[test]
    fn there_is_no_correlation_with_a_constant() {
        assert_eq!(pearson(&[0.1, 0.1, 0.1], &[1.0, 2.0, 3.0]), None);
        assert_eq!(spearman(&[], &[]), None);
    }
}
