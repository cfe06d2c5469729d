//! Counting and training for the classes of `w2v.gensim`.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use numpy::ndarray::ArrayView1;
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
use crate::engines::aggregate::VectorWeights;
use crate::frontends::jobs::TrainingJob;
use crate::frontends::jobs::vectors::WordJob;
use crate::text::vocab::ids::WordIds;
use crate::text::vocab::lists::Lists;
use crate::train::gensim::corpus::NumberedCorpus;
use crate::train::gensim::training::{Epochs, ForeignModel};

/// gensim takes any hashable token. One that has no UTF-8 is spelled as this byte, and its place among those.
const OTHER: u8 = 0xff;

/// One pass over a corpus.
#[pyclass(module = "w2v._native")]
pub struct Scan {
    numbered: NumberedCorpus,
    /// The tokens that have no UTF-8, each with its place.
    others: Py<PyDict>,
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
}

#[pymethods]
impl Scan {
    /// With a `vocabulary`, other words take no memory.
    #[new]
    fn new(py: Python, vocabulary: Option<Bound<PyAny>>) -> PyResult<Self> {
        let mut scan = Self { numbered: NumberedCorpus::new()?, others: PyDict::new(py).unbind() };
        if let Some(words) = vocabulary {
            for word in words.try_iter()? {
                scan.spell(&word?, |numbered, word| _ = numbered.add_word(word))?;
            }
            scan.numbered.is_closed = true;
        }
        Ok(scan)
    }

    fn read(&mut self, sentences: &Bound<PyAny>) -> PyResult<()> {
        for sentence in sentences.try_iter()? {
            sentences.py().check_signals()?;
            for token in sentence?.try_iter()? {
                self.spell(&token?, NumberedCorpus::push)?;
            }
            self.numbered.end_sentence()?;
        }
        Ok(())
    }

    fn read_file(&mut self, py: Python, path: PathBuf, longest: Option<u64>) -> PyResult<()> {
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

/// The lengths of some lists, and their items end to end.
type Ragged<'py> = (PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u32>);

/// `w2v.gensim._tables.Tables`.
#[derive(FromPyObject)]
struct GensimTables<'py> {
    inputs: Vec<PyReadwriteArray2<'py, f32>>,
    outputs: Vec<PyReadwriteArray2<'py, f32>>,
    frozen: PyReadonlyArray1<'py, bool>,
    keep: PyReadonlyArray1<'py, u32>,
    noise: Option<PyReadonlyArray1<'py, u64>>,
    paths: Option<Ragged<'py>>,
    subwords: Option<Ragged<'py>>,
    tags: Option<Ragged<'py>>,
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

fn lists_of((lengths, items): &Ragged) -> PyResult<Lists> {
    let mut lists = Lists::new();
    let mut rest = items.as_slice()?;
    for &length in lengths.as_slice()? {
        let list =
            rest.split_off(..length as usize).ok_or_else(|| InputError::new_err("a list lacks items"))?;
        lists.push(list.iter().copied());
    }
    Ok(lists)
}

/// A copy of the arrays' rows, one array after the other.
fn stack(arrays: &[PyReadwriteArray2<f32>], dim: usize) -> PyResult<Matrix> {
    if arrays.iter().any(|array| array.shape()[1] != dim) {
        return Err(InputError::new_err(format!("a matrix of the model has other than {dim} columns")));
    }
    let mut matrix = Matrix::zeros(arrays.iter().map(|array| array.shape()[0]).sum(), dim)?;
    let mut row = 0;
    for array in arrays {
        for values in array.as_array().rows() {
            values.assign_to(matrix.row_mut(row));
            row += 1;
        }
    }
    Ok(matrix)
}

fn unstack(matrix: &Matrix, arrays: &mut [PyReadwriteArray2<f32>]) {
    let mut row = 0;
    for array in arrays {
        for mut values in array.as_array_mut().rows_mut() {
            values.assign(&ArrayView1::from(matrix.row(row)));
            row += 1;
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
        mut tables: GensimTables<'py>,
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
        let weights =
            VectorWeights { input: stack(&tables.inputs, dim)?, output: stack(&tables.outputs, dim)? };
        let [paths, subwords, tags] = [&tables.paths, &tables.subwords, &tables.tags]
            .map(|lists| lists.as_ref().map(lists_of).transpose());
        let paths = paths?;
        let subwords = subwords?;
        let tags = tags?;
        let trains_words = tables.trains_words;
        let keep = tables.keep.to_vec()?;
        let frozen = tables.frozen.to_vec()?;
        let noise = tables.noise.as_ref().map(|noise| noise.to_vec()).transpose()?;
        let GensimSchedule { first, rates, lowest_rate, step } = schedule;

        let facts = train(progress, move |watcher| {
            watcher.watch(&mut trainer.run);
            let (ids, counts) = &*stream;
            let model =
                ForeignModel { ids, counts, keep, noise, paths, subwords, tags, trains_words, frozen };
            let outcome = model.train(&trainer, weights, &Epochs { first, rates, lowest_rate, step })?;
            _ = sender.send(outcome.weights);
            Ok(json!({
                "losses": outcome.losses, "centres": outcome.centres, "passes": outcome.passes,
                "output_share": outcome.output_share, "device": outcome.device,
            }))
        });
        if let Ok(VectorWeights { input, output }) = trained.try_recv() {
            unstack(&input, &mut tables.inputs);
            unstack(&output, &mut tables.outputs);
        }
        report(progress.py(), &facts?)
    }
}
