//! How long a job is expected to take on a GPU, for `--device auto`.
//!
//! The figures come from one kernel on one H100, rounded against the GPU. They are scaled to other cards by their
//! specifications.

use super::Job;
use crate::base::device::Specs;

/// The widest window that the kernels' ring holds.
pub(crate) const RING_WINDOW: u32 = 5;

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

/// Whether the ring can run the job: it holds one changing row for each token, and nothing else.
pub(super) fn suits_ring(job: &Job) -> bool {
    (1..=RING_WINDOW).contains(&job.window)
        && job.subwords.is_none()
        && job.positions.is_none()
        && job.tags.is_empty()
        && job.frozen.is_empty()
}

/// The shared memory of a block's ring: a row and its change for each place of the window. Wide rows have no ring.
pub(super) fn ring_bytes(dim: usize) -> usize {
    let width = if dim <= 128 { dim.next_multiple_of(64) } else { 0 };
    2 * (2 * RING_WINDOW as usize + 1) * width * size_of::<f32>()
}

/// How many blocks with so many `shared_bytes` a multiprocessor runs. The driver would say so only with a context.
fn resident_blocks(card: Specs, shared_bytes: usize) -> usize {
    BLOCKS_PER_MULTIPROCESSOR.min(card.shared_bytes / (shared_bytes + card.reserved_bytes).max(1))
}

/// The seconds that a card takes for a job, given those that one CPU thread takes.
pub(crate) fn gpu_seconds(card: Specs, job: &Job, dim: usize, one_thread: f64) -> f64 {
    let each = resident_blocks(card, if suits_ring(job) { ring_bytes(dim) } else { 0 });
    let blocks = (card.multiprocessors as usize * each).min(job.epoch_ids() / IDS_PER_BLOCK).max(1);
    let by_blocks = blocks as f64 * card.gigahertz / BLOCK_GIGAHERTZ_PER_THREAD;
    START_SECONDS + one_thread / by_blocks.min(card.gigabytes_per_second / GIGABYTES_PER_SECOND_PER_THREAD)
}

#[test]
fn a_card_s_shared_memory_limits_the_blocks_of_the_ring() {
    let t4 = Specs { shared_bytes: 64 << 10, ..Specs::FASTEST };
    let sm_86 = Specs { shared_bytes: 100 << 10, reserved_bytes: 1024, ..Specs::FASTEST };
    assert_eq!([t4, sm_86, Specs::FASTEST].map(|card| resident_blocks(card, ring_bytes(128))), [5, 8, 16]);
    assert_eq!([64, 300].map(|dim| resident_blocks(t4, ring_bytes(dim))), [11, 16]);
}
