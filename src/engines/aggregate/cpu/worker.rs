//! One thread's way through an aggregate: for each window, choose the inputs and take the step.

use std::ops::Range;

use super::cbow::CbowStep;
use super::context::{Inputs, TwoWindows, WeightedInputs};
use super::plan::CpuPlan;
use super::prefetch::Prefetcher;
use super::ring::Ring;
use super::rows::{RowAddresses, RowPointer, copy};
use super::scratch::Scratch;
use super::skipgram::{GRADIENTS, Step};
use super::window::{NARROW, Pairings, Window, join};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::base::simd::{Kernel, MAX_LANES, Simd, Vector};
use crate::engines::aggregate::savings::MAX_GROUP;
use crate::engines::aggregate::{Aggregate, INPUTS_PER_STEP, Job, LossSum};

/// How many windows ahead rows are fetched.
const AHEAD: usize = 4;

/// The most inputs in a step of a merged window, where most count twice.
const INPUTS_PER_MERGED_STEP: usize = 12;

/// A plan and the buffers to run it in, kept from one aggregate to the next.
pub(super) struct Worker {
    plan: CpuPlan,
    /// See [`Scratch`].
    scratch: Matrix,
    gradients: Vec<f32>,
    /// For each of the plan's words and then its tags, where its vector is read, and where its change goes.
    sources: Vec<RowPointer>,
    destinations: Vec<RowPointer>,
    /// The sources and the destinations of one window's inputs.
    window: [Vec<RowPointer>; 2],
    /// The sources and the destinations of the position weights, for each offset from one before the window to one
    /// after it.
    positions: [Vec<RowPointer>; 2],
}

// SAFETY: the addresses that a worker holds are used only by the `run` that follows the `plan` that found them.
unsafe impl Send for Worker {}
// SAFETY: nothing is reached through a shared reference.
unsafe impl Sync for Worker {}

impl Worker {
    pub fn new(job: &Job, dim: usize) -> Result<Self> {
        Ok(Self {
            plan: CpuPlan::new(job),
            scratch: Matrix::zeros(0, dim)?,
            gradients: Vec::new(),
            sources: Vec::new(),
            destinations: Vec::new(),
            window: Default::default(),
            positions: Default::default(),
        })
    }

    pub fn plan(&mut self, job: &Job, aggregate: &Aggregate, rows: &mut impl RowAddresses) {
        self.plan.draw(job, aggregate, rows);
    }

    /// See [`CpuPlan::relocate`].
    pub fn relocate(&mut self, new: impl Fn(RowPointer) -> RowPointer) {
        self.plan.relocate(new);
    }

    /// # Safety
    /// `plan` was last called with this job and aggregate, and the addresses that it was given are still good.
    pub unsafe fn run(&mut self, simd: Simd, job: &Job, aggregate: &Aggregate) -> Result<LossSum> {
        let plan = &self.plan;
        let widest =
            (job.window as usize).saturating_mul(2).saturating_add(MAX_GROUP).min(plan.kept.words.len());
        let most_inputs = widest + plan.tags.len();
        let ring = if job.subwords.is_some() && job.window > 0 { widest } else { 0 };
        let dim = self.scratch.dim();
        let rows = Scratch::FIXED + most_inputs + 2 * ring;
        if self.scratch.rows() < rows {
            self.scratch = Matrix::zeros(rows.next_power_of_two(), dim)?;
        }
        let scratch = Scratch { rows: self.scratch.share(), most_inputs, ring };
        let most_targets =
            plan.windows.iter().map(|window| window.targets.1 - window.targets.0).max().unwrap_or(0);
        self.gradients.resize((INPUTS_PER_STEP + 1) * GRADIENTS + MAX_GROUP * most_targets, 0.0);
        self.window.iter_mut().for_each(|rows| rows.resize(most_inputs + 2 * NARROW, scratch.sink()));

        self.sources.clear();
        match ring {
            0 => self.sources.extend(&plan.inputs),
            _ => self.sources.extend((0..plan.kept.words.len()).map(|at| scratch.ring(at).0)),
        }
        let words = self.sources.len();
        self.sources.extend(&plan.tags);
        self.destinations.clone_from(&self.sources);
        if !job.frozen.is_empty() {
            let plain_words = plan.kept.words.iter().zip(0..if ring == 0 { words } else { 0 });
            for (&row, at) in plain_words.chain(job.tags[aggregate.tags.clone()].iter().zip(words..)) {
                if job.is_frozen(row) {
                    self.destinations[at] = scratch.sink();
                }
            }
        }
        if job.positions.is_some() {
            for (rows, unused) in self.positions.iter_mut().zip([scratch.zeros(), scratch.sink()]) {
                let (before, after) = plan.positions.split_at(plan.positions.len() / 2);
                rows.clear();
                rows.extend([&[unused], before, &[unused], after, &[unused]].into_iter().flatten());
            }
        }
        let mut targets = std::mem::take(&mut self.plan.targets.rows);
        let kernel = TrainAggregate {
            job,
            plan: &self.plan,
            targets: &mut targets,
            aggregate,
            dim,
            scratch,
            gradients: &mut self.gradients,
            sources: &self.sources,
            destinations: &self.destinations,
            window: &mut self.window,
            positions: &self.positions,
        };
        // SAFETY: the caller vouches for the plan's rows, and the others are scratch rows.
        let loss_sum = unsafe { simd.run_unchecked(kernel) };
        self.plan.targets.rows = targets;
        Ok(loss_sum)
    }
}

