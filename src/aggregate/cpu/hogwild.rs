//! Threads that share the weights without locks.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::ThreadPool;
use rayon::prelude::*;

use super::plan::{Row, Rows};
use super::rows::copy;
use super::worker::{Between, Worker};
use crate::aggregate::merge::merge_row;
use crate::aggregate::{Aggregate, Engine, Job, Tally, Weights};
use crate::error::Result;
use crate::matrix::{LINE, Matrix, Shared};
use crate::simd::{Kernel, Simd, Vector, prefetch};

/// How many levels of the tree each thread keeps to itself.
const PRIVATE_LEVELS: u32 = 8;

/// A private node is exchanged after about this many visits.
const EXCHANGE_EVERY: usize = 32;

pub(crate) struct Hogwild<'a> {
    job: Job<'a>,
    weights: Weights,
    simd: Simd,
    pool: &'a ThreadPool,
    /// Each thread's worker, and the rows of its [`TopNodes`].
    threads: Vec<(Worker, Matrix)>,
}

impl<'a> Hogwild<'a> {
    pub fn new(job: Job<'a>, weights: Weights, simd: Simd, pool: &'a ThreadPool) -> Result<Self> {
        let (dim, threads) = (weights.input.dim(), pool.current_num_threads());
        let nodes = if threads > 1 && !job.frozen_output { job.output_rows() - job.first_node() } else { 0 };
        let private = (1 << (nodes + 1).ilog2().min(PRIVATE_LEVELS)) - 1;
        let threads = (0..threads).map(|_| Ok((Worker::new(dim)?, Matrix::zeros(2 * private, dim)?)));
        Ok(Self { job, weights, simd, pool, threads: threads.collect::<Result<_>>()? })
    }
}

impl Engine for Hogwild<'_> {
    fn batch_size(&self) -> usize {
        super::aggregates_per_tick(&self.job, self.weights.input.dim()) * self.threads.len()
    }

    fn run(&mut self, batch: &[Aggregate]) -> Result<Tally> {
        let (job, simd, next) = (&self.job, self.simd, AtomicUsize::new(0));
        let (width, input, output) =
            (self.weights.input.stride(), self.weights.input.share(), self.weights.output.share());
        let work = |(worker, private): &mut (Worker, Matrix)| {
            let (count, first) = (private.rows() / 2, job.first_node());
            let mut top = TopNodes { input, output, private: private.share(), first, count, width, steps: 0 };
            let mut tally = Tally::default();
            simd.run(Exchange { top: &top, publish: false });
            while let Some(aggregate) = batch.get(next.fetch_add(1, Ordering::Relaxed)) {
                worker.plan(job, aggregate, &mut top);
                // SAFETY: the plan was just made, from matrices that are borrowed until the batch ends.
                tally += unsafe { worker.run(simd, job, aggregate, &mut top)? };
            }
            simd.run(Exchange { top: &top, publish: true });
            Ok(tally)
        };
        let threads = &mut self.threads;
        let tallies: Result<Vec<_>> =
            self.pool.install(|| threads.par_iter_mut().with_max_len(1).map(work).collect());
        Ok(tallies?.into_iter().sum())
    }

    fn weights(&mut self) -> Result<&Weights> {
        Ok(&self.weights)
    }

    fn finish(self: Box<Self>) -> Result<Weights> {
        Ok(self.weights)
    }
}

/// One thread's view of the weights, with its own copies of the top of the Huffman tree.
///
/// Every word's path starts there, so shared rows would move from core to core on every step. A node on
/// level `l` is visited by about one word in `2^l`, so exchanging one node of each level in turn keeps all
/// of them equally fresh.
struct TopNodes<'a> {
    input: Shared<'a>,
    output: Shared<'a>,
    /// The copies, and then each as it was at its last exchange.
    private: Shared<'a>,
    first: usize,
    count: usize,
    width: usize,
    steps: usize,
}

impl TopNodes<'_> {
    /// Gives the shared row this thread's change, if `publish`, and takes the result.
    ///
    /// # Safety
    /// The CPU has `V`'s instruction set.
    #[inline(always)]
    unsafe fn exchange<V: Vector>(&self, node: usize, publish: bool) {
        let shared = self.output.row(self.first + node);
        let (mine, start) = (self.private.row(node), self.private.row(self.count + node));
        // SAFETY: all three rows are `width` long, and the caller vouches for the CPU.
        unsafe {
            if publish {
                // With no slack, a correction that many threads found at once is made once, not by each.
                merge_row::<V>(start, &[mine, shared], 1.0, self.width);
                copy::<V>(start, shared, self.width);
            } else {
                copy::<V>(shared, start, self.width);
            }
            copy::<V>(start, mine, self.width);
        }
    }

    /// The node to exchange at `turn`.
    #[inline(always)]
    fn due(turn: usize) -> usize {
        let (round, level) = (turn / PRIVATE_LEVELS as usize, turn % PRIVATE_LEVELS as usize);
        let first_of_level = (1 << level) - 1;
        first_of_level + (round & first_of_level)
    }
}

impl Rows for TopNodes<'_> {
    #[inline]
    fn input(&mut self, row: u32) -> Row {
        self.input.row(row as usize)
    }

    #[inline]
    fn output(&mut self, row: usize) -> Row {
        let node = row.wrapping_sub(self.first);
        let (matrix, row) =
            std::hint::select_unpredictable(node < self.count, (self.private, node), (self.output, row));
        matrix.row(row)
    }
}

impl Between for TopNodes<'_> {
    #[inline(always)]
    unsafe fn steps<V: Vector>(&mut self) {
        const PERIOD: usize = EXCHANGE_EVERY / PRIVATE_LEVELS as usize;
        self.steps += 1;
        let node = Self::due(self.steps / PERIOD);
        if node >= self.count {
            return;
        }
        if self.steps % PERIOD == PERIOD - 2 {
            let rows = [self.output.row(self.first + node), self.private.row(self.count + node)];
            for k in (0..self.width).step_by(LINE) {
                prefetch(rows[0].wrapping_add(k));
                prefetch(rows[1].wrapping_add(k));
            }
        } else if self.steps % PERIOD == PERIOD - 1 {
            // SAFETY: the caller vouches for the CPU.
            unsafe { self.exchange::<V>(node, true) };
        }
    }
}

/// Exchanges every private node.
struct Exchange<'a> {
    top: &'a TopNodes<'a>,
    publish: bool,
}

impl Kernel for Exchange<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        for node in 0..self.top.count {
            // SAFETY: the caller vouches for the CPU.
            unsafe { self.top.exchange::<V>(node, self.publish) };
        }
    }
}
