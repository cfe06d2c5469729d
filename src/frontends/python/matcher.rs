//! Matching queries to documents.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use super::arrays;
use super::arrays::{NumpyMatrix, check_results};
use super::background::{interruptible, run_batch, train};
use super::classifier::Classifier;
use super::documents::DocumentModel;
use super::embeddings::Embeddings;
use super::errors::{InputError, wrong_type};
use super::options::{Keywords, general, parse};
use super::reports::report;
use super::stored::model_class;
use super::texts::{string_of, strings_of};
use crate::base::memory::MemoryMeter;
use crate::frontends::jobs::TrainingJob;
use crate::frontends::jobs::networks::{MatcherJob, NetworkInputs, NetworkJob, warm_up};
use crate::models::TextEncoder;
use crate::tasks::matching;
use crate::tasks::matching::{Pairs, RankOptions, Ranker};
use crate::text::tokenizer::text::Text;

model_class!(Matcher(matching::Matcher), report);

#[pyclass(name = "Index", frozen, module = "w2v._native")]
pub struct PyIndex(matching::Index);

type Warnings = Vec<String>;

/// The pairs of a file, or of an iterable of rows.
fn pairs_of(source: &Bound<PyAny>, name: &str, job: &MatcherJob) -> PyResult<Pairs> {
    if let Ok(path) = source.extract::<PathBuf>() {
        let job = job.clone();
        return interruptible(source.py(), move || job.read(&path));
    }
    let mut pairs = Pairs::new();
    let mut width = None;
    let mut meter = MemoryMeter::new(name);
    for (index, row) in source.try_iter()?.enumerate() {
        let row = source.py().check_signals().and(row)?;
        let place = || format!("{name}[{index}]");
        let is_row = row.is_instance_of::<PyTuple>() || row.is_instance_of::<PyList>();
        let cells: Vec<Bound<PyAny>> = if is_row { row.extract()? } else { Vec::new() };
        let ([query, document] | [query, document, _]) = &cells[..] else {
            return Err(wrong_type(&place(), &row, "give (query, document) or (query, document, relevance)"));
        };
        if *width.get_or_insert(cells.len()) != cells.len() {
            let fault = "some rows have a relevance and some have none; give one in every row";
            return Err(InputError::new_err(format!("{}: {fault}", place())));
        }
        let query = string_of(query, || place() + "[0]")?;
        let document = string_of(document, || place() + "[1]")?;
        meter.add(query.len()).and(meter.add(document.len()))?;
        let relevance = |cell: &Bound<PyAny>| {
            cell.extract().map_err(|_| wrong_type(&(place() + "[2]"), cell, "give a number"))
        };
        match cells.get(2).map(relevance).transpose()? {
            Some(relevance) => pairs.push_judged(query, document, relevance)?,
            None => pairs.push(query, document)?,
        }
    }
    Ok(pairs)
}

#[pymethods]
impl Matcher {
    #[staticmethod]
    fn train(
        pairs: &Bound<PyAny>,
        holdout: Option<&Bound<PyAny>>,
        vectors: Option<&Embeddings>,
        keywords: Keywords,
        progress: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let mut job: MatcherJob = parse(&keywords)?;
        let general = general(&keywords)?;
        job.configure(&general)?;
        let _gpu = warm_up(&general)?;
        let holdout = holdout.map(|source| pairs_of(source, "holdout", &job)).transpose()?;
        let inputs = NetworkInputs {
            training: pairs_of(pairs, "pairs", &job)?,
            holdout,
            vectors: vectors.map(|model| model.0.clone()),
        };
        train(progress, move |watcher| job.train(inputs, watcher)).map(Self)
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, device: &str) -> PyResult<Self> {
        let device = device.parse()?;
        interruptible(py, move || matching::Matcher::open(path)?.on(device)).map(Self)
    }

    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn blend_weight(&self) -> f32 {
        self.0.blend_weight()
    }

