//! Fetching rows into the cache a line at a time, while the arithmetic on other rows runs.

use super::rows::RowPointer;
use crate::base::matrix::LINE;
use crate::base::simd::{prefetch, prefetch_to_read};

/// The plan's list of rows that are unlikely to be in the cache, and how far along it fetching is.
pub(super) struct Prefetcher<'a> {
    rows: &'a [RowPointer],
    /// A row that is in the cache, which stands in where there is nothing to fetch.
    idle: RowPointer,
    next: usize,
    limit: usize,
}

impl<'a> Prefetcher<'a> {
    pub fn new(rows: &'a [RowPointer], idle: RowPointer) -> Self {
        Self { rows, idle, next: 0, limit: 0 }
    }

    /// The rows before `needed` are in use already, and those from `limit` on would leave the cache again.
    #[inline(always)]
    pub fn keep_between(&mut self, needed: usize, limit: usize) {
        (self.next, self.limit) = (self.next.max(needed), limit.min(self.rows.len()));
    }

    /// The next rows to fetch.
    #[inline(always)]
    pub fn take<const N: usize>(&mut self) -> RowsToPrefetch<N> {
        let mut rows = [self.idle; N];
        for (at, row) in (self.next..).zip(&mut rows) {
            let listed = self.rows.as_ptr().wrapping_add(at);
            // SAFETY: the limit is within the list. A branch here could not be predicted.
            *row = unsafe { *std::hint::select_unpredictable(at < self.limit, listed, &raw const self.idle) };
        }
        self.next = (self.next + N).min(self.limit);
        RowsToPrefetch(rows)
    }
}

/// Rows that one pass over the columns fetches. Spread over the pass, their misses overlap with its
/// arithmetic, and not with each other.
#[derive(Clone, Copy)]
pub(super) struct RowsToPrefetch<const N: usize>(pub [RowPointer; N]);

impl<const N: usize> RowsToPrefetch<N> {
    /// Fetches the lines that start at column `k`, if any do.
    #[inline(always)]
    pub fn fetch(&self, k: usize) {
        if k.is_multiple_of(LINE) {
            for row in self.0 {
                prefetch(row.wrapping_add(k));
            }
        }
    }
}

/// Fetches a whole row at once, to be written.
#[inline(always)]
pub(super) fn fetch_row(row: RowPointer, width: usize) {
    let mut k = 0;
    while k < width {
        prefetch(row.wrapping_add(k));
        k += LINE;
    }
}

/// Prefetches a row that other cores go on reading.
#[inline(always)]
pub(super) fn fetch_row_to_read(row: RowPointer, width: usize) {
    (0..width).step_by(LINE).for_each(|k| prefetch_to_read(row.wrapping_add(k)));
}
