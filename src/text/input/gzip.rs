//! Writes gzip on all threads, as pigz does: blocks are deflated apart, and joined into one member.

use std::io::{self, Write};

use flate2::{Compress, Crc, FlushCompress};

use crate::base::threads;

/// Blocks start at multiples of this after the last flush, so the bytes do not depend on the number of threads.
const BLOCK: usize = 128 << 10;

/// How far back deflate looks for a match. Each block is given so much of what came before it.
const WINDOW: usize = 32 << 10;

/// On vectors as text, gzip's usual 6 takes 60% longer, and saves 1.5% of the size.
const LEVEL: u32 = 5;

/// Deflate, with no name, time or system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];

/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];

pub(super) struct GzipWriter<W> {
    out: W,
    /// The end of what has been compressed, and then what waits.
    text: Vec<u8>,
    /// Where in `text` the bytes that wait start.
    start: usize,
    /// How many bytes wait before they are compressed.
    batch: usize,
    crc: Crc,
}

impl<W: Write> GzipWriter<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(&HEADER)?;
        Ok(Self { out, text: Vec::new(), start: 0, batch: batch_bytes(), crc: Crc::new() })
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.compress_batch()?;
        self.out.write_all(&LAST_BLOCK)?;
        self.out.write_all(&self.crc.sum().to_le_bytes())?;
        self.out.write_all(&self.crc.amount().to_le_bytes())?;
        Ok(self.out)
    }

    fn compress_batch(&mut self) -> io::Result<()> {
        let text = &self.text;
        let blocks = threads::map((self.start..text.len()).step_by(BLOCK), |at| {
            deflate(&text[at.saturating_sub(WINDOW)..at], &text[at..text.len().min(at + BLOCK)])
        });
        blocks.into_iter().try_for_each(|block| self.out.write_all(&block?))?;
        self.crc.update(&text[self.start..]);
        self.text.drain(..self.text.len().saturating_sub(WINDOW));
        self.start = self.text.len();
        Ok(())
    }
}

impl<W: Write> Write for GzipWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.text.len() == self.start + self.batch {
            self.compress_batch()?;
        }
        let taken = bytes.len().min(self.start + self.batch - self.text.len());
        self.text.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.compress_batch()?;
        self.out.flush()
    }
}

/// Enough blocks that the threads seldom wait for the last.
fn batch_bytes() -> usize {
    8 * threads::count() * BLOCK
}

/// More memory than a [`GzipWriter`] takes.
pub(super) fn writer_bytes() -> u128 {
    4 * batch_bytes() as u128
}

/// Deflates a `block` so that it ends at a whole byte, where the next can follow.
fn deflate(before: &[u8], block: &[u8]) -> io::Result<Vec<u8>> {
    let mut deflater = Compress::new(flate2::Compression::new(LEVEL), false);
    deflater.set_dictionary(before)?;
    let mut packed = Vec::new();
    // The deflater has finished when it leaves room.
    while packed.len() == packed.capacity() {
        packed.reserve(block.len() + 1024);
        deflater.compress_vec(&block[deflater.total_in() as usize..], &mut packed, FlushCompress::Sync)?;
    }
    Ok(packed)
}
