//! Exact counts of pairs in bounded memory.
//!
//! A *pair* is two words with nothing but a few connectors between them. The stream is scanned once for each
//! range of first words. What follows them is laid out by first word, where the words' counts say that it fits,
//! and each word's run is then sorted in the cache. Nothing is pruned.

use std::ops::Range;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::options::PhraseOptions;
use crate::corpus::tokenizer::is_space;
use crate::error::Result;
use crate::vocab::dictionary::Dictionary;

/// How many pairs all threads hold together, at 8 bytes each.
pub(crate) const HELD_PAIRS: u64 = 48 << 20;

const CONNECTOR_BITS: u32 = 10;

/// How many connectors may stand between a pair's words.
const LONGEST_RUN: usize = 3;

/// The most words in a pair.
pub(super) const LONGEST: usize = LONGEST_RUN + 2;

/// What a word can be in a pair, unless it is a connector: those have their numbers, from 1.
const NOTHING: u16 = 0;
const END: u16 = u16::MAX;

/// The last word of a pair, and above it the numbers of the connectors before it.
type Tail = u64;

pub(super) struct Found {
    pub words: Vec<u32>,
    pub count: u64,
    pub score: f64,
}

pub(super) struct Pairs<'a> {
    ids: &'a [u32],
    counts: &'a [u64],
    tokens: u64,
    options: &'a PhraseOptions,
    /// One for each word, and a last for breaks and gaps.
    roles: Vec<u16>,
    connectors: Vec<u32>,
}

impl<'a> Pairs<'a> {
    /// `counts` are those of `words` in `ids`, which has `tokens`, its gaps among them.
    pub fn new(
        ids: &'a [u32],
        words: &Dictionary,
        counts: &'a [u64],
        tokens: u64,
        options: &'a PhraseOptions,
    ) -> Self {
        let (mut roles, mut connectors) = (vec![NOTHING; counts.len() + 1], Vec::new());
        for id in (0..counts.len() as u32).filter(|&id| counts[id as usize] >= options.min_count) {
            let word = words.word(id);
            if word.iter().copied().any(is_space) {
                // A ready token may hold a space, which a table of phrases cannot.
            } else if !options.is_connector(&String::from_utf8_lossy(word)) {
                roles[id as usize] = END;
            } else if connectors.len() + 1 < 1 << CONNECTOR_BITS {
                connectors.push(id);
                roles[id as usize] = connectors.len() as u16;
            }
        }
        Self { ids, counts, tokens, options, roles, connectors }
    }

    /// The pairs that are phrases, in no order. It runs on the threads of rayon's pool.
    pub fn phrases(&self, held_pairs: u64, check: &(dyn Fn() -> Result<()> + Sync)) -> Result<Vec<Found>> {
        let threads = rayon::current_num_threads() as u64;
        let all: u64 = (0..self.counts.len()).map(|word| self.most_pairs(word)).sum();
        // A little over a thread's share, so that no thread is left to scan for a remainder.
        let room = (held_pairs / threads).min(all / threads + all / threads / 16 + 1);
        let (mut ranges, mut start, mut taken) = (Vec::new(), 0, 0);
        for word in 0..self.counts.len() {
            if taken > 0 && taken + self.most_pairs(word) > room {
                ranges.push(start..word);
                (start, taken) = (word, 0);
            }
            taken += self.most_pairs(word);
        }
        ranges.push(start..self.counts.len());
        let found =
            ranges.into_par_iter().with_max_len(1).map(|range| check().map(|()| self.count(range, room)));
        Ok(found.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn most_pairs(&self, first: usize) -> u64 {
        if self.roles[first] == END { self.counts[first] } else { 0 }
    }

    fn count(&self, firsts: Range<usize>, room: u64) -> Vec<Found> {
        if let Some(first) = firsts.clone().find(|&first| self.most_pairs(first) > room) {
            // A word so common has its range to itself, and far fewer different pairs than pairs.
            let mut counts = HashMap::<Tail, u64>::new();
            self.scan(&firsts, |_, tail| *counts.entry(tail).or_default() += 1);
            return counts.into_iter().filter_map(|(tail, count)| self.judge(first, tail, count)).collect();
        }
        let mut length = 0;
        let mut place = |first| {
            length += self.most_pairs(first) as usize;
            length - self.most_pairs(first) as usize
        };
        let starts: Vec<usize> = firsts.clone().map(&mut place).collect();
        let (mut tails, mut ends) = (vec![0; length], starts.clone());
        self.scan(&firsts, |first, tail| {
            let end = &mut ends[first - firsts.start];
            tails[*end] = tail;
            *end += 1;
        });
        let mut found = Vec::new();
        for ((first, start), end) in firsts.zip(starts).zip(ends) {
            let tails = &mut tails[start..end];
            tails.sort_unstable();
            let runs = tails.chunk_by(|a, b| a == b);
            found.extend(runs.filter_map(|run| self.judge(first, run[0], run.len() as u64)));
        }
        found
    }

    #[inline(always)]
    fn role(&self, id: u32) -> u16 {
        self.roles[(id as usize).min(self.roles.len() - 1)]
    }

    /// Gives `each` every pair whose first word is among `firsts`.
    #[inline(always)]
    fn scan(&self, firsts: &Range<usize>, mut each: impl FnMut(usize, Tail)) {
        const CHUNK: usize = 1024;
        let mut places = [0u16; CHUNK];
        for (number, chunk) in self.ids.chunks(CHUNK).enumerate() {
            let mut wanted = 0;
            for (at, &id) in chunk.iter().enumerate() {
                // Written either way, since a branch here could not be predicted.
                places[wanted % CHUNK] = at as u16;
                wanted += usize::from(
                    ((id as usize).wrapping_sub(firsts.start) < firsts.len()) & (self.role(id) == END),
                );
            }
            for at in places[..wanted].iter().map(|&at| number * CHUNK + usize::from(at)) {
                let mut run = 0;
                for &next in self.ids[at + 1..].iter().take(LONGEST_RUN + 1) {
                    match self.role(next) {
                        END => {
                            each(self.ids[at] as usize, run << 32 | Tail::from(next));
                            break;
                        }
                        NOTHING => break,
                        connector => run = run << CONNECTOR_BITS | Tail::from(connector),
                    }
                }
            }
        }
    }

    #[inline]
    fn judge(&self, first: usize, tail: Tail, count: u64) -> Option<Found> {
        let (last, mut run) = (tail as u32, (tail >> 32) as usize);
        let score =
            self.options.score(count, [self.counts[first], self.counts[last as usize]], self.tokens)?;
        let mut words = vec![first as u32, last];
        while run > 0 {
            words.insert(1, self.connectors[run % (1 << CONNECTOR_BITS) - 1]);
            run >>= CONNECTOR_BITS;
        }
        Some(Found { words, count, score })
    }
}
