//! Checks before the allocations that a caller's input sizes. In Rust, a failed allocation aborts the interpreter.

use crate::error::{Error, Result, size};
use crate::matrix::check_memory;

/// About what a string costs beside its text: its place in a list, and the allocator's bookkeeping.
const STRING_OVERHEAD: usize = 64;

/// About what Python takes for a search result: a tuple of a word and its score.
pub const BYTES_PER_HIT: usize = 160;

/// An empty vector with capacity for `rows` × `width` values, or an error that gives their size.
pub fn reserve<T>(what: &str, rows: usize, width: usize) -> Result<Vec<T>> {
    let (bytes, mut values) = (rows as u128 * width as u128 * size_of::<T>() as u128, Vec::new());
    check_memory(what, bytes)?;
    values.try_reserve_exact(rows.saturating_mul(width)).map_err(|_| {
        let size = size(bytes);
        Error::limit(format!("{what} needs {size} of memory, and the system refuses it; give less at a time"))
    })?;
    Ok(values)
}

/// Fails unless `count` items of `bytes` each can be allocated now.
pub fn check_available(what: &str, count: usize, bytes: usize) -> Result<()> {
    // The compiler would remove an allocation that nothing uses.
    reserve::<u8>(what, count, bytes).map(|trial| drop(std::hint::black_box(trial)))
}

/// Counts the memory of a copy that is made an item at a time, and checks for more before the copy grows into it.
pub struct MemoryMeter<'a> {
    pub name: &'a str,
    bytes: usize,
    next_check: usize,
}

impl<'a> MemoryMeter<'a> {
    /// For a copy of the argument `name`.
    pub fn new(name: &'a str) -> Self {
        Self { name, bytes: 0, next_check: 1 << 20 }
    }

    pub fn copy(&mut self, text: &str) -> Result<String> {
        self.add(text.len()).map(|()| text.into())
    }

    /// Counts a string of `length` bytes, which the caller is about to copy.
    pub fn add(&mut self, length: usize) -> Result<()> {
        self.bytes += length + STRING_OVERHEAD;
        if self.bytes < self.next_check {
            return Ok(());
        }
        // The check asks for twice the growth up to the next one, since a list doubles its capacity.
        self.next_check = self.bytes + self.bytes / 2;
        check_available(&format!("copying more of {}", self.name), 1, self.bytes)
    }
}
