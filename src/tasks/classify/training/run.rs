//! One training, from examples and vectors to a classifier.

use super::linear::{Method, Problem, Solution};
use super::task::{Classification, EncodedExamples};
use super::thresholds::Thresholds;
use super::trainer::{LARGE_SET, Trainer};
use crate::base::error::{Error, Result};
use crate::base::events::Event;
use crate::base::flags::CLASS_WEIGHTS;
use crate::base::memory::check_memory;
use crate::base::run::Run;
use crate::base::threads;
use crate::engines::nn::fit::EpochWork;
use crate::engines::nn::{Fit, History, Ids, Random};
use crate::models::Embeddings;
use crate::tasks::classify::classifier::{Classifier, ClassifierModel, Report};
use crate::tasks::classify::data::dataset::{ClassWeights, ExampleSplit, Labelled};
use crate::tasks::classify::data::examples::Examples;
use crate::tasks::classify::network::architecture::{Encoder, NetworkShape};
use crate::tasks::classify::network::layers::{GROUP, TextNetwork};
use crate::tasks::classify::network::lexicon::Lexicon;
use crate::tasks::classify::network::model::NetworkModel;
use crate::tasks::classify::network::prune::LexiconRows;
use crate::tasks::classify::network::shrink::{check_size, shrink};
use crate::tasks::classify::network::splitter::cut_warning;
use crate::tasks::classify::network::vocabulary::TrainingWords;

/// How many texts a shrunken classifier is compared with the whole one on.
pub(crate) const COMPARED: usize = 1000;

/// Above this held-out score, training again on more examples is not worth its time.
const NEARLY_PERFECT: f64 = 0.99;

impl Trainer {
    /// Trains on `examples`, starting from `vectors`. The classifier keeps what it needs of them.
    pub fn train(&self, examples: &Examples, vectors: &Embeddings) -> Result<Classifier> {
        self.train_with(examples, Some(vectors))
    }

    /// Trains on `examples` alone, with no word vectors.
    pub fn train_from_scratch(&self, examples: &Examples) -> Result<Classifier> {
        self.train_with(examples, None)
    }

    pub(crate) fn train_with(&self, examples: &Examples, vectors: Option<&Embeddings>) -> Result<Classifier> {
        self.check_for(vectors.is_some())?;
        let run = &Run::new(&self.run)?;
        run.pool.install(|| train(self, examples, vectors, run))
    }

    fn dataset<'a>(&'a self, examples: &'a Examples, random: &mut Random) -> Result<ExampleSplit<'a>> {
        let mut dataset = ExampleSplit::new(examples, self.multi_label)?;
        match &self.holdout {
            Some(examples) => dataset.hold_out(examples)?,
            None => dataset.split(self.validation, random),
        }
        if !self.multi_label {
            dataset.one_label_each();
        }
        Ok(dataset)
    }
}

