//! Prediction with fastText's own classifiers, which gives fastText's labels and probabilities.

mod cache;
#[cfg(feature = "python")]
pub(crate) mod calls;
mod gpu;
mod heap;
mod input;
mod output;

use std::borrow::Cow;
use std::sync::Mutex;

use self::cache::WordCache;
use self::gpu::GpuMatrices;
use self::input::TextVectors;
use self::output::OutputLayer;
use super::ranking::LabelProbability;
use crate::base::device::Queue;
use crate::base::error::{Result, check_finite};
use crate::base::memory::check_memory;
use crate::models::formats::fasttext::{FastTextLoss, FastTextMatrix, Supervised};
use crate::text::input::source::Source;
use crate::text::table::fasttext::LABEL;
use crate::text::tokenizer::text::Text;

/// A quantised table of up to this many values is decoded when it is opened. A larger one is decoded row by row.
const DECODED: usize = 16 << 20;

/// The most threads that keep a cache between batches.
const CACHES: usize = 256;

pub(crate) struct FastTextClassifier {
    pub file: Supervised,
    output: OutputLayer,
    /// For each of the file's labels, its place among the sorted ones.
    places: Vec<u32>,
    caches: Vec<Mutex<WordCache>>,
    gpu: Option<GpuMatrices>,
}

impl FastTextClassifier {
    /// The model, and its labels: sorted, and without their prefix.
    pub fn read(source: Source) -> Result<(Self, Vec<String>)> {
        let mut file = Supervised::read(source)?;
        let decoded = |values: usize| check_memory("decoding the classifier", 4 * values as u128);
        if let FastTextMatrix::Quantised(table) = &file.input
            && table.rows() * table.dim <= DECODED
        {
            decoded(table.rows() * table.dim)?;
            file.input = FastTextMatrix::Plain(crate::base::array::Floats::from(table.decode()).cast());
        }
        decoded(2 * file.labels.len() * file.settings.dim)?;
        let names: Vec<&str> =
            file.labels.iter().map(|(label, _)| label.strip_prefix(LABEL).unwrap_or(label)).collect();
        let mut labels: Vec<String> = names.iter().map(|&name| name.into()).collect();
        labels.sort();
        labels.dedup();
        let places =
            names.iter().map(|name| labels.partition_point(|other| other.as_str() < *name) as u32).collect();
        let caches = (0..CACHES).map(|_| Mutex::default()).collect();
        Ok((Self { output: OutputLayer::new(&file), file, places, caches, gpu: None }, labels))
    }

    /// Moves prediction to the GPU of `queue`, or with none to the CPU.
    pub fn move_to(&mut self, queue: Option<&Queue>) -> Result<()> {
        self.gpu = queue.map(|queue| GpuMatrices::new(queue, &self.file, &self.output.rows())).transpose()?;
        Ok(())
    }

    pub fn is_on_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// Whether each label has a probability of its own, so that they do not add up to 1.
    pub fn has_sigmoids(&self) -> bool {
        matches!(self.file.settings.loss, FastTextLoss::OneVsAll | FastTextLoss::NegativeSampling)
    }

    /// Writes fastText's sentence vector of each text.
    pub fn write_vectors(&self, texts: &[Text], vectors: &mut [f32]) {
        let mut cache =
            self.file.settings.ngrams.and(self.caches.iter().find_map(|cache| cache.try_lock().ok()));
        let mut found = TextVectors::new(&self.file, cache.as_deref_mut());
        for (text, vector) in texts.iter().zip(vectors.chunks_mut(self.file.settings.dim)) {
            vector.copy_from_slice(found.of(&line(text)));
        }
    }

    /// Gives `each` the `k` likeliest labels of every text.
    pub(super) fn predict(
        &self,
        texts: &[Text],
        k: usize,
        mut each: impl FnMut(&[LabelProbability]),
    ) -> Result<()> {
        let mut best = Vec::new();
        let mut scores = Vec::new();
        let mut give = |best: &mut [LabelProbability]| {
            for found in &mut *best {
                check_finite(&[found.probability])?;
                found.label = self.places[found.label as usize];
            }
            each(best);
            Ok(())
        };
        if let Some(gpu) = &self.gpu {
            let mut scores = gpu.scores(&TextVectors::rows_of(&self.file, texts.iter().map(line)))?;
            check_finite(scores.values())?;
            return scores.sequences_mut().into_iter().try_for_each(|scores| {
                self.output.likeliest_by(scores, k, &mut best);
                give(&mut best)
            });
        }
        self.with_vectors(|vectors| {
            texts.iter().try_for_each(|text| {
                let vector = vectors.of(&line(text));
                check_finite(vector)?;
                self.output.likeliest(vector, k, &mut scores, &mut best);
                give(&mut best)
            })
        })
    }

    /// Lends `work` a maker of texts' vectors, with one of the caches where that helps.
    fn with_vectors<T>(&self, work: impl FnOnce(&mut TextVectors) -> T) -> T {
        // fastText reads its sigmoid from a table with steps of up to 0.008. To land on the same step, the rows must be
        // added in its order, and so one by one.
        if self.file.settings.ngrams.is_none() || self.has_sigmoids() {
            return work(&mut TextVectors::new(&self.file, None));
        }
        let mut shared = self.caches.iter().find_map(|cache| cache.try_lock().ok());
        let mut own = WordCache::default();
        work(&mut TextVectors::new(&self.file, Some(shared.as_deref_mut().unwrap_or(&mut own))))
    }
}

/// The text as fastText would read it.
fn line(text: &Text) -> Cow<'_, [u8]> {
    match text {
        Text::Plain(text) => text.as_bytes().into(),
        Text::Tokens(tokens) => tokens.join(" ").into_bytes().into(),
    }
}
