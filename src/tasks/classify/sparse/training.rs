//! One training of a sparse classifier: counting, a few epochs, calibration, and the same again on all examples.

use std::time::Instant;

use super::counting::count;
use super::learning::{Learner, loss};
use super::model::SparseModel;
use super::shrink::{check_size, shrink};
use super::table::{LabelTally, MOST_LABELS, SparseTable, SparseWeights};
use crate::base::device::Device;
use crate::base::error::{Error, Result};
use crate::base::threads;
use crate::engines::nn::{FitEpoch, History, Random, Validation};
use crate::tasks::classify::classifier::{Classifier, ClassifierModel};
use crate::tasks::classify::data::dataset::ExampleSplit;
use crate::tasks::classify::network::architecture::{Encoder, NetworkShape};
use crate::tasks::classify::network::layers::GROUP;
use crate::tasks::classify::network::vocabulary::TrainingWords;
use crate::tasks::classify::training::linear;
use crate::tasks::classify::training::run::{ClassifierRun, Encoded};
use crate::tasks::classify::training::task::{CALIBRATION, EncodedExamples};
use crate::tasks::classify::training::thresholds::{Candidates, Thresholds};
use crate::tasks::classify::training::trainer::Trainer;

/// The settings that a sparse classifier has a use for. Any other asks for a network.
const SETTINGS: [&str; 9] = [
    "encoder",
    "subwords",
    "multi_label",
    "max_words",
    "epochs",
    "patience",
    "validation",
    "class_weights",
    "seed",
];

/// The number of epochs where no examples are held out, unless it is given.
const UNCHECKED_EPOCHS: usize = 2;

/// A held-out score that rises by less than this does not count for the patience.
const TOLERANCE: f64 = 0.002;

impl Trainer {
    /// The shape of the sparse classifier, if training with no vectors is to make one.
    pub(crate) fn sparse_shape(&self, labels: usize) -> Option<NetworkShape> {
        let is_sparse = (linear::MOST_LABELS + 1..=MOST_LABELS).contains(&labels)
            && self.encoder.is_none_or(|encoder| encoder == Encoder::Mean)
            && !matches!(self.run.device, Device::Cuda(_))
            && self.given.iter().all(|name| SETTINGS.contains(name));
        is_sparse.then(|| NetworkShape {
            encoder: Encoder::Mean,
            dim: 1,
            piece_words: None,
            binary_counts: true,
            ..self.architecture(None, labels, false)
        })
    }
}

struct Fitted<'a> {
    vocabulary: TrainingWords<'a>,
    class_weights: Vec<f32>,
    weights: SparseWeights,
    /// For each entry, how many examples have its row and its label.
    counts: Vec<f32>,
    history: History,
    thresholds: Option<Thresholds>,
}

impl<'a> ClassifierRun<'a> {
    pub(crate) fn sparse_classifier(&self, mut dataset: ExampleSplit) -> Result<Classifier> {
        let &Self { trainer, shape, run, .. } = self;
        if let Some(most) = trainer.max_size {
            check_size(&dataset.labels, most)?;
        }
        let mut fitted = self.fit_sparse(&dataset, None)?;
        let report = self.report(&dataset, &fitted.vocabulary, "cpu", &fitted.history);
        // With so many labels, none has examples to spare.
        if trainer.holdout.is_none() && !dataset.held_out.is_empty() {
            dataset.training.append(&mut dataset.held_out);
            let first = (fitted.history.best_epoch, fitted.weights.scales);
            fitted = Fitted { thresholds: fitted.thresholds, ..self.fit_sparse(&dataset, Some(first))? };
        }

        // Weighing a label's examples would multiply its odds by that weight.
        let Fitted { vocabulary, class_weights, mut weights, counts, thresholds, .. } = fitted;
        weights.priors.iter_mut().zip(class_weights).for_each(|(prior, weight)| *prior *= weight);
        let mut model = SparseModel::new(
            shape.clone(),
            vocabulary.lexicon,
            weights,
            thresholds,
            trainer.label_type.clone(),
        );
        if let Some(most) = trainer.max_size {
            shrink(&mut model, &dataset, &counts, most, run)?;
        }
        let model = ClassifierModel::Sparse(model.into());
        Ok(Classifier { labels: dataset.labels, model, report: Some(report) })
    }

    /// `first` is the best epoch and the calibrated scales of an earlier run, if this is the run on all examples.
    fn fit_sparse(&self, dataset: &ExampleSplit, first: Option<(usize, [f32; 3])>) -> Result<Fitted<'a>> {
        let &Self { trainer, shape, run, .. } = self;
        let labels = dataset.labels.len();
        let Encoded { vocabulary, training, held_out, class_weights } =
            self.encode(dataset, first.is_none())?;
        let cpu = run.on_cpu::<()>(Some("sparse weights are learned there"));
        self.announce(dataset, &vocabulary, first.is_none(), &cpu.description);

