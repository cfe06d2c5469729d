//! One training, from examples and vectors to a classifier.

use super::architecture::{Architecture, Encoder};
use super::classifier::{Classifier, Report};
use super::dataset::{ClassWeights, Dataset};
use super::examples::Examples;
use super::lexicon::cut_warning;
use super::network::{Network, head};
use super::task::Classification;
use super::trainer::Trainer;
use super::vocabulary::{Encoded, Vocabulary};
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::memory::check_memory;
use crate::model::Embeddings;
use crate::nn::cuda::Learner;
use crate::nn::fit::FitRun;
use crate::nn::{Fit, FitEvent, Optimizer, Random};
use crate::run::{Placement, Run};

/// The multiplications in a step, and in an epoch, from which a GPU is expected to be faster. Below that, starting it
/// and launching kernels cost more than the arithmetic on a CPU.
const WORTH_A_GPU: [u128; 2] = [30_000_000, 20_000_000_000];

impl Trainer {
    /// Trains on `examples`, starting from `vectors`. The classifier keeps what it needs of them.
    pub fn train(&self, examples: &Examples, vectors: &Embeddings) -> Result<Classifier> {
        self.check()?;
        let run = &Run::new(&self.run)?;
        run.pool.install(|| train(self, examples, vectors, run, None))
    }
}

/// `gpu_failure` is the error of a first attempt on a GPU under `--device auto`. With it, training runs on the CPU.
fn train(
    trainer: &Trainer,
    examples: &Examples,
    vectors: &Embeddings,
    run: &FitRun,
    gpu_failure: Option<Error>,
) -> Result<Classifier> {
    let (shape, random) = (trainer.architecture(vectors.dim()), &mut Random::new(trainer.seed));
    check_memory(&format!("preparing {} examples", examples.len()), examples.bytes_as_ids())?;
    let mut dataset = Dataset::new(examples)?;
    let labels = dataset.labels.len();
    shape.check(labels)?;
    match &trainer.holdout {
        Some(examples) => dataset.hold_out(examples)?,
        None => dataset.split(trainer.validation, random),
    }
    let class_weights =
        dataset.class_weights(trainer.class_weights.as_ref().unwrap_or(&ClassWeights::None))?;
    let fit = trainer.fitting(dataset.training.len());

    let with_pairs = shape.encoder == Encoder::Mean && trainer.bigrams.unwrap_or(true);
    let (vocabulary, encoded) = Vocabulary::new(&dataset, vectors, shape.max_words, with_pairs);
    if gpu_failure.is_none() {
        run.warn([std::mem::take(&mut dataset.warnings), check_texts(&encoded, &shape)?].concat());
    }
    let keep = trainer.keep_words.unwrap_or(usize::MAX);
    check_memory(
        "training",
        memory(&shape, labels, &fit, &encoded, [vocabulary.rows(), vectors.len().min(keep)]),
    )?;

    let mut network = Network::new(&shape, vocabulary.table(random), labels, random);
    let (vector_rate, word_dropout) = trainer.word_settings();
    let frozen_from = if trainer.freeze { vocabulary.first_known_row() } else { usize::MAX };
    network.embedding = network.embedding.frozen_from(frozen_from).rate(vector_rate);
    let held_out = encoded.held_out.iter().zip(&dataset.held_out);
    let held_out: Vec<_> = held_out.filter_map(|(text, &(_, label))| Some((text.to_vec(), label?))).collect();
    let mut task = Classification {
        network,
        texts: encoded.training,
        labels: dataset.training.iter().filter_map(|&(_, label)| label).collect(),
        unseen_labels: dataset.held_out.len() - held_out.len(),
        held_out,
        class_weights,
        word_dropout,
    };

    let Placement { on_gpu, device, description } = match &gpu_failure {
        Some(cause) => run.fall_back(cause),
        None => choose_device(&shape, &task, &fit, run)?,
    };
    let (trained, held_out, new_words) =
        (dataset.training.len(), dataset.held_out.len(), vocabulary.new_words);
    let message = &format!(
        "{trained} examples and {held_out} held out, {labels} labels, {new_words} new words; training on {description}"
    );
    run.tell(FitEvent::Note { message });
    let history = match on_gpu {
        // Its buffers grow with the batches, so another process can take their memory at any step.
        Some(mut learner) => match fit.run_with(&mut task, &mut learner, run) {
            Err(cause) if run.options.device == Device::Auto && cause.kind() == ErrorKind::Limit => {
                drop((learner, task));
                return train(trainer, examples, vectors, run, Some(cause));
            }
            history => history?,
        },
        None => fit.run_with(&mut task, &mut Optimizer::new(fit.optimizer)?, run)?,
    };
    let report = Report { examples: trained, held_out, new_words, device, history, warnings: run.warnings() };

    task.calibrate();
    let mut network = task.network;
    let (lexicon, table) = vocabulary.finish(network.embedding.table.values(), keep)?;
    network.embedding.table.load(table.into());
    Ok(Classifier { shape, labels: dataset.labels, lexicon, network, gpu: None, report: Some(report) })
}

