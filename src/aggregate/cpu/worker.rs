//! One thread's way through an aggregate: for each window, choose the inputs and take the step.

use std::ops::Range;

use super::mean::MeanStep;
use super::plan::{Centre, Plan, Row, Rows};
use super::rows::{add_to_each, average, copy};
use super::step::{Apart, GROUP, InPlace, Step};
use crate::aggregate::{Aggregate, INPUTS_PER_STEP, Job, Tally};
use crate::error::Result;
use crate::matrix::{LINE, Matrix, Shared};
use crate::simd::{Kernel, MAX_LANES, Simd, Vector, prefetch};

/// How many centres ahead rows are fetched.
const AHEAD: usize = 3;

/// Windows that reach no further than this are gathered without a loop.
const NARROW: usize = INPUTS_PER_STEP / 2;

/// What a scheduler does between an aggregate's steps.
pub(super) trait Between {
    /// # Safety
    /// The CPU has `V`'s instruction set.
    unsafe fn steps<V: Vector>(&mut self);
}

impl Between for () {
    #[inline(always)]
    unsafe fn steps<V: Vector>(&mut self) {}
}

/// A plan and the buffers to run it in, kept from one aggregate to the next.
pub(super) struct Worker {
    plan: Plan,
    /// See [`Scratch`].
    scratch: Matrix,
    gradients: Vec<f32>,
    /// For each of the plan's words and then its tags, where its vector is read, and where its change goes.
    sources: Vec<Row>,
    destinations: Vec<Row>,
    /// The same for one window's inputs.
    window: [Vec<Row>; 2],
}

// SAFETY: the addresses that a worker holds are used only by the `run` that follows the `plan` that found them.
unsafe impl Send for Worker {}
// SAFETY: nothing is reached through a shared reference.
unsafe impl Sync for Worker {}

impl Worker {
    pub fn new(dim: usize) -> Result<Self> {
        Ok(Self {
            plan: Plan::default(),
            scratch: Matrix::zeros(0, dim)?,
            gradients: Vec::new(),
            sources: Vec::new(),
            destinations: Vec::new(),
            window: Default::default(),
        })
    }

    pub fn plan(&mut self, job: &Job, aggregate: &Aggregate, rows: &mut impl Rows) {
        self.plan.draw(job, aggregate, rows);
    }

    /// See [`Plan::relocate`].
    pub fn relocate(&mut self, new: impl Fn(Row) -> Row) {
        self.plan.relocate(new);
    }

    /// # Safety
    /// `plan` was last called with this job and aggregate, and the addresses that it was given are still good.
    pub unsafe fn run(
        &mut self,
        simd: Simd,
        job: &Job,
        aggregate: &Aggregate,
        between: &mut impl Between,
    ) -> Result<Tally> {
        let plan = &self.plan;
        let widest = (job.window as usize).saturating_mul(2).saturating_add(1).min(plan.words.len());
        let most_inputs = widest + plan.tags.len();
        let ring = if job.pieces.is_some() && job.window > 0 { widest } else { 0 };
        let (dim, rows) = (self.scratch.dim(), Scratch::FIXED + most_inputs + 2 * ring);
        if self.scratch.rows() < rows {
            self.scratch = Matrix::zeros(rows.next_power_of_two(), dim)?;
        }
        let scratch = Scratch { rows: self.scratch.share(), most_inputs, ring };
        let most_targets =
            plan.centres.iter().map(|centre| centre.targets.1 - centre.targets.0).max().unwrap_or(0);
        self.gradients.resize((most_inputs + 1) * MAX_LANES + most_targets, 0.0);
        self.window.iter_mut().for_each(|rows| rows.resize(most_inputs + 2 * NARROW, scratch.sink()));

        self.sources.clear();
        match ring {
            0 => self.sources.extend(&plan.inputs),
            _ => self.sources.extend((0..plan.words.len()).map(|at| scratch.ring(at).0)),
        }
        let words = self.sources.len();
        self.sources.extend(&plan.tags);
        self.destinations.clone_from(&self.sources);
        if !job.frozen.is_empty() {
            let plain_words = plan.words.iter().zip(0..if ring == 0 { words } else { 0 });
            for (&row, at) in plain_words.chain(job.tags[aggregate.tags.clone()].iter().zip(words..)) {
                if job.is_frozen(row) {
                    self.destinations[at] = scratch.sink();
                }
            }
        }
        let mut targets = std::mem::take(&mut self.plan.targets);
        let tally = simd.run(Run {
            job,
            plan: &self.plan,
            targets: &mut targets,
            rate: aggregate.rate,
            dim,
            scratch,
            gradients: &mut self.gradients,
            sources: &self.sources,
            destinations: &self.destinations,
            window: &mut self.window,
            between,
        });
        self.plan.targets = targets;
        Ok(tally)
    }
}

