//! A thread's own copies of the rows that change most often.
//!
//! Shared, such rows move from core to core all the time, at hundreds of nanoseconds a move where the cores
//! share no cache. A thread trains its copies, and exchanges each with the shared row after some visits to it.

use std::ops::Range;

use super::prefetch::fetch_row;
use super::rows::{RowPointer, copy};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, Shared};
use crate::base::simd::{Kernel, SafeKernel, Simd, Vector};
use crate::engines::aggregate::merge::{NO_OVERSHOOT, SHARD_OVERSHOOT, merge_row};
use crate::engines::aggregate::{Job, SPAN, draws};

/// The most that a thread's copies of one matrix take.
const MOST_BYTES: usize = 4 << 20;

/// The visits that all threads together pay a row between two exchanges of one copy. Four times as many cost CBOW two
/// points on analogies.
const VISITS_BETWEEN_EXCHANGES: f64 = 64.0;

/// The fewest visits to a copy between its exchanges, however many threads there are.
const LEAST_PERIOD: f64 = 8.0;

/// A visit to a word's input row under plain skip-gram is a step with each word of its window, so that row is exchanged
/// this many times as often. Otherwise 16 threads lose two points on analogies.
const SKIPGRAM_INPUT_EXCHANGES: f64 = 4.0;

/// Averaged changes slow the start of DBOW, whose documents' rows start random. Its changes are summed, up to this many
/// visits between exchanges. With windows, summing costs quality and diverges on many threads.
const MOST_SUMMED: f64 = 128.0;

/// Copies are exchanged only between aggregates, so a thread gets none unless it runs this many in an epoch.
const LEAST_AGGREGATES: usize = 64;

/// How many exchanges ahead rows are fetched.
const AHEAD: usize = 4;

/// How often an epoch must reach a row for each of so many threads to get a copy of it.
pub(super) fn least_visits(job: &Job, threads: usize) -> Option<f32> {
    (threads > 1 && job.epoch_ids() >= threads * LEAST_AGGREGATES * SPAN)
        .then_some(threads as f32 * job.savings.hot_visits)
}

/// Which rows of a matrix have copies. Those are numbered from 1, the most visited first.
pub(super) struct HotSet {
    /// Each copy's row. The first entry is unused.
    rows: Vec<u32>,
    /// Each row's copy, or 0. It ends with a 0 that stands for all later rows.
    copies: Vec<u16>,
    /// Copies that are visited about equally often, and so are exchanged in turn.
    /// Each range comes with its number of exchanges for one trained id.
    tiers: Vec<(Range<usize>, f64)>,
    /// The changes to the copies below this number are averaged with the other threads', and the rest are summed.
    averaged: usize,
}

impl HotSet {
    /// The sets of the input and of the output matrix. Each holds the most visited of the rows that have `least` visits or more.
    pub fn of(job: &Job, matrices: [&Matrix; 2], least: Option<f32>, threads: usize) -> [Self; 2] {
        let Some(least) = least else {
            return [(); 2].map(|()| Self::most_visited(job, threads, LEAST_PERIOD, &[], 0.0, 0));
        };
        let [mut input, mut output] = matrices.map(|matrix| vec![0.0; matrix.rows()]);
        let sets_of_negatives = job.centres() as f32 / (job.savings.group * job.savings.reuse) as f32;
        for (word, kept) in job.kept_counts().map(|kept| kept as f32).enumerate() {
            let own = [word as u32];
            for &row in job.subwords.map_or(&own[..], |rows| rows.get(word as u32)) {
                input[row as usize] += if job.window == 0 || job.is_frozen(row) { 0.0 } else { kept };
            }
            if let Some(negatives) = job.negatives {
                output[word] =
                    kept + sets_of_negatives * negatives.count as f32 * negatives.sampler.shares[word];
            }
            for (level, step) in job.paths.iter().flat_map(|paths| paths.get(word as u32)).enumerate() {
                output[job.first_node() + (step >> 1) as usize] +=
                    kept * draws::chance_of_level(job.savings.thinned_levels, level);
            }
        }
        job.position_rows().for_each(|row| input[row as usize] = job.centres() as f32);
        output.truncate(if job.frozen_output { 0 } else { usize::MAX });
        let most = (MOST_BYTES / (4 * matrices[0].stride())).min(u16::MAX.into());
        let period = (VISITS_BETWEEN_EXCHANGES / threads as f64).max(LEAST_PERIOD);
        let exchanges = if job.cbow || job.subwords.is_some() { 1.0 } else { SKIPGRAM_INPUT_EXCHANGES };
        [(input, period / exchanges), (output, period)]
            .map(|(visits, period)| Self::most_visited(job, threads, period, &visits, least, most))
    }

