//! The vectors of documents.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator};
use w2v::classify::Text;
use w2v::{Document, DocumentTrainer};

use crate::arrays::{self, Matrix, plain};
use crate::cli::docs::{FormatArgs, train};
use crate::embeddings::{Embeddings, pairs};
use crate::errors::Result;
use crate::flags::{Flags, parse};
use crate::pool::{in_pieces, in_pool};
use crate::texts::text_of;
use crate::watch::{Watch, feed, watch};
use crate::words::Objects;

/// So many documents go to training at once.
const BATCH: usize = 256;

#[pyclass(frozen, module = "w2v._native")]
pub struct DocumentModel(w2v::DocumentModel);

/// An iterable of `w2v.Document`s, whose ids and labels are strings.
struct Documents<'py> {
    name: &'static str,
    all: std::iter::Enumerate<Bound<'py, PyIterator>>,
}

impl<'py> Documents<'py> {
    fn new(documents: &Bound<'py, PyAny>, name: &'static str) -> Result<Self> {
        Ok(Self { name, all: documents.try_iter()?.enumerate() })
    }

    fn take(&mut self, most: usize) -> Result<Vec<Document>> {
        let document = |(index, document): (usize, PyResult<Bound<PyAny>>)| {
            let (id, text, labels): (String, Bound<PyAny>, Vec<String>) = document?.extract()?;
            let document = match text_of(&text, self.name, index)? {
                Text::Tokens(tokens) => Document::from_tokens(id, tokens),
                _ => Document::new(id, text.extract::<String>()?),
            };
            Ok(labels.into_iter().fold(document, Document::with_label))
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
        flags: Flags,
        objects: Objects,
        progress: &Bound<PyAny>,
    ) -> Result<Self> {
        let (args, globals) = parse::<train::Args>(flags)?;
        let trainer = objects.add_to(args.training.trainer(&globals)?, &args.training)?;
        trainer.check()?;
        let inputs: Vec<_> = file.iter().chain(&args.holdout).chain(&objects.files).cloned().collect();
        args.training.check_paths(&globals, &inputs, args.output.as_deref())?;
        let holdout =
            objects.holdout.map(|documents| Documents::new(&documents, "holdout")?.take(usize::MAX));
        let holdout = holdout.transpose()?;
        let file = file.map(|path| args.format.open(&path)).transpose()?;
        let trainer = move |watch: Watch| -> Result<_> {
            Ok(holdout.into_iter().fold(args.for_documents(watch.over(trainer))?, DocumentTrainer::holdout))
        };
        if let Some(file) = file {
            return watch(progress, move |watch| Ok(Self(trainer(watch)?.train_file(file)?)));
        }
        let mut documents = Documents::new(documents, "documents")?;
        let next = || Ok(Some(documents.take(BATCH)?).filter(|batch| !batch.is_empty()));
        feed(progress, next, move |watch, batches| Ok(Self(trainer(watch)?.train(batches.flatten())?)))
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf) -> Result<Self> {
        in_pool(py, || w2v::DocumentModel::open(path)).map(Self)
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> Result<Self> {
        arrays::from_bytes(py, bytes).map(Self)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        arrays::to_bytes(py, &self.0)
    }

    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        in_pool(py, || self.0.save(path))
    }

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.0.report())
    }

    /// The documents', the labels' and the words'.
    fn tables(&self) -> (Embeddings, Option<Embeddings>, Option<Embeddings>) {
        let optional = |table: Option<&w2v::Embeddings>| table.cloned().map(Embeddings);
        (Embeddings(self.0.documents().clone()), optional(self.0.labels()), optional(self.0.words()))
    }

    fn vector<'py>(&self, py: Python<'py>, id: &str) -> Result<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_slice(py, self.0.vector(id)?))
    }

    fn similar(&self, py: Python, id: &str, k: usize) -> Result<Vec<(&str, f32)>> {
        in_pool(py, || self.0.similar(id, k)).map(pairs)
    }

    /// The vectors of the documents in `file` if there is one, or else of `documents`.
    fn infer<'py>(
        &self,
        file: Option<PathBuf>,
        documents: &Bound<'py, PyAny>,
        flags: Flags,
        epochs: Option<u32>,
    ) -> Result<Matrix<'py>> {
        let (py, format) = (documents.py(), parse::<FormatArgs>(flags)?.0);
        let model = epochs.into_iter().try_fold(self.0.clone(), w2v::DocumentModel::inference_epochs)?;
        let documents = match file.map(|path| format.open(&path)).transpose()? {
            Some(file) => in_pool(py, || file.collect())?,
            None => Documents::new(documents, "texts")?.take(usize::MAX)?,
        };
        let vectors = in_pieces(py, &documents, |documents| Ok(model.infer_batch(documents)?.concat()))?;
        Ok(arrays::matrix(py, vectors.concat(), model.documents().dim()))
    }
}
