//! A trained classifier, and its predictions.

use std::fmt;

use serde::Serialize;

use super::fasttext::FastTextClassifier;
use super::network::architecture::{Encoder, NetworkShape};
use super::network::layers::{GPU_GROUP, GROUP};
use super::network::model::{NetworkModel, Probabilities};
use super::network::splitter::cut_warning;
use super::ranking::{LabelProbability, likeliest};
use super::sparse::model::SparseModel;
use super::training::thresholds::{LOWEST, Thresholds};
use crate::base::device::Device;
use crate::base::error::Result;
use crate::base::memory::{STRING_OVERHEAD, check_memory};
use crate::base::options::{Options, options};
use crate::base::threads;
use crate::engines::nn::History;
use crate::engines::nn::placement::{move_to, queue_for};
use crate::text::tokenizer::text::Text;

/// A group of texts, which one thread predicts, ends after this many bytes.
const GROUP_BYTES: usize = 32 << 10;

/// Predicts the labels of texts. It holds all the word vectors that it needs, and threads can share it.
///
/// A text gets the same probabilities, to the bit, alone and in any batch. A text with no known word, word pair or n-gram
/// gets no label, except from fastText's classifiers, which answer as fastText does.
pub struct Classifier {
    /// The labels, sorted.
    pub(super) labels: Vec<String>,
    pub(super) model: ClassifierModel,
    pub(super) report: Option<Report>,
}

pub(super) enum ClassifierModel {
    Network(Box<NetworkModel>),
    Sparse(Box<SparseModel>),
    FastText(Box<FastTextClassifier>),
}

options! {
    /// Which labels a text is given. The default is its likeliest label, or under a multi-label classifier the labels that
    /// reach their thresholds.
    pub struct PredictOptions {
        "Options" {
            /// Give a text its k likeliest labels, or fewer if some are below `threshold`.
            k: usize;
            /// Give only labels with at least this probability. It takes the place of a multi-label classifier's own thresholds.
            threshold: f32, in 0.0..=1.0;
        }
    }
}

impl PredictOptions {
    /// The classifier's own choice of labels.
    pub fn new() -> Self {
        Self::default()
    }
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
    /// The epochs. A validation's score is its accuracy, with any class weights, or its micro F1 under `multi_label`.
    #[serde(flatten)]
    pub history: History,
    /// Each [warning](crate::Event::Warning).
    pub warnings: Vec<String>,
}

/// One of a text's likeliest labels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction<'a> {
    /// The label.
    pub label: &'a str,
    /// The label's probability. Those of all labels add up to 1, unless each label has its own sigmoid. fastText's
    /// hierarchical
    /// softmax can pass 1 by about 0.0001, and does so here too.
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
    /// How many texts got no label because they hold no known word, word pair or n-gram.
    pub unknown: usize,
}

impl Classifier {
    /// The labels that it can give, sorted.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The encoder that turns a text into a vector. fastText's is a mean.
    pub fn encoder(&self) -> Encoder {
        self.shape().map_or(Encoder::Mean, |shape| shape.encoder)
    }

    /// How many words of a text it reads, unless it reads all.
    pub fn max_words(&self) -> Option<usize> {
        self.shape().map(|shape| shape.max_words).filter(|&words| words > 0)
    }

    /// For a multi-label classifier, the probability from which it gives each of [`labels`](Self::labels).
    pub fn thresholds(&self) -> Option<&[f32]> {
        self.own_thresholds().map(|thresholds| &*thresholds.each)
    }

    /// How training went, unless the classifier came from a file.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    /// Moves prediction to a device. [`Device::Auto`] takes the CPU, since a GPU first needs a copy of the weights.
    /// Sparse weights, which a classifier of over 200 labels has, stay on the CPU.
    pub fn on(mut self, device: Device) -> Result<Self> {
        let queue = queue_for(device)?;
        match &mut self.model {
            ClassifierModel::Network(model) => move_to(&mut model.network, queue.as_ref())?,
            ClassifierModel::Sparse(_) => {}
            ClassifierModel::FastText(model) => model.move_to(queue.as_ref())?,
        }
        Ok(self)
    }

