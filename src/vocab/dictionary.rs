//! Numbers words in the order in which they are first seen.

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

/// Words up to this length are told apart by their keys alone, with no look at their text.
const SHORT: usize = 16;

#[derive(Clone, Copy, PartialEq)]
struct Key {
    /// A short word's bytes, or a long one's hash.
    halves: [u64; 2],
    length: u32,
}

impl Key {
    #[inline(always)]
    fn of(word: &[u8]) -> Self {
        // The two ends overlap where the word is shorter than both together.
        let halves =
            match (word.first_chunk().zip(word.last_chunk()), word.first_chunk().zip(word.last_chunk())) {
                _ if word.len() > SHORT => [xxh3_64(word), 0],
                (Some((first, last)), _) => [u64::from_le_bytes(*first), u64::from_le_bytes(*last)],
                (_, Some((first, last))) => {
                    [u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into()]
                }
                _ if word.is_empty() => [0, 0],
                _ => [u64::from(word[0]) << 8 | u64::from(word[word.len() / 2]), word[word.len() - 1].into()],
            };
        Self { halves, length: word.len() as u32 }
    }

    #[inline(always)]
    fn hash(self) -> u64 {
        let fold = |a: u64, b: u64| {
            let product = u128::from(a) * u128::from(b);
            product as u64 ^ (product >> 64) as u64
        };
        let mixed = fold(self.halves[0] ^ 0x9e37_79b9_7f4a_7c15, self.halves[1] ^ 0xbf58_476d_1ce4_e5b9);
        fold(mixed ^ u64::from(self.length), 0x94d0_49bb_1331_11eb)
    }
}

/// A hash that is the same on every run. Tables use its lowest and highest bits, so it gives the others.
#[inline]
pub(super) fn spread(word: &[u8]) -> u32 {
    (Key::of(word).hash() >> 28) as u32 & 0x0fff_ffff
}

#[derive(Default)]
pub(super) struct Dictionary {
    table: HashTable<(Key, u32)>,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Dictionary {
    pub fn with_capacity(words: usize) -> Self {
        Self { table: HashTable::with_capacity(words), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The memory that it has taken.
    pub fn bytes(&self) -> usize {
        self.table.allocation_size() + self.text.capacity() + self.ends.capacity() * size_of::<usize>()
    }

    pub fn word(&self, id: u32) -> &[u8] {
        let start = id.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start..self.ends[id as usize]]
    }

    #[inline(always)]
    pub fn find(&self, word: &[u8]) -> Option<u32> {
        let key = Key::of(word);
        let same = |&(other, id): &(Key, u32)| other == key && (word.len() <= SHORT || self.word(id) == word);
        self.table.find(key.hash(), same).map(|&(_, id)| id)
    }

    #[inline(always)]
    pub fn intern(&mut self, word: &[u8]) -> u32 {
        self.find(word).unwrap_or_else(|| self.add(word))
    }

    #[inline(never)]
    fn add(&mut self, word: &[u8]) -> u32 {
        let (key, id) = (Key::of(word), self.ends.len() as u32);
        self.table.insert_unique(key.hash(), (key, id), |(key, _)| key.hash());
        self.text.extend_from_slice(word);
        self.ends.push(self.text.len());
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_differ_in_one_byte_or_in_length_get_different_ids() {
        let mut words = Vec::new();
        for length in 1..40 {
            words.push(vec![b'a'; length]);
            words.extend((0..length).map(|at| (0..length).map(|i| if i == at { 0 } else { b'a' }).collect()));
        }
        let mut dictionary = Dictionary::default();
        for _ in 0..2 {
            assert!(
                words
                    .iter()
                    .zip(0..)
                    .all(|(word, id)| dictionary.intern(word) == id && dictionary.word(id) == word)
            );
        }
    }
}
