//! Searches: their queries and options from Python, and their results as lists.

use std::sync::Arc;

use numpy::IntoPyArray;
use numpy::PyReadonlyArray1;
use numpy::ndarray::Array2;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::arrays::{NumpyFloats, NumpyMatrix, check_results, values_of};
use super::background::run_batch;
use super::embeddings::Embeddings;
use crate::engines::search::RankedRows;
use crate::{Query, SearchOptions};

/// The number of queries that are searched at once. It bounds the memory that their hits take in Rust.
const QUERY_BATCH: usize = 4096;

/// From the dict that `w2v._search.search_options` returns.
pub fn options_of(model: &crate::Embeddings, given: Option<&Bound<PyDict>>) -> PyResult<SearchOptions> {
    let mut options = SearchOptions::new();
    let Some(given) = given else { return Ok(options) };
    for (name, value) in given {
        options = match name.extract()? {
            "threshold" => options.threshold(value.extract::<f32>()?),
            "exact" => options.exact(value.extract()?),
            "skip_unknown" => options.skip_unknown(value.extract()?),
            "metric" => options.metric(value.extract::<&str>()?.parse()?),
            "method" => options.method(value.extract::<&str>()?.parse()?),
            "device" => options.device(value.extract::<&str>()?.parse()?),
            "top_words" => options.top_words(value.extract::<usize>()?),
            "exclude" => options.exclude(value.extract::<Vec<String>>()?),
            "rows" => options.rows(value.extract::<PyReadonlyArray1<usize>>()?.as_array().iter().copied()),
            "candidates" => match rows_of(model, value.cast()?)? {
                Some(rows) if !given.contains("rows")? => options.rows(rows),
                _ => options.candidates(value.extract::<Vec<String>>()?),
            },
            name => unreachable!("{name} is no option of a search"),
        };
    }
    Ok(options)
}

/// The rows of `words`, if the model has them all. It spares a copy of each word.
fn rows_of(model: &crate::Embeddings, words: &Bound<PyList>) -> PyResult<Option<Vec<usize>>> {
    let find = model.words.finder();
    words.iter().map(|word| Ok(find(word.cast::<PyString>()?.to_str()?))).collect()
}

/// From a word, or from a list of positive terms and a list of negative ones. A term is a word or a vector.
fn query_of(terms: Bound<PyAny>) -> PyResult<Query> {
    if let Ok(word) = terms.cast::<PyString>() {
        return Ok(Query::new().plus(word.to_str()?));
    }
    let (plus, minus): (Bound<PyList>, Bound<PyList>) = terms.extract()?;
    let mut terms = plus.iter().map(|term| (true, term)).chain(minus.iter().map(|term| (false, term)));
    terms.try_fold(Query::new(), |query, (is_positive, term)| {
        Ok(match (is_positive, term.cast::<PyString>()) {
            (true, Ok(word)) => query.plus(word.to_str()?),
            (false, Ok(word)) => query.minus(word.to_str()?),
            (true, Err(_)) => query.plus_vector(values_of(&term.extract::<NumpyFloats>()?)?),
            (false, Err(_)) => query.minus_vector(values_of(&term.extract::<NumpyFloats>()?)?),
        })
    })
}

#[pymethods]
impl Embeddings {
    /// For each query, a list of words with their scores.
    fn search<'py>(
        this: Py<Self>,
        queries: &Bound<'py, PyList>,
        k: usize,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let py = queries.py();
        let model = &this.get().0;
        let options = Arc::new(options_of(model, options)?.k(k));
        check_results(queries.len().saturating_mul(options.expected_results(model.len())))?;
        let results = PyList::empty(py);
        let mut rest = queries.iter();
        while rest.len() > 0 {
            let part = rest.by_ref().take(QUERY_BATCH).map(query_of).collect::<PyResult<_>>()?;
            let this = this.clone_ref(py);
            let options = options.clone();
            let found = run_batch(py, part, |_| 0, move |part| this.get().0.rankings(part, &options))?;
            append_hits(&results, model, found)?;
        }
        Ok(results)
    }

    /// A row of scores for each query.
    fn scores<'py>(
        this: Py<Self>,
        queries: &Bound<'py, PyList>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<NumpyMatrix<'py>> {
        let py = queries.py();
        let options = options_of(&this.get().0, options)?;
        let count = queries.len();
        let queries = queries.iter().map(query_of).collect::<PyResult<_>>()?;
        let (scores, width) =
            run_batch(py, queries, |_| 0, move |all| this.get().0.score_table(all, &options))?;
        Ok(Array2::from_shape_vec((count, width), scores).expect("a row for each query").into_pyarray(py))
    }
}

/// Appends a list of `(word, score)` for each ranking. In a model of integer ids, a word is an `int`.
fn append_hits(results: &Bound<PyList>, model: &crate::Embeddings, found: Vec<RankedRows>) -> PyResult<()> {
    let py = results.py();
    let hits = found.iter().map(Vec::len).sum();
    check_results(hits)?;
    let word_of = |row: usize| match model.metadata.integer_ids.then(|| model.id(row)).flatten() {
        Some(id) => id.into_pyobject(py).map(Bound::into_any).unwrap_or_else(|never| match never {}),
        None => PyString::new(py, model.words.get(row)).into_any(),
    };
    // Where there are hits enough for words to recur, they share their objects.
    let mut words = vec![None; if hits > model.len() / 4 { model.len() } else { 0 }];
    let _paused = PausedCollector::new(py);
    for ranking in found {
        let hits = ranking.into_iter().map(|(row, score)| match words.get_mut(row as usize) {
            Some(word) => (Bound::clone(word.get_or_insert_with(|| word_of(row as usize))), score),
            None => (word_of(row as usize), score),
        });
        let hits = PyList::new(py, hits)?;
        for hit in &hits {
            // SAFETY: the hit is a tuple, which the collector may track. With a word and a number, it is in no cycle.
            unsafe { ffi::PyObject_GC_UnTrack(hit.as_ptr().cast()) };
        }
        results.append(hits)?;
    }
    Ok(())
}

/// Keeps Python's garbage collector from running. It would otherwise go through the results after every few hundred tuples.
struct PausedCollector<'py> {
    was_enabled: bool,
    _attached: Python<'py>,
}

impl<'py> PausedCollector<'py> {
    fn new(py: Python<'py>) -> Self {
        // SAFETY: `py` proves that the thread is attached to the interpreter.
        Self { was_enabled: unsafe { ffi::PyGC_Disable() } != 0, _attached: py }
    }
}

impl Drop for PausedCollector<'_> {
    fn drop(&mut self) {
        if self.was_enabled {
            // SAFETY: as in `new`.
            unsafe { ffi::PyGC_Enable() };
        }
    }
}
