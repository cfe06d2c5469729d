//! Reads a table on all threads.
//!
//! Most rows of a log or a graph need no care: they are one line each, and their cells can be borrowed. Such rows are cut
//! into blocks, each block is read into a part on some thread, and the parts are joined in the order of the rows. A block
//! stops at the first row that needs care. The blocks after it are dropped, since that row may reach into them.

use super::row::{Roles, RowSource, RowView};
use crate::base::error::Result;
use crate::base::threads;
use crate::text::input::lines::LineReader;

/// About the bytes of a block of text. Its part stays in the cache.
const BLOCK_BYTES: usize = 256 << 10;

/// The most blocks that are read at once, for each thread.
const BLOCKS_PER_THREAD: usize = 4;

/// How many rows are read between two reports of progress.
const REPORT_EVERY: u64 = 1 << 16;

/// What a job makes of a table's rows. The result and the first error are those of reading the rows one by one.
pub(crate) trait RowReader: Sync {
    /// What some consecutive rows give.
    type Part: Send;

    const ROLES: Roles;

    /// An empty part, for rows that follow those that have been joined.
    fn part(&self) -> Self::Part;

    fn read(&self, row: &RowView, part: &mut Self::Part) -> Result<()>;

    /// Takes the part's rows, and leaves it as a new one would be. Returns whether these rows may have changed how later
    /// ones are read, as a log's first time does. The parts that were read meanwhile are then read again.
    fn join(&mut self, part: &mut Self::Part) -> Result<bool>;

    /// Does the work that `join` has put off. It is called while other threads read on, and after the last `join`.
    fn catch_up(&self) -> Result<()> {
        Ok(())
    }
}

/// How much has been read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub rows: u64,
    /// The bytes of the cells.
    pub bytes: u64,
}

/// Is told the bytes and the rows so far.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64, u64) -> Result<()> + Sync);

impl Tally {
    /// Adds a part's tally and resets it. Now and then it reports the sum.
    pub fn take(&mut self, part: &mut Self, progress: Progress) -> Result<()> {
        let Self { rows, bytes } = std::mem::take(part);
        let is_due = self.rows % REPORT_EVERY + rows >= REPORT_EVERY;
        self.rows += rows;
        self.bytes += bytes;
        if is_due { progress(self.bytes, self.rows) } else { Ok(()) }
    }
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(&RowView) -> Result<()>;

/// Visits consecutive rows, up to the first that needs care.
pub(super) type Block<'a> = Box<dyn FnOnce(Visit) -> Result<Visited> + Send + 'a>;

/// The rows that a block has visited.
pub(super) struct Visited {
    pub rows: usize,
    /// Their bytes, in a file of text.
    pub bytes: usize,
    /// Whether they are all of the block's rows.
    pub is_whole: bool,
}

/// Up to `count` blocks of the next whole lines, each with the number of lines in the blocks before it.
pub(super) fn of_lines(lines: &mut LineReader, count: usize) -> impl Iterator<Item = (usize, &str)> {
    let mut rest = lines.ahead(count * BLOCK_BYTES);
    let mut previous = "";
    let mut lines_above = 0;
    let next = move || {
        let end = memchr::memrchr(b'\n', &rest.as_bytes()[..rest.len().min(BLOCK_BYTES)])?;
        lines_above += memchr::memchr_iter(b'\n', previous.as_bytes()).count();
        (previous, rest) = rest.split_at(end + 1);
        Some((lines_above, previous))
    };
    std::iter::from_fn(next).take(count)
}

/// Gives the remaining rows of `source` to `reader`.
pub(super) fn read_rows<R: RowReader>(source: &mut dyn RowSource, reader: &mut R) -> Result<()> {
    let mut parts = vec![reader.part()];
    // This doubles while no block is dropped, so less work is lost than is kept.
    let mut count = 1;
    loop {
        if read_blocks(source, reader, count, &mut parts)? {
            count = (2 * count).min(BLOCKS_PER_THREAD * threads::count());
            continue;
        }
        count = 1;
        reader.catch_up()?;
        let Some(row) = source.next_row()? else { return Ok(()) };
        parts.truncate(1);
        row.visit(R::ROLES, &mut |row| reader.read(row, &mut parts[0]))?;
        reader.join(&mut parts[0])?;
    }
}

/// Reads up to `count` blocks, and returns whether more may follow at once. `parts` are empty ones, for reuse.
fn read_blocks<R: RowReader>(
    source: &mut dyn RowSource,
    reader: &mut R,
    count: usize,
    parts: &mut Vec<R::Part>,
) -> Result<bool> {
    let blocks = source.blocks(R::ROLES, count);
    if blocks.is_empty() {
        return Ok(false);
    }
    let work = blocks.into_iter().map(|block| (block, parts.pop().unwrap_or_else(|| reader.part())));
    let read = |(block, mut part): (Block, _)| (block(&mut |row| reader.read(row, &mut part)), part);
    let work = Vec::from_iter(work);
    let (caught_up, blocks) = match work.len() {
        // Among rows that need care a block is short, and not worth waking a thread.
        1 => (reader.catch_up(), threads::map(work, read)),
        _ => threads::parallel(|| rayon::join(|| reader.catch_up(), || threads::map(work, read))),
    };
    caught_up?;
    for (visited, mut part) in blocks {
        let visited = visited?;
        source.pass(&visited);
        if reader.join(&mut part)? || !visited.is_whole {
            *parts = vec![part];
            return Ok(false);
        }
        parts.push(part);
    }
    Ok(true)
}
