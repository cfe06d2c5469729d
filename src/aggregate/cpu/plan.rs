//! An aggregate with every random choice made and every row's address found.

use crate::aggregate::{Aggregate, Job, Negatives, draws};
use crate::simd::MAX_LANES;
use crate::vocab::BREAK;

/// The address of a row.
pub(super) type Row = *mut f32;

/// How many rows one step fetches for later steps.
pub(super) const FETCHED: usize = 4;

/// Tree nodes from this number on are too seldom visited to be in the cache.
const COLD_NODES: u32 = 128;

/// A scheduler's choice of where rows are. Each address is good for a padded row while the aggregate runs.
pub(super) trait Rows {
    fn input(&mut self, row: u32) -> Row;
    fn output(&mut self, row: usize) -> Row;
}

/// One window.
#[derive(Clone, Copy)]
pub(super) struct Centre {
    /// Its place in [`Plan::words`], and the window's first and last.
    pub at: usize,
    pub first: usize,
    pub last: usize,
    /// Where its part of [`Plan::targets`] and of [`Plan::fresh`] ends, and the next centre's starts.
    pub targets_end: usize,
    pub fresh_end: usize,
    /// Whether a word may occur twice in the window.
    pub repeats: bool,
}

/// Distinct negatives, each with minus the number of times that it was drawn.
#[derive(Clone, Default)]
struct NegativeSet {
    /// How many more centres it serves.
    turns_left: u32,
    words: Vec<u32>,
    rows: Vec<Row>,
    weights: Vec<f32>,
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
    sets: Vec<NegativeSet>,
}

impl Plan {
    pub fn draw(&mut self, job: &Job, aggregate: &Aggregate, rows: &mut impl Rows) {
        self.subsample(job, aggregate);
        self.find_repeats();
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
        self.fresh.clear();
        let live = draws::live_sets(job);
        self.sets.resize_with(live as usize, NegativeSet::default);
        self.sets.iter_mut().for_each(|set| set.turns_left = 0);

        let from = self.positions.partition_point(|&position| position < aggregate.span.start);
        let to = self.positions.partition_point(|&position| position < aggregate.span.end);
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

            if job.pieces.is_none() {
                self.fresh.extend(self.inputs.get(at.saturating_add(job.window as usize)));
            }
            if let Some(settings) = job.negatives {
                if self.sets[slot].turns_left == 0 {
                    self.replace_set(slot, settings, aggregate, (at - from) as u32, rows);
                }
                self.sets[slot].turns_left -= 1;
                if trains {
                    self.add_sampled_targets(word, rows.output(word as usize), slot);
                }
                slot = if slot + 1 == live as usize { 0 } else { slot + 1 };
            }
            if !trains {
                continue;
            }
            if let Some(paths) = job.paths {
                let (path, first_node, start) = (paths.get(word), job.first_node(), self.targets.len());
                self.targets.extend(path.iter().map(|&step| rows.output(first_node + (step >> 1) as usize)));
                self.weights.extend(path.iter().map(|&step| 1.0 - 2.0 * (step & 1) as f32));
                let warm = path.iter().filter(|&&step| step >> 1 < COLD_NODES).count();
                self.fresh.extend_from_slice(&self.targets[start + warm..]);
            }
            let (targets_end, fresh_end, repeats) =
                (self.targets.len(), self.fresh.len(), self.repeated[last] > first);
            self.centres.push(Centre { at, first, last, targets_end, fresh_end, repeats });
        }
        self.weights.extend([0.0; MAX_LANES]);
        self.fresh.extend([self.weights.as_mut_ptr(); FETCHED]);
    }

    fn replace_set(
        &mut self,
        slot: usize,
        settings: Negatives,
        aggregate: &Aggregate,
        centre: u32,
        rows: &mut impl Rows,
    ) {
        let live = self.sets.len() as u32;
        let set = &mut self.sets[slot];
        set.turns_left = settings.reuse - (centre / live + slot as u32) % settings.reuse;
        set.words.clear();
        set.rows.clear();
        set.weights.clear();
        for word in draws::negatives(settings, aggregate, draws::negative_set(live, settings.reuse, centre)) {
            if let Some(twin) = set.words.iter().position(|&other| other == word) {
                set.weights[twin] -= 1.0;
            } else {
                set.words.push(word);
                set.rows.push(rows.output(word as usize));
                set.weights.push(-1.0);
            }
        }
        self.fresh.extend_from_slice(&set.rows);
    }

    #[inline]
    fn add_sampled_targets(&mut self, word: u32, row: Row, slot: usize) {
        let set = &self.sets[slot];
        self.fresh.push(row);
        self.targets.push(row);
        self.weights.push(1.0);
        for ((&other, &row), &weight) in set.words.iter().zip(&set.rows).zip(&set.weights) {
            if other != word {
                self.targets.push(row);
                self.weights.push(weight);
            }
        }
    }
}