    /// A copy is exchanged after `period` visits to it.
    fn most_visited(job: &Job, threads: usize, period: f64, visits: &[f32], least: f32, most: usize) -> Self {
        let mut rows = Vec::from_iter((0..visits.len() as u32).filter(|&row| visits[row as usize] >= least));
        rows.sort_by(|&a, &b| visits[b as usize].total_cmp(&visits[a as usize]));
        rows.truncate(most);
        let mut copies = vec![0; rows.iter().max().map_or(1, |&last| last as usize + 2)];
        rows.iter().zip(1..=u16::MAX).for_each(|(&row, copy)| copies[row as usize] = copy);
        rows.insert(0, 0);
        let ids = job.epoch_ids().max(1) as f64;
        let is_averaged = |&row: &u32| {
            let in_aggregate = f64::from(visits[row as usize]) * SPAN as f64 / ids;
            job.window > 0 || threads as f64 * period.max(in_aggregate) > MOST_SUMMED
        };
        let averaged = 1 + rows[1..].partition_point(is_averaged);
        let tier = |first: usize| {
            let tier = first..rows.len().min(2 * first);
            let visits: f64 = rows[tier.clone()].iter().map(|&row| f64::from(visits[row as usize])).sum();
            (tier, visits / period / ids)
        };
        let tiers = (0..).map(|power| 1 << power).take_while(|&first| first < rows.len()).map(tier).collect();
        Self { rows, copies, tiers, averaged }
    }

    /// The copies whose turn comes while a thread's count of trained ids goes through `ids`.
    fn due(&self, ids: Range<usize>) -> impl Iterator<Item = usize> {
        self.tiers.iter().flat_map(move |(tier, rate)| {
            let turns = (ids.start as f64 * rate) as usize..(ids.end as f64 * rate) as usize;
            turns.take(tier.len()).map(|turn| tier.start + turn % tier.len())
        })
    }
}

/// One thread's copies of a [`HotSet`], from one batch to the next.
pub(super) struct HotRows {
    copies: Matrix,
    /// Each copy as it was at its last exchange.
    starts: Matrix,
    /// How many ids the thread has trained on since it took the copies. `None` until it takes them.
    ids: Option<usize>,
    due: Vec<usize>,
}

impl HotRows {
    pub fn new(set: &HotSet, dim: usize) -> Result<Self> {
        let matrix = || Matrix::zeros(set.rows.len(), dim);
        Ok(Self { copies: matrix()?, starts: matrix()?, ids: None, due: Vec::new() })
    }

    pub fn over<'a>(&'a mut self, set: &'a HotSet, shared: Shared<'a>) -> HotRowsView<'a> {
        HotRowsView {
            set,
            numbers: &set.copies,
            shared,
            width: self.copies.stride(),
            copies: self.copies.share(),
            starts: self.starts.share(),
            ids: &mut self.ids,
            due: &mut self.due,
        }
    }
}

/// The copies during a batch, in front of the shared rows.
pub(super) struct HotRowsView<'a> {
    set: &'a HotSet,
    numbers: &'a [u16],
    shared: Shared<'a>,
    width: usize,
    copies: Shared<'a>,
    starts: Shared<'a>,
    ids: &'a mut Option<usize>,
    due: &'a mut Vec<usize>,
}

impl HotRowsView<'_> {
    /// Where this thread finds a row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> RowPointer {
        let number = usize::from(self.numbers[row.min(self.numbers.len() - 1)]);
        let own = self.copies.first_row().wrapping_add(number * self.width);
        std::hint::select_unpredictable(number == 0, self.shared.row(row), own)
    }

    /// Readies the copies for an aggregate of so many `ids`.
    pub fn prepare(&mut self, ids: usize, simd: Simd) {
        self.due.clear();
        match *self.ids {
            Some(before) => self.due.extend(self.set.due(before..before + ids)),
            None => self.due.extend(1..self.set.rows.len()),
        }
        simd.run(Exchange { view: self, publish: self.ids.is_some() });
        *self.ids.get_or_insert(0) += ids;
    }

    /// Gives the shared rows all of this thread's changes. The next aggregate takes the copies anew.
    pub fn publish_all(&mut self, simd: Simd) {
        self.due.clear();
        self.due.extend(self.ids.take().map_or(0..0, |_| 1..self.set.rows.len()));
        simd.run(Exchange { view: self, publish: true });
    }

    fn rows_of(&self, number: usize) -> [RowPointer; 3] {
        [self.shared.row(self.set.rows[number] as usize), self.starts.row(number), self.copies.row(number)]
    }
}

/// For each copy that is due, gives the shared row this thread's change, if `publish`, and takes the result.
struct Exchange<'a> {
    view: &'a HotRowsView<'a>,
    publish: bool,
}

// SAFETY: every row comes from a borrowed matrix, whose bounds are checked.
unsafe impl SafeKernel for Exchange<'_> {}

impl Kernel for Exchange<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { view, publish } = self;
        let width = view.width;
        let fetch = |&number: &usize| view.rows_of(number).into_iter().for_each(|row| fetch_row(row, width));
        view.due.iter().take(AHEAD).for_each(fetch);
        for (place, &number) in view.due.iter().enumerate() {
            view.due.get(place + AHEAD).into_iter().for_each(fetch);
            let [shared, start, mine] = view.rows_of(number);
            // SAFETY: all three rows are `width` long, and the caller vouches for the CPU.
            unsafe {
                if publish {
                    let overshoot = if number < view.set.averaged { NO_OVERSHOOT } else { SHARD_OVERSHOOT };
                    merge_row::<V>(start, &[mine, shared], overshoot, width);
                    copy::<V>(start, shared, width);
                } else {
                    copy::<V>(shared, start, width);
                }
                copy::<V>(start, mine, width);
            }
        }
    }
}
