//! The kernels against a full sort by the definition.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::top_k::TopK;
use super::whole::{SPARE, answer_with};
use super::*;
use crate::base::device::Device;
use crate::base::simd::Simd;

/// Values in [-1, 1). With few `levels`, sums are exact and many tie.
pub(super) fn values(count: usize, seed: u64, levels: u64) -> Vec<f32> {
    let level = |i: usize| xxh3_64_with_seed(&i.to_le_bytes(), seed) % levels;
    (0..count).map(|i| 2.0 * level(i) as f32 / levels as f32 - 1.0).collect()
}

pub(super) fn norms(values: &[f32], dim: usize) -> Vec<f32> {
    values.chunks(dim).map(|row| row.iter().map(|value| value * value).sum::<f32>().sqrt()).collect()
}

fn scorings() -> impl Strategy<Value = Scoring> {
    let metrics = [Metric::Cosine, Metric::Dot, Metric::Euclidean, Metric::Manhattan].map(Scoring::Metric);
    let products =
        [(1, 0), (2, 1), (1, 3)].map(|(positive, negative)| Scoring::Product { positive, negative });
    select([&metrics[..], &products].concat())
}

pub(super) fn request<'a>(rows: Rows, scoring: Scoring, queries: &'a [f32], k: usize) -> Request<'a> {
    Request { scoring, queries, scope: Scope::First(rows.len()), k, threshold: None, device: Device::Cpu }
}

/// The rows that the kernels select, before any is scored again.
pub(super) fn selected(simd: Simd, rows: Rows, scoring: Scoring, queries: &[f32], k: usize) -> Vec<Vec<u32>> {
    let start = |_| TopK::new(k, f32::NEG_INFINITY);
    cpu::nearest(simd, rows, &request(rows, scoring, queries, k), start, |_, found| found).unwrap()
}

pub(super) fn rank(rows: Rows, scoring: Scoring, query: &[f32], found: Vec<u32>, k: usize) -> RankedRows {
    let scored = found.iter().map(|&row| (row, exact::score(scoring, query, rows.row(row as usize)) as f32));
    let mut scored = Vec::from_iter(scored);
    scored.sort_by(|a, b| (scoring.sign() * (b.1 - a.1)).partial_cmp(&0.0).unwrap().then(a.0.cmp(&b.0)));
    scored.truncate(k);
    scored
}

pub(super) fn units(values: &[f32], dim: usize) -> Vec<f32> {
    values.chunks(dim).flat_map(exact::unit).map(|value| value as f32).collect()
}

fn full_sort(rows: Rows, scoring: Scoring, query: &[f32], k: usize) -> Vec<(u32, f32)> {
    rank(rows, scoring, query, (0..rows.len() as u32).collect(), k)
}

