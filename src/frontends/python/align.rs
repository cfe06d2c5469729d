//! Aligning one model to another.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::arrays::check_results;
use super::background::interruptible;
use super::embeddings::Embeddings;
use crate::base::error::Result;
use crate::tasks::align::{AlignOptions, Alignment, AnchorPairs};

#[derive(FromPyObject)]
enum PairSource {
    File(PathBuf),
    List(Vec<(String, String)>),
}

/// The arguments `old`, `pairs` and `top_words`.
#[derive(FromPyObject)]
struct AlignArguments(Py<Embeddings>, Option<PairSource>, Option<usize>);

type Warnings = Vec<String>;

impl AlignArguments {
    fn run<T: Send + 'static>(
        self,
        py: Python,
        new: Py<Embeddings>,
        result: fn(&Alignment) -> Result<T>,
    ) -> PyResult<(T, Warnings)> {
        let Self(old, pairs, top_words) = self;
        interruptible(py, move || {
            let pairs = pairs.map(|source| match source {
                PairSource::File(path) => AnchorPairs::open(path),
                PairSource::List(pairs) => Ok(AnchorPairs::from_iter(pairs)),
            });
            let options = AlignOptions::new().pairs(pairs.transpose()?).top_words(top_words);
            let alignment = Alignment::new(&old.get().0, &new.get().0, &options)?;
            Ok((result(&alignment)?, alignment.warnings().to_vec()))
        })
    }
}

#[pymethods]
impl Embeddings {
    fn align_to(this: Py<Self>, py: Python, arguments: AlignArguments) -> PyResult<(Self, Warnings)> {
        arguments.run(py, this, |alignment| alignment.model().map(Self))
    }

    fn changes_from(
        this: Py<Self>,
        py: Python,
        arguments: AlignArguments,
    ) -> PyResult<(Vec<(String, f32)>, Warnings)> {
        arguments.run(py, this, |alignment| {
            let changes = alignment.changes();
            check_results(changes.len())?;
            Ok(changes.iter().map(|change| (change.word.into(), change.cosine)).collect())
        })
    }
}
