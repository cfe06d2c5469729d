//! A corpus as one stream of word ids, in a temporary file.

use std::path::Path;

use memmap2::Mmap;

use super::temporary::Temporary;
use super::{BREAK, GAP};
use crate::base::error::Result;

/// Word ids, with [`BREAK`] after each sentence and one more at the end.
pub(crate) struct WordIds {
    map: Mmap,
    /// Held-out text starts here.
    pub trained: usize,
}

impl WordIds {
    /// No ids but the last break.
    pub fn none(folder: &Path) -> Result<Self> {
        Written::default().map(Temporary::new(folder)?)
    }

    pub fn all(&self) -> &[u32] {
        bytemuck::cast_slice(&self.map)
    }
}

/// What is left out of a stream.
#[derive(Clone, Copy)]
pub(crate) struct Omit {
    pub gaps: bool,
    pub empty_sentences: bool,
}

impl Omit {
    /// Replaces each id by its entry in `new_ids`. The last entry is for breaks, and the one before it for gaps.
    pub fn translate(self, ids: &mut Vec<u32>, new_ids: &[u32]) {
        let words = new_ids.len() - 2;
        let mut kept = 0;
        for at in 0..ids.len() {
            ids[kept] = new_ids[(ids[at] as usize).min(words + usize::from(ids[at] == BREAK))];
            kept += usize::from(ids[kept] != GAP || !self.gaps);
        }
        ids.truncate(kept);
        if self.empty_sentences {
            ids.dedup_by(|next, id| *id == BREAK && *next == BREAK);
        }
    }
}

/// Writes [`WordIds`] a piece at a time.
pub(crate) struct IdWriter<'a> {
    file: &'a Temporary,
    omit: Omit,
    last: u32,
    written: Written,
}

/// How many ids have been written, and how many of those are not held out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Written {
    length: usize,
    trained: usize,
}

impl<'a> IdWriter<'a> {
    pub fn new(file: &'a Temporary, omit: Omit) -> Self {
        Self { file, omit, last: BREAK, written: Written::default() }
    }

    /// Held-out text is not `trained`, and comes last.
    pub fn push(&mut self, mut ids: &[u32], trained: bool) -> Result<()> {
        if self.omit.empty_sentences && self.last == BREAK {
            ids = ids.strip_prefix(&[BREAK]).unwrap_or(ids);
        }
        self.last = ids.last().copied().unwrap_or(self.last);
        self.file.write(4 * self.written.length as u64, bytemuck::cast_slice(ids))?;
        self.written.length += ids.len();
        if trained {
            self.written.trained = self.written.length;
        }
        Ok(())
    }

    pub fn finish(self) -> Written {
        self.written
    }
}

impl Written {
    /// Maps the ids. `file` is the one that they were written to.
    pub fn map(self, file: Temporary) -> Result<WordIds> {
        Ok(WordIds { map: file.into_map(4 * self.length as u64)?, trained: self.trained })
    }
}