/// Every row in it must be valid for `dim` values, rounded up to a cache line.
struct TrainAggregate<'a> {
    job: &'a Job<'a>,
    plan: &'a CpuPlan,
    /// The plan's targets, taken out of the plan to be written.
    targets: &'a mut [RowPointer],
    aggregate: &'a Aggregate,
    dim: usize,
    scratch: Scratch<'a>,
    gradients: &'a mut [f32],
    sources: &'a [RowPointer],
    destinations: &'a [RowPointer],
    window: &'a mut [Vec<RowPointer>; 2],
    positions: &'a [Vec<RowPointer>; 2],
}

impl Kernel for TrainAggregate<'_> {
    type Output = LossSum;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) -> LossSum {
        let Self { job, plan, targets, scratch, window: [sources, destinations], .. } = self;
        let width = self.dim.next_multiple_of(V::LANES);
        let tags = self.sources.len() - plan.tags.len()..self.sources.len();
        let frozen = !job.frozen.is_empty();
        let mut ring = Ring::new(job, plan, scratch, width);
        let mut own = plan.own.iter();
        let mut predictions = 0;
        let mut step = Step {
            width,
            rate: self.aggregate.rate,
            score_scale: self.aggregate.score_scale,
            targets_learn: !job.frozen_output,
            sink: scratch.sink(),
            gradients: self.gradients,
            loss: [0.0; MAX_LANES],
            weights: &plan.targets.weights,
            prefetcher: Prefetcher::new(&plan.targets.fresh, scratch.means()[0]),
        };
        // SAFETY: `Worker::run`'s caller vouches for the plan's rows, the scratch rows have the same
        // length, and the plan keeps a window's targets distinct and pads their weights.
        unsafe {
            for (number, window) in plan.windows.iter().enumerate() {
                let ahead = &plan.windows[(number + AHEAD).min(plan.windows.len() - 1)];
                step.prefetcher.keep_between(window.fresh_end, ahead.fresh_end);
                if scratch.ring > 0 {
                    ring.move_to::<V>(window.at);
                }
                let list = window.targets;
                for (target, &row) in targets[list.0..].iter_mut().take(window.centres as usize).zip(&mut own)
                {
                    *target = row;
                }

                let means = scratch.means();
                let all = Inputs { sources: self.sources, destinations: self.destinations };
                if job.cbow && (window.centres > 1 || job.positions.is_some()) {
                    let step = &mut step;
                    let positions = Inputs { sources: &self.positions[0], destinations: &self.positions[1] };
                    let rate = if window.trains_positions { self.aggregate.score_scale } else { 0.0 };
                    match (job.positions, window.centres) {
                        // Subsampling may have left nothing of a short path.
                        _ if list.0 == list.1 => {}
                        (None, _) => {
                            let context = TwoWindows::new(
                                window,
                                all,
                                sources,
                                frozen.then_some(destinations),
                                scratch,
                            );
                            V::call(CbowStep { step, context, means, targets, list });
                        }
                        (Some(_), 1) => {
                            let context = WeightedInputs::new(window, all, positions, rate);
                            V::call(CbowStep { step, context, means: [means[0]], targets, list });
                        }
                        (Some(_), _) => {
                            let context = WeightedInputs::new(window, all, positions, rate);
                            V::call(CbowStep { step, context, means, targets, list });
                        }
                    }
                    predictions += u64::from(window.centres);
                    continue;
                }
                let sources = gather(sources, self.sources, window, tags.clone());
                let destinations = if frozen {
                    &*gather(destinations, self.destinations, window, tags.clone())
                } else {
                    &[]
                };
                if job.cbow || sources.len() == 1 {
                    let context =
                        Inputs { sources, destinations: if frozen { destinations } else { sources } };
                    if list.0 < list.1 {
                        V::call(CbowStep { step: &mut step, context, means: [means[0]], targets, list });
                    }
                    predictions += 1;
                } else {
                    for (i, &destination) in destinations.iter().enumerate() {
                        if destination != sources[i] {
                            copy::<V>(sources[i], scratch.stand_in(i), width);
                            sources[i] = scratch.stand_in(i);
                        }
                    }
                    let mut pairings = Pairings::of(window);
                    predictions += pairings.pairs().map_or(sources.len() as u64, u64::from);
                    let at_once = if window.centres == 1 { INPUTS_PER_STEP } else { INPUTS_PER_MERGED_STEP };
                    for inputs in sources.chunks(at_once) {
                        step.run::<V>(inputs, pairings, targets, list);
                        pairings = pairings.skip_inputs(at_once);
                    }
                }
            }
            ring.finish::<V>();
        }
        LossSum { loss: step.loss.iter().sum::<f32>().into(), predictions }
    }
}

/// The window's entries of `all`, with the tags' and without a lone centre's.
#[inline(always)]
fn gather<'a>(
    buffer: &'a mut [RowPointer],
    all: &[RowPointer],
    window: &Window,
    tags: Range<usize>,
) -> &'a mut [RowPointer] {
    let &Window { at, first, last, centres, .. } = window;
    // Merged centres are each other's inputs.
    let before = at - first;
    let contexts = last - first + usize::from(centres > 1);
    let after = at + usize::from(centres == 1);
    // With tags alone, `all` need not hold the words.
    if contexts > 0 {
        join(buffer, all, first..at, after..last + 1);
    }
    if contexts > INPUTS_PER_STEP && centres == 1 {
        // The reference's order, which then decides the inputs of each step.
        buffer[..before].reverse();
    }
    let count = contexts + tags.len();
    if !tags.is_empty() {
        buffer[contexts..count].copy_from_slice(&all[tags]);
    }
    &mut buffer[..count]
}
