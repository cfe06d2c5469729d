//! The exact answer to a request, from codes. It is the answer that their decoded rows would give.

use std::ops::Range;

use super::dots::ByteDots;
use super::scan::CodeScan;
use super::{Codes, Precision};
use crate::base::device::Device;
use crate::base::error::Result;
use crate::base::memory::{reserve, zeros};
use crate::base::simd::Simd;
use crate::base::threads;
use crate::engines::search::split::{FullScan, spread};
use crate::engines::search::top_k::TopK;
use crate::engines::search::{self, Metric, RankedRows, Request, Rows, Scope, Scoring, exact};

/// The most queries that are multiplied with a block of codes before the next block is read.
const GROUP: usize = 128;

/// Where integers cannot give the scores, about this many values are decoded at a time.
const DECODED_VALUES: usize = 1 << 18;

impl Codes<'_> {
    /// `norms` are the lengths of the decoded rows.
    pub fn answer(self, norms: &[f32], request: Request) -> Result<Vec<RankedRows>> {
        let is_product = matches!(request.scoring, Scoring::Metric(Metric::Cosine | Metric::Dot));
        if is_product && self.precision != Precision::F16 && !matches!(request.device, Device::Cuda(_)) {
            let simd = Simd::choose()?;
            self.answer_in_integers(simd, ByteDots::available(simd)[0], norms, request)
        } else {
            self.answer_by_decoding(norms, request)
        }
    }

    fn answer_in_integers(
        self,
        simd: Simd,
        dots: ByteDots,
        norms: &[f32],
        request: Request,
    ) -> Result<Vec<RankedRows>> {
        let Request { scoring, queries, scope, .. } = request;
        let dim = self.dim;
        let floor = request.threshold.map_or(f32::NEG_INFINITY, f32::next_down);
        FullScan { queries: queries.len() / dim, group: GROUP, rows: scope.len(), row_bytes: dim }.run(
            |_| TopK::new(request.k.min(scope.len()), floor),
            |group, places, best| {
                let queries = &queries[group.start * dim..group.end * dim];
                simd.run(CodeScan { dots, codes: self, norms, scope, places, scoring, queries, best });
            },
            |number, best| {
                let mut values = vec![0.0; dim];
                request.rank(best.into_rows().into_iter().map(|row| {
                    self.decode(row as usize, &mut values);
                    (row, exact::score(scoring, &queries[number * dim..][..dim], &values) as f32)
                }))
            },
        )
    }

    /// Searches a part of the rows at a time as floats. A GPU gets all rows at once.
    fn answer_by_decoding(self, norms: &[f32], request: Request) -> Result<Vec<RankedRows>> {
        let Request { scoring, queries, scope, .. } = request;
        let count = queries.len() / (scoring.terms() * self.dim);
        let is_on_gpu = matches!(request.device, Device::Cuda(_));
        let size = if is_on_gpu { scope.len().max(1) } else { DECODED_VALUES.div_ceil(self.dim) };
        let merge = |all: &mut [RankedRows], more: Vec<RankedRows>| {
            all.iter_mut().zip(more).for_each(|(all, more)| *all = request.rank(all.drain(..).chain(more)));
        };
        let shards = spread(scope.len().div_ceil(size), 4 * size * self.dim * count.div_ceil(4), |parts| {
            let mut best = vec![RankedRows::new(); count];
            for first in parts.map(|part| part * size) {
                let mut found =
                    self.on_decoded(norms, request, first..scope.len().min(first + size), search::answer)?;
                found.iter_mut().flatten().for_each(|hit| hit.0 = scope.row(first + hit.0 as usize) as u32);
                merge(&mut best, found);
            }
            Ok(best)
        });
        let mut best = vec![RankedRows::new(); count];
        shards.into_iter().try_for_each(|shard: Result<_>| shard.map(|found| merge(&mut best, found)))?;
        Ok(best)
    }

    /// Every query's score for every place of the scope, one query after the other.
    pub fn all_scores(self, norms: &[f32], request: Request) -> Result<Vec<f32>> {
        let places = request.scope.len();
        let count = request.queries.len() / (request.scoring.terms() * self.dim);
        let mut all = zeros("the table of all scores", count, places)?;
        let size = DECODED_VALUES.div_ceil(self.dim);
        let mut tasks = Vec::from_iter((0..places).step_by(size).map(|first| (first, Vec::new())));
        for scores in all.chunks_mut(places.max(1)) {
            tasks.iter_mut().zip(scores.chunks_mut(size)).for_each(|((_, table), part)| table.push(part));
        }
        let outcomes = threads::map(tasks, |(first, table)| {
            let part = first..places.min(first + size);
            let scores = self.on_decoded(norms, request, part.clone(), search::all_scores)?;
            table.into_iter().zip(scores.chunks(part.len())).for_each(|(to, from)| to.copy_from_slice(from));
            Ok(())
        });
        outcomes.into_iter().collect::<Result<()>>().map(|()| all)
    }

    /// Decodes the rows at some `places` of the scope, and has a searcher of floats `serve` the request on those alone.
    fn on_decoded<T>(
        self,
        norms: &[f32],
        request: Request,
        places: Range<usize>,
        serve: impl Fn(Rows, Request) -> Result<T>,
    ) -> Result<T> {
        let rows = places.map(|place| request.scope.row(place));
        let mut values = reserve("the decoded vectors", rows.len(), self.dim)?;
        values.resize(rows.len() * self.dim, 0.0);
        rows.clone()
            .zip(values.chunks_exact_mut(self.dim))
            .for_each(|(row, values)| self.decode(row, values));
        let norms = Vec::from_iter(rows.map(|row| norms[row]));
        serve(
            Rows { values: &values, norms: &norms, dim: self.dim },
            Request { scope: Scope::First(norms.len()), ..request },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::random::Random;

    #[test]
    fn every_kernel_finds_what_the_decoded_rows_give() {
        const ROWS: usize = 300;
        let listed = Vec::from_iter((0..ROWS as u32).filter(|row| row % 3 != 1));
        for (precision, dim) in
            Precision::ALL.into_iter().flat_map(|of| [1, 33, 128, 171].map(|dim| (of, dim)))
        {
            // The rows are alike, so that the rounding of a query would change their order.
            let mut values =
                Vec::from_iter(Random::new(1).uniform(ROWS * dim, 1.0).iter().map(|value| value + 0.8));
            values[..dim].fill(0.0);
            let mut bytes = vec![0; ROWS * precision.bytes(dim)];
            let rows = values.chunks(dim).zip(bytes.chunks_mut(precision.bytes(dim)));
            let scales = Vec::from_iter(rows.map(|(row, codes)| precision.encode(row, codes)));
            let codes = Codes { precision, bytes: &bytes, scales: &scales, dim };
            values.chunks_mut(dim).enumerate().for_each(|(row, values)| codes.decode(row, values));
            let length = |row: &[f32]| row.iter().map(|value| value * value).sum::<f32>().sqrt();
            let norms = Vec::from_iter(values.chunks(dim).map(length));
            let queries = values.chunks(dim).skip(1).take(17).flat_map(exact::unit).map(|value| value as f32);
            let queries = Vec::from_iter(queries);

            for (metric, count, scope, threshold) in [
                (Metric::Dot, 17, Scope::First(ROWS), None),
                (Metric::Cosine, 1, Scope::First(ROWS), None),
                (Metric::Cosine, 2, Scope::Listed(&listed), Some(0.72)),
                (Metric::Euclidean, 2, Scope::Listed(&listed), None),
            ] {
                let queries = &queries[..count * dim];
                let scoring = Scoring::Metric(metric);
                let request = Request { scoring, queries, scope, k: 5, threshold, device: Device::Cpu };
                let expected = search::answer(Rows { values: &values, norms: &norms, dim }, request).unwrap();
                assert_eq!(codes.answer(&norms, request).unwrap(), expected, "{precision}, {dim}, {metric}");
                for simd in
                    Simd::available().into_iter().filter(|_| precision != Precision::F16 && count == 1)
                {
                    for dots in ByteDots::available(simd) {
                        assert_eq!(codes.answer_in_integers(simd, dots, &norms, request).unwrap(), expected);
                    }
                }
            }
        }
    }
}
