//! The vector of a document that the model has not seen: training, with all else held still.
//!
//! A document is a stream of its own and seeds its own draws, so its vector depends on its words alone.

use std::sync::Mutex;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::schedule::{Schedule, Spans};
use crate::base::device::Gpu;
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::base::simd::Simd;
use crate::base::threads::{self, parallel};
use crate::engines::aggregate::cpu::Inferrer;
use crate::engines::aggregate::cuda::GpuInferrer;
use crate::engines::aggregate::savings::Savings;
use crate::engines::aggregate::{Aggregate, Job, LossSum, VectorWeights};
use crate::models::Embeddings;
use crate::train::setup::settings::Settings;
use crate::train::setup::tables::SamplingTables;

/// DBOW's share of the training rate. The trained vectors met output rows that were still growing, so at the full
/// rate inferred ones come out longer than those, and noisier.
const DBOW_RATE: f64 = 0.5;

/// A saved model, laid out as the kernels need it.
pub(crate) struct FrozenModel {
    tables: SamplingTables,
    weights: VectorWeights,
    frozen: FrozenRows,
    scale: f32,
}

impl FrozenModel {
    /// The counts are those of `words`.
    pub fn new(
        words: &Embeddings,
        counts: &[u64],
        corpus_counts: &[u64],
        settings: &Settings,
    ) -> Result<Self> {
        let tables = SamplingTables::new(settings, counts, corpus_counts);
        let dim = words.dim();
        let job = tables.job(settings, &[]);
        // With subwords too a word is one row here: the mean of its rows, which does not move.
        let inputs = if job.cbow { words.input_vectors() } else { &[] };
        let mut weights = VectorWeights {
            input: Matrix::zeros(inputs.len() / dim, dim)?,
            output: Matrix::zeros(job.output_rows(), dim)?,
        };
        weights.input.fill(0, inputs);
        weights.output.fill(0, words.output_vectors().unwrap_or_default());
        weights.output.fill(job.first_node(), words.tree.as_deref().unwrap_or_default());
        Ok(Self { frozen: FrozenRows::new(&job, &weights), tables, weights, scale: words.pending_scale() })
    }

    /// Copies the model to a GPU.
    pub fn copy_to(&self, gpu: &Gpu, settings: &Settings) -> Result<GpuInferrer> {
        GpuInferrer::new(gpu, &self.inference(settings)?.job, &self.weights)
    }

    /// The vector of each document, whose word ids `ids_of` gives. The model's copy `on_gpu` infers them, if there is one.
    pub fn infer<T: Sync>(
        &self,
        documents: &[T],
        ids_of: impl Fn(&T) -> Vec<u32> + Sync,
        settings: &Settings,
        on_gpu: Option<&GpuInferrer>,
    ) -> Result<Vec<Vec<f32>>> {
        match on_gpu {
            Some(gpu) => self.inference(settings)?.vectors_on(gpu, documents, ids_of),
            None => self.inference(settings)?.vectors(documents, ids_of),
        }
    }

    fn inference<'a>(&'a self, settings: &'a Settings) -> Result<Inference<'a>> {
        Inference::new(self.tables.job(settings, &[]), &self.weights, self.scale, settings, &self.frozen)
    }
}

/// The tables that make a job leave the model's rows as they are, and the buffers of its last inference.
pub(crate) struct FrozenRows {
    frozen: Vec<bool>,
    keep_all: Vec<u32>,
    /// Making these takes longer than a short text does. Nothing waits for the lock, which a fork may copy while it is held.
    spare: Mutex<Option<Inferrer>>,
}

impl FrozenRows {
    pub fn new(job: &Job, weights: &VectorWeights) -> Self {
        // Without CBOW's mean, the words' input rows have no part in the document's step.
        let rows = if job.cbow { weights.input.rows() } else { 0 };
        Self { frozen: vec![true; rows], keep_all: vec![u32::MAX; job.keep.len()], spare: Mutex::default() }
    }
}

pub(crate) struct Inference<'a> {
    job: Job<'a>,
    weights: &'a VectorWeights,
    score_scale: f32,
    settings: &'a Settings,
    rows: &'a FrozenRows,
    simd: Simd,
}

impl<'a> Inference<'a> {
    /// `job` is the one that trained `weights`, on any ids. `scale` is the weight decay that those still lack.
    pub fn new(
        job: Job<'a>,
        weights: &'a VectorWeights,
        scale: f32,
        settings: &'a Settings,
        rows: &'a FrozenRows,
    ) -> Result<Self> {
        let window = if job.cbow { job.window } else { 0 };
        let job = Job { window, tags: &[Inferrer::ROW], frozen: &rows.frozen, frozen_output: true, ..job };
        // With no centres to count, the tree is not thinned.
        let job = job.with_savings(Savings::for_cpu, 0.0);
        Ok(Self { job, weights, score_scale: scale * scale, settings, rows, simd: Simd::choose()? })
    }

