//! The definition of every score, in `f64`. Terms are summed in one fixed order, so every CPU gives the same bits.

use super::metric::Metric;
use super::rows::{Rows, Scoring};
use crate::base::simd::{Kernel, SafeKernel, Simd, Vector};

/// Added to 3CosMul's denominator, so that it is never zero. It is gensim's value.
pub(super) const EPSILON: f32 = 1e-6;

/// The [`score`] of each of the `listed` rows, compiled for an instruction set.
pub(crate) fn scores(simd: Simd, rows: Rows, scoring: Scoring, query: &[f32], listed: &[u32]) -> Vec<f32> {
    simd.run(ExactScores { rows, scoring, query, listed })
}

struct ExactScores<'a> {
    rows: Rows<'a>,
    scoring: Scoring,
    query: &'a [f32],
    listed: &'a [u32],
}

// SAFETY: it accesses only slices that it borrows.
unsafe impl SafeKernel for ExactScores<'_> {}

impl Kernel for ExactScores<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) -> Vec<f32> {
        let Self { rows, scoring, query, listed } = self;
        let square = dot(query, query);
        let mut scores = Vec::with_capacity(listed.len());
        for (number, &row) in listed.iter().enumerate() {
            if let Some(&later) = listed.get(number + 6) {
                rows.prefetch(later as usize);
            }
            let row = rows.row(row as usize);
            scores.push(match scoring {
                Scoring::Metric(Metric::Cosine) => cosine_with(query, square, row),
                _ => score(scoring, query, row),
            } as f32);
        }
        scores
    }
}

#[inline(always)]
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
    cosine_with(a, dot(a, a), b)
}

/// `square` is `a`'s dot product with itself.
#[inline(always)]
fn cosine_with(a: &[f32], square: f64, b: &[f32]) -> f64 {
    let lengths = (square * dot(b, b)).sqrt();
    if lengths == 0.0 { 0.0 } else { dot(a, b) / lengths }
}

/// `vector` at length 1, unless it is all zeros.
pub(crate) fn unit(vector: &[f32]) -> impl Iterator<Item = f64> {
    let length = length(vector).max(f64::MIN_POSITIVE);
    vector.iter().map(move |&value| f64::from(value) / length)
}

pub(crate) fn length(vector: &[f32]) -> f64 {
    dot(vector, vector).sqrt()
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f64 {
    sum(a, b, |a, b| a * b)
}

/// Sums in eight lanes, which the compiler turns into registers. `a` and `b` are equally long.
#[inline(always)]
fn sum(a: &[f32], b: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (a_blocks, a_rest) = a.as_chunks::<8>();
    let (b_blocks, b_rest) = b.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..8 {
            sums[lane] += term(a[lane].into(), b[lane].into());
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a.into(), b.into())).sum();
    sums.iter().sum::<f64>() + rest
}
