//! Threads that share the weights without locks.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::ThreadPool;
use rayon::prelude::*;

use super::hot_rows::{HotRows, HotRowsView, HotSet, least_visits};
use super::rows::{RowAddresses, RowPointer};
use super::worker::Worker;
use crate::base::error::Result;
use crate::base::simd::Simd;
use crate::engines::aggregate::{Aggregate, Engine, Job, LossSum, VectorWeights};

pub(crate) struct Hogwild<'a> {
    job: Job<'a>,
    weights: VectorWeights,
    simd: Simd,
    pool: &'a ThreadPool,
    /// The hot rows of the input and output matrices.
    hot: [HotSet; 2],
    threads: Vec<Thread>,
}

/// Aligned so that two threads never write to one cache line.
#[repr(align(128))]
struct Thread {
    worker: Worker,
    input: HotRows,
    output: HotRows,
}

impl<'a> Hogwild<'a> {
    pub fn new(job: Job<'a>, weights: VectorWeights, simd: Simd, pool: &'a ThreadPool) -> Result<Self> {
        Self::with_copies(least_visits(&job, pool.current_num_threads()), job, weights, simd, pool)
    }

    /// Each thread gets copies of the rows that an epoch reaches `least_visits` times.
    pub(super) fn with_copies(
        least_visits: Option<f32>,
        job: Job<'a>,
        weights: VectorWeights,
        simd: Simd,
        pool: &'a ThreadPool,
    ) -> Result<Self> {
        let dim = weights.input.dim();
        let hot =
            HotSet::of(&job, [&weights.input, &weights.output], least_visits, pool.current_num_threads());
        let thread = |_| {
            let [input, output] = hot.each_ref().map(|set| HotRows::new(set, dim));
            Ok(Thread { worker: Worker::new(&job, dim)?, input: input?, output: output? })
        };
        let threads = (0..pool.current_num_threads()).map(thread).collect::<Result<_>>()?;
        Ok(Self { job, weights, simd, pool, hot, threads })
    }

    /// Brings every thread's changes into the weights.
    fn gather(&mut self) {
        for thread in &mut self.threads {
            thread.input.over(&self.hot[0], self.weights.input.share()).publish_all(self.simd);
            thread.output.over(&self.hot[1], self.weights.output.share()).publish_all(self.simd);
        }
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
        // Text that is only scored meets the weights as they stand.
        if batch.iter().all(|aggregate| aggregate.rate == 0.0) {
            self.gather();
        }
        let job = &Job { ids, ..self.job };
        let simd = self.simd;
        let hot = &self.hot;
        let next = AtomicUsize::new(0);
        let shared = [self.weights.input.share(), self.weights.output.share()];
        let work = |Thread { worker, input, output }: &mut Thread| {
            let mut view = View {
                input: input.over(&hot[0], shared[0]),
                output: output.over(&hot[1], shared[1]),
                first_node: job.first_node(),
            };
            let mut loss_sum = LossSum::default();
            while let Some(aggregate) = batch.get(next.fetch_add(1, Ordering::Relaxed)) {
                worker.plan(job, aggregate, &mut view);
                view.input.prepare(aggregate.span.len(), simd);
                view.output.prepare(aggregate.span.len(), simd);
                // SAFETY: the plan was just made, from matrices that are borrowed until the batch ends.
                loss_sum += unsafe { worker.run(simd, job, aggregate)? };
            }
            Ok(loss_sum)
        };
        let threads = &mut self.threads;
        let loss_sums: Result<Vec<_>> =
            self.pool.install(|| threads.par_iter_mut().with_max_len(1).map(work).collect());
        Ok(loss_sums?.into_iter().sum())
    }

    fn weights(&mut self) -> Result<&mut VectorWeights> {
        self.gather();
        Ok(&mut self.weights)
    }

    fn finish(mut self: Box<Self>) -> Result<VectorWeights> {
        self.gather();
        Ok(self.weights)
    }
}

/// The weights as one thread sees them.
struct View<'a> {
    input: HotRowsView<'a>,
    output: HotRowsView<'a>,
    first_node: usize,
}

impl RowAddresses for View<'_> {
    #[inline(always)]
    fn input(&mut self, row: u32) -> RowPointer {
        self.input.row(row as usize)
    }

    #[inline(always)]
    fn output(&mut self, word: u32) -> RowPointer {
        self.output.row(word as usize)
    }

    #[inline(always)]
    fn node(&mut self, node: u32) -> RowPointer {
        self.output.row(self.first_node + node as usize)
    }
}
