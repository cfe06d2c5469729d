//! The builder of a training run.

use std::borrow::Borrow;
use std::fmt::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::events::Event;
use super::sentences;
use super::settings::{Arch, Loss, Method, Settings};
use super::text::Text;
use super::words::{self, Trained};
use crate::corpus::Corpus;
use crate::corpus::block::Block;
use crate::device::{Device, check_device};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Embeddings;
use crate::vocab::phrases::options::PhraseOptions;

const BUCKETS: u32 = 2_000_000;

/// A document's row is trained on its own words alone, so it needs more passes than a word's.
const DOCUMENT_EPOCHS: u32 = 20;

type Listener = dyn Fn(Event) + Send + Sync;

/// Learns word vectors. Its methods are the flags of `w2v train`, with the same defaults, and its errors name
/// settings by those flags.
///
/// ```
/// use w2v::{Corpus, Trainer};
///
/// let model = Trainer::new().dim(32).epochs(5).train(&Corpus::open("corpora/sample.txt")?)?;
/// assert_eq!(model.get("king").unwrap().len(), 32);
/// assert_eq!(model.report().epochs.len(), 5);
/// # Ok::<(), w2v::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Trainer {
    settings: Settings,
    /// These have defaults that depend on other settings.
    dim: Option<usize>,
    epochs: Option<u32>,
    lr: Option<f64>,
    subwords: Option<Option<(u32, u32)>>,
    pub(super) phrases: Option<PhraseOptions>,
    pub(super) device: Device,
    pub(super) threads: Option<usize>,
    pub(super) temp_dir: Option<PathBuf>,
    pub(super) init: Option<Arc<Embeddings>>,
    pub(super) holdout: Option<HeldOut>,
    pub(super) checkpoint: Option<PathBuf>,
    pub(super) resume: Option<PathBuf>,
    listener: Option<Arc<Listener>>,
    cancel: Option<Arc<AtomicBool>>,
}

#[derive(Clone)]
pub(super) enum HeldOut {
    Files(Corpus),
    Tokens(Arc<[Vec<String>]>),
}

/// Builder methods that set the field of [`Settings`] with their name.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $name: $type) -> Self {
            self.settings.$name = $name.into();
            self
        }
    )*};
}

