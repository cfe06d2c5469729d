//! Words and their vectors.

use std::path::PathBuf;

use numpy::{PyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use serde_json::{Value, json};
use w2v::{Analogies, AnalogyScore, Decoding, Hit, Query, SearchOptions, WordPairs};

use crate::arrays::{self, Floats, Matrix, plain, values_of, view};
use crate::cli::export::OutputArgs;
use crate::cli::model::ReadingArgs;
use crate::errors::{InputError, Result};
use crate::flags::{Flags, parse};
use crate::pool::{in_pieces, in_pool};
use crate::texts::strings_of;

#[pyclass(frozen, module = "w2v._native")]
pub struct Embeddings(pub w2v::Embeddings);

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
    fn options(self) -> Result<SearchOptions> {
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
    ) -> Result<Self> {
        let words = strings_of(words, "words")?;
        let &[_, dim] = vectors.shape() else {
            return Err(InputError::new_err("the vectors are no matrix; give a row for each word").into());
        };
        let (input, output) = (values_of(&vectors), output_vectors.as_ref().map(values_of));
        Ok(Self(w2v::internal::adopt(&words, input, output, dim, counts, integer_ids)?))
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, flags: Flags) -> Result<(Self, Vec<String>)> {
        let options = parse::<ReadingArgs>(flags)?.0.options();
        let model = in_pool(py, || options.open(path))?;
        let warnings = model.warnings().to_vec();
        Ok((Self(model), warnings))
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> Result<Self> {
        arrays::from_bytes(py, bytes).map(Self)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        arrays::to_bytes(py, &self.0)
    }

    fn save(&self, py: Python, path: PathBuf) -> Result<()> {
        in_pool(py, || self.0.save(path))
    }

    fn export(
        &self,
        py: Python,
        flags: Flags,
        output_vectors: bool,
        top_words: Option<usize>,
        replace_spaces: bool,
    ) -> Result<()> {
        let args = parse::<OutputArgs>(flags)?.0;
        let options = args.checked(&[])?.output_vectors(output_vectors).top_words(top_words);
        in_pool(py, || self.0.export(&args.output, &options.replace_spaces(replace_spaces)))
    }

    fn info<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &w2v::internal::describe(&self.0))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn integer_ids(&self) -> bool {
        w2v::internal::has_integer_ids(&self.0)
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

    fn vector<'py>(&self, py: Python<'py>, word: &str) -> Result<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_slice(py, &self.0.vector(word)?))
    }

    fn lookup<'py>(&self, py: Python<'py>, words: Vec<String>) -> Result<Matrix<'py>> {
        let vectors = words.iter().map(|word| self.0.vector(word)).collect::<w2v::Result<Vec<_>>>()?;
        Ok(arrays::matrix(py, vectors.concat(), self.0.dim()))
    }

    fn text_vector<'py>(&self, py: Python<'py>, text: &str) -> Result<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_vec(py, self.0.text_vector(text)?))
    }

    fn tokenize(&self, text: &str) -> Vec<String> {
        self.0.tokenize(text)
    }

    fn similarity(&self, a: &str, b: &str) -> Result<f32> {
        Ok(self.0.similarity(a, b)?)
    }

    /// Each query is its positive terms and its negative ones.
    fn search(
        &self,
        py: Python,
        queries: Vec<(Vec<Term>, Vec<Term>)>,
        search: Search,
    ) -> Result<Vec<Vec<(&str, f32)>>> {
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
        let found = in_pieces(py, &queries, |queries| self.0.search_batch(queries, &options))?;
        Ok(found.into_iter().flatten().map(pairs).collect())
    }

    fn score_analogies<'py>(
        &self,
        py: Python<'py>,
        path: PathBuf,
        search: Search,
    ) -> Result<Bound<'py, PyAny>> {
        fn figures(score: &AnalogyScore) -> Value {
            let AnalogyScore { correct, answered, skipped, .. } = score;
            json!({"accuracy": score.accuracy(), "correct": correct, "answered": answered, "skipped": skipped})
        }
        let options = search.options()?;
        let score = in_pool(py, || Analogies::open(path, Decoding::default())?.evaluate(&self.0, &options))?;
        let mut all = figures(&score);
        all["sections"] = score.sections.iter().map(|(name, score)| (name, figures(score))).collect();
        Ok(plain(py, &all)?)
    }

    fn score_pairs<'py>(&self, py: Python<'py>, path: PathBuf) -> Result<Bound<'py, PyAny>> {
        let figures = in_pool(py, || {
            let set = WordPairs::open(path, Decoding::default())?;
            let score = set.evaluate(&self.0);
            Ok(json!({
                "spearman": score.spearman, "pearson": score.pearson, "answered": score.answered,
                "skipped": score.skipped, "warnings": set.warnings(),
            }))
        })?;
        Ok(plain(py, &figures)?)
    }
}
