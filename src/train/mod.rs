//! Training word and document vectors: from text to a model.
//!
//! [`train`] is the whole sequence: [`sources`] turns the input into ids, [`setup`] lays out the weights, and [`run`] trains
//! them. Subwords and documents only add input rows. Items and graphs, and each worker of a cluster, go through the same
//! stages.

#[cfg(feature = "python")]
pub(crate) mod gensim;
#[cfg(feature = "python")]
pub(crate) mod ray;
pub(crate) mod run;
#[cfg(feature = "items")]
mod sequences;
pub(crate) mod setup;
pub(crate) mod sources;

use std::borrow::Borrow;
use std::ops::ControlFlow;

pub(crate) use self::run::callback::EpochCallback;
pub(crate) use self::run::inference::FrozenModel;
pub use self::run::outcome::Trained;
#[cfg(feature = "items")]
pub(crate) use self::sequences::Sources;
#[cfg(feature = "items")]
pub(crate) use self::setup::defaults::{StoredSettings, with_stored};
pub use self::setup::options::Trainer;
pub use self::setup::settings::{Arch, Loss};
pub(crate) use self::setup::settings::{Architecture, Settings};
pub(crate) use self::setup::start::Setup;
#[cfg(feature = "cli")]
pub(crate) use self::sources::documents::wordless_warning;
pub use self::sources::phrases::Phrases;
#[cfg(feature = "python")]
pub(crate) use self::sources::phrases::find_alone as find_phrases;
#[cfg(feature = "items")]
pub(crate) use self::sources::sequences::{SequenceSource, Sequences};
use self::sources::tokens::TokenFile;
pub(crate) use self::sources::tokens::{Documents, TrainingText};
use self::sources::word_ids::Input;
use crate::base::error::{Error, Result};
pub use crate::base::events::{Epoch, Event, Report, Seconds};
use crate::models::ModelFile;
use crate::text::Corpus;
use crate::text::corpus::block::Block;

/// Trains on `text` with `settings`, which have been checked.
pub(crate) fn train(
    trainer: &Trainer,
    settings: Settings,
    text: TrainingText,
) -> Result<(ModelFile, Report)> {
    let setup = Setup::new(trainer, settings)?;
    let Setup { settings, run, .. } = &setup;
    let init = trainer.init.as_deref();
    let metadata = setup.describe_text(text.tokenizer(init, run), text.has_integer_ids(init))?;
    let tokens = TokenFile::read(text, &trainer.holdout, &trainer.temp_dir, &metadata, settings, run)?;
    let input = Input::new(tokens, settings, setup.inherited(), run)?;
    let ready = setup.finish(input, metadata, None)?;
    run::epochs::train(ready, trainer.callback.as_ref())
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
