//! Device memory that is used again and again, so that a step of training need not ask the driver for any.
//!
//! All its users queue their work in one stream. So a range may be given out again as soon as the host has let go of
//! it: whatever is queued for its next user runs after the work of its last.

use std::ops::Range;

use bytemuck::Pod;

use super::buffer::Buffer;
use super::stream::Stream;
use crate::base::error::Result;

/// Every array in the pool starts at a multiple of this many bytes.
const ALIGNMENT: u64 = 256;
const FIRST_CHUNK: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct Pool {
    chunks: Vec<PoolChunk>,
}

struct PoolChunk {
    buffer: Buffer<u8>,
    free: FreeRanges,
}

impl Pool {
    /// A range of at least `bytes`. Where there is none, the pool at least doubles, if the device has room for that.
    pub fn take(&mut self, stream: &Stream, bytes: u64) -> Result<Range<u64>> {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        if let Some(range) = self.chunks.iter_mut().find_map(|chunk| chunk.free.take(bytes)) {
            return Ok(range);
        }
        let held: u64 = self.chunks.iter().map(|chunk| chunk.buffer.len() as u64).sum();
        let buffer = Buffer::<u8>::unwritten(stream, held.max(4 * bytes).max(FIRST_CHUNK) as usize)
            .or_else(|_| self.allocate(stream, bytes as usize))?;
        let start = buffer.raw();
        let end = buffer.raw() + buffer.len() as u64;
        self.chunks.push(PoolChunk { buffer, free: FreeRanges(Vec::from_iter(Some(start + bytes..end))) });
        Ok(start..start + bytes)
    }

    /// An allocation of its own. If the device has no room for it, the chunks that are not in use are freed first.
    pub fn allocate<T: Pod>(&mut self, stream: &Stream, len: usize) -> Result<Buffer<T>> {
        Buffer::unwritten(stream, len).or_else(|_| {
            self.chunks.retain(|chunk| chunk.free.bytes() < chunk.buffer.len() as u64);
            Buffer::unwritten(stream, len)
        })
    }

    /// Takes back a range that [`take`](Self::take) gave. It ignores any other.
    pub fn give_back(&mut self, range: Range<u64>) {
        let holds =
            |chunk: &&mut PoolChunk| range.start.wrapping_sub(chunk.buffer.raw()) < chunk.buffer.len() as u64;
        if let Some(chunk) = self.chunks.iter_mut().find(holds) {
            chunk.free.add(range);
        }
    }
}

/// Sorted, and no two touch.
struct FreeRanges(Vec<Range<u64>>);

impl FreeRanges {
    fn bytes(&self) -> u64 {
        self.0.iter().map(|free| free.end - free.start).sum()
    }

    /// The start of the first that is long enough.
    fn take(&mut self, bytes: u64) -> Option<Range<u64>> {
        let free = self.0.iter_mut().find(|free| free.end - free.start >= bytes)?;
        free.start += bytes;
        let taken = free.start - bytes..free.start;
        self.0.retain(|free| !free.is_empty());
        Some(taken)
    }

    fn add(&mut self, range: Range<u64>) {
        self.0.insert(self.0.partition_point(|free| free.start < range.start), range);
        self.0.dedup_by(|next, last| {
            let touches = last.end == next.start;
            last.end = if touches { next.end } else { last.end };
            touches
        });
    }
}

#[test]
fn ranges_that_come_back_in_any_order_join_again() {
    let mut free = FreeRanges(Vec::from_iter(Some(0..10)));
    let [a, b, c] = [2, 3, 5].map(|bytes| free.take(bytes).unwrap());
    assert_eq!([&a, &b, &c], [&(0..2), &(2..5), &(5..10)]);
    free.add(c);
    free.add(a);
    assert_eq!(free.take(6), None);
    free.add(b);
    assert_eq!(free.take(10), Some(0..10));
}
