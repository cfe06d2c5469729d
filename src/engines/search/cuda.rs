//! Search on an NVIDIA GPU, with the kernels of `ptx/search.cu`.
//!
//! The matrix passes through the device once, in slices, so it may have any size. Each slice gives each
//! query's best `k`, and the host keeps the best of those.

use bytemuck::{Pod, Zeroable};

use super::metric::Metric;
use super::request::Scope;
use super::rows::Rows;
use super::top_k::TopK;
use crate::base::device::Gpu;
use crate::base::device::cuda::{Address, Buffer, Module, Stream, WARP, parameters};
use crate::base::error::{Error, Result, size};
use crate::base::flags::DEVICE;
use crate::base::memory::reserve;

const PTX: &str = include_str!("../../../ptx/search.ptx");

/// The most rows in a slice. One warp goes through a query's scores for them.
const SLICE_ROWS: usize = 1 << 16;

/// More memory than this makes nothing faster.
const MEMORY: usize = 2 << 30;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct GpuHit {
    score: f32,
    /// Counted from the start of the slice.
    row: u32,
}

parameters! {
    struct Score {
        rows: Address<f32>,
        norms: Address<f32>,
        row_count: u32,
        queries: Address<f32>,
        query_count: u32,
        dim: u32,
        metric: u32,
        scores: Address<f32>,
    }

    struct Top {
        scores: Address<f32>,
        row_count: u32,
        k: u32,
        hits: Address<GpuHit>,
    }
}

/// For each query, the places in `scope` of its best `k` rows, in no particular order. `k` is at most the scope's size.
///
/// Of rows that tie, the earlier are taken. A row whose score is NaN, as in a damaged file, is never taken.
pub(super) fn nearest(
    gpu: &Gpu,
    rows: Rows,
    scope: Scope,
    metric: Metric,
    queries: &[f32],
    k: usize,
) -> Result<Vec<Vec<u32>>> {
    let Scope::Listed(listed) = scope else {
        let first = rows.first(scope.len());
        return nearest_within(gpu, MEMORY, first, metric, queries, k);
    };
    let mut values = reserve("a copy of the candidates' vectors", listed.len(), rows.dim)?;
    listed.iter().for_each(|&row| values.extend_from_slice(rows.row(row as usize)));
    let norms = Vec::from_iter(listed.iter().map(|&row| rows.norms[row as usize]));
    nearest_within(gpu, MEMORY, Rows { values: &values, norms: &norms, ..rows }, metric, queries, k)
}

fn nearest_within(
    gpu: &Gpu,
    memory: usize,
    rows: Rows,
    metric: Metric,
    queries: &[f32],
    k: usize,
) -> Result<Vec<Vec<u32>>> {
    let dim = rows.dim;
    let count = queries.len() / rows.dim;
    if k == 0 || count == 0 {
        return Ok(vec![Vec::new(); count]);
    }
    let module = Module::load(gpu, PTX)?;
    let score = module.kernel::<Score>("score");
    let top = module.kernel::<Top>("top");
    let (slice, group) = split(gpu, memory.min(gpu.free_memory()?), rows, count, k)?;

    let stream = Stream::new(gpu)?;
    let values = Buffer::zeros(&stream, slice * dim)?;
    let norms = Buffer::zeros(&stream, slice)?;
    let asked = Buffer::zeros(&stream, group * dim)?;
    let scores = Buffer::zeros(&stream, group * slice)?;
    let hits = Buffer::zeros(&stream, group * k.min(slice))?;
    let mut found = vec![GpuHit::zeroed(); hits.len()];
    let mut best = vec![TopK::new(k, f32::NEG_INFINITY); count];

    for first in (0..rows.len()).step_by(slice) {
        let len = slice.min(rows.len() - first);
        let k = k.min(len);
        values.write(&stream, &rows.values[first * dim..][..len * dim])?;
        norms.write(&stream, &rows.norms[first..][..len])?;
        for (queries, best) in queries.chunks(group * dim).zip(best.chunks_mut(group)) {
            asked.write(&stream, queries)?;
            let scoring = Score {
                rows: values.address(),
                norms: norms.address(),
                row_count: len as u32,
                queries: asked.address(),
                query_count: best.len() as u32,
                dim: dim as u32,
                metric: match metric {
                    Metric::Cosine => 0,
                    Metric::Dot => 1,
                    Metric::Euclidean => 2,
                    Metric::Manhattan => 3,
                },
                scores: scores.address(),
            };
            let choosing =
                Top { scores: scores.address(), row_count: len as u32, k: k as u32, hits: hits.address() };
            let tiles = len.div_ceil(WARP) * best.len().div_ceil(WARP);
            // SAFETY: the buffers are sized for `slice` rows and `group` queries, and these are no more.
            unsafe {
                score.launch(&stream, tiles as u32, &scoring)?;
                top.launch(&stream, best.len() as u32, &choosing)?;
            }
            hits.read(&stream, &mut found[..best.len() * k])?;
            // Hits come in the order of their rows, so one that only ties with the threshold is later, and loses.
            for (best, hits) in best.iter_mut().zip(found.chunks(k)) {
                hits.iter().for_each(|hit| best.offer(hit.score, first as u32 + hit.row));
            }
        }
    }
    Ok(best.into_iter().map(TopK::into_rows).collect())
}