/// A worker's own rows.
#[derive(Clone, Copy)]
struct Scratch<'a> {
    rows: Shared<'a>,
    most_inputs: usize,
    ring: usize,
}

impl Scratch<'_> {
    const FIXED: usize = 2;

    /// Takes the changes of frozen rows, and is never read.
    #[inline(always)]
    fn sink(self) -> Row {
        self.rows.row(0)
    }

    /// CBOW's mean.
    #[inline(always)]
    fn mean(self) -> Row {
        self.rows.row(1)
    }

    /// An input as it was before the step.
    #[inline(always)]
    fn snapshot(self, input: usize) -> Row {
        self.rows.row(Self::FIXED + input)
    }

    /// The vector of a word with pieces, as it is and as it was when the window reached it.
    #[inline(always)]
    fn ring(self, at: usize) -> (Row, Row) {
        let slot = Self::FIXED + self.most_inputs + 2 * (at % self.ring);
        (self.rows.row(slot), self.rows.row(slot + 1))
    }
}

struct Run<'a, B> {
    job: &'a Job<'a>,
    plan: &'a Plan,
    /// The plan's, taken out of it to be written.
    targets: &'a mut [Row],
    rate: f32,
    dim: usize,
    scratch: Scratch<'a>,
    gradients: &'a mut [f32],
    sources: &'a [Row],
    destinations: &'a [Row],
    window: &'a mut [Vec<Row>; 2],
    between: &'a mut B,
}

impl<B: Between> Kernel for Run<'_, B> {
    type Output = Tally;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) -> Tally {
        let Self { job, plan, targets, scratch, window: [sources, destinations], .. } = self;
        let width = self.dim.next_multiple_of(V::LANES);
        let tags = self.sources.len() - plan.tags.len()..self.sources.len();
        let frozen = !job.frozen.is_empty();
        let mut ring = Ring { job, plan, scratch, width, held: 0..0, rows: 0..0 };
        let mut predictions = 0;
        // SAFETY: `Worker::run`'s caller vouches for the plan's rows, the scratch rows have the same
        // length, and the plan keeps a centre's targets distinct and pads their weights.
        unsafe {
            let mut step = Step {
                width,
                rate: self.rate,
                frozen_output: job.frozen_output,
                gradients: self.gradients,
                loss: [0.0; MAX_LANES],
                weights: &plan.weights,
                fresh: &plan.fresh,
                fetched: 0,
                fetch_limit: 0,
            };
            for (number, centre) in plan.centres.iter().enumerate() {
                step.fetched = step.fetched.max(centre.fresh_end);
                step.fetch_limit = plan.centres[(number + AHEAD).min(plan.centres.len() - 1)].fresh_end;
                if scratch.ring > 0 {
                    ring.move_to::<V>(centre.at);
                }
                let list @ (start, end) = centre.targets;
                targets[start] = centre.own;

                let sources = gather(sources, self.sources, centre, tags.clone());
                predictions += if job.cbow { 1 } else { sources.len() as u64 };
                let as_one = job.cbow || sources.len() == 1;
                let in_place =
                    !frozen && (as_one || tags.len() < 2 && !centre.repeats && end - start <= GROUP);
                let destinations = if in_place {
                    &[]
                } else {
                    &*gather(destinations, self.destinations, centre, tags.clone())
                };
                if as_one {
                    let destinations = if in_place { &*sources } else { destinations };
                    V::call(MeanStep {
                        step: &mut step,
                        sources,
                        destinations,
                        mean: scratch.mean(),
                        targets,
                        list,
                    });
                } else {
                    for (number, sources) in sources.chunks_mut(INPUTS_PER_STEP).enumerate() {
                        if in_place {
                            step.run::<V>(InPlace(sources), targets, list);
                            continue;
                        }
                        for (i, source) in sources.iter_mut().enumerate() {
                            copy::<V>(*source, scratch.snapshot(i), width);
                            *source = scratch.snapshot(i);
                        }
                        step.run::<V>(
                            Apart(sources, &destinations[number * INPUTS_PER_STEP..]),
                            targets,
                            list,
                        );
                    }
                }
                self.between.steps::<V>();
            }
            ring.release::<V>(ring.held.end);
            Tally { loss: step.loss.iter().sum::<f32>().into(), predictions }
        }
    }
}

