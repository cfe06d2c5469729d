//! The vector of a document that the model has not seen: training, with all else held still.
//!
//! A document is a stream of its own and seeds its own draws, so its vector depends on its words alone.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::schedule::{Schedule, Spans};
use super::settings::Settings;
use crate::aggregate::cpu::Fitter;
use crate::aggregate::{Job, Tally, Weights};
use crate::error::Result;
use crate::simd::Simd;

/// DBOW's share of the training rate. The trained vectors met output rows that were still growing, so at the full
/// rate inferred ones come out longer than those, and noisier.
const DBOW_RATE: f64 = 0.5;

pub(crate) struct Inference<'a> {
    job: Job<'a>,
    weights: &'a Weights,
    settings: &'a Settings,
    held: &'a Held,
    simd: Simd,
}

/// The tables that hold a model still.
pub(crate) struct Held {
    frozen: Vec<bool>,
    keep_all: Vec<u32>,
}

impl Held {
    pub fn new(job: &Job, weights: &Weights) -> Self {
        // Without CBOW's mean, the words' input rows have no part in the document's step.
        let rows = if job.cbow { weights.input.rows() } else { 0 };
        Self { frozen: vec![true; rows], keep_all: vec![u32::MAX; job.keep.len()] }
    }
}

impl<'a> Inference<'a> {
    /// `job` is the one that trained `weights`, on any ids.
    pub fn new(job: Job<'a>, weights: &'a Weights, settings: &'a Settings, held: &'a Held) -> Result<Self> {
        let window = if job.cbow { job.window } else { 0 };
        let job = Job { window, tags: &[Fitter::ROW], frozen: &held.frozen, frozen_output: true, ..job };
        Ok(Self { job, weights, settings, held, simd: Simd::choose()? })
    }

    /// Calls `each` on every item, on the threads of rayon's pool.
    pub fn map<T: Sync, U: Send>(
        &self,
        items: &[T],
        each: impl Fn(&mut Fitter, &T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let chunk = |items: &[T]| {
            let mut fitter = Fitter::new(&self.job, self.weights.output.dim(), self.simd)?;
            items.iter().map(|item| each(&mut fitter, item)).collect::<Result<Vec<_>>>()
        };
        let length = (items.len() / (8 * rayon::current_num_threads())).clamp(1, 64);
        let chunks: Vec<_> = items.par_chunks(length).with_max_len(1).map(chunk).collect::<Result<_>>()?;
        Ok(chunks.into_iter().flatten().collect())
    }

    /// Leaves the vector of the document `ids` in `fitter`. It starts at zero, where an empty one stays.
    pub fn fit(&self, fitter: &mut Fitter, ids: &[u32]) -> Result<()> {
        let seed = xxh3_64_with_seed(bytemuck::cast_slice(ids), self.settings.seed);
        let lr = if self.job.cbow { 1.0 } else { DBOW_RATE } * self.settings.lr;
        let (spans, settings) =
            (Spans::of_one_document(ids.len()), Settings { seed, lr, ..self.settings.clone() });
        fitter.vector().fill(0.0);
        // Subsampling may leave nothing of a few common words.
        for keep in [self.job.keep, &self.held.keep_all] {
            let (job, mut tally) = (Job { ids, keep, ..self.job }, Tally::default());
            for epoch in 0..settings.epochs as usize {
                for aggregate in Schedule::new(&spans, &settings, epoch).batch(0..spans.len()) {
                    tally += fitter.run(&job, self.weights, &aggregate)?;
                }
            }
            if tally.predictions > 0 {
                break;
            }
        }
        Ok(())
    }

    /// The loss of documents under the vectors that are inferred for them.
    pub fn score(&self, documents: &[&[u32]]) -> Result<Tally> {
        let tallies = self.map(documents, |fitter, &ids| {
            self.fit(fitter, ids)?;
            let (job, batch) =
                (Job { ids, ..self.job }, Spans::of_one_document(ids.len()).scored(self.settings.seed));
            batch.iter().map(|aggregate| fitter.run(&job, self.weights, aggregate)).sum::<Result<Tally>>()
        })?;
        Ok(tallies.into_iter().sum())
    }
}
