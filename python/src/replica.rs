//! A Ray worker's shard and replica. Messages are NumPy arrays of bytes, which Ray hands over with no copy.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use w2v::classify::Text;
use w2v::internal::Block;
use w2v::internal::replica::{self, Place};

use crate::arrays::plain;
use crate::cli::failure::Failure;
use crate::embeddings::Embeddings;
use crate::errors::Result;
use crate::texts::text_of;
use crate::words::WordTrainer;

type Sent<'py> = Bound<'py, PyArray1<u8>>;
type Received<'py> = PyReadonlyArray1<'py, u8>;

fn slices<'a>(messages: &'a [Received]) -> Result<Vec<&'a [u8]>> {
    messages.iter().map(|message| Ok(message.as_slice().map_err(PyErr::from)?)).collect()
}

/// A value that methods change, and that the last of them uses up.
struct Slot<T>(Mutex<Option<T>>);

impl<T: Send> Slot<T> {
    fn new(value: T) -> Self {
        Self(Mutex::new(Some(value)))
    }

    /// Runs `work` without the GIL.
    fn with<R: Send>(&self, py: Python, work: impl FnOnce(&mut T) -> w2v::Result<R> + Send) -> Result<R> {
        py.detach(|| {
            Ok(work(self.0.lock().unwrap_or_else(PoisonError::into_inner).as_mut().ok_or_else(used_up)?)?)
        })
    }

    fn take(&self) -> Result<T> {
        Ok(self.0.lock().unwrap_or_else(PoisonError::into_inner).take().ok_or_else(used_up)?)
    }
}

fn used_up() -> Failure {
    Failure::new("the worker has gone past this step")
}

#[pyclass(frozen, module = "w2v._native")]
pub struct Shard {
    shard: Slot<replica::Shard>,
    trainer: Py<WordTrainer>,
}

#[pymethods]
impl Shard {
    #[new]
    fn new(trainer: Py<WordTrainer>) -> Result<Self> {
        let WordTrainer { trainer: settings, args, .. } = trainer.get();
        let shard = replica::Shard::new(settings.clone(), args.corpus.tokenizer.chosen())?;
        Ok(Self { shard: Slot::new(shard), trainer })
    }

    fn read_files(&self, py: Python, paths: Vec<PathBuf>, share: usize, shares: usize) -> Result<()> {
        let corpus = self.trainer.get().args.corpus.open(&paths)?;
        self.shard.with(py, |shard| shard.read_files(&corpus, share, shares))
    }

    /// Each of `texts` is a string or a list of tokens.
    fn read_texts(&self, texts: &Bound<PyAny>, name: &str) -> Result<()> {
        let (mut blocks, mut block) = (Vec::new(), Block::default());
        for (index, text) in texts.try_iter()?.enumerate() {
            let text = text?;
            match text_of(&text, name, index)? {
                Text::Tokens(tokens) => tokens.iter().for_each(|token| block.push_token(token)),
                _ => block.push_lines(text.extract()?),
            }
            block.end_sentence();
            if block.is_full() {
                blocks.push(std::mem::take(&mut block));
            }
        }
        self.shard.with(texts.py(), |shard| shard.read_blocks(&mut blocks.into_iter().chain([block]).map(Ok)))
    }

    fn facts<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(plain(py, &self.shard.with(py, |shard| Ok(shard.facts().clone()))?)?)
    }

    fn counts<'py>(&self, py: Python<'py>, part: usize) -> Result<Sent<'py>> {
        Ok(PyArray1::from_vec(py, self.shard.with(py, |shard| shard.counts(part))?))
    }

    fn sum<'py>(&self, py: Python<'py>, counts: Vec<Received>) -> Result<Sent<'py>> {
        let counts = slices(&counts)?;
        Ok(PyArray1::from_vec(py, self.shard.with(py, |shard| shard.sum(&counts))?))
    }
}

#[pyclass(frozen, module = "w2v._native")]
pub struct Replica(Slot<replica::Replica>);

#[pymethods]
impl Replica {
    #[new]
    fn new(py: Python, shard: &Shard, sums: Vec<Received>, place: (usize, usize, u64, u32)) -> Result<Self> {
        let (shard, sums, (worker, workers, tokens, merges)) = (shard.shard.take()?, slices(&sums)?, place);
        let place = Place { worker, workers, tokens, merges };
        Ok(Self(Slot::new(py.detach(|| replica::Replica::new(shard, &sums, place))?)))
    }

    fn status<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(plain(py, &self.0.with(py, |replica| Ok(replica.status(|status| serde_json::json!(status))))?)?)
    }

    fn train<'py>(&self, py: Python<'py>) -> Result<(Vec<Sent<'py>>, f64)> {
        let (changes, seconds) = self.0.with(py, replica::Replica::train)?;
        Ok((changes.into_iter().map(|message| PyArray1::from_vec(py, message)).collect(), seconds))
    }

    fn merge<'py>(&self, py: Python<'py>, changes: Vec<Received>) -> Result<Sent<'py>> {
        let changes = slices(&changes)?;
        Ok(PyArray1::from_vec(py, self.0.with(py, |replica| replica.merge(&changes))?))
    }

    fn apply(&self, py: Python, merged: Vec<Received>) -> Result<()> {
        let merged = slices(&merged)?;
        self.0.with(py, |replica| replica.apply(&merged))
    }

    fn state<'py>(&self, py: Python<'py>) -> Result<Sent<'py>> {
        Ok(PyArray1::from_vec(py, self.0.with(py, |replica| Ok(replica.state()))?))
    }

    fn rewind(&self, py: Python, state: Option<Received>) -> Result<()> {
        let state = slices(state.as_slice())?.pop();
        self.0.with(py, |replica| replica.rewind(state))
    }

    fn finish(&self, py: Python) -> Result<Embeddings> {
        let replica = self.0.take()?;
        Ok(Embeddings(py.detach(|| replica.finish())?))
    }
}
