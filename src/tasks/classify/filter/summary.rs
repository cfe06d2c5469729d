//! What a filter has done.

use std::collections::BTreeMap;

use serde::Serialize;

/// After this many warnings, the warnings of further files are left out. The files of a folder are usually alike.
const MAX_WARNINGS: usize = 10;

/// What [`Filter::run`](super::Filter::run) returns.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Filtered {
    /// How many files were filtered.
    pub files: usize,
    /// How many were left out because their outputs were there. Their rows are not counted.
    pub skipped_files: usize,
    /// How many rows were read.
    pub rows: u64,
    /// How many were written.
    pub kept: u64,
    /// How many rows got no label, because the classifier knows nothing in their texts. They are written only if every
    /// row is.
    pub unjudged: u64,
    /// The rows that were read and written for each label. A row counts for the label that it was kept for, or else for its likeliest.
    pub labels: BTreeMap<String, LabelCounts>,
    /// About how the files were read, and texts that were cut.
    pub warnings: Vec<String>,
}

/// One label's part of [`Filtered`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LabelCounts {
    /// How many rows got the label.
    pub rows: u64,
    /// How many of those were written.
    pub kept: u64,
}

impl Filtered {
    pub(super) fn add(&mut self, other: Self) {
        (self.files, self.rows, self.kept) =
            (self.files + other.files, self.rows + other.rows, self.kept + other.kept);
        self.unjudged += other.unjudged;
        for (label, counts) in other.labels {
            let sum = self.labels.entry(label).or_default();
            (sum.rows, sum.kept) = (sum.rows + counts.rows, sum.kept + counts.kept);
        }
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.extend(other.warnings);
            self.warnings.dedup();
        }
    }
}
