//! fastText's choice of the likeliest labels.
//!
//! Its sigmoids come from a table, so many labels tie, and their order is whatever its heap leaves. The heap here moves its
//! entries as that of GCC's C++ library does, with which fastText is built on Linux.

use crate::tasks::classify::ranking::LabelProbability;

/// Puts the `k` highest of `candidates` into `best`, in order.
pub(super) fn likeliest(
    candidates: impl Iterator<Item = LabelProbability>,
    k: usize,
    best: &mut Vec<LabelProbability>,
) {
    best.clear();
    candidates.for_each(|found| offer(best, k, found));
    sort(best);
}

/// Whether a label with this probability would enter a heap of `k`.
#[inline(always)]
pub(super) fn has_room(heap: &[LabelProbability], k: usize, probability: f32) -> bool {
    !(heap.len() == k && heap.first().is_none_or(|least| probability < least.probability))
}

#[inline(always)]
pub(super) fn offer(heap: &mut Vec<LabelProbability>, k: usize, found: LabelProbability) {
    if has_room(heap, k, found.probability) {
        heap.push(found);
        let last = heap.len() - 1;
        sift_up(heap, last, found);
        if heap.len() > k {
            move_least_to_end(heap);
            heap.pop();
        }
    }
}

pub(super) fn sort(heap: &mut [LabelProbability]) {
    (2..=heap.len()).rev().for_each(|length| move_least_to_end(&mut heap[..length]));
}

/// Puts `entry` into the `hole`, or as far above it as it belongs.
fn sift_up(heap: &mut [LabelProbability], mut hole: usize, entry: LabelProbability) {
    while hole > 0 && heap[(hole - 1) / 2].probability > entry.probability {
        heap[hole] = heap[(hole - 1) / 2];
        hole = (hole - 1) / 2;
    }
    heap[hole] = entry;
}

/// The root's hole sinks to a leaf, by the right child where two tie, and what was the last entry rises from there.
fn move_least_to_end(heap: &mut [LabelProbability]) {
    let end = heap.len() - 1;
    let last = heap[end];
    heap[end] = heap[0];
    let mut hole = 0;
    while 2 * hole + 1 < end {
        let right = 2 * hole + 2;
        let takes_left = right == end || heap[right].probability > heap[right - 1].probability;
        let child = right - usize::from(takes_left);
        heap[hole] = heap[child];
        hole = child;
    }
    sift_up(heap, hole, last);
}
