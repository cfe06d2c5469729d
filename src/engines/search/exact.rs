//! The definition of every score, in plain `f64` loops.

use super::metric::Metric;
use super::rows::{Rows, Scoring};

/// Added to 3CosMul's denominator, so that it is never zero. It is gensim's value.
pub(super) const EPSILON: f32 = 1e-6;

/// A row's score, to within the rounding of an `f32`. A cosine takes the stored norm, and is summed in independent lanes.
pub(crate) fn quick_score(rows: Rows, scoring: Scoring, query: &[f32], row: usize) -> f32 {
    let values = rows.row(row);
    let norm = f64::from(rows.norms[row]);
    if scoring != Scoring::Metric(Metric::Cosine) || !(norm as f32).is_normal() {
        return score(scoring, query, values) as f32;
    }
    let mut sums = [0.0; 8];
    let (blocks, rest) = query.as_chunks::<8>();
    let (others, last) = values.as_chunks::<8>();
    for (a, b) in blocks.iter().zip(others) {
        (0..8).for_each(|lane| sums[lane] += f64::from(a[lane]) * f64::from(b[lane]));
    }
    ((sums.iter().sum::<f64>() + dot(rest, last)) / norm) as f32
}

pub(crate) fn score(scoring: Scoring, query: &[f32], row: &[f32]) -> f64 {
    match scoring {
        Scoring::Metric(Metric::Cosine) => cosine(query, row),
        Scoring::Metric(Metric::Dot) => dot(query, row),
        Scoring::Metric(Metric::Euclidean) => sum(query, row, |a, b| (a - b) * (a - b)).sqrt(),
        Scoring::Metric(Metric::Manhattan) => sum(query, row, |a, b| (a - b).abs()),
        Scoring::Product { positive, .. } => {
            let mut factors = query.chunks(row.len()).map(|term| (1.0 + cosine(term, row)) / 2.0);
            let above: f64 = factors.by_ref().take(positive).product();
            above / (factors.product::<f64>() + f64::from(EPSILON))
        }
    }
}

/// Zero where either vector is all zeros.
pub(crate) fn cosine(a: &[f32], b: &[f32]) -> f64 {
    let lengths = (dot(a, a) * dot(b, b)).sqrt();
    if lengths == 0.0 { 0.0 } else { dot(a, b) / lengths }
}

/// `vector` at length 1, unless it is all zeros.
pub(crate) fn unit(vector: &[f32]) -> impl Iterator<Item = f64> {
    let length = dot(vector, vector).sqrt().max(f64::MIN_POSITIVE);
    vector.iter().map(move |&value| f64::from(value) / length)
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    sum(a, b, |a, b| a * b)
}

fn sum(a: &[f32], b: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| term(a.into(), b.into())).sum()
}
