//! A model behind the calls of fastText's Python package.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString, PyTuple};

use super::arrays::check_results;
use super::background::{interruptible, run_batch};
use super::embeddings::Embeddings;
use super::texts::strings_of;
use crate::base::error::{Error, Result};
use crate::base::threads;
use crate::models::formats::fasttext::is_classifier;
use crate::models::{OpenOptions, Weighting};
use crate::tasks::classify::fasttext::FastTextClassifier;
use crate::tasks::classify::fasttext::calls::Choice;
use crate::text::input::source::Source;

/// How many texts a thread takes at once.
const TEXTS_PER_PART: usize = 256;

#[pyclass(frozen, module = "w2v._native")]
pub struct FastText {
    model: Model,
    /// A classifier's labels, made once and not for each prediction.
    labels: Vec<Py<PyString>>,
}

enum Model {
    Words(Box<crate::Embeddings>),
    Classifier(Box<FastTextClassifier>),
}

type Array<'py, T> = Bound<'py, PyArray1<T>>;

/// Each text's labels, and each text's probabilities.
type PredictedLists<'py> = (Vec<Bound<'py, PyList>>, Vec<Array<'py, f32>>);

#[pymethods]
impl FastText {
    #[staticmethod]
    fn open(py: Python, path: PathBuf) -> PyResult<(Self, Vec<String>)> {
        let model = interruptible(py, move || {
            let source = Source::open(&path)?;
            Ok(match is_classifier(source.head()) {
                true => Model::Classifier(FastTextClassifier::read(source)?.0.into()),
                false => Model::Words(OpenOptions::new().read(source)?.words.into()),
            })
        })?;
        let warnings = if let Model::Words(words) = &model { words.warnings().to_vec() } else { Vec::new() };
        let mut opened = Self { model, labels: Vec::new() };
        opened.labels =
            opened.label_counts().iter().map(|label| PyString::new(py, &label.0).unbind()).collect();
        Ok((opened, warnings))
    }

    fn dim(&self) -> usize {
        match &self.model {
            Model::Words(words) => words.dim(),
            Model::Classifier(classifier) => classifier.file.settings.dim,
        }
    }

    /// The commonest label comes first. Word vectors have none.
    fn label_counts(&self) -> Vec<(String, u64)> {
        self.classifier().map_or(Vec::new(), |classifier| classifier.file.labels.clone())
    }

    fn words(&self, py: Python) -> PyResult<Embeddings> {
        Ok(Embeddings(match &self.model {
            Model::Words(words) => (**words).clone(),
            Model::Classifier(classifier) => py.detach(|| classifier.word_vectors())?,
        }))
    }

    fn word_vector<'py>(&self, py: Python<'py>, word: &str) -> Array<'py, f32> {
        match &self.model {
            Model::Words(words) => match words.get(word) {
                Some(vector) => PyArray1::from_slice(py, &vector),
                None => PyArray1::zeros(py, words.dim(), false),
            },
            Model::Classifier(classifier) => PyArray1::from_slice(py, &classifier.word_vector(word)),
        }
    }

    fn sentence_vector<'py>(&self, py: Python<'py>, text: &str) -> PyResult<Array<'py, f32>> {
        check_is_one_line(text)?;
        let vector = match &self.model {
            Model::Words(words) => words.text_vectors(&[text], Weighting::Fasttext)?,
            Model::Classifier(classifier) => classifier.sentence_vector(text),
        };
        Ok(PyArray1::from_slice(py, &vector))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        text: &str,
        k: isize,
        threshold: f32,
    ) -> PyResult<(Bound<'py, PyTuple>, Array<'py, f64>)> {
        check_is_one_line(text)?;
        let found = self.classifier()?.labels_of(text, choice(k, threshold)?)?;
        let probabilities = Vec::from_iter(found.iter().map(|one| f64::from(one.1)));
        let labels = PyTuple::new(py, found.iter().map(|one| &self.labels[one.0]))?;
        Ok((labels, PyArray1::from_slice(py, &probabilities)))
    }

    fn predict_all<'py>(
        this: Py<Self>,
        texts: &Bound<'py, PyAny>,
        k: isize,
        threshold: f32,
    ) -> PyResult<PredictedLists<'py>> {
        let py = texts.py();
        let texts = strings_of(texts, "text")?;
        let choice = choice(k, threshold)?;
        let labels = &this.get().labels;
        check_results(texts.len().saturating_mul(2 + choice.k.min(labels.len()) / 4))?;
        let model = this.clone_ref(py);
        let predict = move |texts: &[PyBackedStr]| {
            let classifier = model.get().classifier()?;
            let labels_of = |text: &PyBackedStr| {
                check_is_one_line(text).and_then(|()| classifier.labels_of(text, choice))
            };
            threads::try_map(texts.chunks(TEXTS_PER_PART), |part| {
                part.iter().map(labels_of).collect::<Result<Vec<_>>>()
            })
        };
        let parts = run_batch(py, texts, |text| text.len(), predict)?;
        let lists = parts.iter().flatten().map(|found| {
            let probabilities = Vec::from_iter(found.iter().map(|one| one.1));
            Ok((
                PyList::new(py, found.iter().map(|one| &labels[one.0]))?,
                PyArray1::from_slice(py, &probabilities),
            ))
        });
        lists.collect()
    }

    fn test(
        this: Py<Self>,
        py: Python,
        path: PathBuf,
        k: isize,
        threshold: f32,
    ) -> PyResult<(usize, f64, f64)> {
        interruptible(py, move || this.get().classifier()?.test(&path, choice(k, threshold)?))
    }
}

impl FastText {
    fn classifier(&self) -> Result<&FastTextClassifier> {
        match &self.model {
            Model::Classifier(classifier) => Ok(classifier),
            Model::Words(_) => {
                Err(Error::input("the model holds word vectors, and has no labels; load a supervised one"))
            }
        }
    }
}

fn choice(k: isize, threshold: f32) -> Result<Choice> {
    match k {
        -1 => Ok(Choice { k: usize::MAX, threshold }),
        1.. => Ok(Choice { k: k as usize, threshold }),
        _ => Err(Error::setting(format!("k is {k}; give 1 or more, or -1 for all labels"))),
    }
}

fn check_is_one_line(text: &str) -> Result<()> {
    match text.contains('\n') {
        true => Err(Error::input("a text is one line; replace its '\\n' with a space")),
        false => Ok(()),
    }
}
