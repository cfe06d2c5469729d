//! Encodes a text a word at a time, and remembers the ids of recent words.

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use super::{bits_where, is_space};
use crate::base::memory::map_table;
use crate::base::simd::prefetch_to_read;

/// The cache has two to this power of slots, and takes 4 MB.
const BITS: u32 = 17;

/// The bytes of a key: a word, zeros, and last the word's length.
const KEY: usize = 16;

/// The most tokens that a cached word has.
const MAX_IDS: usize = 3;

/// How many bytes of text are cut into words before those are looked up. It is a multiple of 64.
const BATCH: usize = 512;

/// What an ASCII byte that ends a word gives.
#[derive(Clone, Copy)]
pub(super) struct Boundary {
    pub id: u32,
    /// 0 for white space, and 1 for a mark.
    pub tokens: u8,
}

impl Boundary {
    pub const SPACE: Self = Self { id: 0, tokens: 0 };
}

/// The bytes at which a text can be cut without changing its tokens. The space is one of them.
pub(crate) struct Boundaries {
    pub(super) of_byte: [Option<Boundary>; 128],
    /// Whether punctuation ends words too.
    pub(super) has_marks: bool,
}

impl Boundaries {
    /// ASCII white space, at which every [`Tokenizer`](super::Tokenizer) cuts.
    pub fn spaces() -> Self {
        Self {
            of_byte: std::array::from_fn(|byte| is_space(byte as u8).then_some(Boundary::SPACE)),
            has_marks: false,
        }
    }
}

/// A word and its ids. Two fill a cache line.
#[derive(Clone, Copy)]
#[repr(C)]
struct Slot {
    /// That of the empty word in an unused slot.
    key: u128,
    ids: [u32; MAX_IDS],
    count: u32,
}

// SAFETY: its fields are integers, with no padding between or after them.
unsafe impl Zeroable for Slot {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Slot {}

/// A word of the text, and the boundary after it.
#[derive(Clone, Copy)]
struct Word {
    key: u128,
    end: usize,
    boundary: Boundary,
}

/// A word has one slot, which it takes from any other word.
#[derive(Default)]
pub(crate) struct WordCache {
    slots: Option<MmapMut>,
    /// The text, with spaces after it so that a key can be read at any place.
    padded: Vec<u8>,
    words: Vec<Word>,
    /// The ids of a word that was in no slot.
    missed: Vec<u32>,
}

impl WordCache {
    /// Makes the slots, unless there is no memory for them. Call [`encode`](Self::encode) only if this returns true.
    pub fn open(&mut self) -> bool {
        if self.slots.is_none() {
            self.slots = map_table("a cache of words", (size_of::<Slot>() as u128) << BITS).ok();
        }
        self.slots.is_some()
    }

    /// Appends the ids of `text`. `cut` appends those of a word that is in no slot, and says whether they may be kept.
    pub fn encode(
        &mut self,
        text: &str,
        boundaries: &Boundaries,
        ids: &mut Vec<u32>,
        mut cut: impl FnMut(&str, &mut Vec<u32>) -> bool,
    ) {
        let slots: *const Slot = self.slots.as_ref().expect("it is open").as_ptr().cast();
        let scanned = (text.len() + 1).next_multiple_of(64);
        self.padded.clear();
        self.padded.extend_from_slice(text.as_bytes());
        self.padded.resize(scanned + KEY, b' ');
        let mut start = 0;
        let mut done = 0;
        for first in (0..scanned).step_by(BATCH) {
            // All the slots of a batch are on their way from memory before the first is read.
            self.words.clear();
            let (chunks, _) = self.padded[first..scanned.min(first + BATCH)].as_chunks();
            for (number, chunk) in chunks.iter().enumerate() {
                let mut marks = if boundaries.has_marks {
                    bits_where(chunk, is_mark)
                } else {
                    bits_where(chunk, is_space)
                };
                while marks != 0 && start <= text.len() {
                    let end = first + 64 * number + marks.trailing_zeros() as usize;
                    marks &= marks - 1;
                    let Some(boundary) = boundaries.of_byte[usize::from(self.padded[end] & 127)] else {
                        continue;
                    };
                    let key = key_of(&self.padded[start..], end - start);
                    prefetch_to_read(slots.wrapping_add(place_of(key)));
                    self.words.push(Word { key, end, boundary });
                    start = end + 1;
                }
            }
            done = self.look_up(text, done, ids, &mut cut);
        }
    }

    /// Appends the ids of the `words`, of which the first is at `start`. Returns where the next word starts.
    fn look_up(
        &mut self,
        text: &str,
        mut start: usize,
        ids: &mut Vec<u32>,
        cut: &mut impl FnMut(&str, &mut Vec<u32>) -> bool,
    ) -> usize {
        let slots: &mut [Slot] = bytemuck::cast_slice_mut(self.slots.as_mut().expect("it is open"));
        // With room for the most ids that each word may have, no branch depends on their number.
        let room = (MAX_IDS + 1) * self.words.len();
        let mut length = ids.len();
        ids.resize(length + room, 0);
        for &Word { key, end, boundary } in &self.words {
            let slot = &mut slots[place_of(key)];
            if slot.key == key {
                ids[length..length + MAX_IDS].copy_from_slice(&slot.ids);
                length += slot.count as usize;
            } else {
                self.missed.clear();
                let may_keep = cut(&text[start..end], &mut self.missed);
                let count = self.missed.len();
                if count > MAX_IDS {
                    ids.resize(ids.len() + count, 0);
                } else if may_keep && end - start < KEY {
                    slot.key = key;
                    slot.ids[..count].copy_from_slice(&self.missed);
                    slot.count = count as u32;
                }
                ids[length..length + count].copy_from_slice(&self.missed);
                length += count;
            }
            ids[length] = boundary.id;
            length += usize::from(boundary.tokens);
            start = end + 1;
        }
        ids.truncate(length);
        start
    }
}

/// Whether a byte is ASCII, and no letter or digit.
#[inline(always)]
fn is_mark(byte: u8) -> bool {
    (byte < 128) & ((byte | 32).wrapping_sub(b'a') >= 26) & (byte.wrapping_sub(b'0') >= 10)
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
