//! The vectors of documents.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;

use super::arrays;
use super::arrays::NumpyMatrix;
use super::background::{interruptible, run_batch, train, train_on_stream};
use super::callback::Callback;
use super::embeddings::{CompressArguments, Embeddings};
use super::options::{Keywords, parse};
use super::stored::model_class;
use super::texts::text_of;
use super::words::Objects;
use crate::base::cancel::Cancel;
use crate::base::memory::{MemoryMeter, reserve};
use crate::base::threads;
use crate::frontends::jobs::vectors::DocumentJob;
use crate::frontends::jobs::{TrainingJob, Watcher};
use crate::text::tokenizer::text::Text;
use crate::text::{Document, DocumentFormat};

/// The number of documents that are sent to training at once, or that each thread infers between checks for Ctrl-C.
const BATCH: usize = 256;

model_class!(DocumentModel(crate::DocumentModel), report);

/// Item `index` of an iterable of `w2v._documents.Row`s.
fn document_of((index, row): (usize, PyResult<Bound<PyAny>>), meter: &mut MemoryMeter) -> PyResult<Document> {
    let (id, text, labels): (String, Bound<PyAny>, Vec<String>) = row?.extract()?;
    meter.add(id.len())?;
    let document = Document { id, labels: Vec::new(), text: text_of(&text, index, meter)? };
    Ok(labels.into_iter().fold(document, Document::with_label))
}

fn documents_of(rows: &Bound<PyAny>, name: &str) -> PyResult<Vec<Document>> {
    let meter = &mut MemoryMeter::new(name);
    rows.try_iter()?.enumerate().map(|row| document_of(row, meter)).collect()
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
        let mut job: DocumentJob = objects.job(&keywords)?;
        job.check_paths(file.as_slice())?;
        match &objects.holdout {
            Some(rows) => job.documents.holdout = Some(documents_of(rows, "holdout")?.into()),
            None => progress.py().detach(|| job.read_holdout())?,
        }
        let file = file.map(|path| job.format.open(&path)).transpose()?;
        let callback = objects.callback();
        let py = progress.py();
        let after_epoch = callback.clone();
        let watched = move |watcher: Watcher| {
            watcher.clone().watch(&mut job.documents.trainer.run);
            let Some(callback) = after_epoch else { return job.documents };
            job.documents.on_epoch(move |model| {
                let report = model.report().cloned();
                callback.call(&watcher, Self(model), report)
            })
        };
        if let Some(file) = file {
            let trained = train(progress, move |watcher| watched(watcher).train_file(file));
            return Callback::check(callback.as_ref(), py, trained).map(Self);
        }
        let mut rows = documents.try_iter()?.enumerate();
        let next = || {
            let meter = &mut MemoryMeter::new("documents");
            let batch: Vec<_> =
                rows.by_ref().take(BATCH).map(|row| document_of(row, meter)).collect::<PyResult<_>>()?;
            Ok(Some(batch).filter(|batch| !batch.is_empty()))
        };
        let trained = train_on_stream(progress, next, move |watcher, batches| {
            watched(watcher).train(batches.flatten())
        });
        Callback::check(callback.as_ref(), py, trained).map(Self)
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, device: &str) -> PyResult<Self> {
        let device = device.parse()?;
        interruptible(py, move || crate::DocumentModel::open(path)?.on(device)).map(Self)
    }

    fn compress(&self, py: Python, options: CompressArguments) -> PyResult<Self> {
        let model = self.0.clone();
        interruptible(py, move || model.compress(&options.parse()?)).map(Self)
    }

    /// The vectors of the documents, of the labels and of the words.
    fn tables(&self) -> (Embeddings, Option<Embeddings>, Option<Embeddings>) {
        let optional = |table: Option<&crate::Embeddings>| table.cloned().map(Embeddings);
        (Embeddings(self.0.documents().clone()), optional(self.0.labels()), optional(self.0.words()))
    }

    fn vector<'py>(&self, py: Python<'py>, id: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_slice(py, self.0.vector(id)?))
    }

    /// The vector of a text, and whether it is all zeros.
    fn infer_one<'py>(
        this: Py<Self>,
        text: &Bound<'py, PyAny>,
        epochs: Option<u32>,
    ) -> PyResult<(Bound<'py, PyArray1<f32>>, bool)> {
        let py = text.py();
        let changed = epochs.map(|epochs| this.get().0.clone().inference_epochs(epochs)).transpose()?;
        let text = text_of(text, 0, &mut MemoryMeter::new("texts"))?;
        let vectors = run_batch(py, vec![text], Text::bytes, move |texts| {
            changed.as_ref().unwrap_or(&this.get().0).infer_texts(&[&texts[0]])
        })?;
        Ok((PyArray1::from_slice(py, &vectors[0]), vectors[0].iter().all(|&value| value == 0.0)))
    }

    /// The vectors of the documents in `file` if there is one, or else of `documents`, with any warnings.
    fn infer<'py>(
        &self,
        file: Option<PathBuf>,
        documents: &Bound<'py, PyAny>,
        keywords: Keywords,
        epochs: Option<u32>,
    ) -> PyResult<(NumpyMatrix<'py>, Vec<String>)> {
        let py = documents.py();
        let format = parse::<DocumentFormat>(&keywords)?;
        let model = epochs.into_iter().try_fold(self.0.clone(), crate::DocumentModel::inference_epochs)?;
        let (documents, warnings) = match file {
            Some(path) => interruptible(py, move || {
                // The ids are not returned, so it does not matter which column has them.
                let no_ids = format.id_column.is_none();
                let mut file = format.no_ids(no_ids).open(&path)?;
                Ok((file.read_all()?, file.warnings().to_vec()))
            })?,
            None => (documents_of(documents, "texts")?, Vec::new()),
        };
        let dim = model.documents().dim();
        let vectors = run_batch(
            py,
            documents,
            |document| document.text.bytes(),
            move |documents| {
                let mut vectors =
                    reserve(&format!("inferring {} vectors", documents.len()), documents.len(), dim)?;
                for part in documents.chunks(BATCH * threads::count()) {
                    Cancel::current().check()?;
                    model.infer_batch(part)?.iter().for_each(|vector| vectors.extend_from_slice(vector));
                }
                Ok(vectors)
            },
        )?;
        Ok((arrays::matrix(py, vectors, dim), warnings))
    }
}
