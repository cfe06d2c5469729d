//! Encodes a text a word at a time, and remembers the ids of recent words.

use super::pipeline::Pipeline;
use super::rules::Rules;
use crate::text::tokenizer::bits_where;

/// The cache has two to this power of slots, and takes 4 MB.
const BITS: u32 = 17;

/// The bytes of a key: a word, zeros, and last the word's length.
const KEY: usize = 16;

/// The most tokens that a cached word has.
const MAX_IDS: usize = 4;

/// What an ASCII byte that ends a word gives.
#[derive(Clone, Copy)]
struct Boundary {
    id: u32,
    /// 0 for white space, and 1 for a mark.
    tokens: u8,
}

/// The bytes at which a text can be cut without changing its tokens.
pub(super) struct Boundaries([Option<Boundary>; 128]);

impl Boundaries {
    pub fn of(rules: &Rules, pipeline: &Pipeline) -> Option<Self> {
        let boundary = |byte: u8| {
            let mut ids = Vec::new();
            pipeline.encode(&char::from(byte).to_string(), &mut ids);
            match ids[..] {
                [] if b" \t\n\r".contains(&byte) => Some(Boundary { id: 0, tokens: 0 }),
                [id] if rules.isolates(byte) => Some(Boundary { id, tokens: 1 }),
                _ => None,
            }
        };
        let table = rules.cuts_at_spaces().then(|| std::array::from_fn(|byte| boundary(byte as u8)))?;
        table[usize::from(b' ')].map(|_| Self(table))
    }
}

/// A key, and then each id plus one, followed by zeros. An unused slot, all zeros, is thus the empty word's.
type Slot = [u128; 2];

/// A word has one slot, which it takes from any other word.
#[derive(Default)]
pub(super) struct WordCache {
    slots: Vec<Slot>,
    /// The text, with spaces after it so that a key can be read at any place.
    padded: Vec<u8>,
}

impl WordCache {
    /// Appends the ids of `text`.
    pub fn encode(&mut self, text: &str, boundaries: &Boundaries, pipeline: &Pipeline, ids: &mut Vec<u32>) {
        if self.slots.is_empty() {
            self.slots = vec![[0; 2]; 1 << BITS];
        }
        let scanned = (text.len() + 1).next_multiple_of(64);
        self.padded.clear();
        self.padded.extend(text.as_bytes());
        self.padded.resize(scanned + KEY, b' ');
        let mut start = 0;
        for (number, chunk) in self.padded[..scanned].as_chunks().0.iter().enumerate() {
            let mut marks = bits_where(chunk, |byte| byte.is_ascii() & !byte.is_ascii_alphanumeric());
            while marks != 0 && start <= text.len() {
                let end = 64 * number + marks.trailing_zeros() as usize;
                marks &= marks - 1;
                let Some(boundary) = boundaries.0[usize::from(self.padded[end] & 127)] else { continue };
                let key = key_of(&self.padded[start..], end - start);
                let slot = &mut self.slots[place_of(key)];
                if slot[0] == key {
                    let cached: [u32; MAX_IDS] = bytemuck::cast(slot[1]);
                    let count = cached.iter().filter(|&&id| id != 0).count();
                    push_first(ids, cached.map(|id| id.wrapping_sub(1)), count);
                } else {
                    encode_word(&text[start..end], key, slot, pipeline, ids);
                }
                push_first(ids, [boundary.id], boundary.tokens.into());
                start = end + 1;
            }
        }
    }
}

/// Appends the first `count` of `values`, with no branch on the count.
#[inline(always)]
fn push_first<const N: usize>(ids: &mut Vec<u32>, values: [u32; N], count: usize) {
    let length = ids.len() + count;
    ids.extend(values);
    ids.truncate(length);
}

/// The key of the first `length` bytes. All words that are too long have one key, which is never stored.
#[inline(always)]
fn key_of(bytes: &[u8], length: usize) -> u128 {
    match bytes.first_chunk() {
        Some(&first) if length < KEY => {
            u128::from_le_bytes(first) & ((1 << (8 * length)) - 1) | (length as u128) << (8 * (KEY - 1))
        }
        _ => u128::MAX,
    }
}

#[inline(always)]
fn place_of(key: u128) -> usize {
    let mixed = (key as u64 ^ ((key >> 64) as u64).wrapping_mul(0xbf58_476d_1ce4_e5b9))
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> (64 - BITS)) as usize
}

#[inline(never)]
fn encode_word(word: &str, key: u128, slot: &mut Slot, pipeline: &Pipeline, ids: &mut Vec<u32>) {
    let first = ids.len();
    pipeline.encode(word, ids);
    if word.len() < KEY && ids.len() - first <= MAX_IDS {
        let cached: [u32; MAX_IDS] = std::array::from_fn(|at| ids.get(first + at).map_or(0, |id| id + 1));
        *slot = [key, bytemuck::cast(cached)];
    }
}
