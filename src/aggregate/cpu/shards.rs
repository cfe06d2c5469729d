//! Training whose result depends on neither the number of threads nor their timing.
//!
//! In each round, a fixed number of logical shards train apart from the same weights, on rows that they
//! copy at first touch. Then each row's versions are merged in shard order.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::plan::{Row, Rows};
use super::rows::copy;
use super::worker::Worker;
use crate::aggregate::merge::{SLACK, merge_row};
use crate::aggregate::{Aggregate, Engine, Job, Tally, Weights};
use crate::error::Result;
use crate::matrix::{LINE, Shared};
use crate::simd::{Kernel, Simd, Vector, prefetch};

/// The most shards, and so the most threads that can help.
const MOST_SHARDS: usize = 16;

/// How many aggregates a shard runs in a round.
const TURNS: usize = 2;

/// With fewer merges in an epoch than this, quality falls, so a small corpus gets fewer shards.
const FEWEST_ROUNDS: usize = 128;

/// How many rows ahead copies and merges fetch.
const AHEAD: usize = 4;

pub(crate) struct Shards<'a> {
    job: Job<'a>,
    weights: Weights,
    simd: Simd,
    pool: &'a ThreadPool,
    shards: Vec<Shard>,
    mergers: Vec<Merger>,
}

impl<'a> Shards<'a> {
    /// `epoch` is the number of aggregates in an epoch.
    pub fn new(
        job: Job<'a>,
        weights: Weights,
        epoch: usize,
        simd: Simd,
        pool: &'a ThreadPool,
    ) -> Result<Self> {
        let count = (epoch / TURNS / FEWEST_ROUNDS).clamp(1, MOST_SHARDS);
        let (rows, dim) = (weights.input.rows() + weights.output.rows(), weights.input.dim());
        let parts = pool.current_num_threads().min(MOST_SHARDS).next_power_of_two();
        let shard = |_| Ok(Shard { worker: Worker::new(dim)?, copies: Copies::new(rows, dim, parts) });
        let shards = (0..count).map(shard).collect::<Result<_>>()?;
        let mergers = (0..parts)
            .map(|_| Merger { latest: vec![0; rows.div_ceil(parts)], versions: Vec::new() })
            .collect();
        Ok(Self { job, weights, simd, pool, shards, mergers })
    }

    fn round(&mut self, round: &[Aggregate]) -> Result<Tally> {
        let (job, simd, inputs) = (&self.job, self.simd, self.weights.input.rows());
        let width = self.weights.input.stride();
        let model =
            Model { input: self.weights.input.share(), output: self.weights.output.share(), inputs, width };
        let train = |(shard, turns): (&mut Shard, &[Aggregate])| shard.train(job, turns, model, simd);
        let turns = self.shards.par_iter_mut().zip(round.par_chunks(TURNS));
        let tallies: Vec<Tally> = turns.with_max_len(1).map(train).collect::<Result<_>>()?;

        let shards = &self.shards[..tallies.len()];
        let parts = self.mergers.par_iter_mut().enumerate().with_max_len(1);
        parts.for_each(|(part, merger)| merger.merge(part, shards, model, simd));
        Ok(tallies.into_iter().sum())
    }
}

impl Engine for Shards<'_> {
    /// Whole rounds, so that where batches end makes no difference.
    fn batch_size(&self) -> usize {
        super::aggregates_per_tick(&self.job, self.weights.input.dim())
            .next_multiple_of(self.shards.len() * TURNS)
    }

    fn run(&mut self, batch: &[Aggregate]) -> Result<Tally> {
        let rounds = batch.chunks(self.shards.len() * TURNS);
        self.pool.install(|| rounds.map(|round| self.round(round)).sum())
    }

    fn weights(&mut self) -> Result<&Weights> {
        Ok(&self.weights)
    }

    fn finish(self: Box<Self>) -> Result<Weights> {
        Ok(self.weights)
    }
}

/// Both matrices under one numbering: the input rows, then the output rows.
#[derive(Clone, Copy)]
struct Model<'a> {
    input: Shared<'a>,
    output: Shared<'a>,
    inputs: usize,
    width: usize,
}

impl Model<'_> {
    #[inline(always)]
    fn row(self, row: usize) -> Row {
        let sides = ((self.input, row), (self.output, row.wrapping_sub(self.inputs)));
        let (matrix, row) = std::hint::select_unpredictable(row < self.inputs, sides.0, sides.1);
        matrix.row(row)
    }

    #[inline(always)]
    fn fetch(self, row: Row) {
        let mut k = 0;
        while k < self.width {
            prefetch(row.wrapping_add(k));
            k += LINE;
        }
    }
}

struct Shard {
    worker: Worker,
    copies: Copies,
}