fn train(
    trainer: &Trainer,
    examples: &Examples,
    vectors: Option<&Embeddings>,
    run: &Run,
) -> Result<Classifier> {
    let architecture = |has_rare_label| {
        trainer.architecture(vectors.map(Embeddings::dim), examples.names.len().max(1), has_rare_label)
    };
    let shape = architecture(false);
    let ngram_lengths =
        shape.subwords.filter(|_| !shape.is_linear).map_or(0, |[min, max]| (max + 1 - min).min(12) as usize);
    check_memory(&format!("preparing {} examples", examples.len()), examples.bytes_as_ids(ngram_lengths))?;
    let mut random = Random::new(trainer.seed);
    let mut dataset = trainer.dataset(examples, &mut random)?;
    let labels = dataset.labels.len();
    if let Some(shape) = &trainer.sparse_shape(labels).filter(|_| vectors.is_none()) {
        return ClassifierRun { trainer, shape, vectors, has_rare_label: false, random, run }
            .sparse_classifier(dataset);
    }
    let rare = dataset
        .rare_label()
        .filter(|_| !shape.multi_label && trainer.class_weights != Some(ClassWeights::None));
    let shape = architecture(rare.is_some());
    shape.check(labels).and(trainer.max_size.map_or(Ok(()), |most| check_size(&shape, labels, most)))?;
    if vectors.is_none()
        && trainer.can_be_linear(labels)
        && let Some(flag) = trainer.flag_of_steps(labels, rare.is_some())
    {
        let message =
            &format!("{flag} trains a network; without it, the linear classifier is mostly more accurate");
        run.tell(Event::Note { message });
    }
    if let (Some(label), None) = (rare, &trainer.class_weights) {
        let message = &format!(
            "the label {label:?} is rare, so every label counts the same, as under {}",
            CLASS_WEIGHTS.to("balanced")
        );
        run.tell(Event::Note { message });
    }
    let training =
        ClassifierRun { trainer, shape: &shape, vectors, has_rare_label: rare.is_some(), random, run };
    if shape.is_linear {
        return training.linear_classifier(dataset);
    }
    let mut fitted = training.fit(&dataset, Stage::First)?;
    let trained = dataset.training.len();
    let report = training.report(&dataset, &fitted.vocabulary, fitted.device, &fitted.history);
    let calibration = fitted.task.calibration();
    fitted.task.scale_logits(calibration);
    let thresholds = shape.multi_label.then(|| fitted.task.thresholds());

    // With no vectors, a small set cannot spare the words that only its held-out examples have.
    let History { epochs, best_epoch } = &report.history;
    let can_improve =
        epochs[best_epoch - 1].validation.is_some_and(|held_out| held_out.score < NEARLY_PERFECT);
    if can_improve && vectors.is_none() && trainer.holdout.is_none() && trained < LARGE_SET {
        let round = Stage::Again { epochs: *best_epoch, is_on_cpu: fitted.device == "cpu" };
        drop(fitted);
        dataset.training.append(&mut dataset.held_out);
        fitted = training.fit(&dataset, round)?;
        fitted.task.scale_logits(calibration);
    }
    let model = ClassifierModel::Network(
        training
            .finish(
                fitted.task.network,
                fitted.vocabulary,
                &fitted.task.training.texts,
                thresholds,
                &dataset,
            )?
            .into(),
    );
    Ok(Classifier { labels: dataset.labels, model, report: Some(report) })
}

pub(crate) struct ClassifierRun<'a> {
    pub trainer: &'a Trainer,
    pub shape: &'a NetworkShape,
    vectors: Option<&'a Embeddings>,
    /// False under `--class-weights none`, which asks for the best accuracy.
    has_rare_label: bool,
    /// The generator of the starting weights.
    random: Random,
    pub run: &'a Run,
}

#[derive(Clone, Copy)]
enum Stage {
    First,
    /// Training on the held-out examples too, for as many epochs as did best on them. If the first ran on the CPU, this
    /// stays there.
    Again {
        epochs: usize,
        is_on_cpu: bool,
    },
}

/// The examples as rows of the table.
pub(crate) struct Encoded<'a> {
    pub vocabulary: TrainingWords<'a>,
    pub training: EncodedExamples,
    pub held_out: EncodedExamples,
    pub class_weights: Vec<f32>,
}

struct Fitted<'a> {
    task: Classification,
    vocabulary: TrainingWords<'a>,
    history: History,
    device: &'static str,
}

impl<'a> ClassifierRun<'a> {
    /// Finds the best method on the held-out examples, and solves again with those, unless they are the user's own.
    fn linear_classifier(&self, mut dataset: ExampleSplit) -> Result<Classifier> {
        let mut solved = self.solve(&dataset, None)?;
        let report = self.report(&dataset, &solved.1.vocabulary, "cpu", &solved.0.history);
        if self.trainer.holdout.is_none() && !dataset.held_out.is_empty() {
            let method = solved.0.method;
            drop(solved);
            dataset.training.append(&mut dataset.held_out);
            solved = self.solve(&dataset, Some(method))?;
        }
        let (Solution { table, .. }, Encoded { vocabulary, training, .. }) = solved;
        let network = TextNetwork::new(
            self.shape,
            &vocabulary.lexicon,
            table,
            dataset.labels.len(),
            &mut self.random.clone(),
        );
        let model = ClassifierModel::Network(
            self.finish(network, vocabulary, &training.texts, None, &dataset)?.into(),
        );
        Ok(Classifier { labels: dataset.labels, model, report: Some(report) })
    }

