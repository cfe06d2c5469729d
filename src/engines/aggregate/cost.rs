//! How long a job is expected to take on a GPU, for `--device auto`.
//!
//! The figures come from one kernel on one H100, rounded against the GPU. They are scaled to other cards by their
//! specifications.

use crate::base::device::Specs;

/// Enough to hide the wait for rows. More would leave a thread too few registers, and need more damping.
pub(super) const BLOCKS_PER_MULTIPROCESSOR: usize = 16;

/// The least corpus that there must be for each block. All that runs at once sees the same weights, so
/// a small corpus on every block that a GPU has would take a handful of steps in an epoch.
pub(super) const IDS_PER_BLOCK: usize = 4096;

/// Making a context, compiling the kernels, and the copies.
const START_SECONDS: f64 = 0.5;

/// How many blocks at 1 GHz do the work of one CPU thread, and how much memory bandwidth that takes.
const BLOCK_GIGAHERTZ_PER_THREAD: f64 = 32.0;
const GIGABYTES_PER_SECOND_PER_THREAD: f64 = 25.0;

/// The seconds that a card takes for a corpus of so many `ids`, given those that one CPU thread takes.
pub(crate) fn gpu_seconds(card: Specs, ids: usize, one_thread: f64) -> f64 {
    let blocks = (card.multiprocessors as usize * BLOCKS_PER_MULTIPROCESSOR).min(ids / IDS_PER_BLOCK).max(1);
    let by_blocks = blocks as f64 * card.gigahertz / BLOCK_GIGAHERTZ_PER_THREAD;
    START_SECONDS + one_thread / by_blocks.min(card.gigabytes_per_second / GIGABYTES_PER_SECOND_PER_THREAD)
}
