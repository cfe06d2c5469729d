//! The kernels against a full sort by the definition.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::*;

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

pub(super) fn rank(rows: Rows, scoring: Scoring, query: &[f32], found: Vec<u32>, k: usize) -> Ranking {
    let scope = Scope::First(rows.len());
    let request = Request { scoring, queries: query, scope, k, threshold: None, device: Device::Cpu };
    request.rank(found.iter().map(|&row| (row, exact::score(scoring, query, rows.row(row as usize)) as f32)))
}

fn full_sort(rows: Rows, scoring: Scoring, query: &[f32], k: usize) -> Vec<(u32, f32)> {
    rank(rows, scoring, query, (0..rows.len() as u32).collect(), k)
}

proptest! {
    #![proptest_config(Config { cases: 120, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn every_instruction_set_finds_the_best_rows(
        scoring in scorings(),
        dim in select(vec![3, 7, 16, 100, 300]),
        len in 1..150usize,
        count in select(vec![1, 3, 8, 9, 17, 33]),
        k in 1..20usize,
        seed: u64,
    ) {
        let matrix = values(len * dim, seed, 1 << 20);
        let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
        let queries = values(count * scoring.terms() * dim, !seed, 1 << 20);
        let queries: Vec<_> = queries.chunks(dim).flat_map(exact::unit).map(|value| value as f32).collect();
        for simd in Simd::available() {
            let found = cpu::nearest(simd, rows, scoring, &queries, (k + SPARE).min(len));
            prop_assert_eq!(found.len(), count);
            for (query, found) in queries.chunks(scoring.terms() * dim).zip(found) {
                prop_assert_eq!(rank(rows, scoring, query, found, k), full_sort(rows, scoring, query, k));
            }
        }
    }
}

#[test]
fn ties_go_to_the_earlier_row_across_shards_and_groups() {
    for (dim, len, count) in [(1, 9000, 2), (3, 9000, 20), (2, 100, 600)] {
        let matrix = values(len * dim, 1, 4);
        let queries = values(count * dim, 2, 4);
        let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
        for scoring in [Metric::Dot, Metric::Euclidean, Metric::Manhattan].map(Scoring::Metric) {
            let expected: Vec<_> =
                queries.chunks(dim).map(|query| full_sort(rows, scoring, query, 7)).collect();
            for simd in Simd::available() {
                let found = queries.chunks(dim).zip(cpu::nearest(simd, rows, scoring, &queries, 7));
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