    /// `method` is what the first round chose.
    fn solve(&self, dataset: &ExampleSplit, method: Option<Method>) -> Result<(Solution, Encoded<'a>)> {
        let encoded = self.encode(dataset, method.is_none())?;
        let cpu = self.run.on_cpu::<()>(Some("a linear classifier is solved there"));
        self.announce(dataset, &encoded.vocabulary, method.is_none(), &cpu.description);
        let problem = Problem {
            lexicon: &encoded.vocabulary.lexicon,
            shape: self.shape,
            training: &encoded.training,
            held_out: &encoded.held_out,
            unseen_labels: dataset.unseen_labels,
            class_weights: &encoded.class_weights,
            has_rare_label: self.has_rare_label,
        };
        Ok((problem.solve(method, self.trainer.epochs, &self.random, self.run)?, encoded))
    }

    pub(crate) fn announce(
        &self,
        dataset: &ExampleSplit,
        vocabulary: &TrainingWords,
        is_first: bool,
        device: &str,
    ) {
        let [trained, held_out, labels] =
            [dataset.training.len(), dataset.held_out.len(), dataset.labels.len()];
        let words = vocabulary.new_words;
        let new = if self.vectors.is_some() { "new " } else { "" };
        let message = &match is_first {
            true => format!(
                "{trained} examples and {held_out} held out, {labels} labels, {words} {new}words; training on {device}"
            ),
            false => format!("training again, on all {trained} examples"),
        };
        self.run.tell(Event::Note { message });
    }

    pub(crate) fn report(
        &self,
        dataset: &ExampleSplit,
        vocabulary: &TrainingWords,
        device: &'static str,
        history: &History,
    ) -> Report {
        Report {
            examples: dataset.training.len(),
            held_out: self.trainer.holdout.as_ref().map_or(dataset.held_out.len(), Examples::len),
            new_words: vocabulary.new_words,
            device,
            history: history.clone(),
            warnings: self.run.warnings(),
        }
    }

    fn fit(&self, dataset: &ExampleSplit, round: Stage) -> Result<Fitted<'a>> {
        let &Self { trainer, shape, vectors, run, .. } = self;
        let trained = dataset.training.len();
        let fit = trainer.fitting(shape, vectors.is_some(), trained);
        let fit = if self.has_rare_label { trainer.for_rare_label(fit, shape) } else { fit };
        let fit = if let Stage::Again { epochs, .. } = round { fit.epochs(epochs) } else { fit };
        let is_first = matches!(round, Stage::First);
        let (mut task, vocabulary) = self.prepare(dataset, &fit, is_first)?;

