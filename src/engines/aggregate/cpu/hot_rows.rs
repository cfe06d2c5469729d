//! A thread's own copies of the rows that change most often: the commonest words' output rows, the top of the
//! Huffman tree, and the position weights.
//!
//! Shared, such rows move from core to core all the time, at hundreds of nanoseconds a move where the cores
//! share no cache. A thread trains its copies, and every few steps exchanges one of them with the shared row.

use super::prefetch::fetch_row;
use super::rows::{RowPointer, copy};
use crate::base::error::Result;
use crate::base::matrix::{Matrix, Shared};
use crate::base::simd::{Kernel, SafeKernel, Vector};
use crate::engines::aggregate::Job;
use crate::engines::aggregate::merge::{NO_OVERSHOOT, merge_row};

/// The most rows of either kind that a thread copies.
const MOST: usize = 1024;

/// How many steps pass between two exchanges.
const PERIOD: usize = 8;

/// A thread has at most one copy for so many ids of its share of an epoch, so that on a small corpus each
/// copy is still exchanged many times.
const IDS_PER_COPY: usize = 1024;

/// The copies, from one batch to the next.
pub(super) struct HotRows {
    /// Each copy, and after it the row as it was at its last exchange.
    copies: Matrix,
    /// The row of the model that the first stands for.
    first: usize,
    steps: usize,
}

impl HotRows {
    pub fn words(job: &Job, dim: usize, threads: usize) -> Result<Self> {
        let count = Self::count(job, job.first_node().min(job.epoch_ids() / threads / IDS_PER_COPY), threads);
        Ok(Self { copies: Matrix::zeros(2 * count, dim)?, first: 0, steps: 0 })
    }

    /// The nodes of the thinned levels, which all change about equally often.
    pub fn nodes(job: &Job, dim: usize, threads: usize) -> Result<Self> {
        let count = Self::count(
            job,
            (job.output_rows() - job.first_node()).min(1 << job.savings.thinned_levels),
            threads,
        );
        Ok(Self { copies: Matrix::zeros(2 * count, dim)?, first: job.first_node(), steps: 0 })
    }

    /// Every step of every thread writes these input rows.
    pub fn positions(job: &Job, dim: usize, threads: usize) -> Result<Self> {
        let rows = if threads > 1 { job.position_rows() } else { 0..0 };
        Ok(Self {
            copies: Matrix::zeros(2 * rows.len(), dim)?,
            first: job.position_rows().start as usize,
            steps: 0,
        })
    }

    /// A power of two, or none.
    fn count(job: &Job, rows: usize, threads: usize) -> usize {
        if threads == 1 || job.frozen_output || rows < 2 { 0 } else { 1 << rows.min(MOST).ilog2() }
    }

    pub fn over<'a>(&'a mut self, shared: Shared<'a>) -> HotRowsView<'a> {
        let count = self.copies.rows() / 2;
        let width = self.copies.stride();
        HotRowsView {
            shared,
            copies: self.copies.share(),
            first: self.first,
            count,
            width,
            steps: &mut self.steps,
        }
    }
}

/// The copies during a batch, in front of the shared rows.
pub(super) struct HotRowsView<'a> {
    shared: Shared<'a>,
    copies: Shared<'a>,
    first: usize,
    count: usize,
    width: usize,
    steps: &'a mut usize,
}

impl HotRowsView<'_> {
    /// Where this thread finds the word's or the node's row.
    #[inline(always)]
    pub fn row(&self, number: usize) -> RowPointer {
        let shared = self.shared.row(self.first + number);
        let copy = self.copies.first_row().wrapping_add(2 * number * self.width);
        std::hint::select_unpredictable(number < self.count, copy, shared)
    }

    /// The copy that is exchanged next.
    #[inline(always)]
    fn due(&self) -> usize {
        *self.steps / PERIOD % self.count
    }

    /// Counts a step of training.
    ///
    /// # Safety
    /// The CPU has `V`'s instruction set.
    #[inline(always)]
    pub unsafe fn step<V: Vector>(&mut self) {
        if self.count == 0 {
            return;
        }
        *self.steps += 1;
        if *self.steps % PERIOD == PERIOD - 3 {
            let number = self.due();
            fetch_row(self.shared.row(self.first + number), self.width);
            fetch_row(self.copies.row(2 * number + 1), self.width);
        } else if *self.steps % PERIOD == PERIOD - 1 {
            // SAFETY: the caller vouches for the CPU.
            unsafe { self.exchange::<V>(self.due(), true) };
        }
    }

    /// Gives the shared row this thread's change, if `publish`, and takes the result.
    ///
    /// # Safety
    /// The CPU has `V`'s instruction set.
    #[inline(always)]
    unsafe fn exchange<V: Vector>(&self, number: usize, publish: bool) {
        let shared = self.shared.row(self.first + number);
        let mine = self.copies.row(2 * number);
        let start = self.copies.row(2 * number + 1);
        // SAFETY: all three rows are `width` long, and the caller vouches for the CPU.
        unsafe {
            if publish {
                merge_row::<V>(start, &[mine, shared], NO_OVERSHOOT, self.width);
                copy::<V>(start, shared, self.width);
            } else {
                copy::<V>(shared, start, self.width);
            }
            copy::<V>(start, mine, self.width);
        }
    }
}

/// Exchanges every copy, at the start or the end of a batch.
pub(super) struct Exchange<'a> {
    pub rows: &'a [HotRowsView<'a>],
    pub publish: bool,
}

// SAFETY: every row comes from a borrowed matrix, whose bounds are checked.
unsafe impl SafeKernel for Exchange<'_> {}

impl Kernel for Exchange<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        for rows in self.rows {
            for number in 0..rows.count {
                // SAFETY: the caller vouches for the CPU.
                unsafe { rows.exchange::<V>(number, self.publish) };
            }
        }
    }
}
