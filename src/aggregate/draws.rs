//! An aggregate's random choices. Each is a function of the seed and a position, so it is the same whoever
//! runs the aggregate, and in whatever order. The CUDA kernels repeat these definitions.

use std::ops::Range;

use super::{Aggregate, Job, Negatives};
use crate::vocab::BREAK;

/// Output `counter` of the SplitMix64 stream that starts at `seed`.
#[inline(always)]
pub(crate) fn bits(seed: u64, counter: u64) -> u64 {
    let z = seed.wrapping_add(counter.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Whether subsampling keeps the token at `position`, which is no [`BREAK`].
#[inline(always)]
pub(crate) fn is_kept(job: &Job, seed: u64, position: usize) -> bool {
    is_kept_below(job.keep[job.ids[position] as usize], seed, position)
}

/// [`is_kept`], given the word's entry in [`Job::keep`].
#[inline(always)]
pub(crate) fn is_kept_below(keep: u32, seed: u64, position: usize) -> bool {
    bits(seed, position as u64) as u32 <= keep
}

/// How many kept tokens a window reaches to each side, where `position` is that of its turn's first centre.
#[inline(always)]
pub(crate) fn reach(job: &Job, seed: u64, position: usize) -> usize {
    let shrink = ((bits(seed, position as u64) >> 32) * u64::from(job.window)) >> 32;
    job.window as usize - if job.fixed_window { 0 } else { shrink as usize }
}

/// How many of the tree's top levels to thin in a run that has so many `centres` over all its epochs.
pub(crate) fn levels_to_thin(words: usize, centres: f64) -> u32 {
    // Thinning leaves each node this many steps, and most paths reach well below the thinned nodes.
    const STEPS_PER_NODE: f64 = 32_768.0;
    const WORDS_PER_NODE: f64 = 64.0;
    const MOST_LEVELS: u32 = 10;
    ((centres / STEPS_PER_NODE).min(words as f64 / WORDS_PER_NODE).log2() as u32).min(MOST_LEVELS)
}

/// How many of the tree's top levels are thinned for an aggregate. One that is only scored takes whole paths.
#[inline(always)]
pub(crate) fn thinned_levels(job: &Job, aggregate: &Aggregate) -> u32 {
    if aggregate.rate == 0.0 { 0 } else { job.thinned_levels }
}

/// How many nodes at the start of its path the centre at `position` leaves out.
///
/// This is subsampling, for nodes. A node is on about half as many paths as its parent. So with the chance of
/// being kept halved for each level up, every thinned node takes about as many steps as one just below them.
#[inline(always)]
pub(crate) fn skipped_levels(thinned: u32, seed: u64, position: usize) -> usize {
    thinned.saturating_sub((bits(seed, position as u64) >> 32).trailing_zeros()) as usize
}

/// The chance that [`skipped_levels`] keeps a node of this level. Its loss is divided by that, so that the loss
/// of a run is still that of whole paths.
#[inline(always)]
pub(crate) fn chance_of_level(thinned: u32, level: usize) -> f32 {
    f32::from_bits(1f32.to_bits() - (thinned.saturating_sub(level as u32) << (f32::MANTISSA_DIGITS - 1)))
}

/// The aggregate's span, widened by all that its windows can reach.
pub(crate) fn surroundings(job: &Job, aggregate: &Aggregate) -> Range<usize> {
    let furthest = |outwards: &mut dyn Iterator<Item = usize>| {
        let sentence = outwards.take_while(|&at| job.ids[at] != BREAK);
        sentence.filter(|&at| is_kept(job, aggregate.seed, at)).take(job.window as usize).last()
    };
    let Range { start, end } = aggregate.span;
    furthest(&mut (0..start).rev()).unwrap_or(start)
        ..furthest(&mut (end..job.ids.len())).map_or(end, |at| at + 1)
}

/// The most that [`live_sets`] gives.
pub(crate) const MOST_LIVE_SETS: usize = 63;

/// How many sets of negatives are in use at once.
#[inline(always)]
pub(crate) fn live_sets(job: &Job) -> u32 {
    (2 * job.window.clamp(5, MOST_LIVE_SETS as u32 / 2)).div_ceil(job.centres_per_turn() as u32) + 1
}

/// Which set of negatives serves the aggregate's turn number `turn`, counted from 0.
///
/// The live sets go round, and each is replaced after `reuse` rounds. So its rows are still in the cache when
/// it comes again, yet no input meets it in two turns, since a window is no wider than the round. The sets
/// are staggered, so that few are new at once.
#[inline(always)]
pub(crate) fn negative_set(live: u32, reuse: u32, turn: u32) -> u32 {
    let (round, slot) = (turn / live, turn % live);
    (round + slot) / reuse * live + slot
}

/// The bits from which the sampler makes the words of some sets of negatives. A word may occur twice in a
/// set, and then counts twice.
#[inline(always)]
pub(crate) fn negatives(
    settings: Negatives,
    aggregate: &Aggregate,
    sets: Range<u32>,
) -> impl Iterator<Item = u64> {
    let seed = bits(!aggregate.seed, aggregate.span.start as u64);
    let count = u64::from(settings.count);
    (u64::from(sets.start) * count..u64::from(sets.end) * count).map(move |counter| bits(seed, counter))
}
