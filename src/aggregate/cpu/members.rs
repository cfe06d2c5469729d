//! Which inputs of a merged window belong to which of its centres.

use super::plan::Window;
use crate::simd::MAX_LANES;

/// The most centres in a merged window. Three are a sixth faster, and cost a point and a half of analogies.
pub(super) const MOST_CENTRES: usize = 2;

/// The furthest that they may reach.
pub(super) const MOST_REACH: u32 = (u64::BITS / MOST_CENTRES as u32 - 1 - MOST_CENTRES as u32) / 2;

/// For each choice of centres that an input belongs to, how often it meets each of those centres, and then
/// each negative. The empty choice stands for a window that is not merged, where it meets every target once.
static MEETINGS: [[f32; MOST_CENTRES + MAX_LANES]; 1 << MOST_CENTRES] = {
    let mut meetings = [[1.0; _]; _];
    let mut choice = 1usize;
    while choice < meetings.len() {
        meetings[choice] = [choice.count_ones() as f32; _];
        let mut centre = 0;
        while centre < MOST_CENTRES {
            meetings[choice][centre] = (choice >> centre & 1) as f32;
            centre += 1;
        }
        choice += 1;
    }
    meetings
};

/// The inputs of a window from some one on, against its targets from some one on.
#[derive(Clone, Copy)]
pub(super) struct Members {
    /// A bit for each centre, for each input. The last centre has the highest.
    bits: u64,
    /// The first target's column of [`MEETINGS`].
    column: usize,
}

impl Members {
    #[inline(always)]
    pub fn of(window: &Window) -> Self {
        let (column, mut bits) = (MOST_CENTRES - window.centres as usize, 0);
        if window.centres > 1 {
            let (reach, lowest_bits) = (window.reach as usize, u64::MAX / ((1 << MOST_CENTRES) - 1));
            let before = |place: usize| lowest_bits & ((1 << (MOST_CENTRES * (place - window.first))) - 1);
            for (bit, at) in (column..MOST_CENTRES).zip(window.at + 1 - window.centres as usize..) {
                let (first, last) =
                    (at.saturating_sub(reach).max(window.first), (at + reach).min(window.last));
                bits |= (before(first) ^ before(at) ^ before(at + 1) ^ before(last + 1)) << bit;
            }
        }
        Self { bits, column }
    }

    /// How many pairs of an input and a centre there are, if the window is merged.
    #[inline(always)]
    pub fn pairs(self) -> Option<u32> {
        (self.bits != 0).then(|| self.bits.count_ones())
    }

    /// How often the first input meets each target.
    #[inline(always)]
    pub fn meetings(self) -> &'static [f32] {
        &MEETINGS[self.bits as usize % MEETINGS.len()][self.column..]
    }

    #[inline(always)]
    pub fn skip_inputs(self, count: usize) -> Self {
        Self { bits: self.bits >> (MOST_CENTRES * count), ..self }
    }

    #[inline(always)]
    pub fn skip_targets(self, count: usize) -> Self {
        Self { column: (self.column + count).min(MOST_CENTRES), ..self }
    }
}
