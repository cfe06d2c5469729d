//! The options of training, with their defaults and their checks.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use super::settings::{Adjustable, Arch, Architecture, Loss, Settings};
use crate::base::device::{Device, check_device};
use crate::base::error::{Error, Result, size};
use crate::base::flags::{
    ARCH, BUCKETS, DECAY, DETERMINISTIC, DEVICE, DIM, FREEZE, INIT, LOSS, NEGATIVE, POSITION_WEIGHTS,
    RAW_VECTORS, SUBWORDS, WINDOW,
};
use crate::base::matrix::MAX_DIM;
use crate::base::options::{Options, POSITIVE, options};
use crate::base::run::{RunOptions, run_setters};
use crate::models::Embeddings;
use crate::text::Corpus;
use crate::text::vocab::phrases::options::PhraseOptions;
use crate::text::vocab::subwords::Ngrams;
use crate::train::run::callback::EpochCallback;
use crate::train::sources::tokens::Holdout;

/// Each offset in such a window has a row of weights.
const MAX_WEIGHTED_WINDOW: u32 = 1000;

options! {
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
    pub struct Trainer {
        "Learning" {
            /// skipgram or cbow.
            arch: Arch = Arch::SkipGram;
            /// ns (negative sampling), hs (hierarchical softmax) or both.
            loss: Loss = Loss::NegativeSampling;
            /// How many values a vector has.
            #[default = "128, or that of `init`"]
            dim: usize, in 1.. => ", which leaves no room for a vector; 100 to 300 is usual";
            /// How many words to each side are a word's context. A window never leaves its sentence.
            #[default = "5, or 4 for plain skip-gram"]
            window: u32, in 1.. => ", which gives no word a context; use 1 or more";
            /// Keep every window at its full width. By default each shrinks at random, so near words count more.
            fixed_window: bool = false;
            /// How many negatives each prediction is scored against.
            #[default = "5, or 6 for plain skip-gram"]
            negative: u32, in 0..=1000 => "; the limit is 1000, and 5 to 20 is usual";
            /// Drop the words that occur less often than this.
            min_count: u64 = 5;
            /// Keep only so many of the commonest words.
            max_vocab: usize, in 2.. => ", and training needs two words; use 2 or more";
            /// Subsample the words that make up more than this share of the corpus. At 0, every token is kept. Unless it
            /// is given, it is raised for a small vocabulary.
            sample: f64 = 1e-4, in 0.0..=1.0 => "; use a share of the corpus, such as 1e-4, or 0 to keep every token";
            /// Draw negatives in proportion to this power of their counts.
            #[default = "0.75, or 0.6 for plain skip-gram"]
            ns_exponent: f64, in -100.0..=100.0 => "; use a number from -100 to 100, of which -1 to 1 is usual";
            /// How many passes over the corpus.
            #[default = "5, or 20 for documents, and up to 100 for a small corpus or short documents"]
            epochs: u32, in 1.. => ", which trains nothing; use 1 or more";
            /// The learning rate at the start, from which it falls in a straight line.
            #[default = "0.035 to 0.05 for skip-gram, about 0.1 for CBOW, 0.025 to 0.1 for documents, and less with `init`"]
            lr: f64, in POSITIVE => "; use a number above 0, such as 0.025";
            /// Weight decay: all rows shrink in step with the learning rate, by a factor of e to this power over the run.
            /// 0 turns it off.
            #[default = "0.3 to 2.5 by the mode, less at a lower `lr`, and 0 for documents or with `init`"]
            decay: f64, in 0.0..=10.0 => "; use 0 to 10, of which 1 to 3 is usual";
            /// Give the input rows as they were trained. By default the mean of all vectors is taken out, and in most modes a
            /// share of each word's output row is added.
            raw_vectors: bool = false;
            /// For CBOW, which it implies: learn a weight for each offset in the window and each dimension, so that word
            /// order counts. The window is then fixed, and 10 by default.
            position_weights: bool = false;
            /// Learn character n-grams of these lengths too, as fastText does, so that unseen words get vectors.
            /// 3 to 6 is usual.
            #[default = "none, or those of `init`"]
            subwords(impl Into<Option<RangeInclusive<u32>>>): Option<RangeInclusive<u32>>;
            /// How many rows the n-grams are hashed to. Only those in use take memory.
            #[default = "2000000, or that of `init`"]
            buckets: u32, in 1.. => ", which leaves no room for an n-gram; 2000000 is usual";
            /// The seed of every random choice.
            seed: u64 = 1;
            /// Give the same bytes on every run and any number of threads, for one instruction set. It runs on the CPU.
            deterministic: bool = false;
        }
        "Starting, stopping and watching" {
            /// Hold the vectors of `init` still.
            freeze: bool = false;
            /// Save the run's state to this file after every epoch, and when the run is stopped. The same run, started
            /// again, goes on from it.
            checkpoint(impl Into<PathBuf>): PathBuf;
            /// Go on from this checkpoint. The corpus and the settings must be the same. The threads need
            /// not, nor the device unless the run is deterministic.
            resume(impl Into<PathBuf>): PathBuf;
            /// The folder where the corpus is kept as ids during the run. The default is the system's temporary one.
            temp_dir(impl Into<PathBuf>): PathBuf;
        }
    }
    private {
        phrases: Option<PhraseOptions>,
        init: Option<Arc<Embeddings>>,
        holdout: Option<Holdout>,
        callback: Option<EpochCallback>,
        run: RunOptions,
    }
}

