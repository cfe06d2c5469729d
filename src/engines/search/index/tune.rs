//! Setting an index's reach and slack on sample queries, whose true neighbours an exact search finds.
//!
//! Some kinds of query are harder than others, and each kind must reach the recall by itself. It must do so with a margin
//! for the luck of the sample, so that fresh queries reach it too.

use super::build::BuildProgress;
use super::probe::radius;
use super::vectors::Vectors;
use super::{NEAREST, ROWS_PER_RESULT, SearchIndex};
use crate::base::device::Device;
use crate::base::error::Result;
use crate::base::random::Random;
use crate::engines::algebra::lanes;
use crate::engines::search::metric::Metric;
use crate::engines::search::request::{RankedRows, Request, Scope};
use crate::engines::search::rows::Scoring;

/// Answers a request exactly, from the rows that are indexed.
pub(crate) type ExactSearch<'a> = &'a (dyn Fn(Request) -> Result<Vec<RankedRows>> + Sync);

/// The sample queries of each kind.
const QUERIES: usize = 320;

/// A sample's recall must be this many standard errors above the target.
const MARGIN: f64 = 2.5;

/// The share of the misses that may come from partitions that are not scanned. The rest come from estimates that are too low.
const PARTITION_MISSES: f64 = 0.8;

/// No estimate is this many standard errors too low.
const MAX_SLACK: f32 = 6.0;

/// How many times the range of the slack is halved.
const STEPS: usize = 6;

/// Trying one slack takes about as long as this many dot products.
const TRIAL: usize = 4 * QUERIES * 16_000;

/// The work of [`tune`], in dot products.
pub(super) fn products(rows: usize) -> usize {
    QUERIES * (3 * rows + early_rows(rows)) + STEPS * TRIAL
}

fn early_rows(rows: usize) -> usize {
    (rows / 20).max(NEAREST * ROWS_PER_RESULT).min(rows)
}

/// Queries of one kind.
struct Sample {
    /// The queries, each of length 1.
    queries: Vec<f32>,
    /// For each query, the rows that it is made from, which are no results.
    own: Vec<Vec<usize>>,
    /// How many of the first rows are searched.
    scope: usize,
    truth: Vec<RankedRows>,
}

impl Sample {
    /// The queries that add the first two of their `own` rows, and take away the third.
    fn new(
        vectors: Vectors,
        exact: ExactSearch,
        mut own: Vec<Vec<usize>>,
        scope: usize,
        progress: &BuildProgress,
    ) -> Result<Self> {
        let mut queries = Vec::new();
        own.retain(|rows| {
            let mut units = Vec::new();
            vectors.push_units(rows.iter().copied(), &mut units);
            let mut sum = vec![0.0; vectors.dim];
            units
                .chunks(vectors.dim)
                .zip([1.0, 1.0, -1.0])
                .for_each(|(unit, sign)| lanes::add_scaled(&mut sum, sign, unit));
            let length = lanes::dot(&sum, &sum).sqrt();
            let has_direction = length > 1e-3;
            queries.extend(sum.iter().filter(|_| has_direction).map(|value| value / length));
            has_direction
        });
        let mut sample = Self { queries, own, scope, truth: Vec::new() };
        sample.truth = sample.nearest(|request| {
            let mut found = Vec::new();
            for queries in request.queries.chunks(64 * vectors.dim) {
                found.extend(exact(Request { queries, ..request })?);
                progress.add(queries.len() / vectors.dim * scope)?;
            }
            Ok(found)
        })?;
        Ok(sample)
    }

    /// Each query's ten nearest by this `search`, without its own rows.
    fn nearest(&self, search: impl Fn(Request) -> Result<Vec<RankedRows>>) -> Result<Vec<RankedRows>> {
        let mut found = search(Request {
            scoring: Scoring::Metric(Metric::Cosine),
            queries: &self.queries,
            scope: Scope::First(self.scope),
            k: NEAREST + self.own.first().map_or(0, Vec::len),
            threshold: None,
            device: Device::Cpu,
        })?;
        for (found, own) in found.iter_mut().zip(&self.own) {
            found.retain(|hit| !own.contains(&(hit.0 as usize)));
            found.truncate(NEAREST);
        }
        Ok(found)
    }

    /// A row that ties with the last true neighbour counts as one.
    fn recall(&self, index: &SearchIndex, vectors: Vectors) -> Result<Recall> {
        let found = self.nearest(|request| Ok(index.answer(vectors, request)))?;
        Ok(Recall::of(found.iter().zip(&self.truth).filter_map(|(found, truth)| {
            let last = truth.last()?.1;
            Some(found.iter().filter(|hit| hit.1 >= last - 1e-6).count() as f64 / truth.len() as f64)
        })))
    }

