//! An aggregate with every random choice made and every row's address found.

use crate::aggregate::{Aggregate, Job, Negatives, draws};
use crate::simd::{MAX_LANES, prefetch_to_read};
use crate::vocab::BREAK;

/// The address of a row.
pub(super) type Row = *mut f32;

/// The start and end of a part of [`Plan::targets`].
pub(super) type List = (usize, usize);

/// How many rows one step fetches for later steps.
pub(super) const FETCHED: usize = 4;

/// Nodes below so many levels of the tree are too seldom visited to be in the cache.
const WARM_LEVELS: usize = 6;

/// A scheduler's choice of where rows are. Each address is good for a padded row while the aggregate runs.
pub(super) trait Rows {
    fn input(&mut self, row: u32) -> Row;
    /// A word's row under negative sampling.
    fn output(&mut self, word: u32) -> Row;
    fn node(&mut self, node: u32) -> Row;
}

/// One window.
#[derive(Clone, Copy)]
pub(super) struct Centre {
    /// Its place in [`Plan::words`], and the window's first and last.
    pub at: usize,
    pub first: usize,
    pub last: usize,
    /// Several centres may share this list, but for its first row, which is to be set to `own`.
    pub targets: List,
    pub own: Row,
    /// Where its part of [`Plan::fresh`] ends.
    pub fresh_end: usize,
    /// For skip-gram, whether a word may occur twice in the window.
    pub repeats: bool,
}

#[derive(Clone, Copy, Default)]
struct NegativeSet {
    /// How many more centres it serves.
    turns_left: u32,
    targets: List,
    /// A bit for each of its words, modulo 64, which rules most other words out.
    filter: u64,
}

#[derive(Default)]
pub(super) struct Plan {
    /// The kept tokens, with those beyond the span that its windows reach.
    pub words: Vec<u32>,
    pub centres: Vec<Centre>,
    /// The input rows of each of `words` in turn: one each, unless the job has pieces.
    pub inputs: Vec<Row>,
    pub tags: Vec<Row>,
    /// No centre has the same target twice.
    pub targets: Vec<Row>,
    /// For each target, how often it counts: positive for the label 1, negative for 0. A vector's worth
    /// of padding follows.
    pub weights: Vec<f32>,
    /// Rows that are unlikely to be in the cache, in the order of need. [`FETCHED`] more follow as padding.
    pub fresh: Vec<Row>,
    /// Where each of `words` stands in the id stream.
    positions: Vec<usize>,
    /// The ends of the sentences in `words`.
    ends: Vec<usize>,
    /// For each of `words`, one more than the latest place whose word may come again by then.
    repeated: Vec<usize>,
    /// The words of those `targets` that are negatives.
    negatives: Vec<u32>,
    /// The words of every set of negatives, in the sets' order.
    drawn: Vec<u32>,
}

impl Plan {
    pub fn draw(&mut self, job: &Job, aggregate: &Aggregate, rows: &mut impl Rows) {
        self.subsample(job, aggregate);
        if !job.cbow {
            self.find_repeats();
        }
        self.inputs.clear();
        match job.pieces {
            _ if job.window == 0 => {}
            Some(pieces) => {
                self.inputs
                    .extend(self.words.iter().flat_map(|&word| pieces.get(word)).map(|&row| rows.input(row)));
            }
            None => self.inputs.extend(self.words.iter().map(|&word| rows.input(word))),
        }
        self.tags.clear();
        self.tags.extend(job.tags[aggregate.tags.clone()].iter().map(|&row| rows.input(row)));
        self.draw_centres(job, aggregate, rows);
    }

    /// Replaces every address. `new` is also given null, for places that are empty. With no centre, none is used.
    pub fn relocate(&mut self, new: impl Fn(Row) -> Row) {
        if self.centres.is_empty() {
            return;
        }
        for rows in [&mut self.inputs, &mut self.tags, &mut self.targets, &mut self.fresh] {
            rows.iter_mut().for_each(|row| *row = new(*row));
        }
        self.centres.iter_mut().for_each(|centre| centre.own = new(centre.own));
    }

    fn subsample(&mut self, job: &Job, aggregate: &Aggregate) {
        let range = draws::surroundings(job, aggregate);
        self.positions.resize(range.len(), 0);
        self.ends.clear();
        let mut kept = 0;
        for position in range {
            if job.ids[position] == BREAK {
                self.ends.push(kept);
            } else {
                // Written either way, since a branch here could not be predicted.
                self.positions[kept] = position;
                kept += usize::from(draws::is_kept(job, aggregate.seed, position));
            }
        }
        self.ends.push(kept);
        self.positions.truncate(kept);
        self.words.clear();
        self.words.extend(self.positions.iter().map(|&position| job.ids[position]));
    }

    /// Words that share a slot of the table count as the same, which costs a little time and nothing else.
    fn find_repeats(&mut self) {
        let (mut seen, mut latest) = ([0u32; 1024], 0);
        self.repeated.clear();
        self.repeated.extend(self.words.iter().zip(1..).map(|(&word, place)| {
            latest = latest.max(std::mem::replace(&mut seen[word as usize % 1024], place));
            latest as usize
        }));
    }