impl Trainer {
    /// Skip-gram with negative sampling, on the device that is expected to finish first.
    pub fn new() -> Self {
        Self::default()
    }

    run_setters!( device: Device, "Where to train.", threads: usize, "How many CPU threads to use. The default is one for each core.");

    /// Joins collocations into single words, such as `new_york`, before training. The model keeps them, and joins
    /// them in queries and texts. Those of [`init`](Self::init) are joined with or without this.
    pub fn phrases(self, options: PhraseOptions) -> Self {
        Self { phrases: Some(options), ..self }
    }

    /// Starts from a model's vectors. Its words keep their rows, the corpus's new ones follow, and counts add up. The
    /// settings that are not given are the model's.
    pub fn init(self, model: impl Into<Arc<Embeddings>>) -> Self {
        Self { init: Some(model.into()), ..self }
    }

    /// Text that is not trained on, whose loss is reported after every epoch. It is cut into tokens as the corpus is.
    pub fn holdout(self, text: Corpus) -> Self {
        Self { holdout: Some(Holdout::Files(text)), ..self }
    }

    /// As [`holdout`](Self::holdout), for sentences that are already cut into tokens.
    pub fn holdout_tokens<S>(self, sentences: impl IntoIterator<Item = S>) -> Self
    where
        S: IntoIterator<Item: Into<String>>,
    {
        let sentences = sentences.into_iter().map(|tokens| tokens.into_iter().map(Into::into).collect());
        Self { holdout: Some(Holdout::Tokens(sentences.collect())), ..self }
    }

    /// Finds the faults in the settings that show without any text. Training starts with this.
    pub fn check(&self) -> Result<()> {
        self.word_settings().and_then(|_| check_device(self.run.device))
    }

    pub(crate) fn word_settings(&self) -> Result<Settings> {
        self.settings_of_ids(true)
    }

    /// The settings for the items of a log, or the nodes of a graph. Their trainers choose the number of epochs.
    #[cfg(feature = "items")]
    pub(crate) fn sequence_settings(&self) -> Result<Settings> {
        Ok(Settings { adjustable: Adjustable::default(), ..self.settings_of_ids(false)? })
    }

    fn settings_of_ids(&self, are_words: bool) -> Result<Settings> {
        let trainer = self.inheriting(&Self::new())?;
        let implies_cbow = trainer.position_weights && !trainer.given.contains(&"arch");
        let is_cbow = trainer.arch == Arch::Cbow || implies_cbow;
        trainer.settings(if is_cbow { Architecture::Cbow } else { Architecture::SkipGram }, are_words)
    }

    pub(crate) fn document_settings(&self, arch: Architecture) -> Result<Settings> {
        self.inheriting_for_documents()?.settings(arch, false)
    }

    /// The options with every default filled in, checked.
    fn settings(&self, arch: Architecture, are_words: bool) -> Result<Settings> {
        self.check_ranges().and(self.run.check())?;
        self.phrases.iter().try_for_each(PhraseOptions::check)?;
        self.init.iter().try_for_each(|model| model.check_has_words(INIT))?;
        let init_ngrams =
            self.init.as_ref().and_then(|model| model.subwords.as_ref()).map(|table| table.ngrams);
        let subwords = match &self.subwords {
            Some(lengths) => lengths.clone().map(RangeInclusive::into_inner),
            None => init_ngrams.map(|ngrams| (ngrams.min.max(1), ngrams.max)),
        };
        let is_raw = match &self.init {
            // The words of `init` that the corpus lacks keep their vectors, which must stay comparable with the others.
            Some(model) => model.finishing.is_none(),
            // The tree has no output rows for words, and leaves no common mean worth taking out.
            None => arch.has_documents() || !self.loss.samples(),
        };
        let is_plain_skipgram = are_words
            && arch == Architecture::SkipGram
            && self.loss == Loss::NegativeSampling
            && subwords.is_none();
        let (window, negative, ns_exponent) = if is_plain_skipgram { (4, 6, 0.6) } else { (5, 5, 0.75) };
        let mut settings = Settings {
            arch,
            loss: self.loss,
            dim: self.dim.or(self.init.as_ref().map(|model| model.dim())).unwrap_or(128),
            window: self.window.unwrap_or(if self.position_weights { 10 } else { window }),
            fixed_window: self.fixed_window || self.position_weights,
            negative: self.negative.unwrap_or(negative),
            min_count: self.min_count,
            max_vocab: self.max_vocab,
            sample: self.sample,
            sample_is_chosen: false,
            ns_exponent: self.ns_exponent.unwrap_or(ns_exponent),
            // A document's row is trained on its own words alone, so it needs more passes than a word's.
            epochs: self.epochs.unwrap_or(if arch.has_documents() { 20 } else { 5 }),
            lr: 0.0,
            decay: 0.0,
            raw_vectors: self.raw_vectors || is_raw,
            position_weights: self.position_weights,
            seed: self.seed,
            deterministic: self.deterministic,
            freeze: self.freeze,
            subwords,
            buckets: self
                .buckets
                .or(subwords.map(|_| init_ngrams.map_or(2_000_000, |ngrams| ngrams.buckets))),
            phrases: self.phrases.clone(),
            train_words: false,
            train_labels: false,
            is_plain_skipgram,
            adjustable: Adjustable {
                epochs: self.epochs.is_none(),
                sample: !self.given.contains(&"sample"),
                rate: self.lr.is_none() && self.decay.is_none() && self.init.is_none(),
            },
        };
        // Decay would wear away what `init` knows, and inference could not repeat it for a new document.
        let tuned = settings.tuning();
        let decays = self.init.is_none() && !arch.has_documents();
        settings.lr = self.lr.unwrap_or(if decays { tuned.lr } else { settings.lr_without_decay() });
        let decay = if decays { tuned.decay * (settings.lr / tuned.lr).min(1.0) } else { 0.0 };
        settings.decay = self.decay.unwrap_or(decay);
        self.conflict(&settings).map_or(Ok(settings), |conflict| Err(Error::setting(conflict)))
    }

