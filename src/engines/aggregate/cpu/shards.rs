//! Training whose result depends on neither the number of threads nor their timing.
//!
//! In each round, a fixed number of logical shards train an aggregate each from the same weights. A row that
//! one shard alone needs is trained where it stands. The others are copied, and each one's versions are then
//! merged in shard order.

use hashbrown::HashMap;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::prefetch::{fetch_row, fetch_row_to_read};
use super::rows::{RowAddresses, RowPointer, copy};
use super::worker::Worker;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, Shared};
use crate::base::simd::{Kernel, Simd, Vector};
use crate::engines::aggregate::merge::{SHARD_OVERSHOOT, merge_row};
use crate::engines::aggregate::{Aggregate, Engine, Job, LossSum, VectorWeights};

/// The most shards, and so the most threads that can help.
const MAX_SHARDS: usize = 16;

/// With fewer merges in an epoch than this, quality falls, so a small corpus gets fewer shards.
const FEWEST_ROUNDS: usize = 256;

const TOP_NODES: usize = 256;

/// How many rows ahead copies and merges fetch.
const AHEAD: usize = 4;

pub(crate) struct Shards<'a> {
    job: Job<'a>,
    weights: VectorWeights,
    simd: Simd,
    pool: &'a ThreadPool,
    /// Each shard has one of both.
    planners: Vec<Planner>,
    copies: Vec<Copies>,
    mergers: Vec<Merger>,
    /// For each of the model's rows, how many shards need it in this round.
    demand: Vec<u8>,
}

impl<'a> Shards<'a> {
    /// `epoch` is the number of aggregates in an epoch.
    pub fn new(
        job: Job<'a>,
        weights: VectorWeights,
        epoch: usize,
        simd: Simd,
        pool: &'a ThreadPool,
    ) -> Result<Self> {
        // A tree's paths touch so many rows that a round of all the shards would fall out of the cache.
        let count =
            (epoch / FEWEST_ROUNDS).clamp(1, if job.paths.is_some() { MAX_SHARDS / 2 } else { MAX_SHARDS });
        let rows = weights.input.rows() + weights.output.rows();
        let dim = weights.input.dim();
        let parts = pool.current_num_threads().min(MAX_SHARDS).next_power_of_two();
        let planners = (0..count).map(|_| Planner::new(&job, dim)).collect::<Result<_>>()?;
        let copies = (0..count).map(|_| Copies::new(dim, parts)).collect::<Result<_>>()?;
        let mergers = (0..parts)
            .map(|_| Merger { latest: vec![0; rows.div_ceil(parts)], versions: Vec::new() })
            .collect();
        Ok(Self { job, weights, simd, pool, planners, copies, mergers, demand: vec![0; rows] })
    }

    /// Each round is planned while the one before it is merged, so that threads wait for each other less often.
    fn run_rounds(&mut self, job: &Job, batch: &[Aggregate]) -> Result<LossSum> {
        let Self {
            simd, planners, copies, mergers, demand, weights: VectorWeights { input, output }, ..
        } = self;
        let inputs = input.rows();
        let width = input.stride();
        let simd = *simd;
        let model = BothMatrices { input: input.share(), output: output.share(), inputs, width };
        let mut loss_sum = LossSum::default();
        let mut unmerged = 0;
        // The last round is empty, and only merges.
        for round in batch.chunks(planners.len()).chain([&[][..]]) {
            let trained = &copies[..unmerged];
            let parts = mergers.par_iter_mut().enumerate().with_max_len(1);
            rayon::join(
                || plan_round(job, round, planners, demand, inputs),
                // SAFETY: these shards have just trained, and each merger has a part of its own.
                || parts.for_each(|(part, merger)| unsafe { merger.merge(part, trained, model, simd) }),
            );
            let shards = planners.par_iter_mut().zip(&mut *copies).zip(round).with_max_len(1);
            let train = |((planner, copies), aggregate): ((&mut Planner, &mut Copies), _)| {
                copies.make(&planner.needs, demand, model, simd)?;
                planner.worker.relocate(|place| copies.homes[place.addr()].copy);
                // SAFETY: the plan is this aggregate's, and now holds the shard's copies and rows that no other needs.
                unsafe { planner.worker.run(simd, job, aggregate) }
            };
            // Summed in the shards' order.
            loss_sum += shards.map(train).collect::<Result<Vec<_>>>()?.into_iter().sum();
            unmerged = round.len();
        }
        Ok(loss_sum)
    }
}