        // No GPU is chosen for no work.
        let stays_on_cpu = matches!(round, Stage::Again { is_on_cpu: true, .. });
        let work = if stays_on_cpu { EpochWork::default() } else { epoch_work(shape, &task, fit.batch) };
        let (history, device) = fit.on_best_device(&mut task, work, run, |task, device| {
            self.announce(dataset, &vocabulary, is_first, device);
            fit.run_with(task, run)
        })?;
        Ok(Fitted { task, vocabulary, history, device })
    }

    pub(crate) fn encode(&self, dataset: &ExampleSplit, gives_warnings: bool) -> Result<Encoded<'a>> {
        let &Self { trainer, shape, vectors, .. } = self;
        let by_default = if self.has_rare_label { ClassWeights::Balanced } else { ClassWeights::None };
        let class_weights = dataset.class_weights(trainer.class_weights.as_ref().unwrap_or(&by_default))?;
        let with_pairs = shape.encoder == Encoder::Mean && trainer.bigrams.unwrap_or(true);
        let vocabulary = TrainingWords::new(dataset, vectors, shape, with_pairs)?;
        let [(training, cut), (held_out, cut_held_out)] = [&dataset.training, &dataset.held_out]
            .map(|examples| encode(examples, &vocabulary.lexicon, shape));
        if gives_warnings {
            let warnings = check_texts(&vocabulary, dataset.training.len(), vectors.is_some())?;
            let cut = cut_warning(cut + cut_held_out, shape.max_words);
            self.run.warn(dataset.warnings.iter().cloned().chain(cut).chain(warnings));
        }
        Ok(Encoded { vocabulary, training, held_out, class_weights })
    }

    /// Turns the texts into rows, and makes the untrained network.
    fn prepare(
        &self,
        dataset: &ExampleSplit,
        fit: &Fit,
        gives_warnings: bool,
    ) -> Result<(Classification, TrainingWords<'a>)> {
        let &Self { trainer, shape, vectors, .. } = self;
        let random = &mut self.random.clone();
        let Encoded { vocabulary, training, held_out, class_weights } =
            self.encode(dataset, gives_warnings)?;
        let kept = vectors.map_or(0, Embeddings::len).min(trainer.keep_words.unwrap_or(usize::MAX));
        let labels = dataset.labels.len();
        check_memory(
            "training",
            memory(shape, labels, fit, &training.texts, [vocabulary.lexicon.rows(), kept]),
        )?;

        let mut network =
            TextNetwork::new(shape, &vocabulary.lexicon, vocabulary.table(shape, random), labels, random);
        let (vector_rate, word_dropout) = trainer.word_settings(shape, vectors.is_some());
        let frozen_from = if trainer.freeze { vocabulary.first_known_row() } else { usize::MAX };
        network.embedding = network.embedding.frozen_from(frozen_from).rate(vector_rate);
        let unseen_labels = dataset.unseen_labels;
        let is_multi_label = shape.multi_label;
        let mut task = Classification {
            network,
            training,
            held_out,
            unseen_labels,
            class_weights,
            word_dropout,
            is_multi_label,
        };
        if is_multi_label {
            task.start_from_odds(&dataset.counts());
        }
        Ok((task, vocabulary))
    }

    /// Gives the trained network its final table. `texts` are the training texts.
    fn finish(
        &self,
        mut network: TextNetwork,
        vocabulary: TrainingWords,
        texts: &Ids,
        thresholds: Option<Thresholds>,
        dataset: &ExampleSplit,
    ) -> Result<NetworkModel> {
        let trainer = self.trainer;
        let first_known = vocabulary.first_known_row();
        let keep = trainer.keep_words.unwrap_or(usize::MAX);
        let (lexicon, values) = vocabulary.finish(network.embedding.table.values(), keep)?;
        let table = LexiconRows::new(&lexicon, &values, texts, self.shape);
        let (lexicon, values) = table.keep(&table.rows_that_matter(first_known, self.shape))?;
        network.set_table(values, &lexicon);
        let shape = self.shape.clone();
        let label_type = trainer.label_type.clone();
        let label_counts = (!shape.multi_label).then(|| dataset.counts());
        let mut model =
            NetworkModel { shape, lexicon, network, thresholds, quantised: None, label_type, label_counts };
        let Some(most) = trainer.max_size else { return Ok(model) };
        let examples =
            if dataset.held_out.len() >= COMPARED / 10 { &dataset.held_out } else { &dataset.training };
        let texts = examples.iter().step_by(examples.len().div_ceil(COMPARED)).map(|example| example.0);
        if let Some(agreement) = shrink(&mut model, &dataset.labels, &table, &Vec::from_iter(texts), most)? {
            let kept = model.lexicon.rows();
            let all = table.lexicon.rows();
            let percent = 100.0 * agreement;
            let message = &format!(
                "quantised {kept} of {all} rows; the likeliest label stays the same for {percent:.1}% of the texts"
            );
            self.run.tell(Event::Note { message });
        }
        Ok(model)
    }
}