proptest! {
    #![proptest_config(Config { cases: 120, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn every_instruction_set_finds_the_best_rows(
        scoring in scorings(),
        dim in select(vec![3, 7, 13, 16, 100, 300]),
        len in 1..150usize,
        count in select(vec![1, 2, 3, 8, 12, 17, 33]),
        k in 1..20usize,
        seed: u64,
    ) {
        let matrix = values(len * dim, seed, 1 << 20);
        let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
        let queries = values(count * scoring.terms() * dim, !seed, 1 << 20);
        let queries = units(&queries, dim);
        for simd in Simd::available() {
            let found = selected(simd, rows, scoring, &queries, (k + SPARE).min(len));
            prop_assert_eq!(found.len(), count);
            for (query, found) in queries.chunks(scoring.terms() * dim).zip(found) {
                prop_assert_eq!(rank(rows, scoring, query, found, k), full_sort(rows, scoring, query, k));
            }
        }
    }

    #[test]
    fn listed_rows_and_a_threshold_give_that_part_of_a_full_sort(
        scoring in scorings(),
        dim in select(vec![3, 20]),
        count in select(vec![1, 13]),
        passing in 0..40usize,
        seed: u64,
    ) {
        let matrix = values(200 * dim, seed, 1 << 20);
        let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
        let width = scoring.terms() * dim;
        let queries = units(&values(count * width, !seed, 1 << 20), dim);
        let listed = Vec::from_iter((1..200).step_by(3));
        let sorted = |query| rank(rows, scoring, query, listed.clone(), 30);
        let threshold = rank(rows, scoring, &queries[..width], listed.clone(), 40)[passing].1;
        let passes = |hit: &(u32, f32)| scoring.sign() * (hit.1 - threshold) >= 0.0;
        let expected = queries.chunks(width).map(|query| Vec::from_iter(sorted(query).into_iter().filter(passes)));
        let scope = Scope::Listed(&listed);
        let request = Request { scope, threshold: Some(threshold), ..request(rows, scoring, &queries, 30) };
        prop_assert_eq!(answer(rows, request)?, Vec::from_iter(expected));
    }

    #[test]
    fn all_scores_follow_the_definition_and_are_the_same_alone_or_in_a_batch(
        scoring in scorings(),
        dim in select(vec![3, 8, 21, 100]),
        len in 1..150usize,
        count in 1..9usize,
        seed: u64,
    ) {
        let matrix = values(len * dim, seed, 1 << 20);
        let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
        let width = scoring.terms() * dim;
        let queries = units(&values(count * width, !seed, 1 << 20), dim);
        let table = all_scores(rows, request(rows, scoring, &queries, 0))?;
        prop_assert_eq!(table.len(), count * len);
        for (query, scores) in queries.chunks(width).zip(table.chunks(len)) {
            prop_assert_eq!(all_scores(rows, request(rows, scoring, query, 0))?, scores);
            for (row, &score) in scores.iter().enumerate() {
                let expected = exact::score(scoring, query, rows.row(row)) as f32;
                // 3CosMul divides by factors that may be near zero, which magnifies their rounding.
                let size = if scoring.terms() > 1 { 1.0 + expected.abs() } else { 1.0 } * (1.0 + expected.abs());
                prop_assert!((score - expected).abs() < 1e-5 * size, "{score} for {expected}");
            }
        }
    }
}

#[test]
fn rows_that_differ_by_less_than_rounding_are_ranked_exactly() {
    let dim = 50;
    let noise = values(300 * dim, 1, 1 << 20);
    let common = values(dim, 2, 1 << 20);
    let matrix =
        Vec::from_iter(noise.iter().zip(common.iter().cycle()).map(|(noise, value)| value + 2e-7 * noise));
    let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
    let queries = units(&values(13 * dim, 3, 1 << 20), dim);
    for scoring in [Metric::Cosine, Metric::Dot, Metric::Euclidean, Metric::Manhattan].map(Scoring::Metric) {
        let expected = Vec::from_iter(queries.chunks(dim).map(|query| full_sort(rows, scoring, query, 3)));
        for simd in Simd::available() {
            for count in [1, 13] {
                let found =
                    answer_with(simd, rows, request(rows, scoring, &queries[..count * dim], 3), SPARE);
                assert_eq!(found.unwrap(), expected[..count], "{scoring:?} on {simd:?}");
            }
        }
    }
}

#[test]
fn ties_go_to_the_earlier_row_across_shards_and_groups() {
    for (dim, len, count) in [(1, 9000, 2), (3, 90_000, 20), (2, 100, 600)] {
        let matrix = values(len * dim, 1, 4);
        let queries = values(count * dim, 2, 4);
        let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
        for scoring in [Metric::Dot, Metric::Euclidean, Metric::Manhattan].map(Scoring::Metric) {
            let expected: Vec<_> =
                queries.chunks(dim).map(|query| full_sort(rows, scoring, query, 7)).collect();
            for simd in Simd::available() {
                let found = queries.chunks(dim).zip(selected(simd, rows, scoring, &queries, 7));
                let ranked: Vec<_> =
                    found.map(|(query, found)| rank(rows, scoring, query, found, 7)).collect();
                assert_eq!(ranked, expected, "{scoring:?} on {simd:?}");
            }
        }
    }
}

#[test]
fn a_row_of_zeros_scores_zero_and_a_damaged_row_is_left_out() {
    let rows = Rows {
        values: &[-2.0, 0.0, f32::NAN, 1.0, 0.0, 0.0, 3.0, 4.0],
        norms: &[2.0, 1.0, 0.0, 5.0],
        dim: 2,
    };
    let found = search(rows, Scoring::Metric(Metric::Cosine), &[1.0, 0.0], usize::MAX, Device::Cpu).unwrap();
    assert_eq!(found, [[(3, 0.6), (2, 0.0), (0, -1.0)]]);
}
