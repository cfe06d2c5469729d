//! Exact counts of a corpus whose shards are in different processes.
//!
//! A word that is rare in every shard may be common enough in all, so nothing is dropped before the sum. The words
//! go by hash into [`PARTS`](super::spill::PARTS), each of which can be summed by another process.

use super::count::{Counts, Selection, Sums};
use super::spill::Spill;
use crate::error::{Error, Result};

/// Every word of a shard's `part`: its count, its length and its text.
pub(crate) fn list(spill: &Spill, part: usize) -> Result<Vec<u8>> {
    let (mut sums, mut list) = (Sums::default(), Vec::new());
    spill.part(part, |entry| {
        sums.add(entry.word, entry.count.into());
        true
    })?;
    for (word, count) in sums.iter() {
        list.extend(count.to_le_bytes());
        list.extend((word.len() as u16).to_le_bytes());
        list.extend(word);
    }
    Ok(list)
}

/// The wanted words of a part, from each shard's [`list`] of it.
pub(crate) fn sum(lists: &[&[u8]], selection: &Selection) -> Result<Vec<u8>> {
    let mut sums = Sums::default();
    for mut list in lists.iter().copied() {
        while !list.is_empty() {
            let (count, rest) = list.split_first_chunk().ok_or_else(damaged)?;
            let (length, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
            let word;
            (word, list) = rest.split_at_checked(u16::from_le_bytes(*length).into()).ok_or_else(damaged)?;
            sums.add(word, u64::from_le_bytes(*count));
        }
    }
    serde_json::to_vec(&sums.select(selection)).map_err(|_| damaged())
}

/// The counts of the whole corpus, from the [`sum`] of each part.
pub(crate) fn gather(sums: &[&[u8]]) -> Result<Counts> {
    let mut all = Counts::default();
    for sum in sums {
        all.absorb(serde_json::from_slice(sum).map_err(|_| damaged())?, usize::MAX);
    }
    Ok(all)
}

fn damaged() -> Error {
    Error::input("a worker's counts cannot be read; install the same w2v on every machine")
}