/// Plans an aggregate for each shard, and counts in `demand` how many of them need each row.
fn plan_round(job: &Job, round: &[Aggregate], planners: &mut [Planner], demand: &mut [u8], inputs: usize) {
    planners.iter_mut().flat_map(|planner| planner.needs.drain(..)).for_each(|row| demand[row] = 0);
    planners.par_iter_mut().zip(round).for_each(|(planner, aggregate)| planner.plan(job, aggregate, inputs));
    planners.iter().flat_map(|planner| &planner.needs).for_each(|&row| demand[row] += 1);
}

impl Engine for Shards<'_> {
    /// Whole rounds, so that where batches end makes no difference.
    fn batch_size(&self) -> usize {
        self.job.aggregates_per_thread(self.weights.input.dim()).next_multiple_of(self.planners.len())
    }

    fn run(&mut self, batch: &[Aggregate]) -> Result<LossSum> {
        self.run_on(self.job.ids, batch)
    }

    fn run_on(&mut self, ids: &[u32], batch: &[Aggregate]) -> Result<LossSum> {
        self.pool.install(|| self.run_rounds(&Job { ids, ..self.job }, batch))
    }

    fn weights(&mut self) -> Result<&mut VectorWeights> {
        Ok(&mut self.weights)
    }

    fn finish(self: Box<Self>) -> Result<VectorWeights> {
        Ok(self.weights)
    }
}

/// Both matrices under one numbering: the input rows, then the output rows.
#[derive(Clone, Copy)]
struct BothMatrices<'a> {
    input: Shared<'a>,
    output: Shared<'a>,
    inputs: usize,
    width: usize,
}

impl BothMatrices<'_> {
    #[inline(always)]
    fn row(self, row: usize) -> RowPointer {
        let sides = ((self.input, row), (self.output, row.wrapping_sub(self.inputs)));
        let (matrix, row) = std::hint::select_unpredictable(row < self.inputs, sides.0, sides.1);
        matrix.row(row)
    }
}

/// Where a shard trains one of the model's rows.
#[derive(Clone, Copy)]
struct RowVersion {
    row: usize,
    copy: RowPointer,
}

// SAFETY: a copy is written by its shard while shards train, and by one merger while rows are merged.
unsafe impl Send for RowVersion {}
// SAFETY: as for `Send`.
unsafe impl Sync for RowVersion {}

/// A shard's plan, in which rows are still numbers.
struct Planner {
    worker: Worker,
    /// The model's rows that the plan needs, and each one's place in that list.
    needs: Vec<usize>,
    places: HashMap<usize, usize>,
}

impl Planner {
    fn new(job: &Job, dim: usize) -> Result<Self> {
        Ok(Self { worker: Worker::new(job, dim)?, needs: Vec::new(), places: HashMap::new() })
    }

    fn plan(&mut self, job: &Job, aggregate: &Aggregate, inputs: usize) {
        let Self { worker, needs, places } = self;
        let first_node = inputs + job.first_node();
        places.clear();
        worker.plan(
            job,
            aggregate,
            &mut Listing { needs, places, inputs, first_node, top: [None; TOP_NODES] },
        );
    }
}

/// A shard's copies of the rows that other shards need too.
struct Copies {
    rows: Matrix,
    /// Where each row that the shard needs is trained.
    homes: Vec<RowVersion>,
    /// The rows that are copied: all of them, and by the merger that they go to.
    copied: Vec<RowVersion>,
    parts: Vec<Vec<RowVersion>>,
}

impl Copies {
    fn new(dim: usize, parts: usize) -> Result<Self> {
        Ok(Self {
            rows: Matrix::zeros(0, dim)?,
            homes: Vec::new(),
            copied: Vec::new(),
            parts: vec![Vec::new(); parts],
        })
    }

    fn make(&mut self, needs: &[usize], demand: &[u8], model: BothMatrices, simd: Simd) -> Result<()> {
        if self.rows.rows() < needs.len() {
            self.rows = Matrix::zeros(2 * needs.len(), self.rows.dim())?;
        }
        let copies = self.rows.share();
        let mut count = 0;
        self.homes.clear();
        self.copied.resize(needs.len(), RowVersion { row: 0, copy: std::ptr::null_mut() });
        self.homes.extend(needs.iter().map(|&row| {
            // Written either way, since a branch here could not be predicted.
            let contested = demand[row] > 1;
            let copy = copies.row(count);
            self.copied[count] = RowVersion { row, copy };
            count += usize::from(contested);
            RowVersion { row, copy: std::hint::select_unpredictable(contested, copy, model.row(row)) }
        }));
        self.copied.truncate(count);
        self.parts.iter_mut().for_each(Vec::clear);
        let mask = self.parts.len() - 1;
        self.copied.iter().for_each(|&version| self.parts[version.row & mask].push(version));
        // SAFETY: the copies are rows of this shard's own matrix.
        unsafe { simd.run_unchecked(CopyIn { versions: &self.copied, model }) };
        Ok(())
    }
}

