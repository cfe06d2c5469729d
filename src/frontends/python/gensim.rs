//! Counting and training for the classes of `w2v.gensim`.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use numpy::ndarray::{ArrayView1, ArrayView2};
use numpy::{PyArrayMethods, PyReadonlyArray1, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use serde_json::json;

use super::background::{interruptible, train};
use super::errors::InputError;
use super::options::{Keywords, general, parse};
use super::reports::report;
use crate::base::matrix::Matrix;
use crate::base::memory::{STRING_OVERHEAD, check_memory};
use crate::engines::aggregate::cpu::RowSource;
use crate::frontends::jobs::TrainingJob;
use crate::frontends::jobs::vectors::WordJob;
use crate::text::vocab::ids::WordIds;
use crate::text::vocab::lists::Lists;
use crate::text::vocab::sampler::Sampler;
use crate::train::gensim::corpus::NumberedCorpus;
use crate::train::gensim::training::{Epochs, ForeignModel, misfit};

/// gensim takes any hashable token. One that has no UTF-8 is spelled as this byte, and its place among those.
const OTHER: u8 = 0xff;

/// One pass over a corpus.
#[pyclass(module = "w2v._native")]
pub struct Scan {
    numbered: NumberedCorpus,
    /// The tokens that have no UTF-8, each with its place.
    others: Py<PyDict>,
    /// The only words that matter and their number, until `numbered` is closed to others.
    vocabulary: Option<(Py<PyAny>, usize)>,
}

impl Scan {
    /// Calls `take` with the token's spelling.
    #[inline]
    fn spell(&mut self, token: &Bound<PyAny>, take: impl FnOnce(&mut NumberedCorpus, &[u8])) -> PyResult<()> {
        if let Some(text) = token.cast::<PyString>().ok().and_then(|text| text.to_str().ok()) {
            take(&mut self.numbered, text.as_bytes());
            return Ok(());
        }
        let others = self.others.bind(token.py());
        let known = others.get_item(token)?.map(|place| place.extract::<usize>()).transpose()?;
        let place = known.unwrap_or(others.len());
        if known.is_none() && !self.numbered.is_closed {
            others.set_item(token, place)?;
        }
        let mut spelling = [OTHER; 9];
        spelling[1..].copy_from_slice(&(place as u64).to_le_bytes());
        take(&mut self.numbered, &spelling);
        Ok(())
    }

    /// Leaves out the words that the vocabulary lacks from now on, if the corpus may have more distinct `words` than it.
    /// A small corpus is spared the time to list a large vocabulary.
    fn limit_to_vocabulary(&mut self, py: Python, words: u64) -> PyResult<()> {
        if let Some((vocabulary, _)) = self.vocabulary.take_if(|(_, length)| words > *length as u64) {
            for word in vocabulary.bind(py).try_iter()? {
                self.spell(&word?, |numbered, word| _ = numbered.add_word(word))?;
            }
            self.numbered.is_closed = true;
        }
        Ok(())
    }
}

#[pymethods]
impl Scan {
    /// With a `vocabulary`, other words take about as much memory as it does, at most.
    #[new]
    fn new(py: Python, vocabulary: Option<Bound<PyAny>>) -> PyResult<Self> {
        let vocabulary =
            vocabulary.map(|words| words.len().map(|length| (words.unbind(), length))).transpose()?;
        Ok(Self { numbered: NumberedCorpus::new()?, others: PyDict::new(py).unbind(), vocabulary })
    }

    fn read(&mut self, sentences: &Bound<PyAny>) -> PyResult<()> {
        for sentence in sentences.try_iter()? {
            sentences.py().check_signals()?;
            for token in sentence?.try_iter()? {
                self.spell(&token?, NumberedCorpus::push)?;
            }
            self.numbered.end_sentence()?;
            self.limit_to_vocabulary(sentences.py(), self.numbered.counts.len() as u64)?;
        }
        Ok(())
    }

    fn read_file(&mut self, py: Python, path: PathBuf, longest: Option<u64>) -> PyResult<()> {
        // A word and its space take two bytes or more.
        self.limit_to_vocabulary(py, path.metadata().map_or(u64::MAX, |file| file.len() / 2))?;
        let mut numbered = std::mem::replace(&mut self.numbered, NumberedCorpus::new()?);
        self.numbered = interruptible(py, move || numbered.push_lines(&path, longest).map(|()| numbered))?;
        Ok(())
    }

    /// How many tokens and sentences there were.
    fn totals(&self) -> (u64, u64) {
        (self.numbered.tokens, self.numbered.sentences)
    }

    fn words<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let bytes = self.numbered.words().map(|word| (word.len() + 2 * STRING_OVERHEAD) as u128).sum();
        check_memory("the corpus's distinct words (see max_vocab_size)", bytes)?;
        let words = PyList::empty(py);
        let mut others = self.others.bind(py).keys().into_iter();
        for word in self.numbered.words() {
            match str::from_utf8(word) {
                Ok(word) => words.append(word)?,
                Err(_) => words.append(others.next())?,
            }
        }
        Ok(words)
    }

    fn counts(&self) -> Vec<u64> {
        self.numbered.counts.clone()
    }

    /// `rows` has each word's row in a vocabulary of so many `words`, or -1.
    fn stream(&mut self, py: Python, rows: PyReadonlyArray1<i64>, words: usize) -> PyResult<PyStream> {
        let rows = rows.to_vec()?;
        Ok(PyStream(Arc::new(py.detach(|| self.numbered.translate(&rows, words))?)))
    }
}

