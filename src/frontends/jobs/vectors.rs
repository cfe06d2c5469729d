//! The jobs that train the vectors of words and of documents.

use std::path::{Path, PathBuf};

use super::general::General;
use super::paths::{check_distinct, check_export, check_model_output, check_report_output, check_stdin_once};
use super::reading::{CorpusOptions, PhraseFlags, TokenizerOptions};
use crate::base::error::{Error, Result};
use crate::base::flags::{CHECKPOINT, PHRASES};
use crate::base::options::options;
use crate::models::formats::names::{check_native_name, saved_format};
use crate::models::storage::atomic::is_stdout;
use crate::tasks::documents::DocumentTrainer;
use crate::text::DocumentFormat;
use crate::train::Trainer;

options! {
    /// What both jobs take beside their trainer's options.
    pub(crate) struct TrainingOptions {
        "Options" {
            /// The model to write, in the format of its name. The default is the input's name with .w2v, in this folder.
            output: PathBuf;
        }
        "Starting, stopping and watching" {
            /// Start from these vectors, in any format, and add the new words.
            init: PathBuf;
            /// Read only the first N words of `init`, if it is another program's file.
            limit: usize;
            /// Report this file's loss after every epoch, without training on it.
            holdout: PathBuf;
            /// Write the losses and times to this file, as JSON.
            report: PathBuf;
        }
        "Phrases" {
            /// Join collocations such as new_york first. The model keeps them for its queries.
            phrases: bool = false;
        }
    }
    include { phrase: PhraseFlags }
}

impl TrainingOptions {
    /// Gives `trainer` its phrases, its threads and its device.
    fn configure(&self, trainer: &mut Trainer, general: &General) -> Result<()> {
        if !self.phrases && self.phrase.given.len() + self.phrase.options.given.len() > 0 {
            return Err(Error::setting(format!(
                "the options of phrases and connectors do nothing alone; add {}",
                PHRASES.on()
            )));
        }
        general.apply(&mut trainer.run);
        trainer.phrases = self.phrases.then(|| self.phrase.read()).transpose()?;
        Ok(())
    }

    /// Checks that the outputs can be written, and are neither inputs nor each other. `json` is one more output.
    pub fn check_paths(&self, trainer: &Trainer, inputs: &[PathBuf], json: bool) -> Result<()> {
        let inputs = || inputs.iter().chain(&self.init).chain(&self.phrase.connectors);
        let results = || self.output.iter().chain(&self.report);
        let checkpoint = &trainer.checkpoint;
        check_stdin_once(inputs().chain(&trainer.resume))?;
        if checkpoint.as_deref().is_some_and(is_stdout) {
            return Err(Error::setting(format!(
                "each checkpoint replaces the last, so {CHECKPOINT} needs a file"
            )));
        }
        if usize::from(json) + results().filter(|path| is_stdout(path)).count() > 1 {
            return Err(Error::setting(
                "only one of -o, --report and --json can have standard output; give the others files",
            ));
        }
        let read = Vec::from_iter(inputs().chain(&trainer.resume));
        let mut words_file = None;
        if let Some(path) = &self.output {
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
    pub(crate) struct WordJob {}
    include { trainer: Trainer, options: TrainingOptions, corpus: CorpusOptions }
}

impl WordJob {
    /// Gives the trainer every option but `init`, which takes long to open. Returns the files of held-out text.
    pub fn configure(&mut self, general: &General) -> Result<Vec<PathBuf>> {
        self.options.configure(&mut self.trainer, general)?;
        let Some(path) = &self.options.holdout else { return Ok(Vec::new()) };
        let text = self.corpus.open(&[path])?;
        self.trainer = self.trainer.clone().holdout(text.clone());
        Ok(text.files().into())
    }
}

options! {
    pub(crate) struct DocumentJob {}
    include { documents: DocumentTrainer, options: TrainingOptions, format: DocumentFormat, tokenizer: TokenizerOptions }
}

impl DocumentJob {
    /// Gives the trainer every option but `init` and `holdout`, which take long to read.
    pub fn configure(&mut self, general: &General) -> Result<()> {
        self.options.output.as_deref().map(check_native_name).transpose()?;
        self.documents.tokenizer = self.tokenizer.chosen(self.format.token_separator)?;
        self.options.configure(&mut self.documents.trainer, general)
    }

    pub fn read_holdout(&mut self) -> Result<()> {
        let read = |path: &Path| self.format.open(path)?.read_all().map(Into::into);
        self.documents.holdout = self.options.holdout.as_deref().map(read).transpose()?;
        Ok(())
    }
}
