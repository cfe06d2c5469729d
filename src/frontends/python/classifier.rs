//! Text classifiers.

use std::path::PathBuf;

use hashbrown::HashMap;
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::arrays;
use super::arrays::NumpyMatrix;
use super::background::{interruptible, run_batch, train};
use super::embeddings::Embeddings;
use super::options::{Keywords, general, parse};
use super::reports::report;
use super::stored::model_class;
use super::texts::{string_of, text_of, texts_of};
use crate::base::memory::{MemoryMeter, reserve};
use crate::frontends::cli::classify::write_mistakes;
use crate::frontends::jobs::networks::{ClassifierJob, NetworkInputs, NetworkJob, warm_up};
use crate::frontends::jobs::paths::check_output;
use crate::tasks::classify;
use crate::tasks::classify::{ClassWeights, Examples, Explanation, Filter, PredictOptions, Prediction};
use crate::text::table::label::normalized;
use crate::text::tokenizer::text::Text;

model_class!(Classifier(classify::Classifier), report);

/// A text of up to this many bytes is predicted before anyone can press Ctrl-C.
const SHORT_TEXT: usize = 16 << 10;

/// A file, or texts with a list of labels for each.
#[derive(FromPyObject)]
enum ExampleSource<'py> {
    Texts(Bound<'py, PyList>, Bound<'py, PyList>),
    File(PathBuf),
}

