//! Training on [drawn](super::sources::sequences) sequences: the stages of [`train`](super::train), with no text to tokenize.

use serde_json::Value;

use super::run::epochs;
use super::run::outcome::Trained;
use super::setup::options::Trainer;
use super::setup::start::Setup;
use super::sources::sequences::{Drawn, SequenceIds, SequenceSource};
use super::sources::vocabulary::{Counted, choose_words, is_known};
use super::sources::word_ids::Input;
use crate::base::error::{Error, Result};
use crate::base::events::Event;
use crate::base::flags::{HOLDOUT, MIN_COUNT};
use crate::models::Words;
use crate::text::Tokenizer;
use crate::text::vocab::count::Counts;
use crate::text::vocab::ids::WordIds;

/// What a front end has read.
pub(crate) struct Sources {
    pub trained: SequenceSource,
    pub held_out: Option<SequenceSource>,
    /// What messages call the input, and one of its sequences.
    pub name: String,
    pub sequence: &'static str,
    pub integer_ids: bool,
    /// Whether to [damp](super::setup::weights::damp) the changes to the rows of `init`.
    pub is_damped: bool,
    /// The front end's own settings, by their flags. The model stores them beside the trainer's.
    pub settings: Value,
}

impl Setup {
    /// Starts a run on the items of a log, or on the nodes of a graph.
    pub fn for_sequences(trainer: &Trainer) -> Result<Self> {
        if trainer.phrases.is_some() || trainer.holdout.is_some() {
            return Err(Error::setting(
                "phrases and held-out text are for words; leave them out of the Trainer",
            ));
        }
        Self::new(trainer, trainer.sequence_settings()?)
    }

    /// Tells the listener how much has been read, and fails if the run has been stopped.
    pub fn has_read(&self, bytes: u64, words: u64) -> Result<()> {
        self.run.tell(Event::Read { bytes, words });
        self.run.check_cancelled()
    }

    pub fn train_sequences(self, sources: Sources) -> Result<Trained> {
        let init = self.trainer.init.as_deref();
        let digest = sources.trained.digest;
        let integer_ids = sources.integer_ids && init.is_none_or(|model| model.metadata.integer_ids);
        let mut metadata = self.settings.metadata(Tokenizer::Whitespace, integer_ids);
        if let (Some(Value::Object(all)), Value::Object(own)) = (&mut metadata.training, &sources.settings) {
            all.extend(own.clone());
        }

        let input = self.input(sources)?;
        let callback = self.trainer.callback.clone();
        let ready = self.finish(input, metadata, Some(&[digest as u32, (digest >> 32) as u32]))?;
        let (model, report) = epochs::train(ready, callback.as_ref())?;
        Ok(Trained { embeddings: model.words, report })
    }

    fn input(&self, Sources { trained, held_out, name, sequence, is_damped, .. }: Sources) -> Result<Input> {
        let init = self.trainer.init.as_deref();
        let min_count = self.settings.min_count;
        let mut counts = Counts::default();
        let tokens = trained.counts.iter().sum();
        for (name, &count) in trained.names.iter().zip(&trained.counts) {
            if is_known(name, init) {
                counts.known.push((name.clone(), count));
            } else if count >= min_count {
                counts.words.push((name.clone(), count));
            }
        }
        let usable = counts.words.len() + counts.known.len();
        let distinct = trained.names.len();
        if usable < 2 {
            return Err(Error::input(format!(
                "{name} has {distinct} distinct ids, of which {usable} can be used at {}, and training needs 2; \
                 lower {MIN_COUNT}, or give more data",
                MIN_COUNT.to(min_count)
            )));
        }
        let vocabulary = choose_words(
            Counted::Summed(counts),
            (&name, tokens),
            &self.settings,
            self.inherited(),
            &self.run,
        )?;

        let words = Words::new(&vocabulary.words)?;
        let kept = vocabulary.corpus_counts.iter().sum::<u64>();
        let epoch_ids = (kept + (kept as f64 / trained.length) as u64) as usize;
        let stream = |source: SequenceSource, name: &str| {
            let stream = SequenceIds::new(source, &words);
            stream.has_context()?.then_some(stream).ok_or_else(|| {
                Error::input(format!(
                    "no {sequence} of {name} has two ids of the vocabulary, so none has a context; lower \
                     {MIN_COUNT}, or give more data"
                ))
            })
        };
        let drawn = Drawn {
            trained: stream(trained, &name)?,
            held_out: held_out.map(|source| stream(source, &HOLDOUT.to_string())).transpose()?,
            epoch_ids,
            is_damped,
        };
        let ids = WordIds::none(&self.temp_dir())?;
        let has_holdout = drawn.held_out.is_some();
        Ok(Input { vocabulary, ids, tokens, has_holdout, phrases: None, documents: None, drawn: Some(drawn) })
    }
}
