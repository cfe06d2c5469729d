//! An aggregate's random choices. Each is a function of the seed and a position, so it is the same whoever
//! runs the aggregate, and in whatever order. The CUDA kernels repeat these definitions.

use std::ops::Range;

use super::{Aggregate, Job, Negatives};
use crate::text::vocab::BREAK;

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

/// How many kept tokens a window reaches to each side, where `position` is that of its group's first centre.
#[inline(always)]
pub(crate) fn window_radius(job: &Job, seed: u64, position: usize) -> usize {
    let shrink = ((bits(seed, position as u64) >> 32) * u64::from(job.window)) >> 32;
    job.window as usize - if job.fixed_window { 0 } else { shrink as usize }
}

/// Whether the position weights learn from a window, where `position` is that of its group's first centre.
#[inline(always)]
pub(crate) fn trains_positions(job: &Job, aggregate: &Aggregate, position: usize) -> bool {
    job.positions.is_some()
        && aggregate.rate != 0.0
        && ((bits(aggregate.seed, position as u64) >> 32) * u64::from(job.savings.position_period)) >> 32 == 0
}

/// How many of the tree's top levels are thinned for an aggregate. One that is only scored takes whole paths.
#[inline(always)]
pub(crate) fn thinned_levels(job: &Job, aggregate: &Aggregate) -> u32 {
    if aggregate.rate == 0.0 { 0 } else { job.savings.thinned_levels }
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
pub(crate) const MAX_LIVE_SETS: usize = 63;

/// How many sets of negatives are in use at once.
#[inline(always)]
pub(crate) fn live_sets(job: &Job) -> u32 {
    (2 * job.window.clamp(5, MAX_LIVE_SETS as u32 / 2)).div_ceil(job.group_size() as u32) + 1
}

/// Which set of negatives serves the aggregate's group of centres with this number, counted from 0.
///
/// The live sets are used in rotation, and each is replaced after `reuse` rounds. So a set's rows are still in the
/// cache when it comes again. A round is at least as long as a window, so no input row is pushed away from the same
/// negative twice in a row. The sets are staggered, so that few are new at once.
#[inline(always)]
pub(crate) fn negative_set(live: u32, reuse: u32, group: u32) -> u32 {
    let round = group / live;
    let slot = group % live;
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

/// All the choices for one centre, as the reference takes them. The engines make the same ones in bulk.
#[cfg(test)]
pub(super) struct Centre {
    pub position: usize,
    pub radius: usize,
    pub trains_positions: bool,
    pub negatives: Vec<u32>,
    /// The steps of its path that it takes, each with the chance of that.
    pub path: Vec<(u32, f32)>,
}

#[cfg(test)]
pub(super) fn centres(job: &Job, aggregate: &Aggregate) -> Vec<Centre> {
    let seed = aggregate.seed;
    let thinned = thinned_levels(job, aggregate);
    let kept: Vec<_> =
        aggregate.span.clone().filter(|&at| job.ids[at] != BREAK && is_kept(job, seed, at)).collect();
    let centre = |(number, &position): (usize, &usize)| {
        let group = number / job.group_size();
        let set = negative_set(live_sets(job), job.savings.reuse, group as u32);
        let draw = |with: Negatives| {
            negatives(with, aggregate, set..set + 1).map(|bits| with.sampler.word(bits)).collect()
        };
        let path = job.paths.iter().flat_map(|paths| paths.get(job.ids[position])).enumerate();
        let path = path.skip(skipped_levels(thinned, seed, position));
        Centre {
            position,
            radius: window_radius(job, seed, kept[group * job.group_size()]),
            trains_positions: trains_positions(job, aggregate, kept[group * job.group_size()]),
            negatives: job.negatives.map(draw).unwrap_or_default(),
            path: path.map(|(level, &step)| (step, chance_of_level(thinned, level))).collect(),
        }
    };
    kept.iter().enumerate().map(centre).collect()
}