    /// The least reach that is assured of scanning the partitions of a share `recall` of the true neighbours.
    fn least_reach(&self, index: &SearchIndex, dim: usize, homes: &[u32], recall: f64) -> f32 {
        // For each true neighbour of each query, the reach that it needs.
        let needs = Vec::from_iter(self.queries.chunks(dim).zip(&self.truth).filter_map(|(query, truth)| {
            let cosines =
                Vec::from_iter(index.centroids.chunks(dim).map(|centroid| lanes::dot(query, centroid)));
            let radius = radius(truth.last()?.1, cosines.iter().copied().fold(-1.0, f32::max));
            Some(Vec::from_iter(
                truth.iter().map(|hit| (1.0 - cosines[homes[hit.0 as usize] as usize]) / radius),
            ))
        }));
        let falls_short = |reach: &f32| {
            let share = |needs: &Vec<f32>| {
                needs.iter().filter(|&need| need <= reach).count() as f64 / needs.len() as f64
            };
            Recall::of(needs.iter().map(share)).assured < recall
        };
        let mut reaches = needs.concat();
        reaches.sort_by(f32::total_cmp);
        reaches.get(reaches.partition_point(falls_short)).or(reaches.last()).copied().unwrap_or(1.0)
    }
}

struct Recall {
    mean: f64,
    /// What fresh queries of the same kind all but surely reach.
    assured: f64,
}

impl Recall {
    fn of(queries: impl Iterator<Item = f64>) -> Self {
        let recalls = Vec::from_iter(queries);
        let count = recalls.len().max(1) as f64;
        let mean = 1.0 - recalls.iter().map(|recall| 1.0 - recall).sum::<f64>() / count;
        let squares: f64 = recalls.iter().map(|recall| (recall - mean).powi(2)).sum();
        // A sample without a miss does not show that there is none, so the spread counts three that it did not see.
        let unseen = 3.0 / (NEAREST * NEAREST) as f64;
        Self { mean, assured: mean - MARGIN * (squares + unseen).sqrt() / count }
    }
}

/// Sets the index's reach and slack for its recall, and records what they reach. `homes` are the rows' partitions.
pub(super) fn tune(
    index: &mut SearchIndex,
    vectors: Vectors,
    exact: ExactSearch,
    homes: &[u32],
    random: &mut Random,
    progress: &BuildProgress,
) -> Result<()> {
    let samples = draw(vectors, exact, random, progress)?;
    let target = index.tuning.recall;
    let scanned = 1.0 - PARTITION_MISSES * (1.0 - target);
    let reaches = samples.iter().map(|sample| sample.least_reach(index, vectors.dim, homes, scanned));
    let least = reaches.fold(1.0, f32::max);
    // The last resort scans every partition.
    for reach in [least, 1.2 * least, f32::MAX] {
        let mut enough = None;
        let (mut low, mut high) = (0.0, MAX_SLACK);
        for _ in 0..STEPS {
            // A third of the way, since a large slack is slow to try and seldom needed.
            let slack = low + (high - low) / if enough.is_some() { 2.0 } else { 3.0 };
            (index.tuning.reach, index.tuning.slack) = (reach, slack);
            progress.add(TRIAL)?;
            match lowest_recall(index, vectors, &samples, target)? {
                Some(reached) => (high, enough) = (slack, Some(reached)),
                None => low = slack,
            }
        }
        index.tuning.slack = high;
        if let Some(reached) = enough {
            index.tuning.reached = reached;
            return Ok(());
        }
    }
    index.tuning.reached = lowest_recall(index, vectors, &samples, f64::NEG_INFINITY)?.unwrap_or(0.0);
    Ok(())
}

/// The recall of the hardest kind of query, if every kind is assured of the `target`.
fn lowest_recall(
    index: &SearchIndex,
    vectors: Vectors,
    samples: &[Sample],
    target: f64,
) -> Result<Option<f64>> {
    let mut lowest = 1f64;
    for sample in samples {
        let recall = sample.recall(index, vectors)?;
        if recall.assured < target {
            return Ok(None);
        }
        lowest = lowest.min(recall.mean);
    }
    Ok(Some(lowest))
}

/// Four kinds of query: early rows, which are the commonest words; analogies between any three of those; any rows; and any rows that
/// search only the early ones. The last kind has far neighbours, as a search for many results has.
fn draw(
    vectors: Vectors,
    exact: ExactSearch,
    random: &mut Random,
    progress: &BuildProgress,
) -> Result<[Sample; 4]> {
    let rows = vectors.len();
    let early_rows = early_rows(rows);
    let mut sample = |terms: usize, among: usize, scope: usize| {
        let own = (0..QUERIES).map(|_| Vec::from_iter((0..terms).map(|_| random.below(among))));
        Sample::new(vectors, exact, own.collect(), scope, progress)
    };
    let any = sample(1, rows, rows)?;
    let early = sample(1, early_rows, rows)?;
    let analogies = sample(3, early_rows, rows)?;
    let among_early = sample(1, rows, early_rows)?;
    Ok([early, analogies, among_early, any])
}
