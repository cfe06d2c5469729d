//! An aggregate with every random choice made and every row's address found.

use super::negatives::Sets;
use super::rows::{RowAddresses, RowPointer};
use super::subsample::KeptTokens;
use super::targets::Targets;
use super::window::Window;
use crate::base::simd::{MAX_LANES, prefetch_to_read};
use crate::engines::aggregate::savings::MAX_MERGED_RADIUS;
use crate::engines::aggregate::{Aggregate, Job, draws};
use crate::text::vocab::lists::Lists;

pub(super) struct CpuPlan {
    pub kept: KeptTokens,
    pub windows: Vec<Window>,
    /// The input rows of each kept word in turn: one each, unless the job has subwords.
    pub inputs: Vec<RowPointer>,
    pub tags: Vec<RowPointer>,
    /// The rows of the position weights.
    pub positions: Vec<RowPointer>,
    pub targets: Targets,
    /// The output row of each window's centres in turn, under negative sampling.
    pub own: Vec<RowPointer>,
    sets: Sets,
}

impl CpuPlan {
    pub fn new(job: &Job) -> Self {
        let (windows, inputs, tags, positions, targets, own, sets) = Default::default();
        Self { kept: KeptTokens::new(job), windows, inputs, tags, positions, targets, own, sets }
    }

    pub fn draw(&mut self, job: &Job, aggregate: &Aggregate, rows: &mut impl RowAddresses) {
        self.kept.draw(job, aggregate);
        let words = &self.kept.words;
        if let Some(paths) = job.paths {
            fetch_lists(paths, &words[self.kept.centres.clone()]);
        }
        if let Some(settings) = job.negatives {
            self.sets.draw(job, settings, aggregate, self.kept.centres.len());
        }
        self.inputs.clear();
        match job.subwords {
            _ if job.window == 0 => {}
            Some(subwords) => {
                fetch_lists(subwords, words);
                for &word in words {
                    self.inputs.extend(subwords.get(word).iter().map(|&row| rows.input(row)));
                }
            }
            None => self.inputs.extend(words.iter().map(|&word| rows.input(word))),
        }
        self.tags.clear();
        self.tags.extend(job.tags[aggregate.tags.clone()].iter().map(|&row| rows.input(row)));
        self.positions.clear();
        self.positions.extend(job.position_rows().map(|row| rows.input(row)));
        self.draw_windows(job, aggregate, rows);
    }

    /// Replaces every address. `new` is also given null, for places that are empty. With no window, none is used.
    pub fn relocate(&mut self, new: impl Fn(RowPointer) -> RowPointer) {
        if self.windows.is_empty() {
            return;
        }
        for rows in [
            &mut self.inputs,
            &mut self.tags,
            &mut self.positions,
            &mut self.own,
            &mut self.targets.rows,
            &mut self.targets.fresh,
        ] {
            rows.iter_mut().for_each(|row| *row = new(*row));
        }
    }

    #[inline(never)]
    fn draw_windows(&mut self, job: &Job, aggregate: &Aggregate, rows: &mut impl RowAddresses) {
        let Self {
            kept: KeptTokens { words, positions, ends, centres, .. },
            windows,
            targets,
            own,
            sets,
            ..
        } = self;
        windows.clear();
        own.clear();
        targets.rows.clear();
        targets.weights.clear();
        targets.fresh.clear();
        let group_size = job.group_size();
        let has_tags = !self.tags.is_empty();
        let seed = aggregate.seed;
        let thinned = draws::thinned_levels(job, aggregate);
        let may_merge = job.paths.is_none() && !has_tags && (job.cbow || job.window <= MAX_MERGED_RADIUS);
        // Each word's row is fetched for the first window that can reach it.
        let entering = if job.subwords.is_some() { &[] } else { &self.inputs[..] };
        let entering = entering.get(job.window as usize..).unwrap_or_default();
        let mut ends = ends.iter();
        let mut sentence = 0..0;
        for group in centres.clone().step_by(group_size) {
            let radius = draws::window_radius(job, seed, positions[group]);
            let trains_positions = draws::trains_positions(job, aggregate, positions[group]);
            let negatives = match job.negatives {
                Some(settings) => sets.next(settings, targets, rows),
                None => (0, 0),
            };
            let mut start = group;
            let group_end = (group + group_size).min(centres.end);
            while start < group_end {
                while sentence.end <= start {
                    sentence = sentence.end..*ends.next().expect("the last sentence ends with the words");
                }
                let mut end = start + 1;
                let mut list = negatives;
                if sentence.len() > 1 && radius > 0 || has_tags {
                    if let Some(settings) = job.negatives {
                        if sets.holds(words[start], settings) {
                            list = sets.without(words[start], settings, targets, rows);
                        } else if may_merge {
                            // No row may be a target twice.
                            let joins = end < group_end.min(sentence.end)
                                && words[end] != words[start]
                                && !sets.holds(words[end], settings);
                            end += usize::from(joins);
                        }
                        list.0 += group_size - (end - start);
                    }
                    for (at, &word) in (start..).zip(&words[start..end]) {
                        targets.fresh.extend(entering.get(at));
                        if job.negatives.is_some() {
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
                        first: start.saturating_sub(radius).max(sentence.start),
                        last: end.saturating_add(radius).min(sentence.end) - 1,
                        centres: (end - start) as u32,
                        radius: radius as u32,
                        trains_positions,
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
