//! Text classifiers.

use std::path::PathBuf;

use hashbrown::HashMap;
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::arrays::{self, Matrix};
use super::background::{interruptible, run_batch, train};
use super::embeddings::Embeddings;
use super::messages::report;
use super::options::{Keywords, general, parse};
use super::stored::model_class;
use super::texts::{text_of, texts_of};
use crate::classify::{self, ClassWeights, Examples, Prediction};
use crate::corpus::text::Text;
use crate::frontend::networks::{ClassifierJob, Inputs, NetworkJob};
use crate::memory::{MemoryMeter, reserve};

model_class!(Classifier(classify::Classifier), report);

/// A file, or texts with a label for each.
#[derive(FromPyObject)]
enum Labelled<'py> {
    Texts(Bound<'py, PyList>, Bound<'py, PyList>),
    File(PathBuf),
}

impl Labelled<'_> {
    fn read(self, py: Python, job: ClassifierJob) -> PyResult<Examples> {
        match self {
            Self::File(path) => interruptible(py, move || job.read(&path)),
            Self::Texts(texts, labels) => {
                let (mut examples, meter) = (Examples::new(), &mut MemoryMeter::new("X"));
                for (index, (text, label)) in texts.iter().zip(labels).enumerate() {
                    let label: &str = label.extract()?;
                    meter.add(label.len())?;
                    examples.push(label, text_of(&text, index, meter)?)?;
                }
                Ok(examples)
            }
        }
    }
}

#[pymethods]
impl Classifier {
    #[staticmethod]
    fn train(
        examples: Labelled,
        holdout: Option<Labelled>,
        vectors: &Embeddings,
        class_weights: Option<Vec<(String, f32)>>,
        keywords: Keywords,
        progress: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let (mut job, py) = (parse::<ClassifierJob>(&keywords)?, progress.py());
        job.trainer.class_weights = class_weights.map(ClassWeights::Given).or(job.trainer.class_weights);
        job.configure(&general(&keywords)?)?;
        let (training, holdout) =
            (examples.read(py, job.clone())?, holdout.map(|texts| texts.read(py, job.clone())).transpose()?);
        let inputs = Inputs { training, holdout, vectors: Some(vectors.0.clone()) };
        train(progress, move |watcher| job.train(inputs, watcher)).map(Self)
    }

    /// A label in the normalised spelling that a classifier stores.
    #[staticmethod]
    fn spell(label: &str) -> PyResult<String> {
        let mut examples = Examples::new();
        examples.push(label, "")?;
        Ok(examples.iter().map(|(label, _)| label).collect())
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, device: &str) -> PyResult<Self> {
        let device = device.parse()?;
        interruptible(py, move || classify::Classifier::open(path)?.on(device)).map(Self)
    }

    fn labels(&self) -> &[String] {
        self.0.labels()
    }

    /// The place in `labels` of each text's likeliest label, with any warning.
    fn predict<'py>(
        this: Py<Self>,
        texts: &Bound<'py, PyAny>,
    ) -> PyResult<WithWarning<Bound<'py, PyArray1<usize>>>> {
        let (places, warning) = run_batch(texts.py(), texts_of(texts, "X")?, Text::bytes, move |texts| {
            let (classifier, mut places) = (&this.get().0, reserve("the texts' labels", texts.len(), 1)?);
            let place = |label: &str| classifier.labels().partition_point(|other| **other < *label);
            let warning = predict_each(classifier, texts, 1, |best| places.push(place(best[0].label)))?;
            Ok((places, warning))
        })?;
        Ok((PyArray1::from_vec(texts.py(), places), warning))
    }

    /// A row for each text, with any warning. `columns` has the column of each of `labels`.
    fn probabilities<'py>(
        this: Py<Self>,
        texts: &Bound<'py, PyAny>,
        columns: Vec<usize>,
    ) -> PyResult<WithWarning<Matrix<'py>>> {
        let width = columns.len();
        let (values, warning) = run_batch(texts.py(), texts_of(texts, "X")?, Text::bytes, move |texts| {
            let what = format!("a table of probabilities for {} texts and {width} labels", texts.len());
            let (classifier, mut values) = (&this.get().0, reserve(&what, texts.len(), width)?);
            let columns: HashMap<_, _> =
                classifier.labels().iter().map(String::as_str).zip(columns).collect();
            let warning = predict_each(classifier, texts, width, |predictions| {
                let start = values.len();
                values.resize(start + width, 0.0);
                predictions.iter().for_each(|one| values[start + columns[one.label]] = one.probability);
            })?;
            Ok((values, warning))
        })?;
        Ok((arrays::matrix(texts.py(), values, width), warning))
    }

    fn test<'py>(
        this: Py<Self>,
        py: Python<'py>,
        examples: Labelled,
        keywords: Keywords,
    ) -> PyResult<Bound<'py, PyAny>> {
        let examples = examples.read(py, parse(&keywords)?)?;
        report(py, &interruptible(py, move || this.get().0.test(&examples))?)
    }
}

type WithWarning<T> = (T, Option<String>);

/// Calls `each` with every text's `k` likeliest labels, and returns any warning. It predicts a part of the texts at
/// a time, so that the predictions of all are never in memory together.
fn predict_each(
    classifier: &classify::Classifier,
    texts: &[Text],
    k: usize,
    mut each: impl FnMut(&[Prediction]),
) -> crate::Result<Option<String>> {
    let mut cut = 0;
    for part in texts.chunks(classifier.texts_per_batch(k)) {
        let predictions = classifier.predict_batch(part, k)?;
        predictions.texts.iter().for_each(|of_text| each(of_text));
        cut += predictions.cut;
    }
    Ok(classifier.cut_warning(cut))
}