impl Trainer {
    /// Skip-gram with negative sampling, on the device that is expected to finish first.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Skip-gram, the default, or CBOW.
        arch: Arch;
        /// Negative sampling, the default, hierarchical softmax, or both.
        loss: Loss;
        /// How far a window reaches to each side: 5. It never leaves its sentence.
        window: u32;
        /// Keeps every window at its full width. By default each shrinks at random, which weighs near words more.
        fixed_window: bool;
        /// How many negatives a window has: 5.
        negative: u32;
        /// Drops the words that occur less often than this: 5.
        min_count: u64;
        /// Keeps only so many of the commonest words. There is no limit by default.
        max_vocab: usize;
        /// The share of the corpus above which a word's tokens are thinned out: 1e-4. At 0, none are.
        sample: f64;
        /// Negatives are drawn in proportion to this power of their counts: 0.75.
        ns_exponent: f64;
        /// The seed of every random choice: 1.
        seed: u64;
        /// Gives the same bytes on every run and any number of threads, for one instruction set. It runs on the CPU.
        deterministic: bool;
        /// Holds the vectors that came from [`init`](Self::init) still.
        freeze: bool;
        /// How many rows the n-grams of [`subwords`](Self::subwords) are hashed to: 2,000,000, or as in
        /// [`init`](Self::init). Only those in use take memory.
        buckets: u32;
    }

    /// How many values a vector has: 128, or what [`init`](Self::init)'s have.
    pub fn dim(self, dim: usize) -> Self {
        Self { dim: Some(dim), ..self }
    }

    /// How many passes over the corpus: 5, or 20 for documents.
    pub fn epochs(self, epochs: u32) -> Self {
        Self { epochs: Some(epochs), ..self }
    }

    /// The learning rate at the start, from which it falls in a straight line: 0.025, or 0.05 for CBOW or subwords.
    pub fn lr(self, lr: f64) -> Self {
        Self { lr: Some(lr), ..self }
    }

    /// Makes a word's vector the mean of its own row and those of its character n-grams of these lengths, as
    /// fastText does, so that unseen words get vectors too. `3..=6` is usual. The default is `None`, or the
    /// n-grams of [`init`](Self::init).
    pub fn subwords(self, lengths: impl Into<Option<RangeInclusive<u32>>>) -> Self {
        Self { subwords: Some(lengths.into().map(RangeInclusive::into_inner)), ..self }
    }

    /// Joins collocations into single words, such as `new_york`, before training. The model keeps them, and joins
    /// them in queries and texts. Those of [`init`](Self::init) are joined with or without this.
    pub fn phrases(self, options: PhraseOptions) -> Self {
        Self { phrases: Some(options), ..self }
    }

    /// Where to train.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// How many CPU threads to use. The default is the cores available.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Where the corpus is kept as ids during the run, in a file with no name. The default is the system's
    /// temporary folder.
    pub fn temp_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { temp_dir: Some(folder.into()), ..self }
    }

    /// Starts from a model's vectors. All its words stay, the corpus's new ones are added, and counts add up.
    pub fn init(self, model: impl Into<Arc<Embeddings>>) -> Self {
        Self { init: Some(model.into()), ..self }
    }

    /// Text that is not trained on, whose loss is reported after every epoch. It is cut into tokens as the corpus is.
    pub fn holdout(self, text: Corpus) -> Self {
        Self { holdout: Some(HeldOut::Files(text)), ..self }
    }

    /// The same as sentences that are already cut into tokens.
    pub fn holdout_tokens<S>(self, sentences: impl IntoIterator<Item = S>) -> Self
    where
        S: IntoIterator<Item: Into<String>>,
    {
        let sentences = sentences.into_iter().map(|tokens| tokens.into_iter().map(Into::into).collect());
        Self { holdout: Some(HeldOut::Tokens(sentences.collect())), ..self }
    }

    /// Writes the run's state to this file after every epoch, and when it is cancelled.
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(path.into()), ..self }
    }

    /// Goes on from a checkpoint. The corpus and the settings must be the same; the threads need not, nor the
    /// device unless the run is deterministic.
    pub fn resume(self, path: impl Into<PathBuf>) -> Self {
        Self { resume: Some(path.into()), ..self }
    }

    /// Calls `listener` as training goes on, on the thread that called `train`.
    ///
    /// ```
    /// let trainer = w2v::Trainer::new().on_event(|event| {
    ///     if let w2v::Event::Epoch { number, epoch, .. } = event {
    ///         println!("epoch {number}: loss {:.3}", epoch.loss);
    ///     }
    /// });
    /// ```
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// Stops the run soon after `flag` is set, with a checkpoint if one was asked for and an error of the kind
    /// [`Cancelled`](ErrorKind::Cancelled).
    pub fn cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    /// Finds the faults in the settings that show without any text. Training starts with this.
    pub fn check(&self) -> Result<()> {
        self.settings().and_then(|_| check_device(self.device))
    }

    /// Trains on text files.
    pub fn train(&self, corpus: &Corpus) -> Result<Trained> {
        words::train(self, Text::Files(corpus))
    }

    /// Trains on sentences that are already cut into tokens, which are taken as they stand. The iterator is
    /// run once, on this thread.
    ///
    /// ```
    /// let text = std::fs::read_to_string("corpora/sample.txt").unwrap();
    /// let model = w2v::Trainer::new().dim(32).train_tokens(text.lines().map(|line| line.split(' ')))?;
    /// assert!(model.get("queen").is_some());
    /// # Ok::<(), w2v::Error>(())
    /// ```
    pub fn train_tokens<S>(&self, sentences: impl IntoIterator<Item = S>) -> Result<Trained>
    where
        S: IntoIterator<Item: AsRef<str>>,
    {
        let mut blocks = sentences::blocks(sentences, |block, token| block.push_token(token.as_ref()));
        self.train_blocks(&mut blocks, false)
    }

    /// Trains on sequences of the caller's own ids, however sparse, such as the items of each basket.
    ///
    /// ```
    /// let baskets = (0..2000u64).map(|n| [900 + n % 4, 7_000_000_000 + n % 4]);
    /// let model = w2v::Trainer::new().dim(8).sample(0.0).train_ids(baskets)?;
    /// assert_eq!(model.len(), 8);
    /// # Ok::<(), w2v::Error>(())
    /// ```
    pub fn train_ids<S>(&self, sequences: impl IntoIterator<Item = S>) -> Result<Trained>
    where
        S: IntoIterator<Item: Borrow<u64>>,
    {
        let mut digits = String::new();
        let mut blocks = sentences::blocks(sequences, |block, id| {
            digits.clear();
            let _ = write!(digits, "{}", id.borrow());
            block.push_token(&digits);
        });
        self.train_blocks(&mut blocks, true)
    }

    pub(crate) fn train_blocks(
        &self,
        blocks: &mut dyn Iterator<Item = Result<Block>>,
        integer_ids: bool,
    ) -> Result<Trained> {
        if integer_ids && self.phrases.is_some() {
            return Err(Error::setting(
                "a phrase of integer ids would have no id; give the ids as tokens, or leave phrases out",
            ));
        }
        words::train(self, Text::Tokens { blocks, integer_ids })
    }

    /// This trainer with an architecture of documents.
    pub(crate) fn for_documents(&self, arch: Method, train_words: bool, train_labels: bool) -> Result<Self> {
        if self.holdout.is_some() {
            return Err(Error::setting(
                "held-out documents go to DocumentTrainer::holdout, not to the Trainer's",
            ));
        }
        // Word vectors or n-grams that DBOW is given would otherwise have no part in it.
        let has_words = train_words || self.init.is_some() || self.subwords.flatten().is_some();
        let settings = Settings {
            arch,
            train_words: arch == Method::Dbow && has_words,
            train_labels,
            ..self.settings.clone()
        };
        Ok(Self { settings, epochs: self.epochs.or(Some(DOCUMENT_EPOCHS)), ..self.clone() })
    }

    /// The settings with their defaults filled in, checked.
    pub(super) fn settings(&self) -> Result<Settings> {
        let init_dim = self.init.as_ref().map(|model| model.dim());
        let theirs = self.init.as_ref().and_then(|model| model.subwords()).map(|table| table.ngrams);
        let subwords = self.subwords.unwrap_or(theirs.map(|ngrams| (ngrams.min.max(1), ngrams.max)));
        let averages = self.settings.arch.takes_the_mean() || subwords.is_some();
        let settings = Settings {
            subwords,
            phrases: self.phrases.as_ref().map(PhraseOptions::described),
            epochs: self.epochs.unwrap_or(self.settings.epochs),
            buckets: self
                .settings
                .buckets
                .or(subwords.map(|_| theirs.map_or(BUCKETS, |ngrams| ngrams.buckets))),
            dim: self.dim.or(init_dim).unwrap_or(self.settings.dim),
            lr: self.lr.unwrap_or(if averages { 0.05 } else { self.settings.lr }),
            ..self.settings.clone()
        };
        settings.check()?;
        self.phrases.iter().try_for_each(PhraseOptions::check)?;
        let fault = match (init_dim, self.device) {
            (Some(theirs), _) if theirs != settings.dim => {
                format!("--dim is {}, but the vectors of --init have {theirs} values; leave --dim out", settings.dim)
            }
            (None, _) if settings.freeze => "--freeze holds the vectors of --init still, and there are none; give --init".into(),
            (_, Device::Cuda(_)) if settings.deterministic => {
                "--deterministic runs on the CPU, since a GPU's updates land in no fixed order; leave out one of it and --device cuda".into()
            }
            _ if self.threads == Some(0) => "--threads is 0; use 1 or more".into(),
            _ => return Ok(settings),
        };
        Err(Error::setting(fault))
    }

    /// Whether the model of `init` has the word.
    pub(super) fn knows(&self, word: &str) -> bool {
        self.init.as_ref().is_some_and(|model| model.index(word).is_some())
    }

    pub(super) fn joins_phrases(&self) -> bool {
        self.phrases.is_some() || self.init.as_ref().is_some_and(|model| model.phrase_table().is_some())
    }

    pub(super) fn tell(&self, event: Event) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    pub(super) fn check_cancelled(&self) -> Result<()> {
        match &self.cancel {
            Some(flag) if flag.load(Ordering::Relaxed) => {
                Err(Error::new(ErrorKind::Cancelled, "training was stopped"))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Trainer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer")
            .field("settings", &self.settings())
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
