//! A worker's own rows.

use super::rows::RowPointer;
use crate::base::matrix::Shared;

#[derive(Clone, Copy)]
pub(super) struct Scratch<'a> {
    pub rows: Shared<'a>,
    pub most_inputs: usize,
    pub ring: usize,
}

impl Scratch<'_> {
    pub const FIXED: usize = 4;

    /// Takes the changes of frozen rows, and is never read.
    #[inline(always)]
    pub fn sink(self) -> RowPointer {
        self.rows.row(0)
    }

    /// A row of zeros, which is never written.
    #[inline(always)]
    pub fn zeros(self) -> RowPointer {
        self.rows.row(1)
    }

    /// CBOW's mean, for each of two centres.
    #[inline(always)]
    pub fn means(self) -> [RowPointer; 2] {
        [self.rows.row(2), self.rows.row(3)]
    }

    /// Stands in for a frozen input during one step.
    #[inline(always)]
    pub fn stand_in(self, input: usize) -> RowPointer {
        self.rows.row(Self::FIXED + input)
    }

    /// The vector of a word with subwords, as it is and as it was when the window reached it.
    #[inline(always)]
    pub fn ring(self, at: usize) -> (RowPointer, RowPointer) {
        let slot = Self::FIXED + self.most_inputs + 2 * (at % self.ring);
        (self.rows.row(slot), self.rows.row(slot + 1))
    }
}
