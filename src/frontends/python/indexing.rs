//! Adding an index to a model of words or of documents.

use pyo3::prelude::*;

use super::background::train;
use super::documents::DocumentModel;
use super::embeddings::Embeddings;
use crate::base::error::Result;
use crate::models::IndexOptions;

/// Runs `build` with these options, and shows it on `progress`.
fn watched<T: Send + 'static>(
    recall: f64,
    seed: u64,
    progress: &Bound<PyAny>,
    build: impl FnOnce(&IndexOptions) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let mut options = IndexOptions::new().recall(recall).seed(seed);
    train(progress, move |watcher| {
        watcher.watch(&mut options.run);
        build(&options)
    })
}

#[pymethods]
impl Embeddings {
    fn with_index(this: Py<Self>, recall: f64, seed: u64, progress: &Bound<PyAny>) -> PyResult<Self> {
        watched(recall, seed, progress, move |options| this.get().0.with_index(options)).map(Self)
    }
}

#[pymethods]
impl DocumentModel {
    fn with_index(this: Py<Self>, recall: f64, seed: u64, progress: &Bound<PyAny>) -> PyResult<Self> {
        watched(recall, seed, progress, move |options| this.get().0.with_index(options)).map(Self)
    }
}
