//! Training word vectors.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::background::{train, train_on_stream};
use super::callback::Callback;
use super::embeddings::Embeddings;
use super::options::{Keywords, general, parse};
use super::reports::report;
use super::texts::Sentences;
use crate::base::error::{Error, Result};
use crate::frontends::jobs::vectors::{VectorJob, WordJob};
use crate::frontends::jobs::{TrainingJob, Watcher};
use crate::train::{Trained, Trainer, TrainingText};

/// `w2v._training.Objects`: the options whose values are Python objects, and so cannot be keywords.
#[derive(FromPyObject)]
pub struct Objects<'py> {
    init: Option<Bound<'py, Embeddings>>,
    connectors: Option<Vec<String>>,
    pub holdout: Option<Bound<'py, PyAny>>,
    callback: Option<Bound<'py, PyAny>>,
    /// The files that the objects came from, which no output may replace.
    files: Vec<PathBuf>,
}

impl Objects<'_> {
    pub fn callback(&self) -> Option<Callback> {
        self.callback.as_ref().map(Callback::new)
    }

    /// The job of the keywords and of these objects, with its settings checked. The caller converts `holdout`.
    pub fn job<J: VectorJob>(&self, keywords: &Keywords) -> Result<J> {
        let mut job: J = parse(keywords)?;
        let (trainer, options) = job.parts();
        trainer.init = self.init.as_ref().map(|model| model.get().0.clone().into());
        options.connectors = self.connectors.clone();
        options.other_inputs = self.files.clone();
        job.configure(&general(keywords)?)?;
        job.parts().0.check().map(|()| job)
    }
}

/// Has `trainer` report to `watcher`, and give each epoch's model to any `callback`.
pub fn watch(trainer: &mut Trainer, watcher: Watcher, callback: Option<Callback>) {
    watcher.clone().watch(&mut trainer.run);
    if let Some(callback) = callback {
        *trainer = std::mem::take(trainer).on_epoch(move |model| {
            let report = model.report().clone();
            callback.call(&watcher, Embeddings(model.into()), report)
        });
    }
}

/// The checked options of `w2v.train`.
#[pyclass(frozen, module = "w2v._native")]
pub struct WordTrainer {
    pub job: WordJob,
    callback: Option<Callback>,
}

pub type WithReport<'py> = (Embeddings, Bound<'py, PyAny>);

#[pymethods]
impl WordTrainer {
    #[new]
    fn new(keywords: Keywords, objects: Objects) -> PyResult<Self> {
        let mut job: WordJob = objects.job(&keywords)?;
        if let Some(sentences) = &objects.holdout {
            job.trainer = job.trainer.holdout_tokens(Sentences::new(sentences, "holdout")?.into_lists()?);
        }
        Ok(Self { job, callback: objects.callback() })
    }

    /// The files at or under `paths`. It fails if an output would overwrite an input.
    pub fn files(&self, paths: Vec<PathBuf>) -> PyResult<Vec<PathBuf>> {
        self.job.check_paths(&paths)?;
        Ok(if paths.is_empty() { paths } else { self.job.corpus.open(&paths)?.files().into() })
    }

    fn train_files<'py>(
        &self,
        paths: Vec<PathBuf>,
        progress: &Bound<'py, PyAny>,
    ) -> PyResult<WithReport<'py>> {
        let corpus = self.job.corpus.open(&self.files(paths)?)?;
        let watched = self.watched();
        self.with_report(progress.py(), train(progress, move |watcher| watched(watcher).train(&corpus)))
    }

    fn train_tokens<'py>(
        &self,
        sentences: &Bound<'py, PyAny>,
        progress: &Bound<'py, PyAny>,
    ) -> PyResult<WithReport<'py>> {
        let mut sentences = Sentences::new(sentences, "corpus")?;
        let trainer = &self.job.trainer;
        let watched = self.watched();
        // The first token tells whether all are integers. Empty sentences may come before it.
        let mut first = sentences.next_block()?;
        while first.is_some() && sentences.integer_ids.is_none() {
            progress.py().check_signals()?;
            first = sentences.next_block()?;
        }
        let integer_ids = sentences.integer_ids == Some(true);
        if integer_ids && trainer.init.as_ref().is_some_and(|model| !model.metadata.integer_ids) {
            let fault = "the tokens are integers, and the words of init are strings; give the tokens as strings, \
                         or init=w2v.Model(map(int, old.words), old.vectors)";
            return Err(Error::setting(fault).into());
        }
        let next = || first.take().map_or_else(|| sentences.next_block(), |block| Ok(Some(block)));
        let trained = train_on_stream(progress, next, move |watcher, blocks| {
            watched(watcher).train_words(TrainingText::Tokens { blocks: &mut blocks.map(Ok), integer_ids })
        });
        self.with_report(progress.py(), trained)
    }
}

impl WordTrainer {
    /// Gives the trainer that reports to a watcher.
    pub fn watched(&self) -> impl FnOnce(Watcher) -> Trainer + Send + use<> {
        let mut trainer = self.job.trainer.clone();
        let callback = self.callback.clone();
        move |watcher| {
            watch(&mut trainer, watcher, callback);
            trainer
        }
    }

    fn with_report<'py>(&self, py: Python<'py>, trained: PyResult<Trained>) -> PyResult<WithReport<'py>> {
        with_report(py, Callback::check(self.callback.as_ref(), py, trained)?)
    }
}

pub fn with_report(py: Python<'_>, trained: Trained) -> PyResult<WithReport<'_>> {
    let report = report(py, trained.report())?;
    Ok((Embeddings(trained.into()), report))
}