    fn draw_centres(&mut self, job: &Job, aggregate: &Aggregate, rows: &mut impl Rows) {
        self.centres.clear();
        self.targets.clear();
        self.weights.clear();
        self.negatives.clear();
        self.fresh.clear();
        let live = draws::live_sets(job) as usize;
        let from = self.positions.partition_point(|&position| position < aggregate.span.start);
        let to = self.positions.partition_point(|&position| position < aggregate.span.end);
        self.drawn.clear();
        if let Some(settings) = job.negatives {
            // All at once, so that their misses in the alias table overlap. A few go unused.
            let generations = ((to - from) / live + live - 1) / settings.reuse as usize + 1;
            self.drawn.extend(draws::negatives(settings, aggregate, 0..(generations * live) as u32));
        }
        let mut sets = [NegativeSet::default(); draws::MOST_LIVE_SETS];
        // Looked up in a loop of their own, so that the misses overlap.
        for path in
            job.paths.iter().flat_map(|paths| self.words[from..to].iter().map(|&word| paths.get(word)))
        {
            prefetch_to_read(path.as_ptr());
        }
        let (mut sentence, mut sentence_start, mut slot) = (0, 0, 0);
        for at in from..to {
            while self.ends[sentence] <= at {
                sentence_start = self.ends[sentence];
                sentence += 1;
            }
            let reach = draws::reach(job, aggregate.seed, self.positions[at]);
            let first = at.saturating_sub(reach).max(sentence_start);
            let last = at.saturating_add(reach).min(self.ends[sentence] - 1);
            let (word, trains) = (self.words[at], first < last || !self.tags.is_empty());
            if let (None, Some(&row)) = (job.pieces, self.inputs.get(at.saturating_add(job.window as usize)))
            {
                self.fresh.push(row);
            }

            let (mut own, mut targets) = (std::ptr::null_mut(), (0, 0));
            if let Some(settings) = job.negatives {
                let set = &mut sets[slot];
                if set.turns_left == 0 {
                    *set = self.draw_set(live as u32, settings, (at - from) as u32, rows);
                }
                set.turns_left -= 1;
                targets = set.targets;
                if trains {
                    own = rows.output(word);
                    self.fresh.push(own);
                    if set.filter >> (word % 64) & 1 == 1 {
                        targets = self.without(targets, word);
                    }
                }
                slot = if slot + 1 == live { 0 } else { slot + 1 };
            }
            if trains {
                if let Some(paths) = job.paths {
                    targets = self.with_path(targets, paths.get(word), rows);
                    if job.negatives.is_none() {
                        own = self.targets[targets.0];
                    }
                }
                let (fresh_end, repeats) = (self.fresh.len(), !job.cbow && self.repeated[last] > first);
                self.centres.push(Centre { at, first, last, own, targets, fresh_end, repeats });
            }
        }
        self.weights.extend([0.0; MAX_LANES]);
        self.fresh.extend([self.fresh.last().copied().unwrap_or_default(); FETCHED]);
    }

    fn add_target(&mut self, word: u32, row: Row, weight: f32) {
        self.negatives.push(word);
        self.targets.push(row);
        self.weights.push(weight);
    }

    fn draw_set(&mut self, live: u32, settings: Negatives, centre: u32, rows: &mut impl Rows) -> NegativeSet {
        let (start, mut filter) = (self.targets.len(), 0u64);
        self.negatives.resize(start, BREAK);
        self.add_target(BREAK, std::ptr::null_mut(), 1.0);
        let (count, set) =
            (settings.count as usize, draws::negative_set(live, settings.reuse, centre) as usize);
        for at in set * count..(set + 1) * count {
            let word = self.drawn[at];
            let suspect = filter >> (word % 64) & 1 == 1;
            if suspect && let Some(twin) = self.negatives[start..].iter().position(|&other| other == word) {
                self.weights[start + twin] -= 1.0;
            } else {
                let row = rows.output(word);
                self.add_target(word, row, -1.0);
                self.fresh.push(row);
                filter |= 1 << (word % 64);
            }
        }
        let turns_left = settings.reuse - (centre / live + centre % live) % settings.reuse;
        NegativeSet { turns_left, targets: (start, self.targets.len()), filter }
    }

    /// The set, or a copy of it that lacks `word`.
    #[cold]
    fn without(&mut self, (start, end): List, word: u32) -> List {
        if !self.negatives[start..end].contains(&word) {
            return (start, end);
        }
        let copy = self.targets.len();
        self.negatives.resize(copy, BREAK);
        for at in start..end {
            if self.negatives[at] != word {
                self.add_target(self.negatives[at], self.targets[at], self.weights[at]);
            }
        }
        (copy, self.targets.len())
    }

    /// A copy of the list, with the nodes of `path` after it.
    #[inline]
    fn with_path(&mut self, (from, to): List, path: &[u32], rows: &mut impl Rows) -> List {
        let start = self.targets.len();
        if from < to {
            self.targets.extend_from_within(from..to);
            self.weights.extend_from_within(from..to);
        }
        self.targets.extend(path.iter().map(|&step| rows.node(step >> 1)));
        self.weights.extend(path.iter().map(|&step| 1.0 - 2.0 * (step & 1) as f32));
        self.fresh
            .extend_from_slice(&self.targets[self.targets.len() - path.len().saturating_sub(WARM_LEVELS)..]);
        (start, self.targets.len())
    }
}