/// The window's entries of `all`, without the centre's and with the tags'.
#[inline(always)]
fn gather<'a>(buffer: &'a mut [Row], all: &[Row], centre: &Centre, tags: Range<usize>) -> &'a mut [Row] {
    let (before, contexts) = (centre.at - centre.first, centre.last - centre.first);
    if contexts == 0 {
        // Tags alone: `all` need not hold the words.
    } else if before.max(contexts - before) <= NARROW && centre.at + NARROW < all.len() {
        // Copying too much spares a loop whose length cannot be predicted.
        buffer[..NARROW].copy_from_slice(&all[centre.first..][..NARROW]);
        buffer[before..][..NARROW].copy_from_slice(&all[centre.at + 1..][..NARROW]);
    } else {
        buffer[..before].copy_from_slice(&all[centre.first..centre.at]);
        if contexts > INPUTS_PER_STEP {
            // The reference's order, which then decides the inputs of each step.
            buffer[..before].reverse();
        }
        buffer[before..contexts].copy_from_slice(&all[centre.at + 1..][..contexts - before]);
    }
    let count = contexts + tags.len();
    if !tags.is_empty() {
        buffer[contexts..count].copy_from_slice(&all[tags]);
    }
    &mut buffer[..count]
}

/// The vectors of words with pieces, for as long as a window can reach them. Each is averaged from its
/// rows once and written back once, however many windows it is in.
struct Ring<'a> {
    job: &'a Job<'a>,
    plan: &'a Plan,
    scratch: Scratch<'a>,
    width: usize,
    /// The places in the plan's words that are held, and their rows in the plan's inputs.
    held: Range<usize>,
    rows: Range<usize>,
}

impl<'a> Ring<'a> {
    #[inline(always)]
    fn pieces(&self, at: usize) -> &'a [u32] {
        self.job.pieces.map_or(&[], |pieces| pieces.get(self.plan.words[at]))
    }

    /// # Safety
    /// As for [`Run`].
    #[inline(always)]
    unsafe fn move_to<V: Vector>(&mut self, centre: usize) {
        let window = self.job.window as usize;
        // SAFETY: the caller vouches for the rows.
        unsafe {
            while self.held.end <= centre.saturating_add(window).min(self.plan.words.len() - 1) {
                self.release::<V>((self.held.end + 1).saturating_sub(self.scratch.ring));
                let (rows, later) =
                    self.plan.inputs[self.rows.end..].split_at(self.pieces(self.held.end).len());
                let (vector, start) = self.scratch.ring(self.held.end);
                average::<V>(rows, vector, self.width);
                copy::<V>(vector, start, self.width);
                self.held.end += 1;
                self.rows.end += rows.len();
                for row in &later[..later.len().min(rows.len())] {
                    for k in (0..self.width).step_by(LINE) {
                        prefetch(row.add(k));
                    }
                }
            }
        }
    }

    /// Writes back the words before `end`.
    ///
    /// # Safety
    /// As for [`Run`].
    #[inline(always)]
    unsafe fn release<V: Vector>(&mut self, end: usize) {
        while self.held.start < end {
            let ((change, start), pieces) =
                (self.scratch.ring(self.held.start), self.pieces(self.held.start));
            let rows = &self.plan.inputs[self.rows.start..][..pieces.len()];
            // SAFETY: the caller vouches for the rows.
            unsafe {
                for k in (0..self.width).step_by(V::LANES) {
                    V::load(change.add(k)).sub(V::load(start.add(k))).store(change.add(k));
                }
                if self.job.frozen.is_empty() {
                    add_to_each::<V>(change, rows, self.width);
                } else {
                    for (&row, &piece) in rows.iter().zip(pieces) {
                        if !self.job.is_frozen(piece) {
                            add_to_each::<V>(change, &[row], self.width);
                        }
                    }
                }
            }
            self.held.start += 1;
            self.rows.start += rows.len();
        }
    }
}
