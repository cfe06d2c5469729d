//! Threads that share the weights without locks.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::ThreadPool;
use rayon::prelude::*;

use super::hot_rows::{Exchange, HotRows, HotRowsView};
use super::rows::{RowAddresses, RowPointer};
use super::worker::{AfterStep, Worker};
use crate::base::error::Result;
use crate::base::matrix::Shared;
use crate::base::simd::{Simd, Vector};
use crate::engines::aggregate::{Aggregate, Engine, Job, LossSum, VectorWeights};

pub(crate) struct Hogwild<'a> {
    job: Job<'a>,
    weights: VectorWeights,
    simd: Simd,
    pool: &'a ThreadPool,
    threads: Vec<Thread>,
}

struct Thread {
    worker: Worker,
    /// The words', the nodes' and the position weights'.
    hot: [HotRows; 3],
}

impl<'a> Hogwild<'a> {
    pub fn new(job: Job<'a>, weights: VectorWeights, simd: Simd, pool: &'a ThreadPool) -> Result<Self> {
        let dim = weights.input.dim();
        let threads = pool.current_num_threads();
        let thread = |_| {
            let [words, nodes, positions] =
                [HotRows::words, HotRows::nodes, HotRows::positions].map(|new| new(&job, dim, threads));
            Ok(Thread { worker: Worker::new(&job, dim)?, hot: [words?, nodes?, positions?] })
        };
        Ok(Self { job, weights, simd, pool, threads: (0..threads).map(thread).collect::<Result<_>>()? })
    }
}

impl Engine for Hogwild<'_> {
    fn batch_size(&self) -> usize {
        self.job.aggregates_per_thread(self.weights.input.dim()) * self.threads.len()
    }

    fn run(&mut self, batch: &[Aggregate]) -> Result<LossSum> {
        self.run_on(self.job.ids, batch)
    }

    fn run_on(&mut self, ids: &[u32], batch: &[Aggregate]) -> Result<LossSum> {
        let job = &Job { ids, ..self.job };
        let simd = self.simd;
        let next = AtomicUsize::new(0);
        let input = self.weights.input.share();
        let output = self.weights.output.share();
        let work = |Thread { worker, hot: [words, nodes, positions] }: &mut Thread| {
            let mut view = View {
                input,
                first_position: job.position_rows().start,
                hot: [words.over(output), nodes.over(output), positions.over(input)],
            };
            let mut loss_sum = LossSum::default();
            simd.run(Exchange { rows: &view.hot, publish: false });
            while let Some(aggregate) = batch.get(next.fetch_add(1, Ordering::Relaxed)) {
                worker.plan(job, aggregate, &mut view);
                // SAFETY: the plan was just made, from matrices that are borrowed until the batch ends.
                loss_sum += unsafe { worker.run(simd, job, aggregate, &mut view)? };
            }
            simd.run(Exchange { rows: &view.hot, publish: true });
            Ok(loss_sum)
        };
        let threads = &mut self.threads;
        let loss_sums: Result<Vec<_>> =
            self.pool.install(|| threads.par_iter_mut().with_max_len(1).map(work).collect());
        Ok(loss_sums?.into_iter().sum())
    }

    fn weights(&mut self) -> Result<&mut VectorWeights> {
        Ok(&mut self.weights)
    }

    fn finish(self: Box<Self>) -> Result<VectorWeights> {
        Ok(self.weights)
    }
}

/// The weights as one thread sees them.
struct View<'a> {
    input: Shared<'a>,
    first_position: u32,
    hot: [HotRowsView<'a>; 3],
}

impl RowAddresses for View<'_> {
    #[inline]
    fn input(&mut self, row: u32) -> RowPointer {
        self.input.row(row as usize)
    }

    #[inline]
    fn output(&mut self, word: u32) -> RowPointer {
        self.hot[0].row(word as usize)
    }

    #[inline]
    fn node(&mut self, node: u32) -> RowPointer {
        self.hot[1].row(node as usize)
    }

    fn position(&mut self, row: u32) -> RowPointer {
        self.hot[2].row((row - self.first_position) as usize)
    }
}

impl AfterStep for View<'_> {
    #[inline(always)]
    unsafe fn call<V: Vector>(&mut self) {
        for rows in &mut self.hot {
            // SAFETY: the caller vouches for the CPU.
            unsafe { rows.step::<V>() };
        }
    }
}