impl Shard {
    fn train(&mut self, job: &Job, turns: &[Aggregate], model: Model, simd: Simd) -> Result<Tally> {
        let mut tally = Tally::default();
        self.copies.clear();
        for aggregate in turns {
            let copied = self.copies.all.len();
            self.worker.plan(job, aggregate, &mut Copying { copies: &mut self.copies, inputs: model.inputs });
            simd.run(CopyIn { versions: &self.copies.all[copied..], model });
            // SAFETY: the plan was just made, and its rows are the shard's own, which never move.
            tally += unsafe { self.worker.run(simd, job, aggregate, &mut ())? };
        }
        self.copies.sort_by_part();
        Ok(tally)
    }
}

/// A shard's copy of one of the model's rows.
#[derive(Clone, Copy)]
struct Version {
    row: usize,
    copy: Row,
}

// SAFETY: a copy is written by its shard while shards train, and by one merger while rows are merged.
unsafe impl Send for Version {}
// SAFETY: as for `Send`.
unsafe impl Sync for Version {}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([f32; LINE]);

/// The rows that a shard has touched in this round.
struct Copies {
    /// For each of the model's rows, one more than its place in `all`, or zero.
    places: Vec<u32>,
    all: Vec<Version>,
    /// The same, by the merger that they go to.
    parts: Vec<Vec<Version>>,
    /// Room for copies, in pages that never move.
    pages: Vec<Vec<CacheLine>>,
    lines_per_row: usize,
}

impl Copies {
    const PAGE_ROWS: usize = 256;

    fn new(rows: usize, dim: usize, parts: usize) -> Self {
        let (places, parts) = (vec![0; rows], vec![Vec::new(); parts]);
        Self { places, all: Vec::new(), parts, pages: Vec::new(), lines_per_row: dim.div_ceil(LINE) }
    }

    fn clear(&mut self) {
        self.all.drain(..).for_each(|version| self.places[version.row] = 0);
    }

    #[inline]
    fn of(&mut self, row: usize) -> Row {
        if self.places[row] == 0 {
            let (page, slot) = (self.all.len() / Self::PAGE_ROWS, self.all.len() % Self::PAGE_ROWS);
            if page == self.pages.len() {
                self.pages.push(vec![CacheLine([0.0; LINE]); Self::PAGE_ROWS * self.lines_per_row]);
            }
            let copy = self.pages[page].as_mut_ptr().wrapping_add(slot * self.lines_per_row).cast();
            self.all.push(Version { row, copy });
            self.places[row] = self.all.len() as u32;
        }
        self.all[self.places[row] as usize - 1].copy
    }

    fn sort_by_part(&mut self) {
        self.parts.iter_mut().for_each(Vec::clear);
        let mask = self.parts.len() - 1;
        self.all.iter().for_each(|&version| self.parts[version.row & mask].push(version));
    }
}

struct Copying<'a> {
    copies: &'a mut Copies,
    inputs: usize,
}

impl Rows for Copying<'_> {
    #[inline]
    fn input(&mut self, row: u32) -> Row {
        self.copies.of(row as usize)
    }

    #[inline]
    fn output(&mut self, row: usize) -> Row {
        self.copies.of(self.inputs + row)
    }
}

struct CopyIn<'a> {
    versions: &'a [Version],
    model: Model<'a>,
}

impl Kernel for CopyIn<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { versions, model } = self;
        for (at, version) in versions.iter().enumerate() {
            if let Some(later) = versions.get(at + AHEAD) {
                model.fetch(model.row(later.row));
                model.fetch(later.copy);
            }
            // SAFETY: both are whole rows, and nothing writes the model while shards train.
            unsafe { copy::<V>(model.row(version.row), version.copy, model.width) };
        }
    }
}

/// Merges the rows whose numbers leave one remainder.
struct Merger {
    /// For each of its rows, one more than the place in `versions` of the last shard's version, or zero.
    latest: Vec<u32>,
    /// Each version, with the same link to the version of the shard before.
    versions: Vec<(Version, u32)>,
}

impl Merger {
    fn merge(&mut self, part: usize, shards: &[Shard], model: Model, simd: Simd) {
        let shift = shards[0].copies.parts.len().ilog2();
        self.versions.clear();
        for &version in shards.iter().flat_map(|shard| &shard.copies.parts[part]) {
            let earlier =
                std::mem::replace(&mut self.latest[version.row >> shift], self.versions.len() as u32 + 1);
            self.versions.push((version, earlier));
        }
        simd.run(MergeAll { merger: self, shift, model });
    }
}

struct MergeAll<'a> {
    merger: &'a mut Merger,
    shift: u32,
    model: Model<'a>,
}

impl Kernel for MergeAll<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { merger: Merger { latest, versions }, shift, model } = self;
        let mut copies = [std::ptr::null_mut(); MOST_SHARDS];
        for (at, &(version, _)) in versions.iter().enumerate() {
            if let Some((later, _)) = versions.get(at + AHEAD) {
                model.fetch(model.row(later.row));
                model.fetch(later.copy);
            }
            // A row is merged at its last version, by when all of them have been fetched.
            let (latest, mut first) = (&mut latest[version.row >> shift], MOST_SHARDS);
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
                    _ => merge_row::<V>(model.row(version.row), &copies[first..], SLACK, model.width),
                }
            }
        }
    }
}
