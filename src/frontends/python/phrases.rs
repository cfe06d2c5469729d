//! Phrases apart from a model.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::background::{interruptible, train, train_on_stream};
use super::stored::model_class;
use super::texts::{Sentences, text_of, token_list};
use super::words::WordTrainer;
use crate::base::memory::MemoryMeter;
use crate::text::tokenizer::text::{Text, check_token_lists};
use crate::text::vocab::phrases::table::Piece;
use crate::train::{TrainingText, find_phrases};

model_class!(Phrases(crate::Phrases));

#[pymethods]
impl Phrases {
    /// Finds the phrases in `paths` if there are any, or else in `sentences`.
    #[staticmethod]
    fn find(
        trainer: &WordTrainer,
        paths: Vec<PathBuf>,
        sentences: &Bound<PyAny>,
        progress: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let watched = trainer.watched();
        let found = if paths.is_empty() {
            let mut sentences = Sentences::new(sentences, "corpus")?.of_strings();
            train_on_stream(
                progress,
                || sentences.next_block(),
                move |watcher, blocks| {
                    find_phrases(
                        &watched(watcher),
                        TrainingText::Tokens { blocks: &mut blocks.map(Ok), integer_ids: false },
                    )
                },
            )
        } else {
            let corpus = trainer.job.corpus.open(&paths)?;
            train(progress, move |watcher| watched(watcher).find_phrases(&corpus))
        };
        Ok(Self(found?.without_corpus()))
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf) -> PyResult<Self> {
        interruptible(py, move || crate::Phrases::open(path)).map(Self)
    }

    /// Each phrase with its count and its score.
    fn found(&self) -> Vec<(&str, u64, f64)> {
        self.0.list().iter().map(|found| (&*found.phrase, found.count, found.score)).collect()
    }

    /// `text` is item `index` of the caller's.
    fn apply<'py>(&self, text: &Bound<'py, PyAny>, index: usize) -> PyResult<Bound<'py, PyList>> {
        let py = text.py();
        let meter = &mut MemoryMeter::new("texts");
        if text.is_instance_of::<PyString>()
            && let ref text @ Text::Plain(ref plain) = text_of(text, index, meter)?
        {
            check_token_lists([text])?;
            return PyList::new(py, self.0.apply(self.0.tokenizer().tokenize(plain)));
        }
        let tokens = token_list(text, index, meter, Ok)?;
        let mut spellings = Vec::with_capacity(tokens.len());
        for token in &tokens {
            spellings.push(token.to_str()?);
        }
        // The caller's strings are given back, which spares making new ones.
        let string = |piece| match piece {
            Piece::Token(place) if tokens[place].is_exact_instance_of::<PyString>() => tokens[place].clone(),
            Piece::Token(place) => PyString::new(py, spellings[place]),
            Piece::Phrase(phrase) => PyString::new(py, &phrase),
        };
        PyList::new(py, self.0.table.pieces(&spellings).map(string))
    }
}
