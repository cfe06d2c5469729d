//! The vectors of words with subwords, for as long as a window can reach them. Each is averaged from its rows
//! once and written back once, however many windows it is in.

use std::ops::Range;

use super::plan::CpuPlan;
use super::prefetch::fetch_row;
use super::rows::{add_to_each, average, copy};
use super::scratch::Scratch;
use crate::base::simd::Vector;
use crate::engines::aggregate::Job;

pub(super) struct Ring<'a> {
    job: &'a Job<'a>,
    plan: &'a CpuPlan,
    scratch: Scratch<'a>,
    width: usize,
    /// The places in the plan's words that are held, and their rows in the plan's inputs.
    held: Range<usize>,
    rows: Range<usize>,
}

impl<'a> Ring<'a> {
    pub fn new(job: &'a Job, plan: &'a CpuPlan, scratch: Scratch<'a>, width: usize) -> Self {
        Self { job, plan, scratch, width, held: 0..0, rows: 0..0 }
    }

    /// Writes back every word that is held.
    ///
    /// # Safety
    /// As for [`Self::move_to`].
    #[inline(always)]
    pub unsafe fn finish<V: Vector>(mut self) {
        // SAFETY: the caller vouches for the CPU and the rows.
        unsafe { self.release::<V>(self.held.end) }
    }

    #[inline(always)]
    fn subwords(&self, at: usize) -> &'a [u32] {
        self.job.subwords.map_or(&[], |subwords| subwords.get(self.plan.kept.words[at]))
    }

    /// # Safety
    /// The CPU has `V`'s instruction set, and the plan's rows are good for `width` values.
    #[inline(always)]
    pub unsafe fn move_to<V: Vector>(&mut self, centre: usize) {
        let window = self.job.window as usize;
        // SAFETY: the caller vouches for the rows.
        unsafe {
            while self.held.end <= centre.saturating_add(window).min(self.plan.kept.words.len() - 1) {
                self.release::<V>((self.held.end + 1).saturating_sub(self.scratch.ring));
                let (rows, later) =
                    self.plan.inputs[self.rows.end..].split_at(self.subwords(self.held.end).len());
                let (vector, start) = self.scratch.ring(self.held.end);
                average::<V>(rows, vector, self.width);
                copy::<V>(vector, start, self.width);
                self.held.end += 1;
                self.rows.end += rows.len();
                for &row in &later[..later.len().min(rows.len())] {
                    fetch_row(row, self.width);
                }
            }
        }
    }

    /// Writes back the words before `end`.
    ///
    /// # Safety
    /// The CPU has `V`'s instruction set, and the plan's rows are good for `width` values.
    #[inline(always)]
    unsafe fn release<V: Vector>(&mut self, end: usize) {
        while self.held.start < end {
            let (change, start) = self.scratch.ring(self.held.start);
            let subwords = self.subwords(self.held.start);
            let rows = &self.plan.inputs[self.rows.start..][..subwords.len()];
            // SAFETY: the caller vouches for the rows.
            unsafe {
                for k in (0..self.width).step_by(V::LANES) {
                    V::load(change.add(k)).sub(V::load(start.add(k))).store(change.add(k));
                }
                if self.job.frozen.is_empty() {
                    add_to_each::<V>(change, rows, self.width);
                } else {
                    for (&row, &subword) in rows.iter().zip(subwords) {
                        if !self.job.is_frozen(subword) {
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
