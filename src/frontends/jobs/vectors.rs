//! What all jobs that train vectors share, and the jobs for words and for documents.

use std::path::PathBuf;

use super::paths::{
    check_distinct, check_export, check_is_no_input, check_model_output, check_report_output,
    check_stdin_once,
};
use super::reading::{CorpusOptions, PhraseFlags, TokenizerOptions};
use super::{General, TrainingJob};
use crate::base::error::{Error, Result};
use crate::base::flags::{CHECKPOINT, OUTPUT, PHRASES, REPORT};
use crate::base::options::options;
use crate::models::storage::atomic::is_stdout;
use crate::models::storage::names::{check_native_name, saved_format};
use crate::models::{Embeddings, Format};
use crate::tasks::documents::{DocumentModel, DocumentTrainer};
use crate::text::DocumentFormat;
use crate::train::{Report, Trained, Trainer};

/// A job that trains a [`Trainer`]'s vectors: of words, documents, items or nodes.
pub(crate) trait VectorJob: TrainingJob {
    fn parts(&mut self) -> (&mut Trainer, &mut TrainingOptions);

    /// Trains on the files that the command was given. Documents and graphs come in one.
    fn train_files(&mut self, inputs: &[PathBuf]) -> Result<(Self::Model, Report)>;
}

pub(super) fn with_report(trained: Trained) -> (Embeddings, Report) {
    let report = trained.report().clone();
    (trained.into(), report)
}

options! {
    /// What a [`VectorJob`] takes beside its trainer's options.
    pub(crate) struct TrainingOptions {
        "Options" {
            /// The model to write, in the format of its name. The default is the input's name with .w2v, in this folder.
            #[flag(short = 'o')]
            output: PathBuf;
        }
        "Starting, stopping and watching" {
            /// Start from these vectors, in any format, and add the new words.
            init: PathBuf;
            /// Read `init` as this format, such as glove. By default it is told from the content.
            format as "from": Option<Format>;
            /// Read only the first N words of `init`, if it is another program's file.
            limit: usize;
            /// Report this file's loss after every epoch, without training on it.
            holdout: PathBuf;
            /// Write the losses and times to this file, as JSON.
            report: PathBuf;
        }
    }
    private {
        /// More files that are read, which no output may replace.
        other_inputs: Vec<PathBuf>,
        /// The connectors, where Python gives them as a list.
        connectors: Option<Vec<String>>,
    }
}

impl TrainingOptions {
    pub(super) fn check_paths(&self, trainer: &Trainer, inputs: &[PathBuf]) -> Result<()> {
        let inputs = || inputs.iter().chain(&self.init).chain(&self.holdout).chain(&self.other_inputs);
        let results = || self.output.iter().chain(&self.report);
        let checkpoint = &trainer.checkpoint;
        check_stdin_once(inputs().chain(&trainer.resume))?;
        if checkpoint.as_deref().is_some_and(is_stdout) {
            return Err(Error::setting(format!(
                "each checkpoint replaces the last, so {CHECKPOINT} needs a file"
            )));
        }
        if results().filter(|path| is_stdout(path)).count() > 1 {
            return Err(Error::setting(format!(
                "only one of {OUTPUT} and {REPORT} can have standard output; give the other a file"
            )));
        }
        let read = Vec::from_iter(inputs().chain(&trainer.resume));
        let mut words_file = None;
        if let Some(path) = &self.output {
            check_is_no_input(path, &read)?;
            let inherits_subwords = trainer.init.as_ref().is_some_and(|model| model.subwords.is_some());
            let has_subwords = trainer.subwords.as_ref().map_or(inherits_subwords, Option::is_some);
            let format = saved_format(path, has_subwords)?;
            words_file = check_export(path, Some(format), &read)?.words_path(path);
        }
        self.report.iter().try_for_each(|path| check_report_output(path, &read))?;
        checkpoint.iter().try_for_each(|path| check_model_output(path, inputs()))?;
        check_distinct(&Vec::from_iter(results().chain(checkpoint).chain(&words_file)))
    }
}