impl ExampleSource<'_> {
    fn read(self, py: Python, job: ClassifierJob) -> PyResult<Examples> {
        match self {
            Self::File(path) => interruptible(py, move || job.read(&path)),
            Self::Texts(texts, labels) => {
                let mut examples = Examples::with_options(&job.columns);
                let meter = &mut MemoryMeter::new("X");
                for (index, (text, labels)) in texts.iter().zip(labels).enumerate() {
                    let labels: Vec<String> = labels.extract()?;
                    meter.add(4 * labels.len())?;
                    examples.push_labels(labels, text_of(&text, index, meter)?)?;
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
        examples: ExampleSource,
        holdout: Option<ExampleSource>,
        vectors: Option<&Embeddings>,
        label_type: Option<String>,
        class_weights: Option<Vec<(String, f32)>>,
        keywords: Keywords,
        progress: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let mut job = parse::<ClassifierJob>(&keywords)?;
        let py = progress.py();
        job.trainer.class_weights = class_weights.map(ClassWeights::Given).or(job.trainer.class_weights);
        job.trainer.label_type = label_type;
        let general = general(&keywords)?;
        job.configure_for(&general, vectors.is_some())?;
        let _gpu = warm_up(&general)?;
        let training = examples.read(py, job.clone())?;
        let holdout = holdout.map(|texts| texts.read(py, job.clone())).transpose()?;
        let inputs = NetworkInputs { training, holdout, vectors: vectors.map(|vectors| vectors.0.clone()) };
        train(progress, move |watcher| job.train(inputs, watcher)).map(Self)
    }

    /// A label in the normalised spelling that a classifier stores.
    #[staticmethod]
    fn spell(label: &str) -> String {
        normalized(label)
    }

    /// What stands between the labels in one string, when a classifier is trained with these options.
    #[staticmethod]
    fn training_separator(keywords: Keywords) -> PyResult<Option<String>> {
        Ok(parse::<ClassifierJob>(&keywords)?.reading().label_separator)
    }

    /// What stands between the labels in one string, when this classifier is tested.
    fn test_separator(&self, keywords: Keywords) -> PyResult<Option<String>> {
        Ok(self.0.test_options(&parse(&keywords)?).label_separator)
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, device: &str) -> PyResult<Self> {
        let device = device.parse()?;
        interruptible(py, move || classify::Classifier::open(path)?.on(device)).map(Self)
    }

    fn labels(&self) -> &[String] {
        self.0.labels()
    }

    fn label_type(&self) -> Option<&str> {
        self.0.label_type()
    }

    fn thresholds(&self) -> Option<&[f32]> {
        self.0.thresholds()
    }

    /// The labels that the texts are given, end to end: how many each text has, their places in `labels`, and their
    /// probabilities. With any warning.
    fn predict<'py>(
        this: Py<Self>,
        texts: &Bound<'py, PyAny>,
        k: Option<usize>,
        threshold: Option<f32>,
    ) -> PyResult<WithWarning<PredictedArrays<'py>>> {
        let py = texts.py();
        let options = PredictOptions { k, threshold, ..PredictOptions::new() };
        let (counts, places, chances, warning) =
            run_batch(py, texts_of(texts, "X")?, Text::bytes, move |texts| {
                let classifier = &this.get().0;
                let what = "the texts' labels";
                let most = k.unwrap_or(1).min(classifier.labels().len());
                let mut counts = reserve(what, texts.len(), 1)?;
                let mut places = reserve(what, texts.len(), most)?;
                let mut chances = reserve(what, texts.len(), most)?;
                let warning = predict_each(classifier, texts, &options, |given| {
                    counts.push(given.len());
                    places.extend(
                        given
                            .iter()
                            .map(|one| classifier.labels().partition_point(|other| **other < *one.label)),
                    );
                    chances.extend(given.iter().map(|one| one.probability));
                })?;
                Ok((counts, places, chances, warning))
            })?;
        Ok((
            (PyArray1::from_vec(py, counts), PyArray1::from_vec(py, places), PyArray1::from_vec(py, chances)),
            warning,
        ))
    }

    /// The place in `labels` of one text's likeliest label, and its probability. It is nothing where the text needs
    /// `predict`: under a multi-label classifier, or if the text is long, may be cut, or gets no label.
    fn likeliest(&self, py: Python, text: &Bound<PyAny>) -> PyResult<Option<(usize, f32)>> {
        let classifier = &self.0;
        let text = string_of(text, || "X[0]".into())?;
        if text.len() > SHORT_TEXT || classifier.thresholds().is_some() || classifier.max_words().is_some() {
            return Ok(None);
        }
        let given = py.detach(|| classifier.predict(text, 1))?;
        Ok(given
            .first()
            .map(|one| (classifier.labels().partition_point(|other| **other < *one.label), one.probability)))
    }

    /// A row for each text, with any warning. `columns` has the column of each of `labels`. A text that gets no label
    /// has the priors.
    fn probabilities<'py>(
        this: Py<Self>,
        texts: &Bound<'py, PyAny>,
        columns: Vec<usize>,
    ) -> PyResult<WithWarning<NumpyMatrix<'py>>> {
        let width = columns.len();
        let (values, warning) = run_batch(texts.py(), texts_of(texts, "X")?, Text::bytes, move |texts| {
            let what = format!("a table of probabilities for {} texts and {width} labels", texts.len());
            let classifier = &this.get().0;
            let mut values = reserve(&what, texts.len(), width)?;
            let mut priors = vec![0.0; width];
            columns.iter().zip(classifier.priors()).for_each(|(&column, prior)| priors[column] = prior);
            let columns: HashMap<_, _> =
                classifier.labels().iter().map(String::as_str).zip(columns).collect();
            let warning = predict_each(classifier, texts, &PredictOptions::new().k(width), |predictions| {
                if predictions.is_empty() {
                    return values.extend_from_slice(&priors);
                }
                let start = values.len();
                values.resize(start + width, 0.0);
                predictions.iter().for_each(|one| values[start + columns[one.label]] = one.probability);
            })?;
            Ok((values, warning))
        })?;
        Ok((arrays::matrix(texts.py(), values, width), warning))
    }

    /// For each text, the labels that it is given: a label's place in `labels`, its probability, and its words with their
    /// weights.
    fn explain(
        this: Py<Self>,
        texts: &Bound<PyAny>,
        words: usize,
        k: Option<usize>,
        threshold: Option<f32>,
    ) -> PyResult<Vec<Vec<ExplainedLabel>>> {
        let options = PredictOptions { k, threshold, ..PredictOptions::new() };
        let py = texts.py();
        let texts = texts_of(texts, "X")?;
        interruptible(py, move || {
            let classifier = &this.get().0;
            let plain = |Explanation { prediction, words }| {
                let place = classifier.labels().partition_point(|other| **other < *prediction.label);
                (place, prediction.probability, words.into_iter().map(|one| (one.word, one.weight)).collect())
            };
            let explained = classifier.explain(&texts, words, &options)?;
            Ok(explained.into_iter().map(|labels| labels.into_iter().map(plain).collect()).collect())
        })
    }

    fn test<'py>(
        this: Py<Self>,
        py: Python<'py>,
        examples: ExampleSource,
        keywords: Keywords,
        k: Option<usize>,
        threshold: Option<f32>,
        errors: Option<PathBuf>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let input = if let ExampleSource::File(path) = &examples { Some(path) } else { None };
        errors.iter().try_for_each(|path| check_output(path, input))?;
        let mut job = parse::<ClassifierJob>(&keywords)?;
        job.columns = this.get().0.test_options(&job.columns);
        let examples = examples.read(py, job)?;
        let options = PredictOptions { k, threshold, ..PredictOptions::new() };
        let test = move || {
            let scores = this.get().0.test_with(&examples, &options)?;
            errors.iter().try_for_each(|path| write_mistakes(path, &scores, &examples)).map(|()| scores)
        };
        report(py, &interruptible(py, test)?)
    }

    fn filter(
        this: Py<Self>,
        py: Python<'_>,
        inputs: Vec<PathBuf>,
        output: PathBuf,
        keep: Vec<String>,
        keywords: Keywords,
    ) -> PyResult<Bound<'_, PyAny>> {
        let filter = parse::<Filter>(&keywords)?.keep(keep);
        report(py, &interruptible(py, move || filter.run(&this.get().0, &inputs, output))?)
    }
}

type ExplainedLabel = (usize, f32, Vec<(String, f32)>);
type WithWarning<T> = (T, Option<String>);
type PredictedArrays<'py> =
    (Bound<'py, PyArray1<usize>>, Bound<'py, PyArray1<usize>>, Bound<'py, PyArray1<f32>>);

/// Calls `each` with the labels that every text is given, and returns any warning. It predicts a part of the texts at
/// a time, so that the predictions of all are never in memory together.
fn predict_each(
    classifier: &classify::Classifier,
    texts: &[Text],
    options: &PredictOptions,
    mut each: impl FnMut(&[Prediction]),
) -> crate::Result<Option<String>> {
    let mut cut = 0;
    for part in texts.chunks(classifier.texts_per_batch(options)) {
        let predictions = classifier.predict_with(part, options)?;
        predictions.texts.iter().for_each(|of_text| each(of_text));
        cut += predictions.cut;
    }
    Ok(classifier.cut_warning(cut))
}