/// A corpus as the rows of its words, and how often each occurs.
#[pyclass(name = "Stream", frozen, module = "w2v._native")]
pub struct PyStream(Arc<(WordIds, Vec<u64>)>);

/// The table that negatives are drawn from.
#[pyclass(frozen, module = "w2v._native")]
pub struct Noise(Sampler);

#[pymethods]
impl Noise {
    /// Each word is drawn in proportion to its share.
    #[new]
    fn new(shares: PyReadonlyArray1<u64>) -> PyResult<Self> {
        let shares = shares.as_slice()?;
        if shares.iter().all(|&share| share == 0) {
            return Err(misfit().into());
        }
        Ok(Self(Sampler::new(shares, 1.0)))
    }
}

/// Many short lists of rows.
#[pyclass(name = "Lists", frozen, eq, module = "w2v._native")]
#[derive(PartialEq)]
pub struct PyLists(Lists);

#[pymethods]
impl PyLists {
    /// The `items` of all lists are end to end.
    #[new]
    fn new(lengths: PyReadonlyArray1<u32>, items: PyReadonlyArray1<u32>) -> PyResult<Self> {
        let mut lists = Lists::new();
        let mut rest = items.as_slice()?;
        for &length in lengths.as_slice()? {
            let list =
                rest.split_off(..length as usize).ok_or_else(|| InputError::new_err("a list lacks items"))?;
            lists.push(list.iter().copied());
        }
        Ok(Self(lists))
    }
}

/// `w2v.gensim._tables.Tables`.
#[derive(FromPyObject)]
struct GensimTables<'py> {
    inputs: Vec<PyReadwriteArray2<'py, f32>>,
    outputs: Vec<PyReadwriteArray2<'py, f32>>,
    frozen: PyReadonlyArray1<'py, bool>,
    keep: PyReadonlyArray1<'py, u32>,
    noise: Option<Py<Noise>>,
    paths: Option<Py<PyLists>>,
    subwords: Option<Py<PyLists>>,
    tags: Option<Py<PyLists>>,
    trains_words: bool,
}

/// `w2v.gensim._schedule.Schedule`.
#[derive(FromPyObject)]
struct GensimSchedule {
    first: usize,
    rates: Vec<(f64, f64)>,
    lowest_rate: f64,
    step: f64,
}

