//! Exact word counts in bounded memory.
//!
//! The spilled dictionaries are summed one hash partition (a *part*) at a time, and only the selected words are kept
//! when a part is done. A part that outgrows its share of memory is split and counted again, so nothing is pruned.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::ThreadPool;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::dictionary::{Dictionary, partition_hash};
use super::spill::{PARTS, Spill};
use crate::base::error::Result;

/// How many parts are counted at once, at most.
const COUNTERS: usize = 4;

/// The memory at which a part is split. While a table doubles, it briefly takes up to three times this.
pub(crate) const PART_MEMORY: usize = 40 << 20;

/// Which words are wanted.
pub(crate) struct Selection<'a> {
    pub min_count: u64,
    /// Only this many of the commonest are kept.
    pub most: usize,
    /// Words that are wanted however rare they are, and that `most` does not limit.
    pub known: &'a (dyn Fn(&str) -> bool + Sync),
    pub part_memory: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    /// Commonest first, and in byte order where counts tie.
    pub words: Vec<(String, u64)>,
    /// The known words that occur, in no order.
    pub known: Vec<(String, u64)>,
    /// How many different tokens there are, and the highest count.
    pub distinct: u64,
    pub highest: u64,
}

impl Counts {
    /// Counts a distinct word, and keeps it if `selection` wants it.
    pub(crate) fn add(&mut self, word: &[u8], count: u64, selection: &Selection) {
        let word = String::from_utf8_lossy(word);
        self.distinct += 1;
        self.highest = self.highest.max(count);
        if (selection.known)(&word) {
            self.known.push((word.into(), count));
        } else if count >= selection.min_count {
            self.words.push((word.into(), count));
        }
    }

    pub fn finish(mut self, selection: &Selection) -> Self {
        self.words.par_sort_unstable_by(commonest_first);
        self.words.truncate(selection.most);
        self
    }

    pub(crate) fn merge(&mut self, other: Self, most: usize) {
        self.words.extend(other.words);
        self.known.extend(other.known);
        self.distinct += other.distinct;
        self.highest = self.highest.max(other.highest);
        if self.words.len() / 2 > most {
            self.words.select_nth_unstable_by(most, commonest_first);
            self.words.truncate(most);
        }
    }
}

fn commonest_first(a: &(String, u64), b: &(String, u64)) -> std::cmp::Ordering {
    b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0))
}

/// `check` is told how many words have been kept so far, and stops the count by failing.
pub(crate) fn count(
    spill: &Spill,
    selection: &Selection,
    pool: &ThreadPool,
    check: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<Counts> {
    let all = Mutex::new(Counts::default());
    let next = AtomicUsize::new(0);
    let counter = |_| {
        while let part @ ..PARTS = next.fetch_add(1, Ordering::Relaxed) {
            // A slice of the part is the words whose next `bits` hash bits equal `value`.
            let mut slices = vec![(0, 0)];
            while let Some((bits, value)) = slices.pop() {
                match count_slice(spill, selection, part, bits, value)? {
                    Some(counts) => {
                        let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
                        all.merge(counts, selection.most);
                        check(all.words.len().min(selection.most))?;
                    }
                    None => slices.extend([(bits + 1, value), (bits + 1, value | 1 << bits)]),
                }
            }
        }
        Ok(())
    };
    pool.install(|| (0..COUNTERS).into_par_iter().try_for_each(counter))?;
    let all = all.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(pool.install(|| all.finish(selection)))
}

/// The counts of one slice of a part, or `None` if it does not fit in memory.
fn count_slice(
    spill: &Spill,
    selection: &Selection,
    part: usize,
    bits: u32,
    value: u32,
) -> Result<Option<Counts>> {
    const MOST_BITS: u32 = 20;
    let mut sums = WordCounter::default();
    let fits = spill.part(part, |entry| {
        if bits > 0 && partition_hash(entry.word) / PARTS as u32 % (1 << bits) != value {
            return true;
        }
        !sums.add(entry.word, entry.count.into())
            || bits == MOST_BITS
            || sums.bytes() <= selection.part_memory
    })?;
    Ok(fits.then(|| sums.select(selection)))
}

/// Words, each with the sum of the counts that were added for it.
#[derive(Default)]
pub(crate) struct WordCounter {
    dictionary: Dictionary,
    counts: Vec<u64>,
}

impl WordCounter {
    /// Adds `count` to the word's sum, and returns whether the word is new.
    #[inline]
    pub fn add(&mut self, word: &[u8], count: u64) -> bool {
        let sum = self.counts.get_mut(self.dictionary.intern(word) as usize);
        let is_new = sum.map(|sum| *sum += count).is_none();
        if is_new {
            self.counts.push(count);
        }
        is_new
    }

    fn bytes(&self) -> usize {
        self.dictionary.bytes() + 8 * self.counts.capacity()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.counts.iter().zip(0..).map(|(&count, id)| (self.dictionary.word(id), count))
    }

    pub fn select(&self, selection: &Selection) -> Counts {
        let mut found = Counts::default();
        self.iter().for_each(|(word, count)| found.add(word, count, selection));
        found
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::text::Tokenizer;
    use crate::text::corpus::block::Block;
    use crate::text::vocab::BREAK;

    #[test]
    fn counts_and_ids_are_exact_however_little_memory_there_is() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let sentences: Vec<Vec<String>> = (0..40u64)
            .map(|n| (0..500).map(|i| format!("w{}", (n * 500 + i).pow(2) % 7919 % (1 + 20 * i))).collect())
            .collect();
        let mut expected = BTreeMap::new();
        sentences.iter().flatten().for_each(|word| *expected.entry(word.clone()).or_insert(0u64) += 1);
        let distinct = expected.len() as u64;
        let mut expected: Vec<_> = expected.into_iter().filter(|(_, count)| *count >= 3).collect();
        expected.sort_by_key(|(_, count)| std::cmp::Reverse(*count));

        for (part_memory, most) in [(PART_MEMORY, usize::MAX), (1000, usize::MAX), (1000, 100)] {
            let mut blocks = sentences.iter().map(|sentence| {
                let mut block = Block::default();
                sentence.iter().for_each(|token| block.push_token(token));
                block.end_sentence();
                Ok(block)
            });
            let mut spill = Spill::new(&std::env::temp_dir()).unwrap();
            let totals = spill.add(&mut blocks, Tokenizer::Whitespace, true, &pool, &mut |_| Ok(())).unwrap();
            let selection = Selection { min_count: 3, most, known: &|_| false, part_memory };
            let counts = count(&spill, &selection, &pool, &|_| Ok(())).unwrap();
            assert_eq!((totals.tokens, counts.distinct), (20_000, distinct));
            assert_eq!(counts.words, expected[..most.min(expected.len())]);

            let words: Vec<String> = counts.words.into_iter().map(|(word, _)| word).collect();
            let places: BTreeMap<_, _> = words.iter().zip(0..).collect();
            let ids = sentences
                .iter()
                .flat_map(|s| s.iter().filter_map(|word| places.get(word).copied()).chain([BREAK]));
            let found = spill.into_ids(&words, &pool, &Default::default()).unwrap();
            assert_eq!(found.all()[..found.trained], ids.collect::<Vec<_>>());
        }
    }
}
