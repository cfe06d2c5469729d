//! A window of the plan, and which of its inputs pair with which of its centres.

use std::ops::Range;

use super::rows::RowPointer;
use super::targets::List;
use crate::base::simd::MAX_LANES;
use crate::engines::aggregate::INPUTS_PER_STEP;
use crate::engines::aggregate::savings::MAX_GROUP;

/// One centre's window, or the windows of two neighbouring centres taken as one.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// The place of its last centre in the kept words, and the window's first and last.
    pub at: usize,
    pub first: usize,
    pub last: usize,
    pub centres: u32,
    pub radius: u32,
    pub trains_positions: bool,
    /// Several windows may share this list. Under negative sampling it starts with a place for each
    /// centre, which is to be filled from the plan's `own`.
    pub targets: List,
    /// Where its part of `Targets::fresh` ends.
    pub fresh_end: usize,
}

/// Windows with a radius up to this are gathered without a loop.
pub(super) const NARROW: usize = INPUTS_PER_STEP / 2;

/// Copies a window's two sides from `all` to the start of `buffer`, which has `2 * NARROW` places to spare.
#[inline(always)]
pub(super) fn join<'a>(
    buffer: &'a mut [RowPointer],
    all: &[RowPointer],
    before: Range<usize>,
    after: Range<usize>,
) -> &'a [RowPointer] {
    let middle = before.len();
    let end = before.len() + after.len();
    if before.len().max(after.len()) <= NARROW && after.start + NARROW <= all.len() {
        // Copying too much spares a loop whose length cannot be predicted.
        buffer[..NARROW].copy_from_slice(&all[before.start..][..NARROW]);
        buffer[middle..][..NARROW].copy_from_slice(&all[after.start..][..NARROW]);
    } else {
        buffer[..middle].copy_from_slice(&all[before]);
        buffer[middle..end].copy_from_slice(&all[after]);
    }
    &buffer[..end]
}

/// For each choice of centres that an input belongs to, how often it meets each of those centres, and then
/// each negative. The empty choice stands for a window that is not merged, where it meets every target once.
static PAIR_COUNTS: [[f32; MAX_GROUP + MAX_LANES]; 1 << MAX_GROUP] = {
    let mut pair_counts = [[1.0; _]; _];
    let mut choice = 1usize;
    while choice < pair_counts.len() {
        pair_counts[choice] = [choice.count_ones() as f32; _];
        let mut centre = 0;
        while centre < MAX_GROUP {
            pair_counts[choice][centre] = (choice >> centre & 1) as f32;
            centre += 1;
        }
        choice += 1;
    }
    pair_counts
};

/// The inputs of a window from some one on, against its targets from some one on.
#[derive(Clone, Copy)]
pub(super) struct Pairings {
    /// A bit for each centre, for each input. The last centre has the highest.
    bits: u64,
    /// The first target's column of [`PAIR_COUNTS`].
    column: usize,
}

impl Pairings {
    #[inline(always)]
    pub fn of(window: &Window) -> Self {
        let column = MAX_GROUP - window.centres as usize;
        let mut bits = 0;
        if window.centres > 1 {
            let radius = window.radius as usize;
            let lowest_bits = u64::MAX / ((1 << MAX_GROUP) - 1);
            let before = |place: usize| lowest_bits & ((1 << (MAX_GROUP * (place - window.first))) - 1);
            for (bit, at) in (column..MAX_GROUP).zip(window.at + 1 - window.centres as usize..) {
                let first = at.saturating_sub(radius).max(window.first);
                let last = (at + radius).min(window.last);
                bits |= (before(first) ^ before(at) ^ before(at + 1) ^ before(last + 1)) << bit;
            }
        }
        Self { bits, column }
    }

    /// The mean of one of a window's `centres`, which meets that centre and not the other.
    #[inline(always)]
    pub fn of_mean(centre: usize, centres: usize) -> Self {
        Self { bits: if centres > 1 { 1 << centre } else { 0 }, column: MAX_GROUP - centres }
    }

    /// How many pairs of an input and a centre there are, if the window is merged.
    #[inline(always)]
    pub fn pairs(self) -> Option<u32> {
        (self.bits != 0).then(|| self.bits.count_ones())
    }

    /// How often the first input meets each target.
    #[inline(always)]
    pub fn pair_counts(self) -> &'static [f32] {
        &PAIR_COUNTS[self.bits as usize % PAIR_COUNTS.len()][self.column..]
    }

    #[inline(always)]
    pub fn skip_inputs(self, count: usize) -> Self {
        Self { bits: self.bits >> (MAX_GROUP * count), ..self }
    }

    #[inline(always)]
    pub fn skip_targets(self, count: usize) -> Self {
        Self { column: (self.column + count).min(MAX_GROUP), ..self }
    }
}
