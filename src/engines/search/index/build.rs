//! Building an index: spherical k-means on a sample, each row to its nearest centroid, and the rows' sketches.
//!
//! Every sum has a fixed order, so a seed gives the same index on any number of threads.

use std::sync::{Mutex, PoisonError};

use super::sketch::{self, BLOCK, Rotation, block_words};
use super::tune::{self, ExactSearch};
use super::vectors::Vectors;
use super::{SearchIndex, Tuning};
use crate::base::array::Array;
use crate::base::error::Result;
use crate::base::memory::{check_memory, reserve};
use crate::base::random::Random;
use crate::base::threads;
use crate::engines::algebra::lanes::{self, vectorised};
use crate::engines::algebra::product::{Operand, add_product_strided};

const ITERATIONS: usize = 8;

/// The centroids are fitted to at most this many rows for each.
const ROWS_PER_CENTROID: usize = 48;

/// How many rows are compared with the centroids as one piece of work.
const CHUNK: usize = 512;

/// Gets the share of a build that is done, from one thread at a time. Its error stops the build.
pub(crate) type OnProgress<'a> = &'a (dyn Fn(f64) -> Result<()> + Sync);

/// Counts the dot products that a build has done, and tells its listener their share of all.
pub(super) struct BuildProgress<'a> {
    done: Mutex<usize>,
    total: usize,
    listener: OnProgress<'a>,
}

impl BuildProgress<'_> {
    pub fn add(&self, products: usize) -> Result<()> {
        let mut done = self.done.lock().unwrap_or_else(PoisonError::into_inner);
        *done += products;
        (self.listener)((*done as f64 / self.total as f64).min(1.0))
    }
}

impl SearchIndex {
    /// An index that finds at least `recall` of the ten rows that `exact` finds.
    pub fn build(
        vectors: Vectors,
        exact: ExactSearch,
        recall: f64,
        seed: u64,
        listener: OnProgress,
    ) -> Result<Self> {
        let rows = vectors.len();
        let partitions = rows.isqrt().min(rows / (4 * BLOCK)).max(1);
        let sampled = rows.min(ROWS_PER_CENTROID * partitions);
        let sketches =
            (rows + BLOCK * partitions) as u128 * (8 * block_words(vectors.dim) / BLOCK + 12) as u128;
        check_memory("building the index", sketches + 4 * (sampled * vectors.dim) as u128)?;
        let total = (ITERATIONS * sampled + rows) * partitions + tune::products(rows);
        let progress = BuildProgress { done: Mutex::new(0), total, listener };

        let mut random = Random::new(seed);
        let sample = Vec::from_iter((0..sampled).map(|part| {
            let first = part * rows / sampled;
            first + random.below((part + 1) * rows / sampled - first)
        }));
        let centroids = fit(vectors, sample, partitions, &mut random, &progress)?;
        let homes = assign(vectors, &centroids, &progress)?;
        let (starts, members) = group(&homes, partitions);
        let mut index = Self {
            blocks: sketch_all(vectors, &centroids, &starts, &members)?,
            centroids: centroids.into(),
            starts: starts.into(),
            rows: members.into(),
            tuning: Tuning { recall, reached: 0.0, seed, reach: 0.0, slack: 0.0 },
        };
        tune::tune(&mut index, vectors, exact, &homes, &mut random, &progress)?;
        listener(1.0).map(|()| index)
    }
}

/// `count` centroids of length 1 for the `sample` of rows.
fn fit(
    vectors: Vectors,
    mut sample: Vec<usize>,
    count: usize,
    random: &mut Random,
    progress: &BuildProgress,
) -> Result<Vec<f32>> {
    let dim = vectors.dim;
    random.shuffle(&mut sample);
    let mut units = Vec::with_capacity(sample.len() * dim);
    vectors.push_units(sample, &mut units);
    let mut centroids = units[..count * dim].to_vec();
    for _ in 0..ITERATIONS {
        let homes =
            threads::map(units.chunks(CHUNK * dim), |units| nearest(units, &centroids, dim, progress));
        let homes = homes.into_iter().collect::<Result<Vec<_>>>()?;
        centroids.fill(0.0);
        for (unit, home) in units.chunks(dim).zip(homes.into_iter().flatten()) {
            lanes::add(&mut centroids[home as usize * dim..][..dim], unit);
        }
        for centroid in centroids.chunks_mut(dim) {
            // A centroid that no row chose starts again at some row.
            if !lanes::dot(centroid, centroid).is_normal() {
                centroid.copy_from_slice(&units[random.below(units.len() / dim) * dim..][..dim]);
            }
            let length = lanes::dot(centroid, centroid).sqrt();
            lanes::scale(centroid, 1.0 / length.max(f32::MIN_POSITIVE));
        }
    }
    Ok(centroids)
}