        let lexicon = &vocabulary.lexicon;
        let counted = count(&training, lexicon, labels)?;
        if counted.entries.is_empty() && first.is_none() {
            return Err(Error::input(
                "no word is commoner with one label than with the others; check that the right columns hold the labels and the texts",
            ));
        }
        let mut learner = Learner::new(&training, lexicon, counted, &dataset.counts(), shape.multi_label);
        let held_out = HeldOut {
            examples: &held_out,
            unseen_labels: dataset.unseen_labels,
            gives_one_or_more: training.labels.iter().all(|labels| !labels.is_empty()),
        };
        let epochs = match first {
            Some((epochs, _)) => epochs,
            None if dataset.held_out.is_empty() && !trainer.given.contains(&"epochs") => UNCHECKED_EPOCHS,
            None => trainer.epochs,
        };
        let patience = trainer.patience.unwrap_or(1);
        let mut random = Random::new(!trainer.seed);
        let mut history = History::default();
        let mut best = learner.weights();
        let mut best_score = f64::NEG_INFINITY;
        let mut stale_epochs = 0;
        for number in 1..=epochs {
            let began = Instant::now();
            let loss = learner.epoch(&mut random, run)?;
            let mut weights = learner.weights();
            let calibration = held_out.calibration(weights.table(lexicon, shape.multi_label));
            weights.scales =
                first.map_or(weights.scales.map(|scale| scale * calibration), |(_, scales)| scales);
            let validation = held_out.validate(weights.table(lexicon, shape.multi_label));
            let score = validation.map_or(number as f64, |validation| validation.score);
            stale_epochs = if score > best_score + TOLERANCE { 0 } else { stale_epochs + 1 };
            if score > best_score {
                best = weights;
                best_score = score;
                history.best_epoch = number;
            }
            let epoch = FitEpoch { loss, validation, seconds: began.elapsed().as_secs_f64() };
            history.epochs.push(epoch);
            run.tell(epoch.event(number, epochs, if shape.multi_label { "micro F1" } else { "accuracy" }));
            if patience > 0 && stale_epochs >= patience {
                break;
            }
        }
        let thresholds = shape.multi_label.then(|| {
            let candidates = held_out.measure(best.table(lexicon, true), 1).candidates;
            candidates.thresholds(labels, held_out.gives_one_or_more)
        });
        let counts = learner.counted.counts;
        Ok(Fitted { vocabulary, class_weights, weights: best, counts, history, thresholds })
    }
}

struct HeldOut<'a> {
    examples: &'a EncodedExamples,
    /// How many of their labels training lacks. Those count as missed.
    unseen_labels: usize,
    /// Whether every training text has a label.
    gives_one_or_more: bool,
}

#[derive(Default)]
struct Measures {
    loss: f64,
    /// How many examples have their likeliest label.
    right: usize,
    /// The sum of the likeliest labels' probabilities.
    sureness: f64,
    candidates: Candidates,
}

impl HeldOut<'_> {
    /// Measures one example in every `stride`.
    fn measure(&self, table: SparseTable, stride: usize) -> Measures {
        let chosen = Vec::from_iter((0..self.examples.texts.sequences()).step_by(stride));
        let parts = threads::map(chosen.chunks(GROUP), |examples| {
            let mut tally = LabelTally::new(table);
            let mut measures = Measures::default();
            let mut best = Vec::new();
            let commonest =
                (0..table.priors.len()).min_by(|&a, &b| table.priors[b].total_cmp(&table.priors[a]));
            let commonest = commonest.map(|label| label as u32);
            for &example in examples {
                let own = self.examples.labels.sequence(example);
                tally.add(self.examples.texts.sequence(example));
                tally.finish(own.iter().copied().chain(commonest.filter(|label| !own.contains(label))));
                tally.likeliest(1, 0.0, &mut best);
                measures.loss += loss(&tally, own, table.is_multi_label);
                measures.right += usize::from(own.contains(&best[0].label));
                measures.sureness += f64::from(best[0].probability);
                if table.is_multi_label {
                    measures.candidates.add(
                        tally.found(),
                        own,
                        best.first().filter(|_| self.gives_one_or_more),
                    );
                }
            }
            measures
        });
        Measures {
            loss: parts.iter().map(|part| part.loss).sum(),
            right: parts.iter().map(|part| part.right).sum(),
            sureness: parts.iter().map(|part| part.sureness).sum(),
            candidates: Candidates::join(parts.into_iter().map(|part| part.candidates)),
        }
    }

    fn validate(&self, table: SparseTable) -> Option<Validation> {
        let count = self.examples.texts.sequences();
        let Measures { loss, right, candidates, .. } = self.measure(table, 1);
        let score = match table.is_multi_label {
            true => candidates.best_f1(self.unseen_labels),
            false => right as f64 / (count + self.unseen_labels) as f64,
        };
        (count > 0).then(|| Validation::new(score, loss / count as f64))
    }

    /// The factor on the evidence under which the likeliest label is right as often as its probability says, or under
    /// sigmoids the one with the least loss. A softmax's loss would mostly measure the labels that have no evidence.
    fn calibration(&self, table: SparseTable) -> f32 {
        let count = self.examples.texts.sequences();
        if count < CALIBRATION.0 {
            return 1.0;
        }
        let with_error = |factor: f32| {
            let table = SparseTable { scales: table.scales.map(|scale| scale * factor), ..table };
            let Measures { loss, right, sureness, .. } = self.measure(table, count.div_ceil(CALIBRATION.1));
            // Half an example less, so that a perfect score does not ask for certainty.
            (factor, if table.is_multi_label { loss } else { (sureness - right as f64 + 0.5).abs() })
        };
        let mut best = with_error(1.0);
        for step in [0.95, 1.05, 0.99, 1.01] {
            while (0.25..2.0).contains(&best.0) {
                let next = with_error(best.0 * step);
                if next.1 >= best.1 {
                    break;
                }
                best = next;
            }
        }
        best.0
    }
}
