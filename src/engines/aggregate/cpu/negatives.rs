//! An aggregate's sets of negatives, each made into a list of targets once for all the groups that it serves.

use super::rows::RowAddresses;
use super::targets::{List, Targets};
use crate::engines::aggregate::savings::Savings;
use crate::engines::aggregate::{Aggregate, Job, Negatives, draws};
use crate::text::vocab::BREAK;

/// A list of targets that starts with a free place for each centre of a group.
#[derive(Clone, Copy, Default)]
struct NegativeSet {
    list: List,
    /// The number of this set in [`Sets::drawn`].
    number: usize,
    /// A bit for each of its words, modulo 128, which rules most other words out.
    filter: [u64; 2],
}

#[derive(Default)]
pub(super) struct Sets {
    /// The words of every set, in the sets' order, and the bits that they are made from.
    drawn: Vec<u32>,
    bits: Vec<u64>,
    live: Vec<NegativeSet>,
    /// How many more groups each live set serves.
    groups_left: Vec<u32>,
    /// The groups so far, and the places in `live` of the next one's set and of the current one's.
    groups: u32,
    slot: usize,
    current: usize,
    /// The words of one list.
    listed: Vec<u32>,
    savings: Savings,
}

impl Sets {
    /// Draws the words for so many centres, all at once so that their misses in the alias table overlap.
    pub fn draw(&mut self, job: &Job, settings: Negatives, aggregate: &Aggregate, centres: usize) {
        self.savings = job.savings;
        let live = draws::live_sets(job);
        let groups = centres.div_ceil(job.group_size()) as u32;
        let last_set = |group| draws::negative_set(live, self.savings.reuse, group) + 1;
        let sets = (groups.saturating_sub(live)..groups).map(last_set).max().unwrap_or(0);
        self.bits.clear();
        self.bits.extend(draws::negatives(settings, aggregate, 0..sets));
        self.bits.iter().for_each(|&bits| settings.sampler.fetch(bits));
        self.drawn.clear();
        self.drawn.extend(self.bits.iter().map(|&bits| settings.sampler.word(bits)));
        self.live.clear();
        self.live.resize(live as usize, NegativeSet::default());
        self.groups_left.clear();
        self.groups_left.resize(live as usize, 0);
        (self.groups, self.slot) = (0, 0);
    }

    /// Goes on to the next group's set, and gives its list.
    #[inline(always)]
    pub fn next(&mut self, settings: Negatives, targets: &mut Targets, rows: &mut impl RowAddresses) -> List {
        let slot = self.slot;
        let live = self.live.len();
        if self.groups_left[slot] == 0 {
            let number = draws::negative_set(live as u32, self.savings.reuse, self.groups) as usize;
            let groups_left =
                self.savings.reuse - (self.groups / live as u32 + slot as u32) % self.savings.reuse;
            let set = self.list(number, BREAK, settings, targets, rows);
            targets.fetch((set.list.0 + self.savings.group as usize, set.list.1));
            (self.live[slot], self.groups_left[slot]) = (set, groups_left);
        }
        self.groups_left[slot] -= 1;
        self.groups += 1;
        self.slot = if slot + 1 == live { 0 } else { slot + 1 };
        self.current = slot;
        self.live[slot].list
    }

    /// Whether the current set has `word`.
    #[inline(always)]
    pub fn holds(&self, word: u32, settings: Negatives) -> bool {
        let set = &self.live[self.current];
        set.filter[word as usize / 64 % 2] >> (word % 64) & 1 == 1
            && self.drawn[set.number * settings.count as usize..][..settings.count as usize].contains(&word)
    }

    /// A copy of the current set that lacks `word`.
    #[cold]
    pub fn without(
        &mut self,
        word: u32,
        settings: Negatives,
        targets: &mut Targets,
        rows: &mut impl RowAddresses,
    ) -> List {
        self.list(self.live[self.current].number, word, settings, targets, rows).list
    }

    fn list(
        &mut self,
        number: usize,
        skipped: u32,
        settings: Negatives,
        targets: &mut Targets,
        rows: &mut impl RowAddresses,
    ) -> NegativeSet {
        let start = targets.rows.len();
        let count = settings.count as usize;
        let mut filter = [0u64; 2];
        (0..self.savings.group).for_each(|_| targets.push(std::ptr::null_mut(), 1.0));
        let first = targets.rows.len();
        self.listed.clear();
        for &word in self.drawn[number * count..][..count].iter().filter(|&&word| word != skipped) {
            let bits = &mut filter[word as usize / 64 % 2];
            let bit = 1 << (word % 64);
            if *bits & bit != 0
                && let Some(twin) = self.listed.iter().position(|&other| other == word)
            {
                targets.weights[first + twin] -= 1.0;
            } else {
                targets.push(rows.output(word), -1.0);
                self.listed.push(word);
                *bits |= bit;
            }
        }
        NegativeSet { list: (start, targets.rows.len()), number, filter }
    }
}