    /// A text's `k` likeliest labels, the likeliest first. Of two that tie, the first in sorted order wins, or under
    /// fastText's classifiers the one that fastText gives.
    pub fn predict(&self, text: impl Into<Text>, k: usize) -> Result<Vec<Prediction<'_>>> {
        Ok(self.predict_group(&[text.into()], &PredictOptions::new().k(k))?.texts.remove(0))
    }

    /// The `k` likeliest labels of each text, on all threads.
    pub fn predict_batch(&self, texts: &[Text], k: usize) -> Result<Predictions<'_>> {
        self.predict_with(texts, &PredictOptions::new().k(k))
    }

    /// The labels that `options` choose for each text, on all threads. A text may get none.
    pub fn predict_with(&self, texts: &[Text], options: &PredictOptions) -> Result<Predictions<'_>> {
        options.check_ranges()?;
        let per_text =
            STRING_OVERHEAD + options.k.unwrap_or(1).min(self.labels.len()) * size_of::<Prediction>();
        check_memory(&format!("predicting {} texts", texts.len()), texts.len() as u128 * per_text as u128)?;
        let on_gpu = match &self.model {
            ClassifierModel::Network(model) => model.network.queue().is_some(),
            ClassifierModel::Sparse(_) => false,
            ClassifierModel::FastText(model) => model.is_on_gpu(),
        };
        // With very many labels, a group's scores stay within 64 MB.
        let gpu_group = ((16 << 20) / self.labels.len().max(1)).clamp(1, GPU_GROUP);
        let most = if on_gpu { (gpu_group, 32 * GROUP_BYTES) } else { (GROUP, GROUP_BYTES) };
        let mut count = 0;
        let mut bytes = 0;
        let groups = texts.split_inclusive(|text| {
            (count, bytes) = (count + 1, bytes + text.bytes());
            let is_full = count == most.0 || bytes >= most.1;
            (count, bytes) = if is_full { (0, 0) } else { (count, bytes) };
            is_full
        });
        let mut all = Predictions { texts: Vec::with_capacity(texts.len()), ..Predictions::default() };
        for group in threads::try_map(groups, |texts| self.predict_group(texts, options))? {
            all.texts.extend(group.texts);
            all.cut += group.cut;
            all.unknown += group.unknown;
        }
        Ok(all)
    }

    /// How many texts to predict at once, to keep all threads busy in little memory.
    pub(crate) fn texts_per_batch(&self, options: &PredictOptions) -> usize {
        ((1 << 16) / self.most_labels(options).max(1)).max(2 * GROUP * threads::count())
    }

    /// The warning for this many texts that were cut at `max_words`.
    pub(crate) fn cut_warning(&self, texts: usize) -> Option<String> {
        cut_warning(texts, self.max_words()?)
    }

    /// Whether each label has a probability of its own, so that they need not add up to 1.
    pub(super) fn has_sigmoids(&self) -> bool {
        match &self.model {
            ClassifierModel::Network(model) => model.shape.multi_label,
            ClassifierModel::Sparse(model) => model.shape.multi_label,
            ClassifierModel::FastText(model) => model.has_sigmoids(),
        }
    }

    /// Whether a label cell of its test examples lists labels with commas between them.
    pub(crate) fn takes_label_lists(&self) -> bool {
        self.has_sigmoids() && !self.labels.iter().any(|label| label.contains(','))
    }

    /// What Python's labels were, unless they were strings.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub(crate) fn label_type(&self) -> Option<&str> {
        match &self.model {
            ClassifierModel::Sparse(model) => model.label_type.as_deref(),
            _ => self.network()?.label_type.as_deref(),
        }
    }

    /// The probabilities of [`labels`](Self::labels) for a text that it knows nothing of: their shares of the training
    /// examples, or equal shares if the file does not have those. Under a multi-label classifier they are 0.
    pub fn priors(&self) -> Vec<f32> {
        if let (ClassifierModel::Sparse(model), None) = (&self.model, self.thresholds()) {
            return model.priors().into();
        }
        let equal = vec![1; self.labels.len()];
        let counts = self.network().and_then(|model| model.label_counts.as_ref()).unwrap_or(&equal);
        let all: f64 = counts.iter().map(|&count| count as f64).sum();
        let share =
            |&count: &usize| if self.thresholds().is_some() { 0.0 } else { (count as f64 / all) as f32 };
        counts.iter().map(share).collect()
    }

    /// The most labels that a text can get under `options`.
    pub(super) fn most_labels(&self, options: &PredictOptions) -> usize {
        options
            .k
            .unwrap_or(if self.own_thresholds().is_some() { usize::MAX } else { 1 })
            .min(self.labels.len())
    }

    fn network(&self) -> Option<&NetworkModel> {
        if let ClassifierModel::Network(model) = &self.model { Some(model) } else { None }
    }

    fn own_thresholds(&self) -> Option<&Thresholds> {
        match &self.model {
            ClassifierModel::Sparse(model) => model.thresholds.as_ref(),
            _ => self.network()?.thresholds.as_ref(),
        }
    }

    fn shape(&self) -> Option<&NetworkShape> {
        match &self.model {
            ClassifierModel::Sparse(model) => Some(&model.shape),
            _ => Some(&self.network()?.shape),
        }
    }

    fn predict_group(&self, texts: &[Text], options: &PredictOptions) -> Result<Predictions<'_>> {
        let own = self.own_thresholds().filter(|_| options.k.is_none() && options.threshold.is_none());
        let is_given = |(rank, found): &(usize, &LabelProbability)| match own {
            Some(own) => {
                found.probability >= own.each[found.label as usize] || *rank == 0 && own.gives_one_or_more
            }
            None => found.probability >= options.threshold.unwrap_or(0.0),
        };
        let k = self.most_labels(options);
        let mut all = Predictions { texts: Vec::with_capacity(texts.len()), ..Predictions::default() };
        let mut add = |best: &[LabelProbability]| {
            let named = |(_, found): (_, &LabelProbability)| Prediction {
                label: &self.labels[found.label as usize],
                probability: found.probability,
            };
            all.texts.push(best.iter().enumerate().filter(is_given).map(named).collect());
        };
        match &self.model {
            ClassifierModel::Sparse(model) => {
                let least = if own.is_some() { LOWEST } else { options.threshold.unwrap_or(0.0) };
                (all.cut, all.unknown) = model.predict(texts, k, least, add);
            }
            ClassifierModel::FastText(model) => model.predict(texts, k, add)?,
            ClassifierModel::Network(model) => {
                let Probabilities { rows, is_known, cut } = model.probabilities(texts)?;
                let mut best = Vec::new();
                for (row, &is_known) in rows.values().chunks_exact(self.labels.len()).zip(&is_known) {
                    likeliest(row, if is_known { k } else { 0 }, &mut best);
                    add(&best);
                }
                all.cut = cut;
                all.unknown = is_known.iter().filter(|&&is_known| !is_known).count();
            }
        }
        Ok(all)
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
