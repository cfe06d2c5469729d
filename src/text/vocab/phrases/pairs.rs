//! Exact counts of pairs in bounded memory.
//!
//! A *pair* is two words with nothing but a few connectors between them. The stream is scanned once for each
//! range of first words. The rest of each pair (its *tail*) is appended to a list for its first word, which the
//! word's count has sized beforehand. Each list is then sorted, and its equal tails counted. Nothing is pruned.

use std::ops::Range;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::options::PhraseOptions;
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::base::memory::{MemoryMeter, check_memory, reserve};
use crate::text::table::fasttext::LABEL;
use crate::text::tokenizer::is_space;
use crate::text::vocab::dictionary::Dictionary;

/// How many pairs all threads hold together, at 8 bytes each.
pub(crate) const HELD_PAIRS: u64 = 48 << 20;

/// About what a phrase takes in all the lists and tables that are made from its pair.
const BYTES_PER_PHRASE: u128 = 400;

const CONNECTOR_BITS: u32 = 10;

/// How many connectors may stand between a pair's words.
const LONGEST_RUN: usize = 3;

/// The most words in a pair.
pub(super) const LONGEST: usize = LONGEST_RUN + 2;

/// A word's role: it can be in no pair, or it can start and end one. A connector's role is its number, from 1.
const EXCLUDED: u16 = 0;
const ORDINARY: u16 = u16::MAX;

/// The last word of a pair, and above it the numbers of the connectors before it.
type Tail = u64;

pub(super) struct ScoredPair {
    pub words: Vec<u32>,
    pub count: u64,
    pub score: f64,
}

pub(super) struct AdjacentPairs<'a> {
    ids: &'a [u32],
    counts: &'a [u64],
    tokens: u64,
    options: &'a PhraseOptions,
    /// The role of each word, and a last entry for breaks and gaps.
    roles: Vec<u16>,
    connectors: Vec<u32>,
}

impl<'a> AdjacentPairs<'a> {
    /// `counts` are those of `words` in `ids`, and `tokens` is the number of its tokens, gaps included.
    pub fn new(
        ids: &'a [u32],
        words: &Dictionary,
        counts: &'a [u64],
        tokens: u64,
        options: &'a PhraseOptions,
    ) -> Self {
        let mut roles = vec![EXCLUDED; counts.len() + 1];
        let mut connectors = Vec::new();
        for id in (0..counts.len() as u32).filter(|&id| counts[id as usize] >= options.min_count) {
            let word = words.word(id);
            if word.iter().copied().any(is_space) || word.starts_with(LABEL.as_bytes()) {
                // A token from a token list may hold a space, which a table of phrases cannot. A label that was
                // joined to a word would be another label.
            } else if !options.is_connector(&String::from_utf8_lossy(word)) {
                roles[id as usize] = ORDINARY;
            } else if connectors.len() + 1 < 1 << CONNECTOR_BITS {
                connectors.push(id);
                roles[id as usize] = connectors.len() as u16;
            }
        }
        Self { ids, counts, tokens, options, roles, connectors }
    }

    /// The pairs that are phrases, in no order. It runs on the threads of rayon's pool.
    pub fn phrases(&self, max_in_memory: u64, cancel: &Cancel) -> Result<Vec<ScoredPair>> {
        let threads = rayon::current_num_threads() as u64;
        let all: u64 = (0..self.counts.len()).map(|word| self.max_pairs(word)).sum();
        // A little more than an even share for each thread, so that no extra scan is needed for a small remainder.
        let capacity = (max_in_memory / threads).min(all / threads + all / threads / 16 + 1);
        let mut ranges = Vec::new();
        let mut start = 0;
        let mut taken = 0;
        for word in 0..self.counts.len() {
            if taken > 0 && taken + self.max_pairs(word) > capacity {
                ranges.push(start..word);
                (start, taken) = (word, 0);
            }
            taken += self.max_pairs(word);
        }
        ranges.push(start..self.counts.len());
        let found = ranges
            .into_par_iter()
            .with_max_len(1)
            .map(|range| cancel.check().and_then(|()| self.count(range, capacity)))
            .collect::<Result<Vec<_>>>()?;
        let count: usize = found.iter().map(Vec::len).sum();
        check_memory(&format!("a list of {count} phrases"), count as u128 * BYTES_PER_PHRASE)?;
        Ok(found.into_iter().flatten().collect())
    }

    fn max_pairs(&self, first: usize) -> u64 {
        if self.roles[first] == ORDINARY { self.counts[first] } else { 0 }
    }

    fn count(&self, firsts: Range<usize>, capacity: u64) -> Result<Vec<ScoredPair>> {
        let mut found = Vec::new();
        let mut meter = MemoryMeter::new("the list of phrases");
        let mut keep_if_phrase = |first, tail, count| match self.as_phrase(first, tail, count) {
            Some(phrase) => meter.add(size_of::<ScoredPair>()).map(|()| found.push(phrase)),
            None => Ok(()),
        };
        if let Some(first) = firsts.clone().find(|&first| self.max_pairs(first) > capacity) {
            // This word is too common for a list, and is alone in its range. Its distinct tails fit in a hash map.
            let mut counts = HashMap::<Tail, u64>::new();
            self.scan(&firsts, |_, tail| *counts.entry(tail).or_default() += 1);
            counts.into_iter().try_for_each(|(tail, count)| keep_if_phrase(first, tail, count))?;
            return Ok(found);
        }
        let mut length = 0;
        let mut place = |first| {
            length += self.max_pairs(first) as usize;
            length - self.max_pairs(first) as usize
        };
        let starts: Vec<usize> = firsts.clone().map(&mut place).collect();
        let mut tails = reserve("counting pairs of words", length, 1)?;
        tails.resize(length, 0);
        let mut ends = starts.clone();
        self.scan(&firsts, |first, tail| {
            let end = &mut ends[first - firsts.start];
            tails[*end] = tail;
            *end += 1;
        });
        for ((first, start), end) in firsts.zip(starts).zip(ends) {
            let tails = &mut tails[start..end];
            tails.sort_unstable();
            tails
                .chunk_by(|a, b| a == b)
                .try_for_each(|run| keep_if_phrase(first, run[0], run.len() as u64))?;
        }
        Ok(found)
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
                // Every position is written, and kept only if it starts a pair: a branch would be mispredicted.
                places[wanted % CHUNK] = at as u16;
                wanted += usize::from(
                    ((id as usize).wrapping_sub(firsts.start) < firsts.len()) & (self.role(id) == ORDINARY),
                );
            }
            for at in places[..wanted].iter().map(|&at| number * CHUNK + usize::from(at)) {
                let mut run = 0;
                for &next in self.ids[at + 1..].iter().take(LONGEST_RUN + 1) {
                    match self.role(next) {
                        ORDINARY => {
                            each(self.ids[at] as usize, run << 32 | Tail::from(next));
                            break;
                        }
                        EXCLUDED => break,
                        connector => run = run << CONNECTOR_BITS | Tail::from(connector),
                    }
                }
            }
        }
    }

    #[inline]
    fn as_phrase(&self, first: usize, tail: Tail, count: u64) -> Option<ScoredPair> {
        let last = tail as u32;
        let mut run = (tail >> 32) as usize;
        let score =
            self.options.score(count, [self.counts[first], self.counts[last as usize]], self.tokens)?;
        let mut words = vec![first as u32, last];
        while run > 0 {
            words.insert(1, self.connectors[run % (1 << CONNECTOR_BITS) - 1]);
            run >>= CONNECTOR_BITS;
        }
        Some(ScoredPair { words, count, score })
    }
}
