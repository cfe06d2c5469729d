//! Training on [drawn](super::sources::sequences) sequences: the stages of [`train`](super::train), with no text to tokenize.

use std::path::PathBuf;

use serde_json::Value;

use super::run::epochs::Training;
use super::run::finishing::mean;
use super::run::outcome::Trained;
use super::setup::checkpoint::Checkpoints;
use super::setup::engine::GpuWarmUp;
use super::setup::layout::Layout;
use super::setup::options::Trainer;
use super::setup::settings::Settings;
use super::sources::sequences::{Drawn, Source, Stream};
use super::sources::vocabulary::{Counted, Inherited, choose_words, is_known};
use super::sources::word_ids::Input;
use crate::base::error::{Error, Result};
use crate::base::events::Event;
use crate::base::flags::{HOLDOUT, MIN_COUNT};
use crate::base::run::Run;
use crate::engines::aggregate::Weights;
use crate::models::{Embeddings, Words};
use crate::text::Tokenizer;
use crate::text::vocab::count::Counts;
use crate::text::vocab::ids::Ids;

/// What a front end has read.
pub(crate) struct Sources {
    pub trained: Source,
    pub held_out: Option<Source>,
    /// What messages call the input, and one of its sequences.
    pub name: String,
    pub sequence: &'static str,
    pub integer_ids: bool,
    /// Whether to [damp](super::setup::weights::damp) the changes to the rows of `init`.
    pub is_damped: bool,
    /// The front end's own settings, by their flags. The model stores them beside the trainer's.
    pub settings: Value,
}

/// A run whose settings and paths have been checked, and whose input is yet to be read.
pub(crate) struct SequenceRun<'a> {
    pub run: Run,
    pub settings: Settings,
    trainer: &'a Trainer,
    checkpoints: Checkpoints,
    _gpu: GpuWarmUp,
}

impl<'a> SequenceRun<'a> {
    pub fn begin(trainer: &'a Trainer) -> Result<Self> {
        if trainer.phrases.is_some() || trainer.holdout.is_some() {
            return Err(Error::setting(
                "phrases and held-out text are for words; leave them out of the Trainer",
            ));
        }
        let settings = trainer.sequence_settings()?;
        let run = Run::new(&trainer.run)?;
        let checkpoints = Checkpoints::open(trainer)?;
        let _gpu = GpuWarmUp::start(run.options.device, settings.dim)?;
        Ok(Self { run, settings, trainer, checkpoints, _gpu })
    }

    pub fn temp_dir(&self) -> PathBuf {
        self.trainer.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }

    /// Tells the listener how much has been read, and fails if the run has been stopped.
    pub fn has_read(&self, bytes: u64, words: u64) -> Result<()> {
        self.run.tell(Event::Read { bytes, words });
        self.run.check_cancelled()
    }

    pub fn train(self, sources: Sources) -> Result<Trained> {
        let init = self.trainer.init.as_deref();
        let digest = sources.trained.digest;
        let integer_ids = sources.integer_ids && init.is_none_or(|model| model.metadata.integer_ids);
        let mut metadata = self.settings.metadata(Tokenizer::Whitespace, integer_ids);
        if let (Some(Value::Object(all)), Value::Object(own)) = (&mut metadata.training, &sources.settings) {
            all.extend(own.clone());
        }

        let input = self.input(sources)?;
        let run = &self.run;
        let layout = Layout::new(input, self.settings, metadata, self.trainer.init.clone(), run)?;
        let is_fresh = !self.checkpoints.resumes();
        let mut start =
            self.checkpoints.starting_point(&layout, &[digest as u32, (digest >> 32) as u32], run)?;
        if let Some(model) = init.filter(|_| is_fresh) {
            start_new_rows_at_the_mean(&mut start.weights, model, &layout);
        }
        let mut training = Training::new(&layout, start, 1, run)?;
        training.run_epochs(self.trainer.callback.as_ref())?;
        training.finish().map(|(model, report)| Trained { embeddings: model.words, report })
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
        let inherited = Inherited::of(self.trainer, &self.checkpoints);
        let vocabulary =
            choose_words(Counted::Summed(counts), (&name, tokens), &self.settings, inherited, &self.run)?;

        let words = Words::new(&vocabulary.words)?;
        let kept = vocabulary.corpus_counts.iter().sum::<u64>();
        let epoch_ids = (kept + (kept as f64 / trained.length) as u64) as usize;
        let stream = |source: Source, name: &str| {
            let stream = Stream::new(source, &words);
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
        let ids = Ids::none(&self.temp_dir())?;
        let has_holdout = drawn.held_out.is_some();
        Ok(Input { vocabulary, ids, tokens, has_holdout, phrases: None, documents: None, drawn: Some(drawn) })
    }
}

/// Most scores of a trained model are far below zero. A new item whose output row started at zero would outrank
/// most others for every basket, and a gentle refresh would not correct that.
fn start_new_rows_at_the_mean(weights: &mut Weights, model: &Embeddings, layout: &Layout) {
    let Some(output) = model.output_vectors().filter(|_| layout.job().negatives.is_some()) else { return };
    let (dim, scale) = (model.dim(), model.pending_scale());
    let means = [model.input_vectors(), output].map(|rows| mean(rows, dim));
    for (row, _) in layout.vocabulary.words.iter().enumerate().filter(|(_, word)| model.index(word).is_none())
    {
        for (matrix, means) in [&mut weights.input, &mut weights.output].into_iter().zip(&means) {
            matrix.row_mut(row).iter_mut().zip(means).for_each(|(value, mean)| *value += scale * mean);
        }
    }
}
