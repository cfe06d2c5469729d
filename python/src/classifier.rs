//! Text classifiers.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use w2v::classify::{self, ClassWeights, Examples};

use crate::arrays::{self, Matrix, plain};
use crate::cli::classify::train::{Args, trainer};
use crate::embeddings::Embeddings;
use crate::errors::Result;
use crate::flags::{Flags, parse};
use crate::pool::{in_pieces, in_pool};
use crate::texts::texts_of;
use crate::watch::watch;

#[pyclass(frozen, module = "w2v._native")]
pub struct Classifier(classify::Classifier);

/// A file, or texts with a label for each.
#[derive(FromPyObject)]
enum Labelled<'py> {
    Texts(Bound<'py, PyAny>, Vec<String>),
    File(PathBuf),
}

impl Labelled<'_> {
    fn read(self, py: Python, args: &Args) -> Result<Examples> {
        match self {
            Self::File(path) => Ok(py.detach(|| args.columns.read(&path, args.reading.decoding()))?),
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
        flags: Flags,
        progress: &Bound<PyAny>,
    ) -> Result<Self> {
        let ((args, globals), py) = (parse::<Args>(flags)?, progress.py());
        let (examples, holdout) =
            (examples.read(py, &args)?, holdout.map(|texts| texts.read(py, &args)).transpose()?);
        let trainer = trainer(args.network, args.learning).device(globals.device).threads(globals.threads());
        let trainer = holdout.into_iter().fold(trainer, classify::Trainer::holdout);
        let trainer = class_weights
            .map(ClassWeights::Given)
            .into_iter()
            .fold(trainer, classify::Trainer::class_weights);
        let vectors = vectors.0.clone();
        watch(progress, move |watch| {
            // Damage must not be passed on under a new checksum.
            vectors.verify()?;
            let trainer = trainer.cancel_flag(watch.stop.clone()).on_event(watch.listener("accuracy"));
            Ok(Self(trainer.train(&examples, &vectors)?))
        })
    }

    /// A label as a classifier keeps it.
    #[staticmethod]
    fn spell(label: &str) -> Result<String> {
        let mut examples = Examples::new();
        examples.push(label, "")?;
        Ok(examples.iter().map(|(label, _)| label).collect())
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, device: &str) -> Result<Self> {
        in_pool(py, || classify::Classifier::open(path)?.on(device.parse()?)).map(Self)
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

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.0.report())
    }

    fn labels(&self) -> &[String] {
        self.0.labels()
    }

    /// A row for each text and a column for each of the labels, with any warning.
    fn probabilities<'py>(&self, texts: &Bound<'py, PyAny>) -> Result<(Matrix<'py>, Option<String>)> {
        let (py, labels) = (texts.py(), self.0.labels().len());
        let pieces = in_pieces(py, &texts_of(texts, "X")?, |texts| {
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

    fn test<'py>(&self, py: Python<'py>, examples: Labelled, flags: Flags) -> Result<Bound<'py, PyAny>> {
        let examples = examples.read(py, &parse::<Args>(flags)?.0)?;
        Ok(plain(py, &in_pool(py, || self.0.test(&examples))?)?)
    }
}
