//! How a search is split between threads, and when it stays on the caller's.

use std::ops::Range;

use super::top_k::TopK;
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
    in_parts(count, (count.saturating_mul(bytes) / TASK_BYTES).min(4 * threads::count()), each)
}

fn in_parts<T: Send>(count: usize, parts: usize, each: impl Fn(Range<usize>) -> T + Send + Sync) -> Vec<T> {
    let size = count.div_ceil(parts.max(1)).max(1);
    threads::map((0..count).step_by(size).map(|start| start..count.min(start + size)), each)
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
    /// For each query in order, what `finish` makes of its best rows.
    ///
    /// `start` gives a query's empty list. `scan` gets a range of queries, a range of rows and those queries' lists, and
    /// offers the rows to the lists in rising order.
    pub fn run<T: Send>(
        self,
        start: impl Fn(usize) -> TopK + Sync,
        scan: impl Fn(Range<usize>, Range<usize>, &mut [TopK]) + Sync,
        finish: impl Fn(usize, TopK) -> T + Sync,
    ) -> Vec<T> {
        let groups = self.queries.div_ceil(self.group);
        let firsts = (0..self.queries).step_by(self.group);
        let finished = threads::map(firsts, |first| {
            let queries = first..self.queries.min(first + self.group);
            let empty = || Vec::from_iter(queries.clone().map(&start));
            // A row is read once for all queries, and each of them adds about a quarter of that cost.
            let bytes = self.rows * self.row_bytes * queries.len().div_ceil(4);
            // The rows are split only where the groups are too few to keep every thread busy.
            let shards = (bytes / TASK_BYTES).min(threads::count().div_ceil(groups));
            let shards = in_parts(self.rows, shards, |rows| {
                let mut best = empty();
                scan(queries.clone(), rows, &mut best);
                best
            });
            let merged = shards.into_iter().reduce(|mut all, more| {
                all.iter_mut().zip(more).for_each(|(all, more)| all.merge(more));
                all
            });
            let best = queries.clone().zip(merged.unwrap_or_else(empty));
            Vec::from_iter(best.map(|(query, best)| finish(query, best)))
        });
        finished.into_iter().flatten().collect()
    }
}