/// The partition of each row.
fn assign(vectors: Vectors, centroids: &[f32], progress: &BuildProgress) -> Result<Vec<u32>> {
    let chunks = threads::map((0..vectors.len()).step_by(CHUNK), |first| {
        let mut units = Vec::with_capacity(CHUNK * vectors.dim);
        vectors.push_units(first..vectors.len().min(first + CHUNK), &mut units);
        nearest(&units, centroids, vectors.dim, progress)
    });
    Ok(chunks.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// For each of the `units`, the first centroid with the largest cosine.
fn nearest(units: &[f32], centroids: &[f32], dim: usize, progress: &BuildProgress) -> Result<Vec<u32>> {
    let count = centroids.len() / dim;
    progress.add(units.len() / dim * count)?;
    // The sums start from 2, so that every sum is positive, and sorts as its bits do.
    let mut cosines = vec![2.0; units.len() / dim * count];
    add_product_strided(
        Operand::new(units, dim),
        Operand::new(centroids, dim).transposed(),
        &mut cosines,
        count,
    );
    let mut homes = Vec::with_capacity(units.len() / dim);
    vectorised! {
        for cosines in bytemuck::cast_slice::<f32, u32>(&cosines).chunks_exact(count) {
            let mut largest = 0;
            for &cosine in cosines {
                largest = largest.max(cosine);
            }
            let mut first = u32::MAX;
            for (number, &cosine) in cosines.iter().enumerate() {
                first = first.min(if cosine == largest { number as u32 } else { u32::MAX });
            }
            homes.push(first);
        }
    }
    Ok(homes)
}

/// [`SearchIndex::starts`] and [`SearchIndex::rows`] for rows with these partitions.
fn group(homes: &[u32], partitions: usize) -> (Vec<u32>, Vec<u32>) {
    let mut members = vec![Vec::new(); partitions];
    (0..).zip(homes).for_each(|(row, &home)| members[home as usize].push(row));
    let mut starts = vec![0];
    let mut rows = Vec::new();
    for members in members {
        rows.extend(members);
        rows.resize(rows.len().next_multiple_of(BLOCK), u32::MAX);
        starts.push((rows.len() / BLOCK) as u32);
    }
    (starts, rows)
}

/// [`SearchIndex::blocks`], which start on a cache line, as they do in a file.
fn sketch_all(vectors: Vectors, centroids: &[f32], starts: &[u32], rows: &[u32]) -> Result<Array<u64>> {
    let dim = vectors.dim;
    let words = block_words(dim);
    let rows = rows.as_chunks::<BLOCK>().0;
    let mut memory = reserve("the index", rows.len() + 1, words)?;
    memory.resize((rows.len() + 1) * words, 0u64);
    let first = memory.as_ptr().addr().wrapping_neg() % 64 / 8;

    let mut blocks = memory[first..].chunks_exact_mut(words).zip(rows);
    let sizes = starts.windows(2).map(|pair| (pair[1] - pair[0]) as usize);
    let partitions = sizes.map(|size| Vec::from_iter(blocks.by_ref().take(size)));
    threads::map(partitions.zip(centroids.chunks(dim)), |(blocks, centroid)| {
        let mut rotation = Rotation::new(dim);
        let centroid = rotation.apply(centroid).to_vec();
        let mut units = Vec::new();
        vectorised! {
            for (block, rows) in blocks {
                let rows = rows.iter().filter(|&&row| row != u32::MAX).map(|&row| row as usize);
                rows.clone().for_each(|row| vectors.prefetch(row));
                units.clear();
                vectors.push_units(rows, &mut units);
                for (place, unit) in units.chunks_exact(dim).enumerate() {
                    sketch::write(rotation.apply(unit), &centroid, block, place);
                }
            }
        }
    });
    Ok(Array::from(memory).slice(first..first + rows.len() * words))
}
