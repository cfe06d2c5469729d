//! Training word and document vectors: from text to a model.
//!
//! [`train`] is the whole sequence, and each of its stages has a file. Subwords and documents only add input rows.
//! On a cluster, each worker's [`replica`] goes through the same stages.

mod callback;
mod checkpoint;
mod documents;
mod drawn;
mod engine;
mod epochs;
mod events;
mod finishing;
pub(crate) mod foreign;
mod inference;
mod inherited;
mod input;
mod layout;
mod options;
mod phrase_file;
mod phrases;
pub(crate) mod replica;
mod schedule;
mod sequences;
mod settings;
mod small_corpora;
mod stability;
mod subwords;
mod tables;
mod tokens;
mod trained;
mod vocabulary;
mod weights;

use std::borrow::Borrow;
use std::ops::ControlFlow;

pub(crate) use self::callback::EpochCallback;
use self::checkpoint::Checkpoints;
#[cfg(feature = "cli")]
pub(crate) use self::documents::wordless_warning;
pub(crate) use self::drawn::{Sequences, Source};
use self::engine::GpuWarmUp;
use self::epochs::Training;
#[cfg(feature = "cli")]
pub(crate) use self::events::WordEvents;
pub use self::events::{Epoch, Event, Report, Seconds};
pub(crate) use self::inference::FrozenModel;
pub(crate) use self::inherited::{fill_in, stored_document_settings, stored_settings};
use self::input::Input;
use self::layout::Layout;
pub use self::options::Trainer;
pub use self::phrases::Phrases;
#[cfg(feature = "python")]
pub(crate) use self::phrases::find_alone as find_phrases;
pub(crate) use self::sequences::{SequenceRun, Sources};
pub use self::settings::{Arch, Loss};
pub(crate) use self::settings::{Architecture, Settings};
use self::tokens::TokenFile;
pub(crate) use self::tokens::{Documents, TrainingText};
pub use self::trained::Trained;
use self::vocabulary::Inherited;
use crate::corpus::Corpus;
use crate::corpus::block::Block;
use crate::error::{Error, Result};
use crate::model::ModelFile;
use crate::run::Run;

/// Trains on `text` with `settings`, which have been checked.
pub(crate) fn train(
    trainer: &Trainer,
    settings: Settings,
    text: TrainingText,
) -> Result<(ModelFile, Report)> {
    let (run, init) = (&Run::new(&trainer.run)?, trainer.init.as_deref());
    let checkpoints = Checkpoints::open(trainer)?;
    let tokenizer = text.tokenizer(init, run).in_version_of(checkpoint::tokenizer_of(trainer));
    let metadata = settings.metadata(tokenizer, text.has_integer_ids(init));
    checkpoints.check_settings(&metadata, settings.adjustable)?;
    let _gpu = GpuWarmUp::start(run.options.device, settings.dim)?;

    let tokens = TokenFile::read(text, &trainer.holdout, &trainer.temp_dir, &metadata, &settings, run)?;
    let input = Input::new(tokens, &settings, Inherited::of(trainer, &checkpoints), run)?;
    let layout = Layout::new(input, settings, metadata, trainer.init.clone(), run)?;
    let start = checkpoints.starting_point(&layout, layout.trained_ids(), run)?;
    let mut training = Training::new(&layout, start, 1, run)?;
    training.run_epochs(trainer.callback.as_ref())?;
    training.finish()
}

impl Trainer {
    /// Trains on text files.
    pub fn train(&self, corpus: &Corpus) -> Result<Trained> {
        self.train_words(TrainingText::Files(corpus))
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
        self.train_words(TrainingText::Tokens {
            blocks: &mut Block::of_sentences(sentences),
            integer_ids: false,
        })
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
        let sentences = sequences.into_iter().map(|ids| ids.into_iter().map(|id| id.borrow().to_string()));
        self.train_words(TrainingText::Tokens {
            blocks: &mut Block::of_sentences(sentences),
            integer_ids: true,
        })
    }

    /// Calls `callback` after each epoch, on the thread that started training, with a copy of the model so far. Its
    /// [report](Trained::report) has the losses. [`ControlFlow::Break`] ends training, which then returns that model.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    ///
    /// let trainer = w2v::Trainer::new().dim(16).sample(0.0).epochs(50).on_epoch(|model| {
    ///     println!("{:?} {:?}", model.report().epochs.last(), model.similar("king", 1));
    ///     if model.report().epochs.len() == 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    /// });
    /// assert_eq!(trainer.train(&w2v::Corpus::open("corpora/sample.txt")?)?.report().epochs.len(), 2);
    /// # Ok::<(), w2v::Error>(())
    /// ```
    pub fn on_epoch(self, callback: impl Fn(Trained) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        let callback = EpochCallback::new(move |model, report| {
            Ok(callback(Trained { embeddings: model.words, report }))
        });
        Self { callback: Some(callback), ..self }
    }

    pub(crate) fn train_words(&self, text: TrainingText) -> Result<Trained> {
        if matches!(text, TrainingText::Tokens { integer_ids: true, .. }) && self.phrases.is_some() {
            return Err(Error::setting(
                "a phrase of integer ids would have no id; give the ids as tokens, or leave phrases out",
            ));
        }
        let (model, report) = train(self, self.word_settings()?, text)?;
        Ok(Trained { embeddings: model.words, report })
    }
}