    fn with_blend_weight(&self, weight: f32) -> PyResult<Self> {
        Ok(Self(self.0.clone().with_blend_weight(weight)?))
    }

    fn encode<'py>(&self, texts: &Bound<'py, PyAny>, side: &str) -> PyResult<(NumpyMatrix<'py>, Warnings)> {
        let py = texts.py();
        let texts = strings_of(texts, "texts")?;
        let side = side.parse()?;
        let matcher = self.0.clone();
        let encoded = run_batch(py, texts, |text| text.len(), move |texts| matcher.encode(side, texts))?;
        Ok((arrays::matrix(py, encoded.vectors, self.0.dim()), encoded.warnings))
    }
}

/// A model that can rank.
#[derive(FromPyObject)]
pub enum RankingModel {
    Matcher(Py<Matcher>),
    Words(Py<Embeddings>),
    Documents(Py<DocumentModel>),
    Classifier(Py<Classifier>),
}

impl From<RankingModel> for Ranker {
    fn from(model: RankingModel) -> Self {
        match model {
            RankingModel::Matcher(matcher) => matcher.get().0.clone().into(),
            RankingModel::Words(words) => Self::new(words.get().0.clone()),
            RankingModel::Documents(model) => Self::new(Borrowed(model, |model| &model.get().0)),
            RankingModel::Classifier(classifier) => {
                Self::new(Borrowed(classifier, |classifier| &classifier.get().0))
            }
        }
    }
}

/// The model inside a Python object.
struct Borrowed<T>(Py<T>, fn(&Py<T>) -> &dyn TextEncoder);

impl<T> TextEncoder for Borrowed<T> {
    fn dim(&self) -> usize {
        self.1(&self.0).dim()
    }

    fn embed_into(&self, texts: &[Text], vectors: &mut [f32]) -> crate::Result<usize> {
        self.1(&self.0).embed_into(texts, vectors)
    }

    fn cut_warning(&self, texts: usize) -> Option<String> {
        self.1(&self.0).cut_warning(texts)
    }
}

/// What `w2v match test` finds.
#[pyfunction]
pub fn score_ranking<'py>(
    model: RankingModel,
    pairs: &Bound<'py, PyAny>,
    blend: Option<f32>,
    keywords: Keywords,
) -> PyResult<Bound<'py, PyAny>> {
    let py = pairs.py();
    let ranker = blend.into_iter().try_fold(model.into(), Ranker::with_blend_weight)?;
    let pairs = pairs_of(pairs, "pairs", &parse(&keywords)?)?;
    report(py, &interruptible(py, move || ranker.test(&pairs))?)
}

/// For each query, the places and scores of its best documents.
type Hits = Vec<Vec<(usize, f32)>>;

#[pymethods]
impl PyIndex {
    #[staticmethod]
    fn build(model: RankingModel, documents: &Bound<PyAny>) -> PyResult<(Self, Warnings)> {
        let py = documents.py();
        let documents = strings_of(documents, "documents")?;
        let ranker = Ranker::from(model);
        let index = run_batch(py, documents, |text| text.len(), move |documents| ranker.index(documents))?;
        let warnings = index.warnings().to_vec();
        Ok((Self(index), warnings))
    }

    fn rank(
        this: Py<Self>,
        queries: &Bound<PyAny>,
        k: usize,
        blend: Option<f32>,
        device: &str,
    ) -> PyResult<(Hits, Warnings)> {
        let py = queries.py();
        let queries = strings_of(queries, "queries")?;
        let options = RankOptions::new().k(k).blend_weight(blend).device(device.parse()?);
        check_results(queries.len().saturating_mul(k))?;
        let ranked =
            run_batch(py, queries, |text| text.len(), move |queries| this.get().0.rank(queries, &options))?;
        let pairs = |hits: &Vec<matching::Hit>| hits.iter().map(|hit| (hit.document, hit.score)).collect();
        Ok((ranked.hits.iter().map(pairs).collect(), ranked.warnings))
    }
}