/// The rows of some arrays, one array after the other, for a thread that may outlive the call.
struct Stack(Vec<(ArrayView2<'static, f32>, Py<PyAny>)>);

impl Stack {
    fn new(arrays: &[PyReadwriteArray2<f32>], dim: usize) -> PyResult<Self> {
        if arrays.iter().any(|array| array.shape()[1] != dim) {
            return Err(InputError::new_err(format!("a matrix of the model has other than {dim} columns")));
        }
        let held = |array: &PyReadwriteArray2<f32>| {
            // SAFETY: the view is kept with a reference to its array, and is not read once `unstack` writes.
            (unsafe { array.as_raw_array().deref_into_view() }, array.as_any().clone().unbind())
        };
        Ok(Self(arrays.iter().map(held).collect()))
    }
}

/// Which of some stacked arrays of these `lengths` has `row`, and where.
fn locate(lengths: impl Iterator<Item = usize>, mut row: usize) -> (usize, usize) {
    let before =
        lengths.take_while(|&length| row.checked_sub(length).map(|rest| row = rest).is_some()).count();
    (before, row)
}

impl RowSource for Stack {
    fn rows(&self) -> usize {
        self.0.iter().map(|(view, _)| view.nrows()).sum()
    }

    fn copy_row(&self, row: usize, to: &mut [f32]) {
        let (array, row) = locate(self.0.iter().map(|(view, _)| view.nrows()), row);
        let values = self.0[array].0.row(row);
        match values.to_slice() {
            Some(values) => to.copy_from_slice(values),
            None => values.assign_to(to),
        }
    }
}

/// Writes `matrix` to these `rows` of a stack of arrays, or else to all.
fn unstack(matrix: &Matrix, rows: Option<&[u32]>, arrays: &mut [PyReadwriteArray2<f32>]) {
    let mut views = Vec::from_iter(arrays.iter_mut().map(|array| array.as_array_mut()));
    for place in 0..matrix.rows() {
        let row = rows.map_or(place, |rows| rows[place] as usize);
        let (array, row) = locate(views.iter().map(|view| view.nrows()), row);
        let mut values = views[array].row_mut(row);
        match values.as_slice_mut() {
            Some(values) => values.copy_from_slice(matrix.row(place)),
            None => values.assign(&ArrayView1::from(matrix.row(place))),
        }
    }
}

#[pymethods]
impl PyStream {
    fn is_same_as(&self, other: &Self) -> bool {
        self.0.0.all() == other.0.0.all()
    }

    /// Trains the arrays of `tables` in place, for the epochs of `schedule`.
    /// Ctrl-C leaves them as far as they have come, and any other failure as they were.
    fn train<'py>(
        &self,
        tables: GensimTables<'py>,
        keywords: Keywords,
        schedule: GensimSchedule,
        progress: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut job: WordJob = parse(&keywords)?;
        job.configure(&general(&keywords)?).and_then(|()| job.trainer.check())?;
        let mut trainer = job.trainer;
        let stream = self.0.clone();
        let (sender, trained) = mpsc::channel();
        let dim = trainer.dim.unwrap_or_default();
        let GensimTables {
            mut inputs,
            mut outputs,
            frozen,
            keep,
            noise,
            paths,
            subwords,
            tags,
            trains_words,
        } = tables;
        let input = Stack::new(&inputs, dim)?;
        let output = Stack::new(&outputs, dim)?;
        let keep = keep.to_vec()?;
        let frozen = frozen.to_vec()?;
        let GensimSchedule { first, rates, lowest_rate, step } = schedule;

        let facts = train(progress, move |watcher| {
            watcher.watch(&mut trainer.run);
            let (ids, counts) = &*stream;
            let [paths, subwords, tags] =
                [&paths, &subwords, &tags].map(|lists| lists.as_ref().map(|lists| &lists.get().0));
            let sampler = noise.as_ref().map(|noise| &noise.get().0);
            let model = ForeignModel {
                ids,
                counts,
                keep,
                sampler,
                paths,
                subwords,
                tags,
                trains_words,
                frozen,
                input: &input,
                output: &output,
            };
            let outcome = model.train(&trainer, &Epochs { first, rates, lowest_rate, step })?;
            _ = sender.send((outcome.weights, outcome.rows));
            Ok(json!({
                "losses": outcome.losses, "centres": outcome.centres, "passes": outcome.passes,
                "output_share": outcome.output_share, "device": outcome.device,
            }))
        });
        if let Ok((weights, rows)) = trained.try_recv() {
            unstack(&weights.input, rows.as_ref().map(|rows| &rows.input[..]), &mut inputs);
            unstack(&weights.output, rows.as_ref().map(|rows| &rows.output[..]), &mut outputs);
        }
        report(progress.py(), &facts?)
    }
}
