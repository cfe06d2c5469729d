//! The summed rows of the words that were seen last.
//!
//! A word has dozens of n-grams, each to be hashed and looked up, and most words of a text have come before.

/// The most memory that one cache takes. Its pages are touched only as it fills.
const BYTES: usize = 16 << 20;

/// The 32-bit values at the start of a slot: the word's length in bytes, its number of rows, and its text.
const KEY: usize = 12;

/// Each word has one slot that it can be in, and takes it from any other.
#[derive(Default)]
pub(super) struct WordCache {
    slots: Vec<u32>,
    /// The number of slots is this power of two.
    bits: u32,
}

impl WordCache {
    /// The sum of a word's rows, and their number. Unless it is in the cache, `add_rows` adds them to zeros and counts them.
    ///
    /// The result has the same bits either way. `spare` has the rows' width, and serves words that are too long to keep.
    #[inline]
    pub fn get<'a>(
        &'a mut self,
        word: &[u8],
        hash: u32,
        spare: &'a mut [f32],
        add_rows: impl FnOnce(&mut [f32]) -> usize,
    ) -> (&'a [f32], usize) {
        let size = KEY + spare.len();
        if word.len() > 4 * (KEY - 2) {
            spare.fill(0.0);
            let rows = add_rows(spare);
            return (spare, rows);
        }
        if self.slots.is_empty() {
            self.bits = (BYTES / 4 / size).max(2).ilog2();
            self.slots = vec![0; size << self.bits];
        }
        let slot = (hash.wrapping_mul(0x9e37_79b9) >> (32 - self.bits)) as usize;
        let (key, sum) = self.slots[slot * size..][..size].split_at_mut(KEY);
        let ([length, rows, text @ ..], sum) = (key, bytemuck::cast_slice_mut(sum)) else {
            unreachable!("a key has KEY values")
        };
        let text: &mut [u8] = &mut bytemuck::cast_slice_mut(text)[..word.len()];
        if *length as usize != word.len() || text != word {
            text.copy_from_slice(word);
            sum.fill(0.0);
            (*length, *rows) = (word.len() as u32, add_rows(sum) as u32);
        }
        (sum, *rows as usize)
    }
}
