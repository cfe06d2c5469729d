//! Training word vectors.

use std::path::PathBuf;

use pyo3::prelude::*;
use w2v::{Trained, Trainer};

use crate::arrays::plain;
use crate::cli::failure::Failure;
use crate::cli::training::TrainingArgs;
use crate::cli::{Globals, train};
use crate::embeddings::Embeddings;
use crate::errors::Result;
use crate::flags::{Flags, parse};
use crate::texts::Sentences;
use crate::watch::{feed, watch};

/// The options of a run that no flag can carry.
#[derive(FromPyObject)]
pub struct Objects<'py> {
    init: Option<Bound<'py, Embeddings>>,
    connectors: Option<Vec<String>>,
    pub holdout: Option<Bound<'py, PyAny>>,
    /// The files that they came from, which no output may replace.
    pub files: Vec<PathBuf>,
}

impl Objects<'_> {
    /// All but `holdout`.
    pub fn add_to(&self, mut trainer: Trainer, args: &TrainingArgs) -> Result<Trainer> {
        if let Some(model) = &self.init {
            trainer = trainer.init(model.get().0.clone());
        }
        if let Some(words) = &self.connectors {
            trainer = trainer.phrases(args.phrase_args.options()?.connectors(words));
        }
        Ok(trainer)
    }
}

/// Options that have been checked.
#[pyclass(frozen, module = "w2v._native")]
pub struct WordTrainer {
    pub trainer: Trainer,
    pub args: train::Args,
    globals: Globals,
    other_inputs: Vec<PathBuf>,
    /// Whether it goes on with a model whose words are strings.
    has_words: bool,
}

type Outcome<'py> = (Embeddings, Bound<'py, PyAny>);

#[pymethods]
impl WordTrainer {
    #[new]
    fn new(flags: Flags, objects: Objects) -> Result<Self> {
        let (args, globals) = parse::<train::Args>(flags)?;
        let (trainer, held_out) = args.trainer(&globals)?;
        let mut trainer = objects.add_to(trainer, &args.training)?;
        if let Some(sentences) = &objects.holdout {
            trainer = trainer.holdout_tokens(Sentences::new(sentences, "holdout")?.into_lists()?);
        }
        trainer.check()?;
        let has_words = objects.init.is_some_and(|model| !w2v::internal::has_integer_ids(&model.get().0));
        Ok(Self { trainer, args, globals, has_words, other_inputs: [held_out, objects.files].concat() })
    }

    /// The files that `paths` stand for, if no output would replace one.
    fn files(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let files = if paths.is_empty() { paths } else { self.args.corpus.open(&paths)?.files().into() };
        self.check_outputs(&files).map(|()| files)
    }

    fn train_files<'py>(&self, paths: Vec<PathBuf>, progress: &Bound<'py, PyAny>) -> Result<Outcome<'py>> {
        let (corpus, trainer) = (self.args.corpus.open(&paths)?, self.trainer.clone());
        self.check_outputs(corpus.files())?;
        outcome(progress.py(), watch(progress, move |watch| Ok(watch.over(trainer).train(&corpus)?))?)
    }

    fn train_tokens<'py>(
        &self,
        sentences: &Bound<'py, PyAny>,
        progress: &Bound<'py, PyAny>,
    ) -> Result<Outcome<'py>> {
        let (mut sentences, trainer) = (Sentences::new(sentences, "corpus")?, self.trainer.clone());
        // What comes before the first token is empty sentences.
        let mut first = sentences.next_block()?;
        while first.is_some() && sentences.integer_ids.is_none() {
            progress.py().check_signals()?;
            first = sentences.next_block()?;
        }
        let integer_ids = sentences.integer_ids == Some(true);
        if integer_ids && self.has_words {
            let fault = "the tokens are integers, and the words of init are strings; give the tokens as strings, \
                         or init=w2v.Model(map(int, old.words), old.vectors)";
            return Err(Failure::usage(fault).into());
        }
        let next = || first.take().map_or_else(|| sentences.next_block(), |block| Ok(Some(block)));
        let trained = feed(progress, next, move |watch, blocks| {
            Ok(w2v::internal::train_blocks(&watch.over(trainer), blocks, integer_ids)?)
        });
        outcome(progress.py(), trained?)
    }
}

impl WordTrainer {
    fn check_outputs(&self, files: &[PathBuf]) -> Result<()> {
        let inputs = [files, &self.other_inputs].concat();
        Ok(self.args.training.check_paths(&self.globals, &inputs, self.args.output.as_deref())?)
    }
}

fn outcome(py: Python<'_>, trained: Trained) -> Result<Outcome<'_>> {
    let report = plain(py, trained.report())?;
    Ok((Embeddings(trained.into()), report))
}
