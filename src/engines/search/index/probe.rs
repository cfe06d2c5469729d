//! One query's way through an index.
//!
//! It goes in rounds, each over more partitions than the last, nearest first. After each round the most promising rows
//! are scored in full. That raises the *bar*, the score of the last result so far, which rules out further partitions
//! and rows.

use super::sketch::{BLOCK, QueryTables, SketchScan, block_words};
use super::vectors::{Dots, GROUP, Vectors};
use super::{NEAREST, SearchIndex, Tuning};
use crate::engines::algebra::lanes::{SIMD, vectorised};
use crate::engines::search::codes::Values;
use crate::engines::search::exact;
use crate::engines::search::request::{RankedRows, Request};
use crate::engines::search::rows::inverse;
use crate::engines::search::top_k::RankKey;

/// Rows just above the bar are missed most often, so a threshold's cosine distance is multiplied by this to give the bar.
const THRESHOLD_ROOM: f32 = 1.1;

/// A cosine in `f32` is within this of the exact one.
const ROUNDING: f32 = 1e-5;

/// Keeps the entries after the first `done` that are better than `limit`. It has no branch, which would be mispredicted.
fn keep_better(list: &mut Vec<RankKey>, done: usize, limit: RankKey) {
    let entries = &mut list[..];
    let mut kept = 0;
    for place in done..entries.len() {
        let entry = entries[place];
        entries[kept] = entry;
        kept += usize::from(entry < limit);
    }
    list.truncate(kept);
}

/// Moves the best `count` of a list to its front, and returns how many that is.
fn best_first(list: &mut [RankKey], count: usize) -> usize {
    if count < list.len() {
        list.select_nth_unstable(count);
    }
    count.min(list.len())
}

/// The cosine distance that [`Tuning::reach`] multiplies. Results that lie close together do not make it less than the
/// nearest centroid's, since a partition's edge may run between them.
pub(super) fn radius(bar: f32, nearest_centroid: f32) -> f32 {
    (1.0 - bar.min(nearest_centroid)).max(ROUNDING)
}

/// The memory for answering a request's queries, one after the other.
pub(super) struct Probe<'a> {
    request: &'a Request<'a>,
    vectors: Vectors<'a>,
    centroids: &'a [f32],
    starts: &'a [u32],
    blocks: &'a [u64],
    rows: &'a [[u32; BLOCK]],
    tuning: Tuning,
    /// The index is tuned to the tenth result's score, so a search for fewer looks as far.
    k: usize,
    bar: f32,
    tables: QueryTables,
    /// The partitions that are yet to be scanned, each with its centroid's cosine. A key's row is the partition's number.
    partitions: Vec<RankKey>,
    /// The rows that are yet to be scored in full, with their raised estimates.
    candidates: Vec<RankKey>,
    best: Vec<RankKey>,
    buffer: Vec<f32>,
}

impl<'a> Probe<'a> {
    pub fn new(index: &'a SearchIndex, vectors: Vectors<'a>, request: &'a Request<'a>) -> Self {
        Self {
            request,
            vectors,
            centroids: &index.centroids,
            starts: &index.starts,
            blocks: &index.blocks,
            rows: index.rows.as_chunks().0,
            tuning: index.tuning,
            k: request.k.max(NEAREST),
            bar: 0.0,
            tables: QueryTables::new(vectors.dim),
            partitions: Vec::with_capacity(index.partitions()),
            candidates: Vec::with_capacity(1024),
            best: Vec::with_capacity(256),
            buffer: vec![0.0; GROUP * vectors.dim],
        }
    }

