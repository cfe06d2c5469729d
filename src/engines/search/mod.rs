//! Exact nearest neighbours among the rows of a matrix.
//!
//! A device only selects candidate rows, in `f32`. Those few are scored again in `f64` by [`exact`], so
//! scores and their order are the same on every device and instruction set, alone or in a batch.

pub(crate) mod codes;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod exact;
mod metric;
mod request;
mod rows;
mod split;
#[cfg(test)]
mod tests;
mod top_k;

pub use self::metric::{Method, Metric};
pub(crate) use self::request::{Ranking, Request, Scope};
pub(crate) use self::rows::{Rows, Scoring};
pub(crate) use self::split::spread;
use crate::base::device::{Device, Gpu};
use crate::base::error::{Error, Result};
use crate::base::flags::{DEVICE, METHOD};
use crate::base::memory::reserve;
use crate::base::simd::Simd;

/// How many more rows a device is asked for, so that its rounding errors do not decide which rows make the top `k`.
const SPARE: usize = 4;

/// The best `k` of all rows for each of the `queries`, which lie end to end.
pub(crate) fn search(
    rows: Rows,
    scoring: Scoring,
    queries: &[f32],
    k: usize,
    device: Device,
) -> Result<Vec<Ranking>> {
    answer(rows, Request { scoring, queries, scope: Scope::First(rows.len()), k, threshold: None, device })
}

/// The exact answer to a request, from whole vectors.
pub(crate) fn answer(all: Rows, request: Request) -> Result<Vec<Ranking>> {
    let Request { scoring, queries, scope, device, .. } = request;
    let (mut values, mut norms);
    let rows = match scope {
        Scope::First(_) => all.first(scope.len()),
        Scope::Listed(listed) => {
            values = reserve("a copy of the candidates' vectors", listed.len(), all.dim)?;
            norms = Vec::new();
            for &row in listed {
                values.extend_from_slice(all.row(row as usize));
                norms.push(all.norms[row as usize]);
            }
            Rows { values: &values, norms: &norms, ..all }
        }
    };
    let wanted = request.k.saturating_add(SPARE).min(rows.len());
    let found = match (scoring, device) {
        (Scoring::Metric(metric), _) => nearest(rows, metric, queries, wanted, device),
        (_, Device::Cuda(_)) => Err(Error::setting(format!(
            "3CosMul runs on the CPU alone; use {}, or {}",
            DEVICE.to("cpu"),
            METHOD.to("add")
        ))),
        _ => Ok(cpu::nearest(Simd::choose()?, rows, scoring, queries, wanted)),
    }?;
    let width = scoring.terms() * rows.dim;
    let rank = |number: usize| {
        let query = &queries[number * width..][..width];
        let scored = |&place: &u32| {
            let row = scope.row(place as usize);
            (row as u32, exact::score(scoring, query, all.row(row)) as f32)
        };
        request.rank(found[number].iter().map(scored))
    };
    let parts = spread(found.len(), 16 * wanted * width, |part| Vec::from_iter(part.map(rank)));
    Ok(parts.into_iter().flatten().collect())
}

/// What each device implements: for each query of `rows.dim` values, the numbers of its best `k` rows.
///
/// `k` is at most the number of rows, and either may be zero. The best has the largest cosine or dot
/// product, or the smallest distance, and of rows that tie the earlier are taken. A row of zeros has a cosine
/// of zero. A row whose score is NaN, as in a damaged file, is never taken. The `k` come in no particular order.
fn nearest(rows: Rows, metric: Metric, queries: &[f32], k: usize, device: Device) -> Result<Vec<Vec<u32>>> {
    match device {
        Device::Auto | Device::Cpu => {
            Ok(cpu::nearest(Simd::choose()?, rows, Scoring::Metric(metric), queries, k))
        }
        #[cfg(feature = "cuda")]
        Device::Cuda(ordinal) => cuda::nearest(&Gpu::open(ordinal)?, rows, metric, queries, k),
        #[cfg(not(feature = "cuda"))]
        Device::Cuda(ordinal) => match Gpu::open(ordinal)? {},
    }
}
