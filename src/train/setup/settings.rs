//! The settings that decide what is learnt. A model stores them, and a checkpoint is held to them.

use serde::{Deserialize, Serialize, Serializer};

use crate::base::matrix::Matrix;
use crate::base::options::names;
use crate::models::Metadata;
use crate::text::Tokenizer;
use crate::text::vocab::phrases::options::PhraseOptions;
use crate::text::vocab::subwords::Ngrams;

/// What predicts a word. It parses from `skipgram` or `cbow`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Arch {
    /// Each word in the window predicts the centre, alone. Better for rare words.
    #[default]
    SkipGram,
    /// The mean of the window predicts the centre. Faster.
    Cbow,
}

names!(Arch, "architecture": SkipGram = "skipgram" | "skip-gram", Cbow = "cbow");

/// The architectures of words and of documents together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Architecture {
    SkipGram,
    Cbow,
    Dbow,
    Dm,
}

impl Architecture {
    pub fn has_documents(self) -> bool {
        matches!(self, Self::Dbow | Self::Dm)
    }

    pub fn takes_the_mean(self) -> bool {
        matches!(self, Self::Cbow | Self::Dm)
    }
}

/// How a prediction is scored. It parses from `ns`, `hs` or `both`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Loss {
    /// Against a few words drawn at random.
    #[default]
    #[serde(rename = "ns")]
    NegativeSampling,
    /// Along the word's path through a Huffman tree.
    #[serde(rename = "hs")]
    HierarchicalSoftmax,
    /// Negative sampling and hierarchical softmax at once.
    #[serde(rename = "both")]
    Both,
}

impl Loss {
    pub(crate) fn samples(self) -> bool {
        self != Self::HierarchicalSoftmax
    }

    pub(crate) fn has_tree(self) -> bool {
        self != Self::NegativeSampling
    }
}

names!(Loss, "loss": NegativeSampling = "ns", HierarchicalSoftmax = "hs", Both = "both");

/// Which settings the caller has left to the corpus's size.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Adjustable {
    pub epochs: bool,
    pub sample: bool,
    /// The learning rate and the weight decay.
    pub rate: bool,
}

/// Each field is stored under its flag's name. Inference reads back those that it needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Settings {
    pub arch: Architecture,
    pub loss: Loss,
    pub dim: usize,
    pub window: u32,
    pub fixed_window: bool,
    pub negative: u32,
    pub min_count: u64,
    pub max_vocab: Option<usize>,
    pub sample: f64,
    /// Whether `sample` was raised to suit this corpus. A run on another corpus then does not take it over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sample_is_chosen: bool,
    pub ns_exponent: f64,
    pub epochs: u32,
    pub lr: f64,
    #[serde(default)]
    pub decay: f64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub position_weights: bool,
    /// A file that lacks this key has raw vectors.
    #[serde(default = "on")]
    pub raw_vectors: bool,
    pub seed: u64,
    pub deterministic: bool,
    pub freeze: bool,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_flag", skip_deserializing)]
    pub subwords: Option<(u32, u32)>,
    /// The number of buckets. Present only when `subwords` is set.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub buckets: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub phrases: Option<PhraseOptions>,
    /// Whether DBOW learns word vectors too. It is false for every other architecture.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub train_words: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub train_labels: bool,
    /// Whether this is skip-gram on words, with negative sampling alone and no subwords. That mode has defaults of its own.
    #[serde(skip)]
    pub is_plain_skipgram: bool,
    #[serde(skip)]
    pub adjustable: Adjustable,
}

pub(crate) const HIGHEST_DEFAULT_LR: f64 = 0.11;

/// The defaults that depend on the mode of training.
pub(crate) struct ModeDefaults {
    pub lr: f64,
    pub decay: f64,
    /// How much of a word's output row is added to its vector.
    pub output_share: f32,
    /// How much of the mean of all vectors is taken out of each.
    pub centring: f32,
}

fn on() -> bool {
    true
}

fn as_flag<S: Serializer>(lengths: &Option<(u32, u32)>, serializer: S) -> Result<S::Ok, S::Error> {
    lengths.map(|(min, max)| format!("{min}-{max}")).serialize(serializer)
}

impl Settings {
    /// The metadata of a model that is trained with these settings.
    pub fn metadata(&self, tokenizer: Tokenizer, integer_ids: bool) -> Metadata {
        Metadata {
            tokenizer: Some(tokenizer),
            integer_ids,
            training: Some(serde_json::json!(self)),
            ..Metadata::default()
        }
    }

    pub fn has_word_vectors(&self) -> bool {
        self.arch != Architecture::Dbow || self.train_words
    }

    /// The defaults that suit the mode. `docs/benchmarks.md` names the data that chose them.
    pub fn tuning(&self) -> ModeDefaults {
        if self.is_plain_skipgram {
            return ModeDefaults { lr: 0.035, decay: 0.3, output_share: 0.0, centring: 0.6 };
        }
        let (lr, decay, output_share) = match (self.arch.takes_the_mean(), self.loss, self.subwords) {
            (false, _, Some(_)) => (0.05, 0.5, 0.125),
            (false, Loss::NegativeSampling, None) => (0.05, 2.0, 0.125),
            (false, Loss::HierarchicalSoftmax, None) => (0.05, 2.5, 0.0),
            (false, Loss::Both, None) => (0.04, 2.5, 0.125),
            (true, Loss::NegativeSampling, None) if !self.position_weights => (HIGHEST_DEFAULT_LR, 2.5, 1.0),
            (true, Loss::NegativeSampling, _) => (0.1, 2.5, 1.0),
            (true, ..) => (0.075, 2.5, 1.0),
        };
        ModeDefaults { lr, decay, output_share, centring: 1.0 }
    }

    /// The learning rate that suits the mode without weight decay.
    pub fn lr_without_decay(&self) -> f64 {
        if self.arch.takes_the_mean() || self.subwords.is_some() { 0.05 } else { 0.025 }
    }

    pub fn ngrams(&self) -> Option<Ngrams> {
        self.subwords.zip(self.buckets).map(|((min, max), buckets)| Ngrams { min, max, buckets })
    }

    /// The memory that a word's rows take.
    pub fn bytes_per_word(&self) -> u128 {
        Matrix::bytes(1 + usize::from(self.loss.samples()) + usize::from(self.loss.has_tree()), self.dim)
    }
}
