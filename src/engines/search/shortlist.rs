//! Exact search through an int8 copy of whole vectors.
//!
//! One query spends its time waiting for memory, and the copy has a quarter of the bytes. It shortlists rows, which are then
//! scored whole. No row's cosine differs from its copy's by more than a known error, which proves that a shortlist missed nothing.

use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::codes::{Codes, Precision};
use super::split::spread;
use super::{Metric, RankedRows, Request, Rows, Scope, Scoring, answer, exact};
use crate::base::device::Device;
use crate::base::error::Result;

/// The searches that a copy serves, in bytes of whole vectors. A smaller matrix stays in the cache as it is. The copy of a
/// larger one would not, and would take much memory that processes cannot share.
const BYTES: RangeInclusive<usize> = 4 << 20..=64 << 20;

/// The copy is made after this many single queries, which have by then taken about as long as making it does.
const QUERIES_BEFORE: usize = 32;

/// With more results than this, scoring the shortlist costs what the copy saves.
const MOST_RESULTS: usize = 128;

/// More than the rounding of `f32` can change a cosine by.
const ROUNDING: f32 = 2e-4;

/// Searches one matrix, and copies it once it has been asked many single queries.
#[derive(Default)]
pub(crate) struct Shortlister {
    queries: AtomicUsize,
    /// The queries whose shortlist proved nothing, because too many rows were about as near.
    misses: AtomicUsize,
    copy: OnceLock<ByteCopy>,
}

impl Shortlister {
    /// Gives what [`answer`] gives. `rows` are the same at every call.
    pub fn answer(&self, rows: Rows, request: Request) -> Result<Vec<RankedRows>> {
        let suits = matches!(request.scope, Scope::First(count) if BYTES.contains(&(4 * count * rows.dim)))
            && BYTES.contains(&size_of_val(rows.values))
            && request.scoring == Scoring::Metric(Metric::Cosine)
            && request.queries.len() == rows.dim
            && request.k <= MOST_RESULTS
            && !matches!(request.device, Device::Cuda(_));
        if suits {
            let earlier = self.queries.fetch_add(1, Relaxed);
            // One query makes the copy and no other waits for it, so a fork in the meantime cannot hang.
            if earlier == QUERIES_BEFORE {
                _ = self.copy.set(ByteCopy::new(rows));
            }
            if let Some(copy) = self.copy.get().filter(|_| 2 * self.misses.load(Relaxed) < earlier) {
                if let Some(ranking) = copy.answer(rows, request)? {
                    return Ok(vec![ranking]);
                }
                self.misses.fetch_add(1, Relaxed);
            }
        }
        answer(rows, request)
    }
}

pub(crate) struct ByteCopy {
    bytes: Vec<u8>,
    scales: Vec<f32>,
    /// The most that a row's cosine with any query differs from its copy's.
    error: f32,
}

impl ByteCopy {
    pub fn new(rows: Rows) -> Self {
        let parts = spread(rows.len(), 32 * rows.dim, |part| {
            let mut bytes = vec![0; part.len() * rows.dim];
            let mut scales = Vec::new();
            let mut decoded = vec![0.0; rows.dim];
            let mut least_cosine = 1.0f64;
            for (row, codes) in part.zip(bytes.chunks_mut(rows.dim)) {
                let scale = Precision::Int8.encode(rows.row(row), codes);
                Precision::Int8.decode(codes, scale, &mut decoded);
                scales.push(scale);
                if rows.row(row).iter().any(|&value| value != 0.0) {
                    least_cosine = least_cosine.min(exact::cosine(rows.row(row), &decoded));
                }
            }
            // The distance between a row's direction and its copy's.
            Self { bytes, scales, error: (2.0 - 2.0 * least_cosine).sqrt() as f32 + ROUNDING }
        });
        let mut all = Self { bytes: Vec::with_capacity(rows.values.len()), scales: Vec::new(), error: 0.0 };
        for part in parts {
            all.bytes.extend(part.bytes);
            all.scales.extend(part.scales);
            all.error = all.error.max(part.error);
        }
        all
    }

    /// For each row, a number that its cosine with `query` does not exceed. The rows and the query have length 1.
    #[cfg(feature = "networks")]
    pub fn cosine_ceilings(&self, simd: crate::base::simd::Simd, query: &[f32]) -> Vec<f32> {
        self.codes(query.len()).product_ceilings(simd, query, self.error)
    }

    fn codes(&self, dim: usize) -> Codes<'_> {
        Codes { precision: Precision::Int8, bytes: &self.bytes, scales: &self.scales, dim }
    }

    /// The answer to one query, unless a row outside the shortlist might belong in it.
    fn answer(&self, rows: Rows, request: Request) -> Result<Option<RankedRows>> {
        let codes = self.codes(rows.dim);
        let wanted = 2 * request.k + 24;
        let threshold = request.threshold.map(|threshold| threshold - self.error);
        let shortlist = codes.answer(rows.norms, Request { k: wanted, threshold, ..request })?.remove(0);
        let scored = |&(row, _): &(u32, f32)| {
            (row, exact::score(request.scoring, request.queries, rows.row(row as usize)) as f32)
        };
        let ranking = request.rank(shortlist.iter().map(scored));
        let is_proved = match (shortlist.get(wanted - 1), ranking.last()) {
            (None, _) => true,
            (Some(cut), Some(last)) => ranking.len() == request.k && cut.1 + self.error < last.1,
            (Some(_), None) => false,
        };
        Ok(is_proved.then_some(ranking))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::search::tests::{norms, request, units, values};

    #[test]
    fn a_shortlist_gives_the_exact_answer_or_none() {
        let dim = 40;
        // The last hundred rows are too alike for bytes to tell apart.
        let mut matrix = values(500 * dim, 1, 1 << 20);
        matrix[400 * dim..].iter_mut().for_each(|value| *value = 1.0 + *value / 100.0);
        matrix[..dim].fill(0.0);
        let rows = Rows { values: &matrix, norms: &norms(&matrix, dim), dim };
        let copy = ByteCopy::new(rows);
        let mut proved = 0;
        for row in (1..500).step_by(10) {
            let query = units(rows.row(row), dim);
            for threshold in [None, Some(0.35)] {
                let request =
                    Request { threshold, ..request(rows, Scoring::Metric(Metric::Cosine), &query, 5) };
                if let Some(ranking) = copy.answer(rows, request).unwrap() {
                    assert_eq!([ranking], *answer(rows, request).unwrap());
                    assert!(row < 400);
                    proved += 1;
                }
            }
        }
        assert!(proved > 60, "{proved}");
    }
}
