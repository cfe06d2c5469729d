//! A trained classifier, and its predictions.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;

use super::architecture::{Architecture, Encoder};
use super::lexicon::{Lexicon, cut_warning};
use super::network::{GROUP, Network, head};
use crate::corpus::text::Text;
use crate::device::{Device, Gpu};
use crate::error::{Error, Result};
use crate::memory::{STRING_OVERHEAD, check_memory};
use crate::nn::cuda::Predictor;
use crate::nn::{Batch, History, Ids, Layer, Pass, Softmax};
use crate::threads;

/// How many texts go to a GPU at once.
const GPU_GROUP: usize = 2048;

/// Predicts the labels of texts. It holds all the word vectors that it needs, and threads can share it.
///
/// A text gets the same probabilities, to the bit, alone and in any batch.
pub struct Classifier {
    pub(super) shape: Architecture,
    /// Sorted.
    pub(super) labels: Vec<String>,
    pub(super) lexicon: Lexicon,
    pub(super) network: Network,
    pub(super) gpu: Option<Mutex<Predictor>>,
    pub(super) report: Option<Report>,
}

/// How a classifier's training went.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The examples that were trained on.
    pub examples: usize,
    /// The examples that were held out.
    pub held_out: usize,
    /// The words that the vectors lacked, which got rows of their own.
    pub new_words: usize,
    /// `cpu` or `cuda`.
    pub device: &'static str,
    /// The epochs. A validation's score is its accuracy, with any class weights.
    #[serde(flatten)]
    pub history: History,
    /// Each [warning](crate::nn::FitEvent::Warning).
    pub warnings: Vec<String>,
}

/// One of a text's likeliest labels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction<'a> {
    /// The label.
    pub label: &'a str,
    /// From 0 to 1. Over all labels, these add up to 1.
    pub probability: f32,
}

/// What [`Classifier::predict_batch`] returns.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Predictions<'a> {
    /// For each text, its likeliest labels, the likeliest first.
    pub texts: Vec<Vec<Prediction<'a>>>,
    /// How many texts were cut at [`max_words`](Classifier::max_words).
    pub cut: usize,
}

impl Classifier {
    /// The labels that it can give, sorted.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The encoder that turns a text into a vector.
    pub fn encoder(&self) -> Encoder {
        self.shape.encoder
    }

    /// How many words of a text it reads, unless it reads all.
    pub fn max_words(&self) -> Option<usize> {
        Some(self.shape.max_words).filter(|&words| words > 0)
    }

    /// How training went, unless the classifier came from a file.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    /// Moves prediction to a device. Only the `mean` encoder runs on a GPU, and [`Device::Auto`] takes the CPU,
    /// since reading the text is most of that encoder's work.
    pub fn on(self, device: Device) -> Result<Self> {
        let Device::Cuda(ordinal) = device else { return Ok(Self { gpu: None, ..self }) };
        self.shape.check_device(device)?;
        let predictor =
            Predictor::new(&Gpu::open(ordinal)?, &self.network, head(&self.shape, self.labels.len()))?;
        Ok(Self { gpu: Some(predictor.into()), ..self })
    }

    /// A text's `k` likeliest labels, the likeliest first. Of two that tie, the first in sorted order wins.
    pub fn predict(&self, text: impl Into<Text>, k: usize) -> Result<Vec<Prediction<'_>>> {
        Ok(self.predict_group(&[text.into()], k)?.texts.remove(0))
    }

    /// The same for many texts, on all threads.
    pub fn predict_batch(&self, texts: &[Text], k: usize) -> Result<Predictions<'_>> {
        let per_text = STRING_OVERHEAD + k.min(self.labels.len()) * size_of::<Prediction>();
        check_memory(&format!("predicting {} texts", texts.len()), texts.len() as u128 * per_text as u128)?;
        let groups = texts.chunks(if self.gpu.is_some() { GPU_GROUP } else { GROUP });
        let mut all = Predictions { texts: Vec::with_capacity(texts.len()), cut: 0 };
        for group in threads::map(groups, |texts| self.predict_group(texts, k)) {
            let group = group?;
            all.texts.extend(group.texts);
            all.cut += group.cut;
        }
        Ok(all)
    }

    /// How many texts to predict at once with `k` labels each, to keep all threads busy in little memory.
    pub(crate) fn texts_per_batch(&self, k: usize) -> usize {
        ((1 << 16) / k.clamp(1, self.labels.len())).max(2 * GROUP * threads::count())
    }

    /// The warning for this many texts that were cut at `max_words`.
    #[doc(hidden)]
    pub fn cut_warning(&self, texts: usize) -> Option<String> {
        cut_warning(texts, self.shape.max_words)
    }

    fn predict_group(&self, texts: &[Text], k: usize) -> Result<Predictions<'_>> {
        let (group, cut) = self.lexicon.encode(texts, self.shape.max_words);
        let probabilities = self.probabilities(&group)?;
        let mut order = Vec::new();
        let likeliest = |row: &[f32]| {
            let likelier = |a: &usize, b: &usize| row[*b].total_cmp(&row[*a]).then(a.cmp(b));
            order.clear();
            order.extend(0..row.len());
            if (1..row.len()).contains(&k) {
                order.select_nth_unstable_by(k - 1, likelier);
            }
            order.truncate(k);
            order.sort_unstable_by(likelier);
            order
                .iter()
                .map(|&label| Prediction { label: &self.labels[label], probability: row[label] })
                .collect()
        };
        Ok(Predictions {
            texts: probabilities.values().chunks_exact(self.labels.len()).map(likeliest).collect(),
            cut,
        })
    }

    fn probabilities(&self, texts: &Ids) -> Result<Batch> {
        let probabilities = match &self.gpu {
            Some(gpu) => gpu.lock().unwrap_or_else(PoisonError::into_inner).probabilities(texts)?,
            None => Softmax.forward(self.network.logits(texts), &mut Pass::inference()),
        };
        match probabilities.values().iter().any(|value| value.is_nan()) {
            true => Err(Error::input(
                "the classifier's weights are damaged; restore its file from a copy, or train it again",
            )),
            false => Ok(probabilities),
        }
    }
}

impl fmt::Debug for Classifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Classifier")
            .field("encoder", &self.encoder())
            .field("labels", &self.labels)
            .finish_non_exhaustive()
    }
}