    /// The vector of each document, whose word ids `ids_of` gives.
    pub fn vectors<T: Sync>(
        &self,
        documents: &[T],
        ids_of: impl Fn(&T) -> Vec<u32> + Sync,
    ) -> Result<Vec<Vec<f32>>> {
        self.map(documents, |inferrer, document| {
            self.fit(inferrer, &ids_of(document)).map(|()| inferrer.vector().to_vec())
        })
    }

    /// Infers the vectors of documents on a GPU.
    fn vectors_on<T: Sync>(
        &self,
        gpu: &GpuInferrer,
        documents: &[T],
        ids_of: impl Fn(&T) -> Vec<u32> + Sync,
    ) -> Result<Vec<Vec<f32>>> {
        let ids: Vec<_> = parallel(|| documents.par_iter().map(&ids_of).collect());
        let mut vectors = vec![vec![0.0; self.weights.output.dim()]; ids.len()];
        // As in `fit`, a document that subsampling has left nothing of is taken again with all its words.
        for keeps_all in [false, true] {
            let waiting =
                vectors.iter_mut().zip(&ids).filter(|(vector, _)| vector.iter().all(|&value| value == 0.0));
            let (places, ids): (Vec<_>, Vec<_>) = waiting.map(|(vector, ids)| (vector, &ids[..])).unzip();
            let found = gpu.vectors(&self.job, &ids, keeps_all, |ids| self.aggregates(ids))?;
            places.into_iter().zip(found).for_each(|(place, vector)| *place = vector);
        }
        Ok(vectors)
    }

    /// The loss of documents under the vectors that are inferred for them.
    pub fn mean_loss(&self, documents: &[&[u32]]) -> Result<f64> {
        let sums = self.map(documents, |inferrer, &ids| {
            self.fit(inferrer, ids)?;
            let job = Job { ids, ..self.job };
            let batch = Spans::of_one_document(ids.len()).scored(self.settings.seed, self.score_scale);
            batch.iter().map(|aggregate| inferrer.run(&job, self.weights, aggregate)).sum::<Result<LossSum>>()
        })?;
        Ok(sums.into_iter().sum::<LossSum>().mean())
    }

    /// Calls `each` on every item, in parallel.
    fn map<T: Sync, U: Send>(
        &self,
        items: &[T],
        each: impl Fn(&mut Inferrer, &T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let chunk = |items: &[T]| {
            let spare = self.rows.spare.try_lock().ok().and_then(|mut spare| spare.take());
            let new = || Inferrer::new(&self.job, self.weights.output.dim(), self.simd);
            let mut inferrer = spare.map_or_else(new, Ok)?;
            let results = items.iter().map(|item| each(&mut inferrer, item)).collect::<Result<Vec<_>>>()?;
            if let Ok(mut spare) = self.rows.spare.try_lock() {
                *spare = Some(inferrer);
            }
            Ok(results)
        };
        let length = (items.len() / (8 * threads::count())).clamp(1, 64);
        let chunks: Vec<_> = threads::map(items.chunks(length), chunk).into_iter().collect::<Result<_>>()?;
        Ok(chunks.into_iter().flatten().collect())
    }

    /// The aggregates of all epochs over the document `ids`, in order.
    fn aggregates(&self, ids: &[u32]) -> impl Iterator<Item = Aggregate> + use<> {
        let seed = xxh3_64_with_seed(bytemuck::cast_slice(ids), self.settings.seed);
        let lr = if self.job.cbow { 1.0 } else { DBOW_RATE } * self.settings.lr;
        let score_scale = self.score_scale;
        let spans = Spans::of_one_document(ids.len());
        let settings = Settings { seed, ..self.settings.clone() };
        (0..settings.epochs as usize)
            .flat_map(move |epoch| Schedule::new(&spans, &settings, lr, epoch).batch(0..spans.len()))
            .map(move |aggregate| Aggregate { score_scale, ..aggregate })
    }

    /// Leaves the vector of the document `ids` in `inferrer`. It starts at zero, where an empty one stays.
    fn fit(&self, inferrer: &mut Inferrer, ids: &[u32]) -> Result<()> {
        inferrer.vector().fill(0.0);
        // Subsampling may leave nothing of a few common words.
        for keep in [self.job.keep, &self.rows.keep_all] {
            let job = Job { ids, keep, ..self.job };
            let mut sum = LossSum::default();
            for aggregate in self.aggregates(ids) {
                sum += inferrer.run(&job, self.weights, &aggregate)?;
            }
            if sum.predictions > 0 {
                break;
            }
        }
        Ok(())
    }
}