/// Refuses texts that nothing can be learned from, and returns warnings.
fn check_texts(encoded: &Encoded, shape: &Architecture) -> Result<Vec<String>> {
    let &Encoded { words, known_words, cut, .. } = encoded;
    if words == 0 {
        return Err(Error::input("no text holds a word; check that the right column holds the texts"));
    }
    let (empty, all) =
        (encoded.training.iter().filter(|text| text.len() == 1).count(), encoded.training.sequences());
    let empty = (empty > 0)
        .then(|| format!("{empty} of the {all} texts to train on hold no word; mend or remove them"));
    let unknown = (2 * known_words < words).then(|| {
        format!(
            "the vectors have only {}% of the texts' words, and the rest are learned from the examples alone; \
             vectors of the same language and kind of text would do better",
            100 * known_words / words
        )
    });
    Ok([cut_warning(cut, shape.max_words), empty, unknown].into_iter().flatten().collect())
}

/// About how many bytes training needs, for a table of `trained` rows and `kept` more that only go into the file.
fn memory(
    shape: &Architecture,
    labels: usize,
    fit: &Fit,
    encoded: &Encoded,
    [trained, kept]: [usize; 2],
) -> u128 {
    // Beside each weight: Adam's two moments, the moving average, and the copies of the best and the current epoch.
    let weights = 6 * (shape.weights(labels) + trained as u128 * shape.dim as u128);
    let longest = encoded.training.iter().map(<[u32]>::len).max().unwrap_or(0) as u128;
    let batch = fit.batch.min(encoded.training.sequences()) as u128;
    let words = longest + batch * (encoded.words / encoded.training.sequences()) as u128;
    let per_word = match shape.encoder {
        Encoder::Mean => 0,
        Encoder::Cnn | Encoder::Lstm => 3 * shape.dim as u128 + 12 * shape.features() as u128,
        Encoder::Attention => {
            shape.blocks as u128 * (16 * shape.units as u128 + shape.heads as u128 * longest)
        }
    };
    4 * (weights + kept as u128 * shape.dim as u128 + words * per_word + batch * labels as u128)
}

fn choose_device(
    shape: &Architecture,
    task: &Classification,
    fit: &Fit,
    run: &FitRun,
) -> Result<Placement<Learner>> {
    let (labels, examples) = (task.class_weights.len(), task.labels.len() as u128);
    let epoch = 3 * examples * shape.weights(labels) + 20 * (task.texts.all().len() * shape.dim) as u128;
    let is_large = epoch * (fit.batch as u128) >= WORTH_A_GPU[0] * examples && epoch >= WORTH_A_GPU[1];
    run.choose_device(
        shape.gpu_obstacle().as_deref(),
        // In these kernels a multiprocessor is taken to be worth a CPU thread.
        |card| is_large && card.multiprocessors as usize > run.threads(),
        |gpu| {
            let stages = head(shape, labels);
            Learner::new(gpu, &task.network.embedding, task, stages, &task.class_weights, fit.optimizer)
        },
    )
}
