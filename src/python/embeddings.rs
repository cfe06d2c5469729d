//! Words and their vectors.

use std::path::PathBuf;

use numpy::{PyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyList;
use serde_json::{Value, json};

use super::arrays::{self, Floats, Matrix, plain, values_of, view};
use super::errors::InputError;
use super::options::{Keywords, parse};
use super::stored::model_class;
use super::texts::strings_of;
use super::watch::in_parts;
use crate::frontend::paths::check_export;
use crate::model::info::describe;
use crate::{Analogies, AnalogyScore, Decoding, Hit, OpenOptions, Query, SearchOptions, WordPairs};

model_class!(Embeddings(crate::Embeddings));

#[derive(FromPyObject)]
enum Term<'py> {
    Word(String),
    Vector(Floats<'py>),
}

/// `w2v._search.Search`.
#[derive(FromPyObject)]
struct Search {
    k: usize,
    metric: String,
    method: String,
    top_words: Option<usize>,
    candidates: Option<Vec<String>>,
    exclude: Vec<String>,
    device: String,
}

impl Search {
    fn options(self) -> PyResult<SearchOptions> {
        let options = SearchOptions::new().k(self.k).top_words(self.top_words).exclude(self.exclude);
        let options =
            options.metric(self.metric.parse()?).method(self.method.parse()?).device(self.device.parse()?);
        Ok(self.candidates.into_iter().fold(options, SearchOptions::candidates))
    }
}

pub fn pairs(hits: Vec<Hit<'_>>) -> Vec<(&str, f32)> {
    hits.into_iter().map(|hit| (hit.word, hit.score)).collect()
}

#[pymethods]
impl Embeddings {
    #[new]
    fn new(
        words: &Bound<PyAny>,
        vectors: Floats,
        output_vectors: Option<Floats>,
        counts: Vec<u64>,
        integer_ids: bool,
    ) -> PyResult<Self> {
        let words = strings_of(words, "words")?;
        let &[_, dim] = vectors.shape() else {
            return Err(InputError::new_err("the vectors are no matrix; give a row for each word"));
        };
        let (mut model, output) = (
            crate::Embeddings::new(&words, values_of(&vectors), dim)?,
            output_vectors.as_ref().map(values_of),
        );
        if ![0, words.len()].contains(&counts.len())
            || output.as_ref().is_some_and(|rows| rows.len() != model.input.len())
        {
            return Err(InputError::new_err("the counts or the output vectors are not one for each word"));
        }
        (model.output, model.counts) = (output.map(Into::into), (!counts.is_empty()).then(|| counts.into()));
        model.metadata.integer_ids = integer_ids;
        Ok(Self(model))
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, keywords: Keywords) -> PyResult<(Self, Vec<String>)> {
        let model = py.detach(|| parse::<OpenOptions>(&keywords)?.open(path))?;
        let warnings = model.warnings().to_vec();
        Ok((Self(model), warnings))
    }

    fn export(
        &self,
        py: Python,
        path: PathBuf,
        format: Option<&str>,
        output_vectors: bool,
        top_words: Option<usize>,
        replace_spaces: bool,
    ) -> PyResult<()> {
        let options = check_export(&path, format.map(str::parse).transpose()?, &[])?;
        let options =
            options.output_vectors(output_vectors).top_words(top_words).replace_spaces(replace_spaces);
        Ok(py.detach(|| self.0.export(&path, &options))?)
    }

    fn info<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &describe(&self.0.clone().into()))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn integer_ids(&self) -> bool {
        self.0.metadata.integer_ids
    }

    fn words<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, self.0.words())
    }

    fn vectors<'py>(this: &Bound<'py, Self>) -> Matrix<'py> {
        let model = &this.get().0;
        // SAFETY: the class is frozen, and a model never changes.
        unsafe { view(model.vectors(), (model.len(), model.dim()), this) }
    }

    fn output_vectors<'py>(this: &Bound<'py, Self>) -> Option<Matrix<'py>> {
        let model = &this.get().0;
        // SAFETY: as for `vectors`.
        model.output_vectors().map(|values| unsafe { view(values, (model.len(), model.dim()), this) })
    }

    fn counts<'py>(this: &Bound<'py, Self>) -> Option<Bound<'py, PyArray1<u64>>> {
        // SAFETY: as for `vectors`.
        this.get().0.counts().map(|counts| unsafe { view(counts, counts.len(), this) })
    }

    fn find(&self, word: &str) -> Option<usize> {
        self.0.find(word)
    }

    fn has_vector(&self, word: &str) -> bool {
        self.0.get(word).is_some()
    }

    fn vector<'py>(&self, py: Python<'py>, word: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_slice(py, &self.0.vector(word)?))
    }

    fn lookup<'py>(&self, py: Python<'py>, words: Vec<String>) -> PyResult<Matrix<'py>> {
        let vectors = words.iter().map(|word| self.0.vector(word)).collect::<crate::Result<Vec<_>>>()?;
        Ok(arrays::matrix(py, vectors.concat(), self.0.dim()))
    }

    fn text_vector<'py>(&self, py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_vec(py, self.0.text_vector(text)?))
    }

    fn tokenize(&self, text: &str) -> Vec<String> {
        self.0.tokenize(text)
    }

    fn similarity(&self, a: &str, b: &str) -> PyResult<f32> {
        Ok(self.0.similarity(a, b)?)
    }

    /// Each query is its positive terms and its negative ones.
    fn search(
        &self,
        py: Python,
        queries: Vec<(Vec<Term>, Vec<Term>)>,
        search: Search,
    ) -> PyResult<Vec<Vec<(&str, f32)>>> {
        let query = |(plus, minus): (Vec<Term>, Vec<Term>)| {
            let query = plus.into_iter().fold(Query::new(), |query, term| match term {
                Term::Word(word) => query.plus(word),
                Term::Vector(vector) => query.plus_vector(values_of(&vector)),
            });
            minus.into_iter().fold(query, |query, term| match term {
                Term::Word(word) => query.minus(word),
                Term::Vector(vector) => query.minus_vector(values_of(&vector)),
            })
        };
        let (queries, options) = (Vec::from_iter(queries.into_iter().map(query)), search.options()?);
        let found = in_parts(py, &queries, |queries| self.0.search_batch(queries, &options))?;
        Ok(found.into_iter().flatten().map(pairs).collect())
    }

    fn score_analogies<'py>(
        &self,
        py: Python<'py>,
        path: PathBuf,
        search: Search,
    ) -> PyResult<Bound<'py, PyAny>> {
        fn figures(score: &AnalogyScore) -> Value {
            let AnalogyScore { correct, answered, skipped, .. } = score;
            json!({"accuracy": score.accuracy(), "correct": correct, "answered": answered, "skipped": skipped})
        }
        let options = search.options()?;
        let score = py.detach(|| Analogies::open(path, Decoding::default())?.evaluate(&self.0, &options))?;
        let mut all = figures(&score);
        all["sections"] = score.sections.iter().map(|(name, score)| (name, figures(score))).collect();
        plain(py, &all)
    }

    fn score_pairs<'py>(&self, py: Python<'py>, path: PathBuf) -> PyResult<Bound<'py, PyAny>> {
        let figures = py.detach(|| -> crate::Result<_> {
            let set = WordPairs::open(path, Decoding::default())?;
            let score = set.evaluate(&self.0);
            Ok(json!({
                "spearman": score.spearman, "pearson": score.pearson, "answered": score.answered,
                "skipped": score.skipped, "warnings": set.warnings(),
            }))
        })?;
        plain(py, &figures)
    }
}