/// How many rows and how many queries the device holds at once. Each side has half of the memory.
fn split(gpu: &Gpu, memory: usize, rows: Rows, count: usize, k: usize) -> Result<(usize, usize)> {
    // A row is counted as `dim + 4` values: one more for its norm, and a margin so that one query always fits.
    let slice = (memory / 2 / (4 * (rows.dim + 4))).min(SLICE_ROWS).min(rows.len());
    let group = (memory / 2 / (4 * (rows.dim + slice) + size_of::<GpuHit>() * k.min(slice))).min(count);
    if slice == 0 || group == 0 {
        return Err(Error::limit(format!(
            "{} has {} of memory free, too little to search; stop other programs that use it, or use `{}`",
            gpu.name(),
            size(memory as u128),
            DEVICE.to("cpu")
        )));
    }
    Ok((slice, group))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::base::device::Device;
    use crate::base::device::cuda::KernelParameters;
    use crate::base::error::ErrorKind;
    use crate::base::simd::Simd;
    use crate::engines::search::tests::{norms, rank, selected, values};
    use crate::engines::search::whole::SPARE;
    use crate::engines::search::{Scoring, search};

    const METRICS: [Metric; 4] = [Metric::Cosine, Metric::Dot, Metric::Euclidean, Metric::Manhattan];

    #[test]
    fn every_entry_point_takes_what_its_wrapper_passes() {
        let source = include_str!("../../../ptx/search.cu");
        Score::assert_matches(PTX, "score", source, " score(");
        Top::assert_matches(PTX, "top", source, " top(");
        assert_eq!(PTX.matches(".entry ").count(), 2);
    }

    proptest! {
        #![proptest_config(Config { cases: 80, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn the_gpu_finds_what_the_cpu_finds_whole_or_in_slices(
            metric in select(&METRICS[..]),
            dim in select(vec![3, 7, 32, 100, 300]),
            len in 1..300usize,
            count in select(vec![1, 3, 32, 45]),
            k in select(vec![1, 10, 40, 1000]),
            memory in select(vec![20_000, MEMORY]),
            seed: u64,
        ) {
            let matrix = values(len * dim, seed, 1 << 20);
            let queries = values(count * dim, !seed, 1 << 20);
            let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
            let scoring = Scoring::Metric(metric);
            let found = nearest_within(&Gpu::open(0)?, memory, rows, metric, &queries, (k + SPARE).min(len))?;
            let rank = |(query, found)| rank(rows, scoring, query, found, k);
            let found: Vec<_> = queries.chunks(dim).zip(found).map(rank).collect();
            prop_assert_eq!(found, search(rows, scoring, &queries, k, Device::Cpu)?);
        }
    }

    #[test]
    fn ties_go_to_the_earlier_row_within_and_across_slices() {
        let sorted = |mut found: Vec<Vec<u32>>| {
            found.iter_mut().for_each(|rows| rows.sort());
            found
        };
        for (dim, len, memory) in [(1, 700, MEMORY), (3, 700, 6000), (2, SLICE_ROWS + 50, MEMORY)] {
            let matrix = values(len * dim, 1, 4);
            let queries = values(5 * dim, 2, 4);
            let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
            for (metric, k) in METRICS.into_iter().zip([33, 7, 300, 1]) {
                let expected = selected(Simd::choose().unwrap(), rows, Scoring::Metric(metric), &queries, k);
                let found =
                    nearest_within(&Gpu::open(0).unwrap(), memory, rows, metric, &queries, k).unwrap();
                assert_eq!(sorted(found), sorted(expected), "{metric:?} on {len} × {dim}");
            }
        }
    }

    #[test]
    fn a_row_of_zeros_scores_zero_and_a_damaged_row_is_left_out() {
        let values = &[-2.0, 0.0, f32::NAN, 1.0, 0.0, 0.0, 3.0, 4.0];
        let rows = Rows { values, norms: &[2.0, 1.0, 0.0, 5.0], dim: 2 };
        let gpu = Gpu::open(0).unwrap();
        for (k, expected) in [(0, &[][..]), (2, &[2, 3]), (3, &[0, 2, 3]), (4, &[0, 2, 3])] {
            let mut found =
                nearest(&gpu, rows, Scope::First(4), Metric::Cosine, &[1.0, 0.0], k).unwrap().remove(0);
            found.sort();
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn a_gpu_without_room_for_one_row_is_refused() {
        let rows = Rows { values: &[1.0; 300], norms: &[1.0], dim: 300 };
        let refusal = nearest_within(&Gpu::open(0).unwrap(), 2000, rows, Metric::Dot, &[1.0; 300], 1);
        assert_eq!(refusal.unwrap_err().kind(), ErrorKind::Limit);
    }
}
