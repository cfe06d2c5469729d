//! Threads that share the weights without locks.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::ThreadPool;
use rayon::prelude::*;

use super::busy::{Busy, BusyRows, Exchange};
use super::plan::{Row, Rows};
use super::worker::{Between, Worker};
use crate::aggregate::{Aggregate, Engine, Job, RowNumbers, Tally, Weights};
use crate::error::Result;
use crate::matrix::Shared;
use crate::simd::{Simd, Vector};

pub(crate) struct Hogwild<'a> {
    job: Job<'a>,
    weights: Weights,
    simd: Simd,
    pool: &'a ThreadPool,
    threads: Vec<Thread>,
}

struct Thread {
    worker: Worker,
    words: BusyRows,
    nodes: BusyRows,
}

impl<'a> Hogwild<'a> {
    pub fn new(job: Job<'a>, weights: Weights, simd: Simd, pool: &'a ThreadPool) -> Result<Self> {
        let (dim, threads) = (weights.input.dim(), pool.current_num_threads());
        let thread = |_| {
            let (words, nodes) = (BusyRows::words(&job, dim, threads)?, BusyRows::nodes(&job, dim, threads)?);
            Ok(Thread { worker: Worker::new(&job, dim)?, words, nodes })
        };
        Ok(Self { job, weights, simd, pool, threads: (0..threads).map(thread).collect::<Result<_>>()? })
    }
}

impl Engine for Hogwild<'_> {
    fn batch_size(&self) -> usize {
        super::aggregates_per_tick(&self.job, self.weights.input.dim()) * self.threads.len()
    }

    fn run(&mut self, batch: &[Aggregate]) -> Result<Tally> {
        let (job, simd, next) = (&self.job, self.simd, AtomicUsize::new(0));
        let (input, output) = (self.weights.input.share(), self.weights.output.share());
        let work = |Thread { worker, words, nodes }: &mut Thread| {
            let mut view = View { input, words: words.over(output), nodes: nodes.over(output) };
            let mut tally = Tally::default();
            simd.run(Exchange { rows: [&view.words, &view.nodes], publish: false });
            while let Some(aggregate) = batch.get(next.fetch_add(1, Ordering::Relaxed)) {
                worker.plan(job, aggregate, &mut view);
                // SAFETY: the plan was just made, from matrices that are borrowed until the batch ends.
                tally += unsafe { worker.run(simd, job, aggregate, &mut view)? };
            }
            simd.run(Exchange { rows: [&view.words, &view.nodes], publish: true });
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

    fn edit(&mut self, edit: &mut dyn FnMut(&mut Weights) -> Result<RowNumbers>) -> Result<()> {
        edit(&mut self.weights).map(drop)
    }

    fn finish(self: Box<Self>) -> Result<Weights> {
        Ok(self.weights)
    }
}

/// The weights as one thread sees them.
struct View<'a> {
    input: Shared<'a>,
    words: Busy<'a>,
    nodes: Busy<'a>,
}

impl Rows for View<'_> {
    #[inline]
    fn input(&mut self, row: u32) -> Row {
        self.input.row(row as usize)
    }

    #[inline]
    fn output(&mut self, word: u32) -> Row {
        self.words.row(word as usize)
    }

    #[inline]
    fn node(&mut self, node: u32) -> Row {
        self.nodes.row(node as usize)
    }
}

impl Between for View<'_> {
    #[inline(always)]
    unsafe fn steps<V: Vector>(&mut self) {
        // SAFETY: the caller vouches for the CPU.
        unsafe {
            self.words.step::<V>();
            self.nodes.step::<V>();
        }
    }
}
