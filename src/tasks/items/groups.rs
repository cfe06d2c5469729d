//! Groups the events of a log that is in any order, and may be larger than memory.
//!
//! Events are dealt into buckets on disk by the hash of their group, and then each bucket is sorted in memory.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_128;

use super::time::Correction;
use crate::base::error::Result;
use crate::base::memory::reserve;
use crate::base::{pipeline, threads};
use crate::text::vocab::temporary::Temporary;

/// With more, their blocks would not stay in the cache.
const BUCKETS: usize = 256;

/// How many records a bucket collects before it writes them.
const BLOCK: usize = 1024;

/// The most records that are sorted at once, unless one bucket has more.
const WAVE: usize = 1 << 20;

const SORTING: &str = "sorting the log's largest groups";

/// An event. Its numbers are kept in parts, so that it has no padding.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    /// A hash of the group's name. Among a billion groups, the chance that any two share one is 1 in 10¹¹.
    pub group: [u32; 3],
    time: [u32; 3],
    pub item: u32,
}

/// Makes every time positive.
const TIME_BIAS: i128 = 1 << 95;

/// The lowest 96 bits, with the highest part first.
#[inline]
fn parts(value: u128) -> [u32; 3] {
    [(value >> 64) as u32, (value >> 32) as u32, value as u32]
}

#[inline]
fn joined([high, middle, low]: [u32; 3]) -> u128 {
    u128::from(high) << 64 | u128::from(middle) << 32 | u128::from(low)
}

impl Record {
    #[inline(always)]
    pub fn new(group: &str, time: i128, item: u32) -> Self {
        Self { group: parts(xxh3_128(group.as_bytes())), time: parts((time + TIME_BIAS) as u128), item }
    }

    #[inline]
    pub fn time(&self) -> i128 {
        joined(self.time) as i128 - TIME_BIAS
    }
}

#[derive(Default)]
struct Bucket {
    /// Where its full blocks start in the file.
    written: Vec<u64>,
    rest: Vec<Record>,
}

impl Bucket {
    fn len(&self) -> usize {
        self.written.len() * BLOCK + self.rest.len()
    }

    fn sorted(&self, file: &Temporary, corrected: Option<Correction>) -> Result<Vec<Record>> {
        let mut records = reserve(SORTING, 1, self.len())?;
        records.resize(self.written.len() * BLOCK, Record::zeroed());
        for (&start, block) in self.written.iter().zip(records.chunks_mut(BLOCK)) {
            file.read(start, bytemuck::cast_slice_mut(block))?;
        }
        records.extend(&self.rest);
        if let Some(corrected) = corrected {
            records
                .iter_mut()
                .for_each(|record| record.time = parts((corrected(record.time()) + TIME_BIAS) as u128));
        }
        // The hash's bits after the bucket's deal the records into runs, few of which have more than one group.
        let bits = records.len().max(2).ilog2().min(u32::BITS - BUCKETS.ilog2());
        let run_of = |record: &Record| (record.group[0] << BUCKETS.ilog2() >> (u32::BITS - bits)) as usize;
        let mut next = vec![0; (1 << bits) + 1];
        records.iter().for_each(|record| next[run_of(record) + 1] += 1);
        (1..next.len()).for_each(|run| next[run] += next[run - 1]);
        let mut sorted = reserve(SORTING, 1, records.len())?;
        sorted.resize(records.len(), Record::zeroed());
        for record in &records {
            let at = &mut next[run_of(record)];
            sorted[*at] = *record;
            *at += 1;
        }
        for run in sorted.chunk_by_mut(|a, b| run_of(a) == run_of(b)) {
            run.sort_by_key(|record| (joined(record.group), joined(record.time)));
        }
        Ok(sorted)
    }
}

/// Some whole groups.
pub(super) struct SortedGroups {
    records: Vec<Record>,
    gap: i128,
}

impl SortedGroups {
    pub fn iter(&self) -> impl Iterator<Item = &[Record]> {
        self.records.chunk_by(|a, b| joined(a.group) == joined(b.group) && b.time() - a.time() <= self.gap)
    }
}

pub(super) struct Groups {
    file: Temporary,
    length: u64,
    buckets: Vec<Bucket>,
    /// A longer pause than this cuts a group in two.
    gap: i128,
    /// Corrects the times, where only the end of the log has shown how to read them.
    pub corrected: Option<Correction>,
}

impl Groups {
    pub fn new(temp_dir: &Path, gap: Option<i128>) -> Result<Self> {
        let buckets = std::iter::repeat_with(Bucket::default).take(BUCKETS).collect();
        Ok(Self {
            file: Temporary::new(temp_dir)?,
            length: 0,
            buckets,
            gap: gap.unwrap_or(i128::MAX),
            corrected: None,
        })
    }

    #[inline]
    pub fn push(&mut self, record: Record) -> Result<()> {
        let bucket = &mut self.buckets[(record.group[0] >> (u32::BITS - BUCKETS.ilog2())) as usize];
        bucket.rest.push(record);
        if bucket.rest.len() == BLOCK {
            self.file.write(self.length, bytemuck::cast_slice(&bucket.rest))?;
            bucket.written.push(self.length);
            self.length += size_of_val(&bucket.rest[..]) as u64;
            bucket.rest.clear();
        }
        Ok(())
    }

    /// Calls `each` with every group, in the order of their hashes. A group's events are in the order of their times,
    /// and where those tie, of their rows.
    pub fn for_each(self, mut each: impl FnMut(&[Record]) -> Result<()>) -> Result<()> {
        self.map(|groups| groups, |groups| groups.iter().try_for_each(&mut each))
    }

    /// Has `work` done on the groups on all threads, and calls `take` with its results in the order of the groups.
    pub fn map<T: Send>(
        self,
        work: impl Fn(SortedGroups) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut buckets = self.buckets.into_iter().peekable();
        let gap = self.gap;
        let next_wave = || {
            let Some(first) = buckets.next() else { return Ok(None) };
            let mut records = first.len();
            let mut wave = vec![first];
            while let Some(bucket) = buckets.next_if(|bucket| records + bucket.len() <= WAVE) {
                records += bucket.len();
                wave.push(bucket);
            }
            Ok(Some(wave))
        };
        let done = |bucket: &Bucket| {
            bucket.sorted(&self.file, self.corrected).map(|records| work(SortedGroups { records, gap }))
        };
        pipeline::run(
            next_wave,
            |wave| threads::try_map(wave, done),
            |_, results| results.into_iter().try_for_each(&mut take),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_that_went_through_the_file_come_back_whole_and_in_order() {
        let mut groups = Groups::new(&std::env::temp_dir(), None).unwrap();
        let events = 3 * (2 * BLOCK as u32 + 6);
        // Times fall, and tie in pairs within each group.
        let time = |row: u32| 100 - i128::from(row / 6);
        (0..events).for_each(|row| groups.push(Record::new(&(row % 3).to_string(), time(row), row)).unwrap());
        let mut found = Vec::new();
        let collect = |group: &[Record]| {
            found.push(Vec::from_iter(group.iter().map(|record| record.item)));
            Ok(())
        };
        groups.for_each(collect).unwrap();
        found.sort();
        let expected = [0, 1, 2].map(|first| {
            let mut rows = Vec::from_iter((first..events).step_by(3));
            rows.sort_by_key(|&row| time(row));
            rows
        });
        assert_eq!(found, expected);
    }
}