/// Turns the examples into rows of the table, and counts the texts that were cut.
fn encode(examples: &[Labelled], lexicon: &Lexicon, shape: &NetworkShape) -> (EncodedExamples, usize) {
    let mut encoded = EncodedExamples::default();
    let mut all_cut = 0;
    // A part at a time, so that the ids are never in memory twice.
    for examples in examples.chunks(16 * GROUP * threads::count()) {
        for (texts, cut) in threads::map(examples.chunks(GROUP), |group| {
            lexicon.encode(group.iter().map(|example| example.0), shape)
        }) {
            texts.iter().for_each(|text| encoded.texts.push(text.iter().copied()));
            all_cut += cut;
        }
        examples.iter().for_each(|(_, labels)| encoded.labels.push(labels.iter().copied()));
    }
    (encoded, all_cut)
}

/// Refuses texts that nothing can be learned from, and returns warnings.
fn check_texts(vocabulary: &TrainingWords, all: usize, has_vectors: bool) -> Result<Vec<String>> {
    let &TrainingWords { tokens, known_tokens, empty_texts: empty, .. } = vocabulary;
    if tokens == 0 {
        return Err(Error::input("no text holds a word; check that the right column holds the texts"));
    }
    let empty = (empty > 0)
        .then(|| format!("{empty} of the {all} texts to train on hold no word; mend or remove them"));
    let unknown = (has_vectors && 2 * known_tokens < tokens).then(|| {
        format!(
            "the vectors have only {}% of the texts' words, and the rest are learned from the examples alone; \
             vectors of the same language and kind of text would do better",
            100 * known_tokens / tokens
        )
    });
    Ok(empty.into_iter().chain(unknown).collect())
}

/// About how many bytes training needs, for a table of `trained` rows and `kept` more that only go into the file.
fn memory(shape: &NetworkShape, labels: usize, fit: &Fit, texts: &Ids, [trained, kept]: [usize; 2]) -> u128 {
    // Beside each weight: Adam's two moments, the moving average, and the copies of the best and the current epoch.
    let weights = 6 * (shape.weights(labels) + trained as u128 * shape.dim as u128);
    let longest = texts.iter().map(<[u32]>::len).max().unwrap_or(0) as u128;
    let batch = fit.batch.min(texts.sequences()) as u128;
    let words = longest + batch * (texts.all().len() / texts.sequences()) as u128;
    let per_word = match shape.encoder {
        Encoder::Mean => 0,
        Encoder::Cnn | Encoder::Lstm => 3 * shape.dim as u128 + 12 * shape.features() as u128,
        Encoder::Attention => {
            shape.blocks as u128
                * (16 * shape.units as u128
                    + shape.heads as u128 * longest.min(shape.words_at_once() as u128))
        }
    };
    4 * (weights + 2 * kept as u128 * shape.dim as u128 + words * per_word + batch * labels as u128)
}

/// About what an epoch asks of a device, in batches of `batch` texts.
fn epoch_work(shape: &NetworkShape, task: &Classification, batch: usize) -> EpochWork {
    let texts = task.training.texts.sequences() as u128;
    let ids = task.training.texts.all();
    let words = ids.iter().filter(|&&id| !task.network.joins_word(id)).count() as u128;
    let layers = texts * shape.weights(task.class_weights.len()) + words * shape.encoder_weights();
    let multiplications = 3 * layers + 20 * ids.len() as u128 * shape.dim as u128;
    if shape.encoder != Encoder::Lstm {
        return EpochWork { multiplications, time_steps: 0 };
    }
    // An LSTM takes a time step for each word of a batch's longest text.
    let lengths: Vec<_> = task.training.texts.iter().map(<[u32]>::len).collect();
    let longest: usize = lengths.chunks(batch).filter_map(|batch| batch.iter().max()).sum();
    EpochWork { multiplications, time_steps: 2 * longest / lengths.len().div_ceil(batch).max(1) }
}
