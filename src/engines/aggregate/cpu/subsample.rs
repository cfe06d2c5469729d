//! The tokens of an aggregate that subsampling keeps.

use std::ops::Range;

use crate::base::simd::prefetch_to_read;
use crate::engines::aggregate::{Aggregate, Job, draws};
use crate::text::vocab::BREAK;

/// The ids in a cache line.
const IDS_PER_LINE: usize = 16;

pub(super) struct KeptTokens {
    /// The kept tokens, with those beyond the span that its windows reach.
    pub words: Vec<u32>,
    /// Where each stands in the id stream.
    pub positions: Vec<usize>,
    /// The ends of the sentences in `words`.
    pub ends: Vec<usize>,
    /// The part of `words` that is in the span.
    pub centres: Range<usize>,
    /// From this word on, every token is kept. Their entries in the table would only miss the cache.
    first_rare: usize,
}

impl KeptTokens {
    pub fn new(job: &Job) -> Self {
        let common = job.keep.iter().rposition(|&keep| keep < u32::MAX).map_or(0, |last| last + 1);
        let first_rare = common.min(job.keep.len() - 1);
        Self { words: Vec::new(), positions: Vec::new(), ends: Vec::new(), centres: 0..0, first_rare }
    }

    pub fn draw(&mut self, job: &Job, aggregate: &Aggregate) {
        job.ids[aggregate.span.clone()].chunks(IDS_PER_LINE).for_each(|line| prefetch_to_read(line.as_ptr()));
        let range = draws::surroundings(job, aggregate);
        self.words.resize(range.len(), 0);
        self.positions.resize(range.len(), 0);
        self.ends.clear();
        let words = &mut self.words[..];
        let positions = &mut self.positions[..range.len()];
        let keep = &job.keep[..=self.first_rare];
        let mut kept = 0;
        for (position, &word) in range.clone().zip(&job.ids[range]) {
            if word == BREAK {
                self.ends.push(kept);
            } else {
                // Written either way, since a branch here could not be predicted.
                (words[kept], positions[kept]) = (word, position);
                let keep = keep[(word as usize).min(keep.len() - 1)];
                kept += usize::from(draws::is_kept_below(keep, aggregate.seed, position));
            }
        }
        self.ends.push(kept);
        self.words.truncate(kept);
        self.positions.truncate(kept);
        let before = |end: usize| self.positions.partition_point(|&position| position < end);
        self.centres = before(aggregate.span.start)..before(aggregate.span.end);
    }
}
