//! Text classifiers.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::arrays::{self, Matrix, plain};
use super::embeddings::Embeddings;
use super::options::{Keywords, general, parse};
use super::stored::model_class;
use super::texts::texts_of;
use super::watch::{in_parts, watch};
use crate::classify::{self, ClassWeights, Examples};
use crate::frontend::networks::{ClassifierJob, Inputs, NetworkJob};

model_class!(Classifier(classify::Classifier), report);

/// A file, or texts with a label for each.
#[derive(FromPyObject)]
enum Labelled<'py> {
    Texts(Bound<'py, PyAny>, Vec<String>),
    File(PathBuf),
}

impl Labelled<'_> {
    fn read(self, py: Python, job: &ClassifierJob) -> PyResult<Examples> {
        match self {
            Self::File(path) => Ok(py.detach(|| job.read(&path))?),
            Self::Texts(texts, labels) => {
                let mut examples = Examples::new();
                let mut all = labels.iter().zip(texts_of(&texts, "X")?);
                all.try_for_each(|(label, text)| examples.push(label, text))?;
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
            (examples.read(py, &job)?, holdout.map(|texts| texts.read(py, &job)).transpose()?);
        let inputs = Inputs { training, holdout, vectors: Some(vectors.0.clone()) };
        watch(progress, move |watcher| job.train(inputs, watcher)).map(Self)
    }

    /// A label as a classifier keeps it.
    #[staticmethod]
    fn spell(label: &str) -> PyResult<String> {
        let mut examples = Examples::new();
        examples.push(label, "")?;
        Ok(examples.iter().map(|(label, _)| label).collect())
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, device: &str) -> PyResult<Self> {
        Ok(Self(py.detach(|| classify::Classifier::open(path)?.on(device.parse()?))?))
    }

    fn labels(&self) -> &[String] {
        self.0.labels()
    }

    /// A row for each text and a column for each of the labels, with any warning.
    fn probabilities<'py>(&self, texts: &Bound<'py, PyAny>) -> PyResult<(Matrix<'py>, Option<String>)> {
        let (py, labels) = (texts.py(), self.0.labels().len());
        let pieces = in_parts(py, &texts_of(texts, "X")?, |texts| {
            let mut found = self.0.predict_batch(texts, labels)?;
            found.texts.iter_mut().for_each(|row| row.sort_unstable_by_key(|prediction| prediction.label));
            Ok((
                Vec::from_iter(found.texts.iter().flatten().map(|prediction| prediction.probability)),
                found.cut,
            ))
        })?;
        let (values, cut): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
        Ok((arrays::matrix(py, values.concat(), labels), self.0.cut_warning(cut.iter().sum())))
    }

    fn test<'py>(
        &self,
        py: Python<'py>,
        examples: Labelled,
        keywords: Keywords,
    ) -> PyResult<Bound<'py, PyAny>> {
        let examples = examples.read(py, &parse(&keywords)?)?;
        plain(py, &py.detach(|| self.0.test(&examples))?)
    }
}
