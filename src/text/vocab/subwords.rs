//! A word's character n-grams, hashed to buckets exactly as fastText does it.

use serde::{Deserialize, Serialize};

/// Which n-grams a word has, and how many buckets they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ngrams {
    /// The shortest and the longest, in characters. The marks `<` and `>` count as characters.
    pub min: u32,
    pub max: u32,
    pub buckets: u32,
}

impl Ngrams {
    /// The most that `max` may be. It keeps the work for a word linear in its length.
    pub const LONGEST: u32 = 255;

    pub fn is_valid(self) -> bool {
        self.min <= self.max && (1..=Self::LONGEST).contains(&self.max) && self.buckets > 0
    }

    /// The bucket of each n-gram of `<word>`, by start and then by length. A bucket may come more than once.
    ///
    /// It takes bytes because fastText does, and its files may hold words that are not UTF-8.
    pub fn of(self, word: &[u8]) -> Vec<u32> {
        let mut buckets = Vec::new();
        self.for_each(word, |bucket| buckets.push(bucket));
        buckets
    }

    /// As [`of`](Self::of), with no allocation.
    #[inline]
    pub fn for_each(self, word: &[u8], mut each: impl FnMut(u32)) {
        let continues = |at: usize| word.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
        // An n-gram that has the opening mark starts at `None`.
        for start in [None].into_iter().chain((0..word.len()).filter(|&at| !continues(at)).map(Some)) {
            let mut hash = fnv(EMPTY_HASH, start.map_or(&b'<', |at| &word[at]));
            let mut at = start.map_or(0, |at| at + 1);
            for length in 1..=self.max {
                while continues(at) {
                    (hash, at) = (fnv(hash, &word[at]), at + 1);
                }
                if length >= self.min && (length > 1 || start.is_some()) {
                    each(hash % self.buckets);
                }
                if at > word.len() {
                    break;
                }
                (hash, at) = (fnv(hash, word.get(at).unwrap_or(&b'>')), at + 1);
            }
        }
    }
}

/// The hash of no bytes.
pub(crate) const EMPTY_HASH: u32 = 2_166_136_261;

/// fastText's hash of a word.
pub(crate) fn hash(word: &[u8]) -> u32 {
    word.iter().fold(EMPTY_HASH, fnv)
}

/// A step of FNV-1a, except that the byte is sign-extended. fastText does that, and its models depend on it.
#[inline]
pub(crate) fn fnv(hash: u32, &byte: &u8) -> u32 {
    (hash ^ byte as i8 as u32).wrapping_mul(16_777_619)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn n_grams_are_counted_in_characters_and_a_mark_alone_is_none() {
        let hashes =
            |grams: &[&str]| -> Vec<u32> { grams.iter().map(|gram| hash(gram.as_bytes()) % 1000).collect() };
        let of = |min, max, word: &str| Ngrams { min, max, buckets: 1000 }.of(word.as_bytes());
        assert_eq!(of(3, 4, "aж中"), hashes(&["<aж", "<aж中", "aж中", "aж中>", "ж中>"]));
        assert_eq!(of(1, 2, "ab"), hashes(&["<a", "a", "ab", "b", "b>"]));
        assert_eq!(of(4, 6, "a"), hashes(&[]));
    }
}
