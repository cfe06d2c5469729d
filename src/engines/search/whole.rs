//! Exact search of whole vectors.
//!
//! A device selects a few more rows than are wanted, in `f32`, and those are scored again in `f64`. If the device's rounding
//! could have kept a better row out, the query is searched again for more. So scores and their order are the same on every
//! device and instruction set, alone or in a batch.

use super::metric::Metric;
use super::request::{RankedRows, Request};
use super::rows::{Rows, Scoring};
use super::top_k::TopK;
use super::{cpu, exact};
use crate::base::device::{Device, Gpu};
use crate::base::error::{Error, Result};
use crate::base::flags::{DEVICE, METHOD};
use crate::base::simd::Simd;

/// How many more rows than `k` a device is first asked for.
pub(super) const SPARE: usize = 4;

/// The most spare rows that the queries of one further search hold between them.
const MOST_SPARE: usize = 1 << 22;

/// The best `k` of all rows for each of the `queries`, which lie end to end.
#[cfg(any(feature = "networks", feature = "plots", test))]
pub(crate) fn search(
    rows: Rows,
    scoring: Scoring,
    queries: &[f32],
    k: usize,
    device: Device,
) -> Result<Vec<RankedRows>> {
    let scope = super::request::Scope::First(rows.len());
    answer(rows, Request { scoring, queries, scope, k, threshold: None, device })
}

/// The exact answer to a request.
pub(crate) fn answer(rows: Rows, request: Request) -> Result<Vec<RankedRows>> {
    answer_with(Simd::choose()?, rows, request, SPARE)
}

pub(super) fn answer_with(simd: Simd, rows: Rows, request: Request, spare: usize) -> Result<Vec<RankedRows>> {
    let Request { scoring, scope, .. } = request;
    let width = scoring.terms() * rows.dim;
    let query = |number: usize| &request.queries[number * width..][..width];
    let wanted = request.k.saturating_add(spare).min(scope.len());
    let rounding = Rounding::new(rows, &request);
    let start = |number| TopK::new(wanted, rounding.floor(query(number), request.threshold));
    // Gives nothing where a row that was not selected may belong in the ranking.
    let finish = |number: usize, mut found: Vec<u32>| {
        found.iter_mut().for_each(|place| *place = scope.row(*place as usize) as u32);
        let scores = exact::scores(simd, rows, scoring, query(number), &found);
        let sign = scoring.sign();
        let worst = scores.iter().fold(f32::INFINITY, |worst, score| worst.min(sign * score));
        let has_every_row = found.len() < wanted || wanted == scope.len();
        let ranking = request.rank(found.into_iter().zip(scores));
        let bar =
            if ranking.len() == request.k { ranking.last().map(|hit| hit.1) } else { request.threshold };
        let margin = 2.0 * rounding.error(query(number), worst);
        (has_every_row || bar.is_none_or(|bar| worst + margin <= sign * bar)).then_some(ranking)
    };
    let rankings = match (request.device, scoring) {
        (Device::Auto | Device::Cpu, _) => cpu::nearest(simd, rows, &request, start, finish)?,
        #[cfg(feature = "cuda")]
        (Device::Cuda(ordinal), Scoring::Metric(metric)) => {
            let found =
                super::cuda::nearest(&Gpu::open(ordinal)?, rows, scope, metric, request.queries, wanted)?;
            let finish = |number: usize| finish(number, found[number].clone());
            let parts = super::split::spread(found.len(), 16 * wanted * width, |part| {
                Vec::from_iter(part.map(finish))
            });
            parts.into_iter().flatten().collect()
        }
        #[cfg(not(feature = "cuda"))]
        (Device::Cuda(ordinal), Scoring::Metric(_)) => match Gpu::open(ordinal)? {},
        (Device::Cuda(_), Scoring::Product { .. }) => {
            return Err(Error::setting(format!(
                "3CosMul runs on the CPU alone; use {}, or {}",
                DEVICE.to("cpu"),
                METHOD.to("add")
            )));
        }
    };

    let in_doubt = (0..rankings.len()).filter(|&number| rankings[number].is_none());
    let in_doubt = Vec::from_iter(in_doubt.flat_map(query).copied());
    let spare = spare.saturating_mul(16);
    let mut again = Vec::new();
    for queries in in_doubt.chunks(width * (MOST_SPARE / spare.min(scope.len()).max(1)).max(1)) {
        again.extend(answer_with(simd, rows, Request { queries, ..request }, spare)?);
    }
    let mut again = again.into_iter();
    Ok(rankings.into_iter().filter_map(|ranking| ranking.or_else(|| again.next())).collect())
}

/// A bound on how far a device's score is from the exact one.
struct Rounding {
    scoring: Scoring,
    /// For a sum of `dim` terms, as a share of the sum of their sizes.
    share: f32,
    /// The greatest norm in the scope. Only dot products need it.
    longest: f32,
}

impl Rounding {
    fn new(rows: Rows, request: &Request) -> Self {
        let Request { scoring, scope, .. } = *request;
        let norms = (0..scope.len()).map(|place| rows.norms[scope.row(place)]);
        let longest = if scoring.metric() == Metric::Dot { norms.fold(0.0, f32::max) } else { 1.0 };
        Self { scoring, share: (rows.dim + 8) as f32 * f32::EPSILON / 2.0, longest }
    }

    /// For scores about as large as `score`.
    fn error(&self, query: &[f32], score: f32) -> f32 {
        match self.scoring {
            Scoring::Metric(Metric::Cosine) => self.share,
            Scoring::Metric(Metric::Dot) => self.share * exact::length(query) as f32 * self.longest,
            Scoring::Metric(_) => self.share * score.abs(),
            // This holds unless a cosine is near -1. One kernel serves all batches, so results still agree there.
            Scoring::Product { .. } => 8.0 * self.share * self.scoring.terms() as f32 * score.abs(),
        }
    }

    /// A kernel's score that every row which meets the threshold is above.
    fn floor(&self, query: &[f32], threshold: Option<f32>) -> f32 {
        let Some(threshold) = threshold.filter(|threshold| threshold.is_finite()) else {
            return f32::NEG_INFINITY;
        };
        let floor = self.scoring.sign() * threshold - self.error(query, threshold);
        if self.scoring.metric() == Metric::Euclidean { floor * floor.abs() } else { floor }.next_down()
    }
}