/// Lists the rows that a plan needs, and gives it their places in the list to stand in for addresses.
struct Listing<'a> {
    needs: &'a mut Vec<usize>,
    places: &'a mut HashMap<usize, usize>,
    inputs: usize,
    first_node: usize,
    /// The places of the tree's top nodes, which most lookups are for.
    top: [Option<RowPointer>; TOP_NODES],
}

impl Listing<'_> {
    #[inline]
    fn place(&mut self, row: usize) -> RowPointer {
        std::ptr::without_provenance_mut(*self.places.entry(row).or_insert_with(|| {
            self.needs.push(row);
            self.needs.len() - 1
        }))
    }
}

impl RowAddresses for Listing<'_> {
    #[inline]
    fn input(&mut self, row: u32) -> RowPointer {
        self.place(row as usize)
    }

    #[inline]
    fn output(&mut self, word: u32) -> RowPointer {
        self.place(self.inputs + word as usize)
    }

    #[inline]
    fn node(&mut self, node: u32) -> RowPointer {
        if let Some(&Some(place)) = self.top.get(node as usize) {
            return place;
        }
        let place = self.place(self.first_node + node as usize);
        if let Some(top) = self.top.get_mut(node as usize) {
            *top = Some(place);
        }
        place
    }
}

/// Every copy must be a valid row.
struct CopyIn<'a> {
    versions: &'a [RowVersion],
    model: BothMatrices<'a>,
}

impl Kernel for CopyIn<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { versions, model } = self;
        for (at, version) in versions.iter().enumerate() {
            if let Some(later) = versions.get(at + AHEAD) {
                fetch_row_to_read(model.row(later.row), model.width);
                fetch_row(later.copy, model.width);
            }
            // SAFETY: both are whole rows, and no shard writes a row that several need while shards train.
            unsafe { copy::<V>(model.row(version.row), version.copy, model.width) };
        }
    }
}

/// Merges the rows whose numbers leave one remainder.
struct Merger {
    /// For each of its rows, one more than the place in `versions` of the last shard's version, or zero.
    latest: Vec<u32>,
    /// Each version, with the same link to the version of the shard before.
    versions: Vec<(RowVersion, u32)>,
}

impl Merger {
    /// # Safety
    /// The shards have all just trained on `model`, and no other merger is given this `part`.
    unsafe fn merge(&mut self, part: usize, shards: &[Copies], model: BothMatrices, simd: Simd) {
        let shift = shards.first().map_or(0, |shard| shard.parts.len().ilog2());
        self.versions.clear();
        for &version in shards.iter().flat_map(|shard| &shard.parts[part]) {
            let earlier =
                std::mem::replace(&mut self.latest[version.row >> shift], self.versions.len() as u32 + 1);
            self.versions.push((version, earlier));
        }
        // SAFETY: the caller vouches for the copies.
        unsafe { simd.run_unchecked(MergeAll { merger: self, shift, model }) };
    }
}

/// Every copy in the merger must be a valid row.
struct MergeAll<'a> {
    merger: &'a mut Merger,
    shift: u32,
    model: BothMatrices<'a>,
}

impl Kernel for MergeAll<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { merger: Merger { latest, versions }, shift, model } = self;
        let mut copies = [std::ptr::null_mut(); MAX_SHARDS];
        for (at, &(version, _)) in versions.iter().enumerate() {
            if let Some((later, _)) = versions.get(at + AHEAD) {
                fetch_row(model.row(later.row), model.width);
                fetch_row(later.copy, model.width);
            }
            // A row is merged at its last version, by when all of them have been fetched.
            let latest = &mut latest[version.row >> shift];
            let mut first = MAX_SHARDS;
            if *latest as usize != at + 1 {
                continue;
            }
            while *latest != 0 {
                first -= 1;
                let (version, earlier) = versions[*latest as usize - 1];
                (copies[first], *latest) = (version.copy, earlier);
            }
            // SAFETY: these are whole rows, and no other merger has this row or its copies.
            unsafe {
                match copies[first..] {
                    [only] => copy::<V>(only, model.row(version.row), model.width),
                    _ => {
                        merge_row::<V>(model.row(version.row), &copies[first..], SHARD_OVERSHOOT, model.width)
                    }
                }
            }
        }
    }
}