    /// What is wrong with options that are each in range.
    fn conflict(&self, settings: &Settings) -> Option<String> {
        let dim = settings.dim;
        let init_dim = self.init.as_ref().map(|model| model.dim());
        Some(if dim > MAX_DIM {
            let each = size(settings.bytes_per_word());
            format!(
                "{DIM} is {dim}, which would need {each} for every word; the limit is {MAX_DIM}, and 100 to 300 is usual"
            )
        } else if self.loss.samples() && settings.negative == 0 {
            format!(
                "{NEGATIVE} is 0, which leaves negative sampling nothing to learn from; use 1 or more, or {}",
                LOSS.to("hs")
            )
        } else if let Some(Ngrams { min, max, .. }) =
            settings.ngrams().filter(|n| n.min == 0 || !n.is_valid())
        {
            let longest = Ngrams::LONGEST;
            format!(
                "{SUBWORDS} is {min}-{max}; give two lengths from 1 to {longest}, the shorter first, such as 3-6"
            )
        } else if settings.buckets.is_some() && settings.subwords.is_none() {
            format!("{BUCKETS} is for n-grams, and there are none; give {}", SUBWORDS.to("3-6"))
        } else if let Some(theirs) = init_dim.filter(|&theirs| theirs != dim) {
            format!("{DIM} is {dim}, but the vectors of {INIT} have {theirs} values; leave {DIM} out")
        } else if self.position_weights && settings.arch != Architecture::Cbow {
            format!(
                "{POSITION_WEIGHTS} is for the word vectors of {}; leave out one of the two",
                ARCH.to("cbow")
            )
        } else if self.position_weights && settings.window > MAX_WEIGHTED_WINDOW {
            format!(
                "{WINDOW} is {}, and with {} the limit is {MAX_WEIGHTED_WINDOW}; 10 is usual",
                settings.window,
                POSITION_WEIGHTS.on()
            )
        } else if self.init.is_some() && settings.decay > 0.0 {
            format!(
                "{DECAY} would wear away the vectors of {INIT} whose words the corpus lacks; leave it out"
            )
        } else if self.freeze && self.init.is_none() {
            format!("{FREEZE} holds the vectors of {INIT} still, and there are none; give {INIT}")
        } else if self.freeze
            && self.raw_vectors
            && self.init.as_ref().is_some_and(|model| model.finishing.is_some())
        {
            format!(
                "the vectors of {INIT} are not raw, so {RAW_VECTORS} would change those that {FREEZE} holds still; leave \
                 out one of the two"
            )
        } else if self.deterministic && matches!(self.run.device, Device::Cuda(_)) {
            format!(
                "{DETERMINISTIC} runs on the CPU, since a GPU's updates land in no fixed order; leave out one of it and {}",
                DEVICE.to("cuda")
            )
        } else {
            return None;
        })
    }

    /// Checks settings that came from a file, or were changed for inference, as if they had been given as options.
    pub(crate) fn check_settings(settings: &Settings) -> Result<()> {
        let &Settings { arch, loss, dim, window, negative, sample, ns_exponent, epochs, lr, .. } = settings;
        let trainer = Self::new().loss(loss).dim(dim).window(window).negative(negative).sample(sample);
        trainer.ns_exponent(ns_exponent).epochs(epochs).lr(lr).settings(arch, false).map(drop)
    }
}
