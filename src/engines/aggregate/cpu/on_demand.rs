//! One thread that copies each row from its owner's memory when training first reaches it.
//!
//! A short run reaches few rows of a large model. The steps are those of one thread of [`Hogwild`](super::Hogwild).

use super::rows::{RowAddresses, RowPointer};
use super::worker::Worker;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, Shared};
use crate::base::simd::Simd;
use crate::engines::aggregate::{Aggregate, Engine, Job, LossSum, RowNumbers, VectorWeights};

/// Rows that are not laid out as the kernels need them.
pub(crate) trait RowSource: Sync {
    fn rows(&self) -> usize;

    fn copy_row(&self, row: usize, to: &mut [f32]);
}

/// Its weights are the copies, in the order in which they were made.
pub(crate) struct OnDemand<'a> {
    job: Job<'a>,
    simd: Simd,
    worker: Worker,
    copies: VectorWeights,
    input: Copied<'a>,
    output: Copied<'a>,
}

/// Which rows of a source have copies.
struct Copied<'a> {
    source: &'a dyn RowSource,
    /// The source's row for each copy.
    rows: &'a mut Vec<u32>,
    /// For each row of the source, the place of its copy, counted from 1. It is 0 if there is none.
    places: Vec<u32>,
    /// How many of the copies have their values.
    filled: usize,
}

impl<'a> Copied<'a> {
    fn new(source: &'a dyn RowSource, rows: &'a mut Vec<u32>) -> Self {
        Self { source, rows, places: vec![0; source.rows()], filled: 0 }
    }

    #[inline]
    fn place(&mut self, row: usize) -> usize {
        if self.places[row] == 0 {
            self.rows.push(row as u32);
            self.places[row] = self.rows.len() as u32;
        }
        self.places[row] as usize - 1
    }

    /// Copies the new rows in a loop of their own, so that their misses overlap.
    fn fill(&mut self, copies: Shared, dim: usize) {
        for (place, &row) in self.rows.iter().enumerate().skip(self.filled) {
            // SAFETY: a row has at least `dim` values, and no kernel is running.
            self.source
                .copy_row(row as usize, unsafe { std::slice::from_raw_parts_mut(copies.row(place), dim) });
        }
        self.filled = self.rows.len();
    }
}

impl<'a> OnDemand<'a> {
    /// `reached` starts empty, and receives the source's row for each copy.
    pub fn new(
        job: Job<'a>,
        [input, output]: [&'a dyn RowSource; 2],
        dim: usize,
        simd: Simd,
        reached: &'a mut RowNumbers,
    ) -> Result<Self> {
        let copies = VectorWeights {
            input: Matrix::zeros(input.rows(), dim)?,
            output: Matrix::zeros(output.rows(), dim)?,
        };
        let input = Copied::new(input, &mut reached.input);
        let output = Copied::new(output, &mut reached.output);
        Ok(Self { job, simd, worker: Worker::new(&job, dim)?, copies, input, output })
    }
}

impl Engine for OnDemand<'_> {
    fn batch_size(&self) -> usize {
        self.job.aggregates_per_thread(self.copies.input.dim())
    }

    fn run(&mut self, batch: &[Aggregate]) -> Result<LossSum> {
        self.run_on(self.job.ids, batch)
    }

    fn run_on(&mut self, ids: &[u32], batch: &[Aggregate]) -> Result<LossSum> {
        let job = &Job { ids, ..self.job };
        let dim = self.copies.input.dim();
        let mut view = View {
            input: (&mut self.input, self.copies.input.share()),
            output: (&mut self.output, self.copies.output.share()),
            first_node: job.first_node(),
        };
        let mut loss_sum = LossSum::default();
        for aggregate in batch {
            self.worker.plan(job, aggregate, &mut view);
            view.input.0.fill(view.input.1, dim);
            view.output.0.fill(view.output.1, dim);
            // SAFETY: the plan was just made, from matrices that are borrowed until the batch ends.
            loss_sum += unsafe { self.worker.run(self.simd, job, aggregate)? };
        }
        Ok(loss_sum)
    }

    fn weights(&mut self) -> Result<&mut VectorWeights> {
        Ok(&mut self.copies)
    }

    fn finish(mut self: Box<Self>) -> Result<VectorWeights> {
        self.copies.input.truncate(self.input.filled);
        self.copies.output.truncate(self.output.filled);
        Ok(self.copies)
    }
}

struct View<'a, 'b> {
    input: (&'b mut Copied<'a>, Shared<'b>),
    output: (&'b mut Copied<'a>, Shared<'b>),
    first_node: usize,
}

impl RowAddresses for View<'_, '_> {
    #[inline]
    fn input(&mut self, row: u32) -> RowPointer {
        self.input.1.row(self.input.0.place(row as usize))
    }

    #[inline]
    fn output(&mut self, word: u32) -> RowPointer {
        self.output.1.row(self.output.0.place(word as usize))
    }

    #[inline]
    fn node(&mut self, node: u32) -> RowPointer {
        self.output.1.row(self.output.0.place(self.first_node + node as usize))
    }
}
