//! A log's groups in a temporary file, from which each epoch draws them anew.
//!
//! A group is a sequence of sets: the items that share a time. With no times it is one set. Each draw shuffles every set.

use std::path::Path;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::Rng;
use xxhash_rust::xxh3::Xxh3;

use super::groups::{Groups, SortedGroups};
use super::sample::Sample;
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::engines::aggregate::{SPAN, draws};
use crate::text::vocab::BREAK;
use crate::text::vocab::lists::Lists;
use crate::text::vocab::temporary::Temporary;
use crate::train::{SequenceSource, Sequences};

/// Marks an item that is in one set with the item before it.
pub(super) const TIED: u32 = 1 << 31;

/// A longer group is cut into pieces, so that no batch grows with the log.
const LONGEST: usize = 8 * SPAN;

/// Parts are written once they have so many ids together.
const WRITTEN_AT_ONCE: usize = 1 << 16;

struct StoredGroups {
    file: Temporary,
    /// Where each part starts, in ids, and where the last ends.
    starts: Vec<u64>,
}

impl Sequences for StoredGroups {
    fn parts(&self) -> usize {
        self.starts.len() - 1
    }

    fn draw(&self, part: usize, rng: &mut Xoshiro256PlusPlus) -> Result<Vec<u32>> {
        let mut ids = vec![0; (self.starts[part + 1] - self.starts[part]) as usize];
        self.file.read(4 * self.starts[part], bytemuck::cast_slice_mut(&mut ids))?;
        let mut set_start = 0;
        for at in 0..ids.len() {
            if ids[at] == BREAK {
                set_start = at + 1;
            } else if ids[at] & TIED == 0 {
                set_start = at;
            } else {
                ids[at] ^= TIED;
                let choices = (at - set_start + 1) as u64;
                ids.swap(at, set_start + ((u64::from(rng.next_u32()) * choices) >> 32) as usize);
            }
        }
        Ok(ids)
    }
}

struct ItemWriter {
    stored: StoredGroups,
    /// The ids that are not yet in the file, and how many are.
    ids: Vec<u32>,
    written: u64,
    digest: Xxh3,
}

impl ItemWriter {
    /// The last `held_out` items become breaks, which leaves the parts and the digest as they would be with none held out.
    fn push(&mut self, sequence: &[u32], held_out: usize) -> Result<()> {
        if self.part_length() + sequence.len() >= SPAN {
            self.end_part();
        }
        self.digest.update(bytemuck::cast_slice(sequence));
        self.digest.update(bytemuck::bytes_of(&BREAK));
        self.ids.extend(&sequence[..sequence.len() - held_out]);
        self.ids.extend(std::iter::repeat_n(BREAK, held_out + 1));
        if self.ids.len() >= WRITTEN_AT_ONCE { self.write() } else { Ok(()) }
    }

    fn end(&self) -> u64 {
        self.written + self.ids.len() as u64
    }

    fn part_length(&self) -> usize {
        (self.end() - self.stored.starts[self.stored.parts()]) as usize
    }

    fn end_part(&mut self) {
        if self.part_length() > 0 {
            self.stored.starts.push(self.end());
        }
    }

    fn write(&mut self) -> Result<()> {
        self.stored.file.write(4 * self.written, bytemuck::cast_slice(&self.ids))?;
        self.written = self.end();
        self.ids.clear();
        Ok(())
    }
}

/// The item of every event, and each group's sequence. Both have the items' `places`.
fn sequences_of(groups: &SortedGroups, places: &[u32]) -> (Vec<u32>, Lists) {
    let mut events = Vec::new();
    let mut sequences = Lists::new();
    let mut set = Vec::new();
    for group in groups.iter() {
        for tied in group.chunk_by(|a, b| a.time() == b.time()) {
            let start = events.len();
            events.extend(tied.iter().map(|event| places[event.item as usize]));
            // In a random order, so that a piece of a long set is a fair sample of it.
            set.clear();
            set.extend(
                events[start..]
                    .iter()
                    .map(|&item| (draws::bits(group[0].group[2].into(), item.into()), item)),
            );
            set.sort_unstable_by_key(|&(rank, _)| rank);
            set.dedup();
            let marked =
                set.iter().enumerate().map(|(at, &(_, item))| if at > 0 { item | TIED } else { item });
            sequences.items.extend(marked);
        }
        sequences.starts.push(sequences.items.len() as u64);
    }
    (events, sequences)
}

/// Stores the groups that have two items or more. `places` has each item's place among the `names`. Each group is offered to
/// the `sample`, which may hold out its end.
///
/// What is stored does not depend on the order of the log's rows.
pub(super) fn store(
    groups: Groups,
    (names, places): (Vec<String>, Vec<u32>),
    sample: &mut Sample,
    temp_dir: &Path,
    cancel: &Cancel,
) -> Result<SequenceSource> {
    let stored = StoredGroups { file: Temporary::new(temp_dir)?, starts: vec![0] };
    let mut writer = ItemWriter { stored, ids: Vec::new(), written: 0, digest: Xxh3::new() };
    let mut counts = vec![0; names.len()];
    let mut sequences = 0u64;
    let write = |(events, lists): (Vec<u32>, Lists)| {
        events.iter().for_each(|&item| counts[item as usize] += 1);
        for sequence in lists.starts.windows(2).map(|ends| &lists.items[ends[0] as usize..ends[1] as usize]) {
            if sequence.len() > 1 {
                for piece in sequence.chunks(sequence.len().div_ceil(sequence.len().div_ceil(LONGEST))) {
                    sequences += 1;
                    writer.push(piece, sample.offer(piece))?;
                }
            }
        }
        cancel.check()
    };
    groups.map(|groups| sequences_of(&groups, &places), write)?;
    writer.end_part();
    writer.write()?;
    let ItemWriter { stored, digest, .. } = writer;
    let length = (stored.starts[stored.parts()] as f64 / sequences.max(1) as f64 - 1.0).max(1.0);
    Ok(SequenceSource { sequences: Box::new(stored), names, counts, length, digest: digest.digest() })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand_xoshiro::rand_core::SeedableRng;

    use super::*;
    use crate::tasks::items::groups::Record;

    #[test]
    fn each_draw_shuffles_the_items_that_share_a_time_and_no_others() {
        let folder = std::env::temp_dir();
        let mut seen = BTreeMap::<_, i32>::new();
        let mut groups = Groups::new(&folder, None).unwrap();
        for (time, item) in [(9, 0), (5, 1), (5, 2), (5, 1), (5, 3), (1, 4)] {
            groups.push(Record::new("only", time, item)).unwrap();
        }
        let source = store(
            groups,
            (vec![String::new(); 5], (0..5).collect()),
            &mut Sample::new(5, false),
            &folder,
            &Cancel::default(),
        )
        .unwrap();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        (0..6000).for_each(|_| *seen.entry(source.sequences.draw(0, &mut rng).unwrap()).or_default() += 1);
        assert_eq!((seen.len(), source.counts), (6, vec![1, 2, 1, 1, 1]));
        for (ids, count) in seen {
            assert!(matches!(ids[..], [4, 1..=3, 1..=3, 1..=3, 0, BREAK]) && (count - 1000).abs() < 120);
        }
    }
}