options! {
    /// Whether training joins phrases, and which.
    pub(crate) struct PhraseTraining {
        "Phrases" {
            /// Join collocations such as new_york first. The model keeps them for its queries.
            phrases: bool = false;
        }
    }
    include { flags: PhraseFlags }
}

impl PhraseTraining {
    fn configure(&self, trainer: &mut Trainer, options: &mut TrainingOptions) -> Result<()> {
        let Self { phrases, flags, .. } = self;
        let has_options =
            !flags.given.is_empty() || !flags.options.given.is_empty() || options.connectors.is_some();
        if has_options && !phrases {
            return Err(Error::setting(format!(
                "the options of phrases and connectors do nothing alone; add {}",
                PHRASES.on()
            )));
        }
        options.other_inputs.extend(flags.connectors.clone());
        trainer.phrases = phrases.then(|| flags.read(options.connectors.as_deref())).transpose()?;
        Ok(())
    }
}

options! {
    pub(crate) struct WordJob {}
    include { trainer: Trainer, options: TrainingOptions, phrases: PhraseTraining, corpus: CorpusOptions }
}

impl TrainingJob for WordJob {
    type Model = Embeddings;

    fn configure(&mut self, general: &General) -> Result<()> {
        general.apply(&mut self.trainer.run);
        self.phrases.configure(&mut self.trainer, &mut self.options)?;
        if let Some(path) = &self.options.holdout {
            self.trainer = self.trainer.clone().holdout(self.corpus.open(&[path])?);
        }
        Ok(())
    }

    fn check_paths(&self, inputs: &[PathBuf]) -> Result<()> {
        if !inputs.is_empty() {
            self.corpus.open(inputs)?;
        }
        self.options.check_paths(&self.trainer, inputs)
    }
}

impl VectorJob for WordJob {
    fn parts(&mut self) -> (&mut Trainer, &mut TrainingOptions) {
        (&mut self.trainer, &mut self.options)
    }

    fn train_files(&mut self, inputs: &[PathBuf]) -> Result<(Embeddings, Report)> {
        self.trainer.train(&self.corpus.open(inputs)?).map(with_report)
    }
}

options! {
    pub(crate) struct DocumentJob {}
    include {
        documents: DocumentTrainer,
        options: TrainingOptions,
        phrases: PhraseTraining,
        format: DocumentFormat,
        tokenizer: TokenizerOptions,
    }
    reword {
        window: "How many words to each side are a word's context, under DM or with `train_words`", default "5";
        negative: "How many negatives each prediction is scored against", default "5";
        ns_exponent: "Draw negatives in proportion to this power of their counts", default "0.75";
        epochs: "How many passes over the documents", default "20, and up to 100 for a small corpus or short documents";
    }
}

impl DocumentJob {
    /// Reads the file of held-out documents, if one is named.
    pub fn read_holdout(&mut self) -> Result<()> {
        if let Some(path) = &self.options.holdout {
            self.documents.holdout = Some(self.format.open(path)?.read_all()?.into());
        }
        Ok(())
    }
}

impl TrainingJob for DocumentJob {
    type Model = DocumentModel;

    fn configure(&mut self, general: &General) -> Result<()> {
        general.apply(&mut self.documents.trainer.run);
        self.documents.tokenizer = self.tokenizer.chosen(self.format.token_separator)?;
        self.phrases.configure(&mut self.documents.trainer, &mut self.options)
    }

    fn check_paths(&self, inputs: &[PathBuf]) -> Result<()> {
        if let Some(output) = &self.options.output {
            check_is_no_input(output, inputs)?;
            check_native_name(output)?;
        }
        self.options.check_paths(&self.documents.trainer, inputs)
    }
}

impl VectorJob for DocumentJob {
    fn parts(&mut self) -> (&mut Trainer, &mut TrainingOptions) {
        (&mut self.documents.trainer, &mut self.options)
    }

    fn train_files(&mut self, inputs: &[PathBuf]) -> Result<(DocumentModel, Report)> {
        self.read_holdout()?;
        let model = self.documents.train_file(self.format.open(&inputs[0])?)?;
        let report = model.report().cloned().unwrap_or_default();
        Ok((model, report))
    }
}
