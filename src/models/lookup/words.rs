//! Words by row and rows by word, laid out in memory as they are in a file, so that opening builds nothing.

use xxhash_rust::xxh3::xxh3_64;

use crate::base::array::Array;
use crate::base::error::{Error, Result};
use crate::base::memory::check_memory;
use crate::models::storage::container::{Container, Tensor};

const EMPTY: u32 = u32::MAX;

/// What a file calls a table's offsets, slots and text.
pub(crate) type TensorNames = [&'static str; 3];

const WORDS: TensorNames = ["word_offsets", "word_index", "words"];

/// A stored table is not checked when it is opened, so nothing here trusts its numbers.
#[derive(Clone)]
pub(crate) struct Words {
    /// Word `i` is `text[offsets[i]..offsets[i + 1]]`.
    text: Array<u8>,
    offsets: Array<u64>,
    /// Rows, by XXH3 with linear probing. Its length is a power of two.
    slots: Array<u32>,
}

impl Words {
    /// Fails on a word that comes twice.
    pub fn new(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut table = WordsBuilder::default();
        for (row, word) in words.into_iter().enumerate() {
            if let Some(first) = table.push(word.as_ref())? {
                return Err(Error::input(format!(
                    "rows {first} and {row} both have the word {:?}; give each word once",
                    word.as_ref()
                )));
            }
        }
        Ok(table.finish())
    }

    pub fn read(file: &Container) -> Result<Self> {
        Self::read_named(file, WORDS)
    }

    pub(crate) fn read_named(file: &Container, [offsets, slots, text]: TensorNames) -> Result<Self> {
        let words =
            Self { text: file.array(text)?, offsets: file.array(offsets)?, slots: file.array(slots)? };
        if words.offsets.is_empty() || !words.slots.len().is_power_of_two() {
            return Err(file.damaged("its word index has an impossible size"));
        }
        Ok(words)
    }

    pub fn tensors(&self) -> [Tensor<'_>; 3] {
        self.tensors_named(WORDS)
    }

    pub(crate) fn tensors_named(&self, [offsets, slots, text]: TensorNames) -> [Tensor<'_>; 3] {
        [
            Tensor::list(offsets, &self.offsets),
            Tensor::list(slots, &self.slots),
            Tensor::list(text, &self.text),
        ]
    }

    /// What a file takes for a table of `count` words that have `text` bytes together.
    pub fn file_bytes(count: usize, text: usize) -> usize {
        text + size_of::<u64>() * (count + 1) + size_of::<u32>() * (2 * count).next_power_of_two()
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The word of a row below [`len`](Self::len).
    pub fn get(&self, row: usize) -> &str {
        bytes_of(&self.text, &self.offsets, row)
            .and_then(|bytes| str::from_utf8(bytes).ok())
            .unwrap_or("\u{fffd}")
    }

    pub fn find(&self, word: &str) -> Option<usize> {
        self.finder()(word)
    }

    /// [`find`](Self::find) for many words. It looks up the table's arrays only once.
    pub fn finder(&self) -> impl Fn(&str) -> Option<usize> {
        let (text, offsets, slots) = (&*self.text, &*self.offsets, &*self.slots);
        move |word| probe(text, offsets, slots, word.as_bytes()).ok()
    }
}

fn bytes_of<'a>(text: &'a [u8], offsets: &[u64], row: usize) -> Option<&'a [u8]> {
    text.get(*offsets.get(row)? as usize..*offsets.get(row + 1)? as usize)
}

/// The row of `word`, or else the slot where it belongs.
fn probe(text: &[u8], offsets: &[u64], slots: &[u32], word: &[u8]) -> Result<usize, usize> {
    let start = xxh3_64(word) as usize;
    for step in 0..slots.len() {
        let slot = start.wrapping_add(step) & (slots.len() - 1);
        match slots[slot] {
            EMPTY => return Err(slot),
            row if bytes_of(text, offsets, row as usize) == Some(word) => return Ok(row as usize),
            _ => {}
        }
    }
    // Only a damaged table is full.
    Err(0)
}

/// Builds [`Words`] a word at a time.
pub(crate) struct WordsBuilder {
    text: Vec<u8>,
    offsets: Vec<u64>,
    slots: Vec<u32>,
}

impl Default for WordsBuilder {
    fn default() -> Self {
        Self { text: Vec::new(), offsets: vec![0], slots: vec![EMPTY; 2] }
    }
}

impl WordsBuilder {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Adds a word, or gives the row that already has it.
    pub fn push(&mut self, word: &str) -> Result<Option<usize>> {
        let row = self.len();
        let slot = match probe(&self.text, &self.offsets, &self.slots, word.as_bytes()) {
            Ok(first) => return Ok(Some(first)),
            Err(slot) => slot,
        };
        if row == EMPTY as usize {
            return Err(Error::limit(format!("a model holds at most {EMPTY} words; use fewer")));
        }
        self.text.extend(word.as_bytes());
        self.offsets.push(self.text.len() as u64);
        self.slots[slot] = row as u32;
        if 2 * self.len() > self.slots.len() {
            // The slots double now, and the words' text and offsets before they do so again.
            let bytes = 8 * self.slots.len() + self.text.len() + 8 * self.offsets.len();
            check_memory(&format!("a list of more than {row} words"), bytes as u128)?;
            self.grow();
        }
        Ok(None)
    }

    /// Rows are inserted in order, so the same words always give the same table.
    fn grow(&mut self) {
        self.slots = vec![EMPTY; 2 * self.slots.len()];
        let mask = self.slots.len() - 1;
        for (row, ends) in self.offsets.windows(2).enumerate() {
            let mut slot = xxh3_64(&self.text[ends[0] as usize..ends[1] as usize]) as usize & mask;
            while self.slots[slot] != EMPTY {
                slot = (slot + 1) & mask;
            }
            self.slots[slot] = row as u32;
        }
    }

    pub fn finish(self) -> Words {
        Words { text: self.text.into(), offsets: self.offsets.into(), slots: self.slots.into() }
    }
}
