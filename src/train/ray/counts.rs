//! Exact counts of a corpus whose shards are in different processes.
//!
//! A word that is rare in every shard may be common enough in all, so nothing is dropped before the sum. The words
//! go by hash into [`PARTS`](crate::text::vocab::spill::PARTS), each of which can be summed by another process.

use crate::base::error::{Error, Result};
use crate::text::vocab::count::{Counts, Selection, WordCounter};
use crate::text::vocab::spill::{Spill, read_record, write_record};

/// Every word of a shard's `part` with its count, as a message.
pub(crate) fn list(spill: &Spill, part: usize) -> Result<Vec<u8>> {
    let mut sums = WordCounter::default();
    let mut list = Vec::new();
    spill.part(part, |entry| {
        sums.add(entry.word, entry.count.into());
        true
    })?;
    sums.iter().for_each(|(word, count)| write_record(&mut list, count, word));
    Ok(list)
}

/// The wanted words of a part, from each shard's [`list`] of it.
pub(crate) fn sum(lists: &[&[u8]], selection: &Selection) -> Result<Vec<u8>> {
    let mut sums = WordCounter::default();
    for mut list in lists.iter().copied() {
        while !list.is_empty() {
            let (count, word) = read_record(&mut list).ok_or_else(damaged)?;
            sums.add(word, count);
        }
    }
    serde_json::to_vec(&sums.select(selection)).map_err(|_| damaged())
}

/// The counts of the whole corpus, from the [`sum`] of each part.
pub(crate) fn gather(sums: &[&[u8]]) -> Result<Counts> {
    let mut all = Counts::default();
    for sum in sums {
        all.merge(serde_json::from_slice(sum).map_err(|_| damaged())?, usize::MAX);
    }
    Ok(all)
}

fn damaged() -> Error {
    Error::input("a worker's counts cannot be read; install the same w2v on every machine")
}
