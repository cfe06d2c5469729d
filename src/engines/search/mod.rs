//! Exact nearest neighbours among the rows of a matrix.
//!
//! A device only selects candidate rows, in `f32`. Those few are scored again in `f64` by [`exact`], so
//! scores and their order are the same on every device and instruction set, alone or in a batch.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod exact;
mod metric;
mod rows;
#[cfg(test)]
mod tests;
mod top_k;

use rayon::prelude::*;

pub use self::metric::{Method, Metric};
pub(crate) use self::rows::{Rows, Scoring};
use crate::base::device::{Device, Gpu};
use crate::base::error::{Error, Result};
use crate::base::flags::{DEVICE, METHOD};
use crate::base::simd::Simd;
use crate::base::threads::parallel;

/// How many more rows a device is asked for, so that its rounding errors do not decide which rows make the top `k`.
const SPARE: usize = 4;

/// For each of the `queries`, which lie end to end, the best `k` rows with their scores, best first. Of two
/// rows that tie, the earlier comes first.
pub(crate) fn search(
    rows: Rows,
    scoring: Scoring,
    queries: &[f32],
    k: usize,
    device: Device,
) -> Result<Vec<Vec<(u32, f32)>>> {
    let wanted = k.saturating_add(SPARE).min(rows.len());
    let found = parallel(|| match (scoring, device) {
        (Scoring::Metric(metric), _) => nearest(rows, metric, queries, wanted, device),
        (_, Device::Cuda(_)) => Err(Error::setting(format!(
            "3CosMul runs on the CPU alone; use {}, or {}",
            DEVICE.to("cpu"),
            METHOD.to("add")
        ))),
        _ => Ok(cpu::nearest(Simd::choose()?, rows, scoring, queries, wanted)),
    })?;
    let queries = queries.par_chunks(scoring.terms() * rows.dim);
    Ok(parallel(|| {
        queries.zip(found).map(|(query, found)| exact::rank(rows, scoring, query, found, k)).collect()
    }))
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
