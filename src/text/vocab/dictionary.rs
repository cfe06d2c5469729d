//! Numbers words in the order in which they are first seen.

use std::ops::Range;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

/// Words up to this length are told apart by their keys alone, without comparing their text.
const SHORT: usize = 16;

#[derive(Clone, Copy, PartialEq)]
struct WordKey {
    /// A short word's bytes, or a long one's hash.
    halves: [u64; 2],
    length: u32,
}

/// Up to eight bytes as a number.
#[inline(always)]
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    match (bytes.first_chunk(), bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&all), ..) => u64::from_le_bytes(all),
        // 4 to 7 bytes are read as two words of 4, which overlap in the middle.
        (.., Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first))
                | u64::from(u32::from_le_bytes(last)) << (8 * (bytes.len() - 4))
        }
        _ => bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}

impl WordKey {
    #[inline(always)]
    fn of(word: &[u8]) -> Self {
        let (low, high) = word.split_at(word.len().min(8));
        let halves =
            if word.len() > SHORT { [xxh3_64(word), 0] } else { [little_endian(low), little_endian(high)] };
        Self { halves, length: word.len() as u32 }
    }

    /// The key of the first `length` bytes of `text`, with no branch on a short word's length.
    #[inline(always)]
    fn of_start(text: &[u8], length: usize) -> Self {
        match text.first_chunk::<SHORT>() {
            Some(&bytes) if (1..=SHORT).contains(&length) => {
                let number = u128::from_le_bytes(bytes) & u128::MAX >> (8 * (SHORT - length));
                Self { halves: [number as u64, (number >> 64) as u64], length: length as u32 }
            }
            _ => Self::of(&text[..length]),
        }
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

/// A hash that assigns words to parts, the same on every run. It is the middle bits of the key's hash, because a hash
/// table uses the lowest and the highest.
#[inline]
pub(crate) fn partition_hash(word: &[u8]) -> u32 {
    (WordKey::of(word).hash() >> 28) as u32 & 0x0fff_ffff
}

#[derive(Default)]
pub(crate) struct Dictionary {
    table: HashTable<(WordKey, u32)>,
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

    /// The memory that the dictionary has allocated.
    pub fn bytes(&self) -> usize {
        self.table.allocation_size() + self.text.capacity() + self.ends.capacity() * size_of::<usize>()
    }

    #[inline(always)]
    fn place(&self, id: u32) -> Range<usize> {
        id.checked_sub(1).map_or(0, |before| self.ends[before as usize])..self.ends[id as usize]
    }

    pub fn word(&self, id: u32) -> &[u8] {
        &self.text[self.place(id)]
    }

    /// Adds a word to `out`, with no branch on a short word's length.
    #[inline(always)]
    pub fn append_word(&self, id: u32, out: &mut Vec<u8>) {
        let place = self.place(id);
        match self.text[place.start..].first_chunk::<SHORT>() {
            Some(bytes) if place.len() <= SHORT => {
                out.extend_from_slice(bytes);
                out.truncate(out.len() - SHORT + place.len());
            }
            _ => out.extend_from_slice(&self.text[place]),
        }
    }

    #[inline(always)]
    pub fn find(&self, word: &[u8]) -> Option<u32> {
        self.find_key(WordKey::of(word), word)
    }

    #[inline(always)]
    fn find_key(&self, key: WordKey, word: &[u8]) -> Option<u32> {
        let same =
            |&(other, id): &(WordKey, u32)| other == key && (word.len() <= SHORT || self.word(id) == word);
        self.table.find(key.hash(), same).map(|&(_, id)| id)
    }

    #[inline(always)]
    pub fn intern(&mut self, word: &[u8]) -> u32 {
        self.find(word).unwrap_or_else(|| self.add(word))
    }

    /// Finds the first `length` bytes of `text`.
    #[inline(always)]
    pub fn find_start(&self, text: &[u8], length: usize) -> Option<u32> {
        self.find_key(WordKey::of_start(text, length), &text[..length])
    }

    /// Interns the first `length` bytes of `text`.
    #[inline(always)]
    pub fn intern_start(&mut self, text: &[u8], length: usize) -> u32 {
        self.find_start(text, length).unwrap_or_else(|| self.add(&text[..length]))
    }

    #[inline(never)]
    fn add(&mut self, word: &[u8]) -> u32 {
        let key = WordKey::of(word);
        let id = self.ends.len() as u32;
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
        for word in &words {
            assert!(WordKey::of_start(&[word, &[7; SHORT][..]].concat(), word.len()) == WordKey::of(word));
        }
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
