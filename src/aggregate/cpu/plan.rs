//! An aggregate with every random choice made and every row's address found.

use super::members;
use super::negatives::Sets;
use super::subsample::Kept;
use crate::aggregate::{Aggregate, Job, draws};
use crate::simd::{MAX_LANES, prefetch_to_read};
use crate::vocab::lists::Lists;

/// The address of a row.
pub(super) type Row = *mut f32;

/// The start and end of a part of [`Targets`].
pub(super) type List = (usize, usize);

/// Nodes below so many levels of the tree are too seldom visited to be in the cache.
const WARM_LEVELS: usize = 6;

/// Whether the windows of centres that take a turn together can be trained as one.
pub(super) fn can_merge(job: &Job) -> bool {
    !job.cbow && job.paths.is_none() && (1..=members::MOST_REACH).contains(&job.window)
}

/// A scheduler's choice of where rows are. Each address is good for a padded row while the aggregate runs.
pub(super) trait Rows {
    fn input(&mut self, row: u32) -> Row;
    /// A word's row under negative sampling.
    fn output(&mut self, word: u32) -> Row;
    fn node(&mut self, node: u32) -> Row;
}

/// One centre's window, or the windows of two neighbouring centres taken as one.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// The place of its last centre in the kept words, and the window's first and last.
    pub at: usize,
    pub first: usize,
    pub last: usize,
    pub centres: u32,
    pub reach: u32,
    /// Several windows may share this list. Under negative sampling it starts with a place for each
    /// centre, which is to be filled from [`Plan::own`].
    pub targets: List,
    /// Where its part of [`Targets::fresh`] ends.
    pub fresh_end: usize,
}

/// Lists of output rows. None holds a row twice.
#[derive(Default)]
pub(super) struct Targets {
    pub rows: Vec<Row>,
    /// For each row, how often it counts: positive for the label 1, negative for 0. A thinned node has
    /// the chance that it was kept, and counts once. A vector's worth of padding follows.
    pub weights: Vec<f32>,
    /// Rows of either side that are unlikely to be in the cache, in the order of need.
    pub fresh: Vec<Row>,
}

impl Targets {
    #[inline(always)]
    pub fn push(&mut self, row: Row, weight: f32) {
        self.rows.push(row);
        self.weights.push(weight);
    }

    #[inline(always)]
    pub fn fetch(&mut self, (start, end): List) {
        self.fresh.extend_from_slice(&self.rows[start..end]);
    }

    /// A copy of the list, with the nodes of `path` after it, but for the first `skipped`.
    #[inline(always)]
    fn with_path(
        &mut self,
        (from, to): List,
        path: &[u32],
        thinned: u32,
        skipped: usize,
        rows: &mut impl Rows,
    ) -> List {
        let path = path.get(skipped..).unwrap_or_default();
        let start = self.rows.len();
        if from < to {
            self.rows.extend_from_within(from..to);
            self.weights.extend_from_within(from..to);
        }
        let first_node = self.rows.len();
        self.rows.reserve(path.len());
        self.weights.reserve(path.len());
        // One loop for both, since its end cannot be predicted.
        let places = self.rows.spare_capacity_mut().iter_mut().zip(self.weights.spare_capacity_mut());
        for ((row, weight), (&step, level)) in places.zip(path.iter().zip(skipped..)) {
            row.write(rows.node(step >> 1));
            weight.write(f32::from_bits(draws::chance_of_level(thinned, level).to_bits() | step << 31));
        }
        let end = first_node + path.len();
        // SAFETY: the two were equally long, and each had room for the values that were just written.
        unsafe {
            self.rows.set_len(end);
            self.weights.set_len(end);
        }
        self.fetch((end.min(first_node + WARM_LEVELS.saturating_sub(skipped)), end));
        (start, end)
    }
}

pub(super) struct Plan {
    pub kept: Kept,
    pub windows: Vec<Window>,
    /// The input rows of each kept word in turn: one each, unless the job has pieces.
    pub inputs: Vec<Row>,
    pub tags: Vec<Row>,
    pub targets: Targets,
    /// The output row of each window's centres in turn, under negative sampling.
    pub own: Vec<Row>,
    sets: Sets,
}

impl Plan {
    pub fn new(job: &Job) -> Self {
        let (windows, inputs, tags, targets, own, sets) = Default::default();
        Self { kept: Kept::new(job), windows, inputs, tags, targets, own, sets }
    }

