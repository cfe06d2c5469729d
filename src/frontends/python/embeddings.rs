//! Words and their vectors.

use std::path::PathBuf;

use numpy::{PyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use serde_json::{Value, json};

use super::arrays;
use super::arrays::{NumpyFloats, NumpyMatrix, values_of};
use super::background::{interruptible, run_batch, uninterrupted};
use super::errors::InputError;
use super::options::{Keywords, parse};
use super::reports::report;
use super::search::options_of;
use super::stored::model_class;
use super::texts::{strings_of, texts_of};
use super::views::ArrayFile;
use crate::base::memory::{STRING_OVERHEAD, check_memory, reserve, zeros};
use crate::base::options::ByteCount;
use crate::frontends::jobs::paths::check_export;
use crate::models::CompressOptions;
use crate::models::lookup::info::describe;
use crate::models::lookup::subwords::Subwords;
use crate::models::lookup::text_vectors::TextView;
use crate::text::tokenizer::text::{Text, check_token_lists, token_list_bytes};
use crate::text::vocab::subwords::Ngrams;
use crate::{Analogies, AnalogyScore, Decoding, OpenOptions, Weighting, WordPairs};

model_class!(Embeddings(crate::Embeddings));

/// Fails unless there is memory for a text's tokens, as strings of both Rust and Python.
fn check_tokens(text: &str) -> crate::Result<()> {
    check_memory("the text's list of tokens", token_list_bytes(text))
}

/// The arguments of `compress`: `precision`, `max_size` as text, and `top_words`.
#[derive(FromPyObject)]
pub struct CompressArguments(Option<String>, Option<String>, Option<usize>);

impl CompressArguments {
    pub fn parse(self) -> crate::Result<CompressOptions> {
        let Self(precision, max_size, top_words) = self;
        let precision = precision.as_deref().map(str::parse).transpose()?;
        let max_size =
            max_size.as_deref().map(<ByteCount as crate::base::options::Value>::parse).transpose()?;
        Ok(CompressOptions::new()
            .precision(precision)
            .max_size(max_size.map(|size| size.0))
            .top_words(top_words))
    }
}

#[pymethods]
impl Embeddings {
    #[new]
    fn new(
        words: &Bound<PyAny>,
        vectors: NumpyFloats,
        output_vectors: Option<NumpyFloats>,
        counts: Vec<u64>,
        integer_ids: bool,
    ) -> PyResult<Self> {
        let words = strings_of(words, "words")?;
        let &[_, dim] = vectors.shape() else {
            return Err(InputError::new_err("the vectors are no matrix; give a row for each word"));
        };
        let mut model = crate::Embeddings::new(&words, values_of(&vectors)?, dim)?;
        let output = output_vectors.as_ref().map(values_of).transpose()?;
        if ![0, words.len()].contains(&counts.len())
            || output.as_ref().is_some_and(|rows| rows.len() != model.input.len())
        {
            return Err(InputError::new_err("the counts or the output vectors are not one for each word"));
        }
        (model.output, model.counts) = (output.map(Into::into), (!counts.is_empty()).then(|| counts.into()));
        model.metadata.integer_ids = integer_ids;
        Ok(Self(model))
    }

    /// The same words with fastText's n-grams of `min` to `max` characters. `rows` has a row for every bucket.
    fn with_ngrams(&self, min: u32, max: u32, rows: NumpyFloats) -> PyResult<Self> {
        let buckets = match *rows.shape() {
            [buckets, dim] if dim == self.0.dim() => u32::try_from(buckets).unwrap_or(0),
            _ => 0,
        };
        let ngrams = Ngrams { min, max, buckets };
        if !ngrams.is_valid() {
            return Err(InputError::new_err(
                "the model's n-gram lengths or its matrix of n-grams are impossible",
            ));
        }
        let buckets = Vec::from_iter(0..buckets).into();
        let subwords = Subwords { ngrams, buckets, rows: values_of(&rows)?.into(), own: None };
        Ok(Self(crate::Embeddings { subwords: Some(subwords), ..self.0.clone() }))
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, keywords: Keywords) -> PyResult<(Self, Vec<String>)> {
        let model = interruptible(py, move || parse::<OpenOptions>(&keywords)?.open(path))?;
        let warnings = model.warnings().to_vec();
        Ok((Self(model), warnings))
    }

    /// `model2vec` has the weighting, and whether only words are written.
    #[pyo3(signature = (path, format, output_vectors, top_words, replace_spaces, model2vec = (None, false)))]
    #[allow(clippy::too_many_arguments)]
    fn export(
        &self,
        py: Python,
        path: PathBuf,
        format: Option<&str>,
        output_vectors: bool,
        top_words: Option<usize>,
        replace_spaces: bool,
        model2vec: (Option<String>, bool),
    ) -> PyResult<()> {
        let options = check_export(&path, format.map(str::parse).transpose()?, &[])?;
        let options =
            options.output_vectors(output_vectors).top_words(top_words).replace_spaces(replace_spaces);
        let weighting = model2vec.0.map(|name| name.parse::<crate::Weighting>()).transpose()?;
        let options = options.weighting(weighting).words_only(model2vec.1);
        let model = self.0.clone();
        uninterrupted(py, move || model.export(&path, &options))
    }

    fn compress(&self, py: Python, options: CompressArguments) -> PyResult<Self> {
        let model = self.0.clone();
        interruptible(py, move || model.compress(&options.parse()?)).map(Self)
    }

    fn info<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report(py, &describe(&self.0.clone().into()))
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
        check_memory(
            "the list of words",
            self.0.words().map(|word| (word.len() + STRING_OVERHEAD) as u128).sum(),
        )?;
        PyList::new(py, self.0.words())
    }

    /// `vectors`, `input_vectors`, `output_vectors` or `counts`, if the model has them.
    fn array(&self, name: &str) -> PyResult<Option<ArrayFile>> {
        let file = match name {
            "counts" => self.0.counts().map(ArrayFile::new),
            "input_vectors" if self.0.has_left_out_training_rows() => {
                Some(Err(self.0.lacks("input rows", "")))
            }
            "input_vectors" => Some(ArrayFile::of_rows(self.0.trained_input())),
            "output_vectors" => self.0.output.as_ref().map(ArrayFile::of_rows),
            _ => Some(ArrayFile::of_rows(&self.0.input)),
        };
        Ok(file.transpose()?)
    }

    fn find(&self, word: &str) -> Option<usize> {
        self.0.find(word)
    }

    fn __contains__(&self, word: &str) -> bool {
        self.0.get(word).is_some()
    }

    fn vector<'py>(&self, py: Python<'py>, word: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_slice(py, &self.0.vector(word)?))
    }

    fn lookup<'py>(&self, words: &Bound<'py, PyAny>) -> PyResult<NumpyMatrix<'py>> {
        let py = words.py();
        let words = strings_of(words, "words")?;
        let dim = self.0.dim();
        let mut vectors = reserve("a copy of the words' vectors", words.len(), dim)?;
        for word in &words {
            vectors.extend_from_slice(&self.0.vector(word)?);
        }
        Ok(arrays::matrix(py, vectors, dim))
    }

    fn copy_of_vectors<'py>(&self, py: Python<'py>) -> PyResult<NumpyMatrix<'py>> {
        let dim = self.0.dim();
        let mut vectors = zeros("a copy of the vectors", self.0.len(), dim)?;
        (0..).zip(vectors.chunks_mut(dim)).for_each(|(row, vector)| self.0.input.copy_row(row, vector));
        Ok(arrays::matrix(py, vectors, dim))
    }

    fn text_vector<'py>(&self, py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
        check_tokens(text)?;
        Ok(PyArray1::from_vec(py, self.0.text_vector(text)?))
    }

    /// `sif` is the parameter of that weighting, in place of the usual one.
    fn text_vectors<'py>(
        this: Py<Self>,
        texts: &Bound<'py, PyAny>,
        weighting: &str,
        sif: Option<f64>,
    ) -> PyResult<NumpyMatrix<'py>> {
        let py = texts.py();
        let dim = this.get().0.dim();
        let weighting = sif.map_or(weighting.parse()?, Weighting::Sif);
        let vectors = run_batch(py, texts_of(texts, "texts")?, Text::bytes, move |texts| {
            check_token_lists(texts)?;
            this.get().0.vectors_of(texts, weighting, TextView::of)
        })?;
        Ok(arrays::matrix(py, vectors, dim))
    }

    fn doesnt_match(&self, words: Vec<String>) -> PyResult<String> {
        Ok(self.0.doesnt_match(&words)?.clone())
    }

    fn tokenize(&self, text: &str) -> PyResult<Vec<String>> {
        check_tokens(text)?;
        Ok(self.0.tokenize(text))
    }

    fn similarity(&self, a: &str, b: &str) -> PyResult<f32> {
        Ok(self.0.similarity(a, b)?)
    }

    fn score_analogies<'py>(
        &self,
        py: Python<'py>,
        path: PathBuf,
        options: &Bound<PyDict>,
    ) -> PyResult<Bound<'py, PyAny>> {
        fn figures(score: &AnalogyScore) -> Value {
            let AnalogyScore { correct, answered, skipped, .. } = score;
            json!({"accuracy": score.accuracy(), "correct": correct, "answered": answered, "skipped": skipped})
        }
        let model = self.0.clone();
        let options = options_of(&model, Some(options))?;
        let score = interruptible(py, move || {
            Analogies::open(path, Decoding::default())?.evaluate(&model, &options)
        })?;
        let mut all = figures(&score);
        all["sections"] = score.sections.iter().map(|(name, score)| (name, figures(score))).collect();
        report(py, &all)
    }

    fn score_pairs<'py>(&self, py: Python<'py>, path: PathBuf) -> PyResult<Bound<'py, PyAny>> {
        let model = self.0.clone();
        let figures = interruptible(py, move || {
            let set = WordPairs::open(path, Decoding::default())?;
            let score = set.evaluate(&model);
            Ok(json!({
                "spearman": score.spearman, "pearson": score.pearson, "answered": score.answered,
                "skipped": score.skipped, "warnings": set.warnings(),
            }))
        })?;
        report(py, &figures)
    }
}