    /// `query` has length 1.
    pub fn answer(&mut self, query: &[f32]) -> RankedRows {
        self.bar = self
            .request
            .threshold
            .map_or(f32::NEG_INFINITY, |least| 1.0 - THRESHOLD_ROOM * (1.0 - least) - ROUNDING);
        self.best.clear();
        vectorised!(self.tables.fill(query));
        let partitions = self.starts.len() - 1;
        for first in (0..partitions).step_by(GROUP) {
            let rows = std::array::from_fn(|place| (first + place).min(partitions - 1));
            let cosines = SIMD.run(Dots {
                query,
                values: Values::Floats(self.centroids),
                rows,
                buffer: &mut self.buffer,
            });
            let scored = cosines.iter().zip(first..partitions);
            self.partitions.extend(scored.map(|(&cosine, number)| RankKey::new(cosine, number as u32)));
        }
        let nearest = self.partitions.iter().min().map_or(0.0, |partition| partition.score());

        let batch = self.k.min(self.vectors.len()).next_multiple_of(GROUP);
        let mut round = 1;
        while !self.partitions.is_empty() {
            let count = best_first(&mut self.partitions, round);
            for place in 0..count {
                self.scan(self.partitions[place], self.partitions[..count].get(place + 1).copied());
            }
            self.refine(query, batch);
            let least = 1.0 - self.tuning.reach * radius(self.bar, nearest);
            keep_better(&mut self.partitions, count, RankKey::new(least, u32::MAX));
            round *= 4;
        }
        let mut count = batch;
        while !self.candidates.is_empty() {
            self.refine(query, count);
            count = count.saturating_mul(2);
        }

        let mut scored = Vec::with_capacity(self.best.len());
        vectorised! {
            for found in &self.best {
                let values = self.vectors.values.row(found.row() as usize, &mut self.buffer[..query.len()]);
                scored.push((found.row(), exact::score(self.request.scoring, query, values) as f32));
            }
        }
        self.request.rank(scored)
    }

    /// A partition's blocks that have rows in the scope, and those blocks' rows.
    fn contents(&self, partition: RankKey) -> (&'a [u64], &'a [[u32; BLOCK]]) {
        let first = self.starts[partition.row() as usize] as usize;
        let mut rows = &self.rows[first..self.starts[partition.row() as usize + 1] as usize];
        let scope = self.request.scope.len();
        if scope < self.vectors.len() {
            rows = &rows[..rows.partition_point(|block| (block[0] as usize) < scope)];
        }
        let words = block_words(self.vectors.dim);
        (&self.blocks[first * words..][..rows.len() * words], rows)
    }

    /// Adds a partition's promising rows to the candidates.
    fn scan(&mut self, partition: RankKey, next: Option<RankKey>) {
        let (blocks, rows) = self.contents(partition);
        let scope = self.request.scope.len();
        SIMD.run(SketchScan {
            tables: &self.tables,
            blocks,
            next: next.map_or(&[], |next| self.contents(next).0),
            cosine: partition.score(),
            slack: self.tuning.slack,
            bar: self.bar,
            found: |place: usize, estimate| {
                let row = rows.as_flattened()[place];
                if (row as usize) < scope {
                    self.candidates.push(RankKey::new(estimate, row));
                }
            },
        });
    }

    /// Scores the best `count` candidates in full, raises the bar, and drops the candidates that fall below it.
    fn refine(&mut self, query: &[f32], count: usize) {
        let count = best_first(&mut self.candidates, count);
        let chosen = &self.candidates[..count];
        let vectors = self.vectors;
        let prefetch = |first| {
            chosen.iter().skip(first).take(GROUP).for_each(|next| vectors.prefetch(next.row() as usize))
        };
        prefetch(0);
        for (number, group) in chosen.chunks(GROUP).enumerate() {
            prefetch((number + 1) * GROUP);
            let rows = std::array::from_fn(|place| group[place.min(group.len() - 1)].row() as usize);
            let dots = SIMD.run(Dots { query, values: vectors.values, rows, buffer: &mut self.buffer });
            for (&row, dot) in rows[..group.len()].iter().zip(dots) {
                let cosine = dot * inverse(vectors.norms[row]);
                if cosine >= self.bar {
                    self.best.push(RankKey::new(cosine, row as u32));
                }
            }
        }
        if self.best.len() >= self.k {
            self.bar = self.best.select_nth_unstable(self.k - 1).1.score();
            self.best.truncate(self.k);
        }
        keep_better(&mut self.candidates, count, RankKey::new(self.bar, 0));
    }
}