    pub fn draw(&mut self, job: &Job, aggregate: &Aggregate, rows: &mut impl Rows) {
        self.kept.draw(job, aggregate);
        let words = &self.kept.words;
        if let Some(paths) = job.paths {
            fetch_lists(paths, &words[self.kept.centres.clone()]);
        }
        if let Some(settings) = job.negatives {
            self.sets.draw(job, settings, aggregate, self.kept.centres.len());
        }
        self.inputs.clear();
        match job.pieces {
            _ if job.window == 0 => {}
            Some(pieces) => {
                fetch_lists(pieces, words);
                for &word in words {
                    self.inputs.extend(pieces.get(word).iter().map(|&row| rows.input(row)));
                }
            }
            None => self.inputs.extend(words.iter().map(|&word| rows.input(word))),
        }
        self.tags.clear();
        self.tags.extend(job.tags[aggregate.tags.clone()].iter().map(|&row| rows.input(row)));
        self.draw_windows(job, aggregate, rows);
    }

    /// Replaces every address. `new` is also given null, for places that are empty. With no window, none is used.
    pub fn relocate(&mut self, new: impl Fn(Row) -> Row) {
        if self.windows.is_empty() {
            return;
        }
        for rows in
            [&mut self.inputs, &mut self.tags, &mut self.own, &mut self.targets.rows, &mut self.targets.fresh]
        {
            rows.iter_mut().for_each(|row| *row = new(*row));
        }
    }

    #[inline(never)]
    fn draw_windows(&mut self, job: &Job, aggregate: &Aggregate, rows: &mut impl Rows) {
        let Self { kept: Kept { words, positions, ends, centres, .. }, windows, targets, own, sets, .. } =
            self;
        windows.clear();
        own.clear();
        targets.rows.clear();
        targets.weights.clear();
        targets.fresh.clear();
        let (per_turn, has_tags) = (job.centres_per_turn(), !self.tags.is_empty());
        let (seed, thinned) = (aggregate.seed, draws::thinned_levels(job, aggregate));
        let may_merge = can_merge(job) && !has_tags;
        // Each word's row is fetched for the first window that can reach it.
        let entering = if job.pieces.is_some() { &[] } else { &self.inputs[..] };
        let entering = entering.get(job.window as usize..).unwrap_or_default();
        let (mut ends, mut sentence) = (ends.iter(), 0..0);
        for turn in centres.clone().step_by(per_turn) {
            let reach = draws::reach(job, seed, positions[turn]);
            let set = job.negatives.map(|settings| (settings, sets.next(settings, targets, rows)));
            let (mut start, turn_end) = (turn, (turn + per_turn).min(centres.end));
            while start < turn_end {
                while sentence.end <= start {
                    sentence = sentence.end..*ends.next().expect("the last sentence ends with the words");
                }
                let (mut end, mut list) = (start + 1, (0, 0));
                if sentence.len() > 1 && reach > 0 || has_tags {
                    if let Some((settings, set)) = set {
                        list = set.list;
                        if sets.holds(&set, words[start], settings) {
                            list = sets.without(&set, words[start], settings, targets, rows);
                        } else if may_merge {
                            // No row may be a target twice.
                            let joins = end < turn_end.min(sentence.end)
                                && words[end] != words[start]
                                && !sets.holds(&set, words[end], settings);
                            end += usize::from(joins);
                        }
                        list.0 += per_turn - (end - start);
                    }
                    for (at, &word) in (start..).zip(&words[start..end]) {
                        targets.fresh.extend(entering.get(at));
                        if set.is_some() {
                            let row = rows.output(word);
                            own.push(row);
                            targets.fresh.push(row);
                        }
                    }
                    if let Some(path) = job.paths.map(|paths| paths.get(words[start])) {
                        let skipped = draws::skipped_levels(thinned, seed, positions[start]);
                        list = targets.with_path(list, path, thinned, skipped, rows);
                    }
                    windows.push(Window {
                        at: end - 1,
                        first: start.saturating_sub(reach).max(sentence.start),
                        last: end.saturating_add(reach).min(sentence.end) - 1,
                        centres: (end - start) as u32,
                        reach: reach as u32,
                        targets: list,
                        fresh_end: targets.fresh.len(),
                    });
                }
                start = end;
            }
        }
        targets.weights.extend([0.0; MAX_LANES]);
    }
}

/// Fetches the words' lists in loops of their own, so that the misses overlap.
fn fetch_lists(lists: &Lists, words: &[u32]) {
    words.iter().for_each(|&word| prefetch_to_read(lists.starts.as_ptr().wrapping_add(word as usize)));
    for list in words.iter().map(|&word| lists.get(word).as_ptr_range()) {
        prefetch_to_read(list.start);
        prefetch_to_read(list.end.wrapping_sub(1));
    }
}
