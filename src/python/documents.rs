//! The vectors of documents.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use super::arrays::{self, Matrix};
use super::embeddings::{Embeddings, pairs};
use super::options::{Keywords, general, parse};
use super::stored::model_class;
use super::texts::text_of;
use super::watch::{feed, in_parts, watch};
use super::words::Objects;
use crate::corpus::{Document, DocumentFormat};
use crate::frontend::Watcher;
use crate::frontend::vectors::DocumentJob;

/// So many documents go to training at once.
const BATCH: usize = 256;

model_class!(DocumentModel(crate::DocumentModel), report);

/// An iterable of `w2v.Document`s, whose ids and labels are strings.
struct Documents<'py> {
    name: &'static str,
    all: std::iter::Enumerate<Bound<'py, PyIterator>>,
}

impl<'py> Documents<'py> {
    fn new(documents: &Bound<'py, PyAny>, name: &'static str) -> PyResult<Self> {
        Ok(Self { name, all: documents.try_iter()?.enumerate() })
    }

    fn take(&mut self, most: usize) -> PyResult<Vec<Document>> {
        let document = |(index, document): (usize, PyResult<Bound<PyAny>>)| {
            let (id, text, labels): (String, Bound<PyAny>, Vec<String>) = document?.extract()?;
            Ok(Document { id, labels, text: text_of(&text, self.name, index)? })
        };
        self.all.by_ref().take(most).map(document).collect()
    }
}

#[pymethods]
impl DocumentModel {
    /// Trains on `file` if there is one, or else on `documents`.
    #[staticmethod]
    fn train(
        file: Option<PathBuf>,
        documents: &Bound<PyAny>,
        keywords: Keywords,
        objects: Objects,
        progress: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let mut job: DocumentJob = parse(&keywords)?;
        job.configure(&general(&keywords)?).and_then(|()| objects.add_to(&mut job.documents.trainer))?;
        let inputs: Vec<_> = file.iter().chain(&job.options.holdout).chain(&objects.files).cloned().collect();
        job.options.check_paths(&job.documents.trainer, &inputs, false)?;
        match &objects.holdout {
            Some(documents) => {
                job.documents.holdout = Some(Documents::new(documents, "holdout")?.take(usize::MAX)?.into())
            }
            None => progress.py().detach(|| job.read_holdout())?,
        }
        let file = file.map(|path| job.format.open(&path)).transpose()?;
        let watched = move |watcher: Watcher| {
            watcher.watch_vectors(&mut job.documents.trainer.run);
            job.documents
        };
        if let Some(file) = file {
            return watch(progress, move |watcher| watched(watcher).train_file(file)).map(Self);
        }
        let mut documents = Documents::new(documents, "documents")?;
        let next = || Ok(Some(documents.take(BATCH)?).filter(|batch| !batch.is_empty()));
        feed(progress, next, move |watcher, batches| watched(watcher).train(batches.flatten())).map(Self)
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self(py.detach(|| crate::DocumentModel::open(path))?))
    }

    /// The documents', the labels' and the words'.
    fn tables(&self) -> (Embeddings, Option<Embeddings>, Option<Embeddings>) {
        let optional = |table: Option<&crate::Embeddings>| table.cloned().map(Embeddings);
        (Embeddings(self.0.documents().clone()), optional(self.0.labels()), optional(self.0.words()))
    }

    fn vector<'py>(&self, py: Python<'py>, id: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_slice(py, self.0.vector(id)?))
    }

    fn similar(&self, py: Python, id: &str, k: usize) -> PyResult<Vec<(&str, f32)>> {
        Ok(pairs(py.detach(|| self.0.similar(id, k))?))
    }

    /// The vectors of the documents in `file` if there is one, or else of `documents`.
    fn infer<'py>(
        &self,
        file: Option<PathBuf>,
        documents: &Bound<'py, PyAny>,
        keywords: Keywords,
        epochs: Option<u32>,
    ) -> PyResult<Matrix<'py>> {
        let (py, format) = (documents.py(), parse::<DocumentFormat>(&keywords)?);
        let model = epochs.into_iter().try_fold(self.0.clone(), crate::DocumentModel::inference_epochs)?;
        let documents = match file.map(|path| format.open(&path)).transpose()? {
            Some(file) => py.detach(|| file.collect::<crate::Result<_>>())?,
            None => Documents::new(documents, "texts")?.take(usize::MAX)?,
        };
        let vectors = in_parts(py, &documents, |documents| Ok(model.infer_batch(documents)?.concat()))?;
        Ok(arrays::matrix(py, vectors.concat(), model.documents().dim()))
    }
}
