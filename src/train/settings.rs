//! The settings that decide what is learnt. A model stores them, and a checkpoint is held to them.

use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

use crate::error::{Error, Result, size};
use crate::matrix::{MAX_DIM, Matrix};
use crate::vocab::subwords::Ngrams;

/// The most negatives for one window.
const MAX_NEGATIVES: u32 = 1000;

/// What predicts a word. It parses from `skipgram` or `cbow`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Arch {
    /// Each word of its window, alone. Better for rare words.
    #[default]
    SkipGram,
    /// The mean of its window. Faster.
    Cbow,
}

impl FromStr for Arch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "skipgram" | "skip-gram" => Ok(Self::SkipGram),
            "cbow" => Ok(Self::Cbow),
            _ => Err(Error::setting(format!("{text:?} is no architecture; use skipgram or cbow"))),
        }
    }
}

/// The architectures of words and of documents together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    SkipGram,
    Cbow,
    Dbow,
    Dm,
}

impl Method {
    pub fn has_documents(self) -> bool {
        matches!(self, Self::Dbow | Self::Dm)
    }

    pub fn takes_the_mean(self) -> bool {
        matches!(self, Self::Cbow | Self::Dm)
    }
}

impl From<Arch> for Method {
    fn from(arch: Arch) -> Self {
        match arch {
            Arch::SkipGram => Self::SkipGram,
            Arch::Cbow => Self::Cbow,
        }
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
    /// Both at once.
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

impl FromStr for Loss {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "ns" => Ok(Self::NegativeSampling),
            "hs" => Ok(Self::HierarchicalSoftmax),
            "both" => Ok(Self::Both),
            _ => Err(Error::setting(format!("{text:?} is no loss; use ns, hs or both"))),
        }
    }
}

/// Each field is stored under its flag's name. Inference reads back those that it needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Settings {
    pub arch: Method,
    pub loss: Loss,
    pub dim: usize,
    pub window: u32,
    pub fixed_window: bool,
    pub negative: u32,
    pub min_count: u64,
    pub max_vocab: Option<usize>,
    pub sample: f64,
    pub ns_exponent: f64,
    pub epochs: u32,
    pub lr: f64,
    pub seed: u64,
    pub deterministic: bool,
    pub freeze: bool,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_flag", skip_deserializing)]
    pub subwords: Option<(u32, u32)>,
    /// There if `subwords` is.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub buckets: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub phrases: Option<serde_json::Value>,
    /// Under DBOW alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub train_words: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub train_labels: bool,
}

fn as_flag<S: Serializer>(lengths: &Option<(u32, u32)>, serializer: S) -> Result<S::Ok, S::Error> {
    lengths.map(|(min, max)| format!("{min}-{max}")).serialize(serializer)
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            arch: Method::SkipGram,
            loss: Loss::NegativeSampling,
            dim: 128,
            window: 5,
            fixed_window: false,
            negative: 5,
            min_count: 5,
            max_vocab: None,
            sample: 1e-4,
            ns_exponent: 0.75,
            epochs: 5,
            lr: 0.025,
            seed: 1,
            deterministic: false,
            freeze: false,
            subwords: None,
            buckets: None,
            phrases: None,
            train_words: false,
            train_labels: false,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let Self { dim, window, negative, sample, ns_exponent, epochs, lr, .. } = *self;
        let fault = if dim == 0 {
            "--dim is 0, which leaves no room for a vector; 100 to 300 is usual".into()
        } else if dim > MAX_DIM {
            let each = size(self.bytes_per_word());
            format!(
                "--dim is {dim}, which would need {each} for every word; the limit is {MAX_DIM}, and 100 to 300 is usual"
            )
        } else if window == 0 {
            "--window is 0, which gives no word a context; use 1 or more".into()
        } else if self.loss.samples() && negative == 0 {
            "--negative is 0, which leaves negative sampling nothing to learn from; use 1 or more, or --loss hs".into()
        } else if negative > MAX_NEGATIVES {
            format!("--negative is {negative}; the limit is {MAX_NEGATIVES}, and 5 to 20 is usual")
        } else if let Some(most @ ..2) = self.max_vocab {
            format!("--max-vocab is {most}, and training needs two words; use 2 or more")
        } else if !(0.0..=1.0).contains(&sample) {
            format!("--sample is {sample}; use a share of the corpus, such as 1e-4, or 0 to keep every token")
        } else if !(-100.0..=100.0).contains(&ns_exponent) {
            format!(
                "--ns-exponent is {ns_exponent}; use a number from -100 to 100, of which -1 to 1 is usual"
            )
        } else if epochs == 0 {
            "--epochs is 0, which trains nothing; use 1 or more".into()
        } else if !(lr > 0.0 && lr.is_finite()) {
            format!("--lr is {lr}; use a number above 0, such as 0.025")
        } else if self.buckets == Some(0) {
            "--buckets is 0, which leaves no room for an n-gram; 2000000 is usual".into()
        } else if let Some(Ngrams { min, max, .. }) = self.ngrams().filter(|n| n.min == 0 || !n.is_valid()) {
            format!(
                "--subwords is {min}-{max}; give two lengths from 1 to {}, the shorter first, such as 3-6",
                Ngrams::LONGEST
            )
        } else if self.buckets.is_some() && self.subwords.is_none() {
            "--buckets is for n-grams, and there are none; give --subwords 3-6".into()
        } else {
            return Ok(());
        };
        Err(Error::setting(fault))
    }

    pub fn has_word_vectors(&self) -> bool {
        self.arch != Method::Dbow || self.train_words
    }

    pub fn ngrams(&self) -> Option<Ngrams> {
        self.subwords.zip(self.buckets).map(|((min, max), buckets)| Ngrams { min, max, buckets })
    }

    /// The memory that a word's rows take.
    pub fn bytes_per_word(&self) -> u128 {
        Matrix::bytes(1 + usize::from(self.loss.samples()) + usize::from(self.loss.has_tree()), self.dim)
    }
}
