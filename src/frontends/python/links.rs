//! Predicting a graph's new edges.

use std::sync::Arc;

use pyo3::prelude::*;

use super::arrays::check_results;
use super::background::{interruptible, run_batch};
use super::embeddings::Embeddings;
use super::options::{Keywords, parse};
use super::reports::report;
use super::sequences::GraphArgument;
use crate::base::error::Result;
use crate::tasks::graph::{self, EdgeSource, Edges, LinkOptions, Reading};

/// Adds a graph's edges, and returns the warnings.
type Fill = Box<dyn FnOnce(&Reading, &mut Edges) -> Result<Vec<String>> + Send>;

/// Runs `work` in the background, on a graph that is read as `reading` says.
fn with_edges<T: Send + 'static>(
    graph: GraphArgument,
    reading: &Reading,
    progress: &Bound<PyAny>,
    work: impl FnOnce(Fill) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let fill: Fill = match graph {
        GraphArgument::File(path) => {
            Box::new(move |reading, edges| reading.read(EdgeSource::Path(&path), edges))
        }
        GraphArgument::Arrays(arrays) => {
            let arrays = arrays.copy(reading.weighted)?;
            Box::new(|_, edges| arrays.add_to(edges).map(|()| Vec::new()))
        }
        GraphArgument::Frame(frame) => {
            let schema = reading.format.schema(reading.weighted)?;
            return frame.run(&schema, &["source", "target"], progress, |watcher, table, _| {
                watcher.cancel.make_current();
                work(Box::new(|reading, edges| reading.read(EdgeSource::Table(table), edges)))
            });
        }
    };
    interruptible(progress.py(), || work(fill))
}

#[pyclass(frozen, module = "w2v._native")]
pub struct LinkPredictor(Arc<graph::LinkPredictor>);

#[pymethods]
impl LinkPredictor {
    #[new]
    fn new(
        model: Py<Embeddings>,
        graph: GraphArgument,
        keywords: Keywords,
        progress: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let options: LinkOptions = parse(&keywords)?;
        let reading = options.reading(&model.get().0)?;
        let model = model.clone_ref(progress.py());
        let links =
            with_edges(graph, &reading, progress, move |fill| options.predictor(&model.get().0, fill))?;
        Ok(Self(Arc::new(links)))
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }

    fn predict(&self, py: Python, nodes: Vec<String>, k: usize) -> PyResult<Vec<Vec<(String, f32)>>> {
        let links = self.0.clone();
        check_results(nodes.len().saturating_mul(k.min(links.nodes())))?;
        run_batch(py, nodes, String::len, move |nodes| {
            let owned = |hit: &crate::Hit| (hit.word.to_owned(), hit.score);
            Ok(links.predict_batch(nodes, k)?.iter().map(|hits| hits.iter().map(owned).collect()).collect())
        })
    }

    fn score<'py>(
        &self,
        hidden: GraphArgument,
        k: usize,
        progress: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let links = self.0.clone();
        let scores =
            with_edges(hidden, &self.0.hidden_reading(), progress, move |fill| links.test_on(k, fill))?;
        report(progress.py(), &scores)
    }
}
