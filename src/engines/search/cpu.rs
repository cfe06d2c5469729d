//! Search of whole vectors on the CPU: the choice of a kernel, and the size of its tasks.

use super::exact;
use super::metric::Metric;
use super::panels::Panels;
use super::request::Request;
use super::rows::{Rows, Scoring};
use super::rowwise::{Output, Rowwise};
use super::split::{FullScan, ranges};
use super::top_k::TopK;
use crate::base::error::Result;
use crate::base::memory::zeros;
use crate::base::simd::{MAX_LANES, Simd};
use crate::base::threads;

/// A task's queries take about this many bytes, so that they stay in the second-level cache.
const QUERY_BYTES: usize = 128 << 10;

/// With fewer queries than this, a panel's empty lanes cost more than the row-wise kernel's sums across lanes.
const PANEL_QUERIES: usize = 8;

/// The work for every query of a request. With several threads, the groups of queries are small enough for each to get one.
fn full_scan(rows: Rows, request: &Request) -> FullScan {
    let width = request.scoring.terms() * rows.dim;
    let queries = request.queries.len() / width;
    let mut group = (QUERY_BYTES / 4 / width).clamp(1, 256);
    if queries > 4 * MAX_LANES {
        group = group.min(queries.div_ceil(threads::count()).max(4 * MAX_LANES));
    }
    let group = group.next_multiple_of(2 * MAX_LANES);
    FullScan { queries, group, rows: request.scope.len(), row_bytes: 4 * width }
}

/// For each query, what `finish` makes of the best places that fit the list from `start`.
///
/// The lists get scores in `f32`. Distances are negated, and a Euclidean one is squared.
pub(super) fn nearest<T: Send>(
    simd: Simd,
    rows: Rows,
    request: &Request,
    start: impl Fn(usize) -> TopK + Sync,
    finish: impl Fn(usize, Vec<u32>) -> T + Sync,
) -> Result<Vec<T>> {
    let Request { scoring, scope, .. } = *request;
    let width = scoring.terms() * rows.dim;
    full_scan(rows, request).run(
        start,
        |group, places, best| {
            let queries = &request.queries[group.start * width..group.end * width];
            match scoring {
                Scoring::Metric(metric) if group.len() >= PANEL_QUERIES => {
                    simd.run(Panels { rows, scope, places, metric, queries, best });
                }
                _ => simd.run(Rowwise { rows, scope, places, scoring, queries, output: Output::Best(best) }),
            }
        },
        |query, best| finish(query, best.into_rows()),
    )
}

/// Every query's score for every place of the scope, one query after the other. They are summed in `f32`.
pub(crate) fn all_scores(rows: Rows, request: Request) -> Result<Vec<f32>> {
    let Request { scoring, scope, .. } = request;
    let simd = Simd::choose()?;
    let scan = full_scan(rows, &request);
    let mut all = zeros("the table of all scores", scan.queries, scan.rows)?;
    if all.is_empty() {
        return Ok(all);
    }
    let width = scoring.terms() * rows.dim;
    let mut tasks = Vec::new();
    for (queries, table) in
        request.queries.chunks(scan.group * width).zip(all.chunks_mut(scan.group * scan.rows))
    {
        let mut rest = Vec::from_iter(table.chunks_mut(scan.rows));
        for places in ranges(scan.rows, scan.shards(rest.len())) {
            let parts = rest.iter_mut().filter_map(|rest| rest.split_off_mut(..places.len()));
            tasks.push((queries, Vec::from_iter(parts), places));
        }
    }
    threads::try_map(tasks, |(queries, mut parts, places)| {
        simd.run(Rowwise {
            rows,
            scope,
            places: places.clone(),
            scoring,
            queries,
            output: Output::All(&mut parts),
        });
        for (query, scores) in queries.chunks(width).zip(parts) {
            match scoring.metric() {
                Metric::Euclidean => scores.iter_mut().for_each(|score| *score = score.abs().sqrt()),
                Metric::Manhattan => scores.iter_mut().for_each(|score| *score = score.abs()),
                // A cosine of finite vectors cannot overflow.
                Metric::Cosine => continue,
                Metric::Dot => {}
            }
            for (score, place) in
                scores.iter_mut().zip(places.clone()).filter(|(score, _)| !score.is_finite())
            {
                *score = exact::score(scoring, query, rows.row(scope.row(place))) as f32;
            }
        }
        Ok(())
    })?;
    Ok(all)
}

#[cfg(feature = "items")]
impl Rows<'_> {
    /// Fills `products` with each query's dot products with some places of the scope, one query after the other, on this
    /// thread. No norm is read.
    pub fn products(
        self,
        scope: super::Scope,
        places: std::ops::Range<usize>,
        queries: &[f32],
        products: &mut [f32],
    ) {
        let mut parts = Vec::from_iter(products.chunks_mut(places.len()));
        let scoring = Scoring::Metric(Metric::Dot);
        let simd = *crate::engines::algebra::lanes::SIMD;
        simd.run(Rowwise { rows: self, scope, places, scoring, queries, output: Output::All(&mut parts) });
    }
}
