//! A Ray worker's shard and replica. Messages are NumPy arrays of bytes, which Ray passes without copying.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::embeddings::Embeddings;
use super::reports::report;
use super::texts::texts_of;
use super::words::WordTrainer;
use crate::base::error::Error;
use crate::frontends::jobs::reading::CorpusOptions;
use crate::text::corpus::block::Block;
use crate::text::corpus::separator::split_tokens;
use crate::text::tokenizer::text::Text;
use crate::train::ray as replica;
use crate::train::ray::Cluster;

type Sent<'py> = Bound<'py, PyArray1<u8>>;
type Received<'py> = PyReadonlyArray1<'py, u8>;

fn slices<'a>(messages: &'a [Received]) -> PyResult<Vec<&'a [u8]>> {
    messages.iter().map(|message| message.as_slice().map_err(PyErr::from)).collect()
}

/// A value that Python's methods borrow mutably, until one of them takes it.
struct Consumable<T>(Mutex<Option<T>>);

impl<T: Send> Consumable<T> {
    fn new(value: T) -> Self {
        Self(Mutex::new(Some(value)))
    }

    /// Runs `work` without the GIL.
    fn with<R: Send>(&self, py: Python, work: impl FnOnce(&mut T) -> crate::Result<R> + Send) -> PyResult<R> {
        Ok(py.detach(|| {
            work(self.0.lock().unwrap_or_else(PoisonError::into_inner).as_mut().ok_or_else(used_up)?)
        })?)
    }

    fn take(&self) -> PyResult<T> {
        Ok(self.0.lock().unwrap_or_else(PoisonError::into_inner).take().ok_or_else(used_up)?)
    }
}

fn used_up() -> Error {
    Error::input("the worker has gone past this step")
}

#[pyclass(name = "Shard", frozen, module = "w2v._native")]
pub struct PyShard {
    shard: Consumable<replica::Shard>,
    corpus: CorpusOptions,
}

#[pymethods]
impl PyShard {
    #[new]
    fn new(trainer: &WordTrainer) -> PyResult<Self> {
        let corpus = trainer.job.corpus.clone();
        let shard = replica::Shard::new(trainer.job.trainer.clone(), corpus.tokenizer()?)?;
        Ok(Self { shard: Consumable::new(shard), corpus })
    }

    fn read_files(&self, py: Python, paths: Vec<PathBuf>, share: usize, shares: usize) -> PyResult<()> {
        let corpus = self.corpus.open(&paths)?;
        self.shard.with(py, |shard| shard.read_files(&corpus, share, shares))
    }

    /// Each of `texts` is a string or a list of tokens.
    fn read_texts(&self, texts: &Bound<PyAny>, name: &str) -> PyResult<()> {
        let mut blocks = vec![Block::default()];
        for text in texts_of(texts, name)? {
            let block = blocks.last_mut().expect("there is a block");
            match text {
                Text::Tokens(tokens) => tokens.iter().for_each(|token| block.push_token(token)),
                Text::Plain(text) => match self.corpus.token_separator {
                    Some(separator) => {
                        split_tokens(&text, separator).iter().for_each(|token| block.push_token(token))
                    }
                    None => block.push_lines(text),
                },
            }
            block.end_sentence();
            if block.is_full() {
                blocks.push(Block::default());
            }
        }
        self.shard.with(texts.py(), |shard| shard.read_blocks(&mut blocks.into_iter().map(Ok)))
    }

    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &self.shard.with(py, |shard| Ok(shard.facts()))?)
    }

    fn counts<'py>(&self, py: Python<'py>, part: usize) -> PyResult<Sent<'py>> {
        Ok(PyArray1::from_vec(py, self.shard.with(py, |shard| shard.counts(part))?))
    }

    fn sum<'py>(&self, py: Python<'py>, counts: Vec<Received>) -> PyResult<Sent<'py>> {
        let counts = slices(&counts)?;
        Ok(PyArray1::from_vec(py, self.shard.with(py, |shard| shard.sum(&counts))?))
    }
}

#[pyclass(name = "Replica", frozen, module = "w2v._native")]
pub struct PyReplica(Consumable<replica::Replica>);

#[pymethods]
impl PyReplica {
    #[new]
    fn new(
        py: Python,
        shard: &PyShard,
        sums: Vec<Received>,
        cluster: (usize, usize, u64, u32),
    ) -> PyResult<Self> {
        let shard = shard.shard.take()?;
        let sums = slices(&sums)?;
        let (worker, workers, tokens, merges) = cluster;
        let cluster = Cluster { worker, workers, tokens, merges };
        Ok(Self(Consumable::new(py.detach(|| replica::Replica::new(shard, &sums, cluster))?)))
    }

    fn status<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &self.0.with(py, |replica| Ok(replica.status()))?)
    }

    fn train<'py>(&self, py: Python<'py>) -> PyResult<(Vec<Sent<'py>>, f64)> {
        let (changes, seconds) = self.0.with(py, replica::Replica::train)?;
        Ok((changes.into_iter().map(|message| PyArray1::from_vec(py, message)).collect(), seconds))
    }

    fn merge<'py>(&self, py: Python<'py>, changes: Vec<Received>) -> PyResult<Sent<'py>> {
        let changes = slices(&changes)?;
        Ok(PyArray1::from_vec(py, self.0.with(py, |replica| replica.merge(&changes))?))
    }

    fn apply(&self, py: Python, merged: Vec<Received>) -> PyResult<()> {
        let merged = slices(&merged)?;
        self.0.with(py, |replica| replica.apply(&merged))
    }

    fn state<'py>(&self, py: Python<'py>) -> PyResult<Sent<'py>> {
        Ok(PyArray1::from_vec(py, self.0.with(py, |replica| Ok(replica.state()))?))
    }

    fn rewind(&self, py: Python, state: Option<Received>) -> PyResult<()> {
        let state = slices(state.as_slice())?.pop();
        self.0.with(py, |replica| replica.rewind(state))
    }

    fn finish(&self, py: Python) -> PyResult<Embeddings> {
        let replica = self.0.take()?;
        Ok(Embeddings(py.detach(|| replica.finish())?))
    }
}
