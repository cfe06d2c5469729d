//! How a search is split between threads, and when it stays on the caller's.

use std::ops::Range;

use super::top_k::TopK;
use crate::base::error::Result;
use crate::base::threads;

/// Reading this many bytes takes about as long as waking another thread twice over.
const TASK_BYTES: usize = 2 << 20;

/// Calls `each` with consecutive parts of `0..count`, where an item costs as much as reading `bytes`. Little work is
/// one part, which runs on the caller's thread.
pub(crate) fn spread<T: Send>(
    count: usize,
    bytes: usize,
    each: impl Fn(Range<usize>) -> T + Send + Sync,
) -> Vec<T> {
    threads::map(ranges(count, tasks_for(count.saturating_mul(bytes), 4)), each)
}

/// How many tasks to make of work that costs as much as reading `bytes`, with at most `per_thread` for each thread.
fn tasks_for(bytes: usize, per_thread: usize) -> usize {
    // Counting the threads takes a system call.
    if bytes < 2 * TASK_BYTES { 1 } else { (bytes / TASK_BYTES).min(per_thread * threads::count()) }
}

/// `0..count` in at most this many parts.
pub(super) fn ranges(count: usize, parts: usize) -> impl Iterator<Item = Range<usize>> {
    let size = count.div_ceil(parts).max(1);
    (0..count).step_by(size).map(move |start| start..count.min(start + size))
}

/// The size of a search that scores every row for every query.
#[derive(Clone, Copy)]
pub(crate) struct FullScan {
    pub queries: usize,
    /// The most queries that the kernel takes at once.
    pub group: usize,
    pub rows: usize,
    /// The bytes that the kernel reads for a row.
    pub row_bytes: usize,
}

impl FullScan {
    /// How many parts the rows are split into for a group of `queries`. It is one where the groups keep every thread busy.
    pub(super) fn shards(self, queries: usize) -> usize {
        // A row is read once for all queries, and each of them adds about a quarter of that cost.
        let bytes = self.rows * self.row_bytes * queries.div_ceil(4);
        tasks_for(bytes, 1).div_ceil(self.queries.div_ceil(self.group))
    }

    /// For each query in order, what `finish` makes of its best rows.
    ///
    /// `start` gives a query's empty list. `scan` gets a range of queries, a range of rows and those queries' lists, and
    /// offers the rows to the lists in rising order.
    pub fn run<T: Send>(
        self,
        start: impl Fn(usize) -> TopK + Sync,
        scan: impl Fn(Range<usize>, Range<usize>, &mut [TopK]) + Sync,
        finish: impl Fn(usize, TopK) -> T + Sync,
    ) -> Result<Vec<T>> {
        let firsts = (0..self.queries).step_by(self.group);
        let finished = threads::try_map(firsts, |first| {
            let queries = first..self.queries.min(first + self.group);
            let empty = || Vec::from_iter(queries.clone().map(&start));
            let shards = threads::map(ranges(self.rows, self.shards(queries.len())), |rows| {
                let mut best = empty();
                scan(queries.clone(), rows, &mut best);
                best
            });
            let merged = shards.into_iter().reduce(|mut all, more| {
                all.iter_mut().zip(more).for_each(|(all, more)| all.merge(more));
                all
            });
            let best = queries.clone().zip(merged.unwrap_or_else(empty));
            Ok(Vec::from_iter(best.map(|(query, best)| finish(query, best))))
        })?;
        Ok(finished.into_iter().flatten().collect())
    }
}
