//! A run's epochs: their losses, their checkpoints and the model at the end.

use std::path::PathBuf;
use std::time::Instant;

use super::batches::{BatchLoop, check_finite};
use super::callback::EpochCallback;
use super::finishing::{Unfinished, model_of};
use super::inference::{FrozenRows, Inference};
use super::schedule::{Schedule, Spans, shrinkage};
use crate::base::error::{ErrorKind, Result};
use crate::base::events::{Epoch, Event, Report};
use crate::base::flags::{EPOCHS, SAMPLE};
use crate::base::run::Run;
use crate::engines::aggregate::{LossSum, VectorWeights};
use crate::models::{ModelFile, Stored};
use crate::train::setup::checkpoint::{StartingPoint, TrainingProgress};
use crate::train::setup::engine;
use crate::train::setup::layout::Layout;
use crate::train::setup::settings::Adjustable;
use crate::train::setup::start::Ready;
use crate::train::setup::weights::{damp, shrink};
use crate::train::sources::documents::sentences;

/// With fewer kept tokens than this over all epochs, little is learnt.
const FEW_CENTRES: f64 = 100_000.0;

/// An engine with the weights, and how far it has trained them.
pub(crate) struct Training<'a> {
    layout: &'a Layout,
    run: &'a Run,
    checkpoint: Option<PathBuf>,
    report: Report,
    pub batches: BatchLoop<'a>,
    pub progress: TrainingProgress,
    /// The engine's device, in words.
    pub device: String,
}

/// Trains to the end, or until `callback` stops the run, and gives the model.
pub(crate) fn train(ready: Ready, callback: Option<&EpochCallback>) -> Result<(ModelFile, Report)> {
    let mut training = Training::new(&ready.layout, ready.start, 1, &ready.run)?;
    training.run_epochs(callback)?;
    training.finish()
}

impl<'a> Training<'a> {
    /// On a cluster, the corpus is shared between so many `workers`.
    pub fn new(layout: &'a Layout, start: StartingPoint, workers: usize, run: &'a Run) -> Result<Self> {
        let StartingPoint { weights, progress, checkpoint } = start;
        let centres = layout.job().centres();
        run.warn(
            small_corpus_warning(centres, layout).filter(|_| layout.drawn.is_none() && layout.init.is_none()),
        );
        let own_centres = centres / workers as f64 * f64::from(layout.settings.epochs);
        let (engine, placement) =
            engine::choose((layout.job(), layout.spans.len()), &layout.settings, weights, own_centres, run)?;
        let mut report = Report {
            corpus_words: layout.tokens,
            vocabulary: layout.vocabulary.words.len(),
            documents: layout.documents.as_ref().map(|index| index.ids.len()),
            chosen: layout.chosen.clone(),
            device: placement.device,
            simd: run.simd.name(),
            threads: run.threads(),
            ..Report::default()
        };
        report.seconds.read = run.began.elapsed().as_secs_f64();
        let drawn = layout.drawn.as_ref().map(|drawn| &drawn.trained);
        let batches = BatchLoop { engine, job: layout.job(), drawn, settings: &layout.settings, run };
        Ok(Self { layout, run, checkpoint, report, batches, progress, device: placement.description })
    }

    /// The report as it stands.
    pub fn report(&self) -> Report {
        Report { epochs: self.progress.epochs.clone(), warnings: self.run.warnings(), ..self.report.clone() }
    }

    /// Trains to the end of the last epoch, or of the one after which `callback` stops it.
    fn run_epochs(&mut self, callback: Option<&EpochCallback>) -> Result<()> {
        let Layout { settings, spans, tokens, .. } = self.layout;
        let run = self.run;
        run.tell(Event::Started { report: &self.report(), device: &self.device });
        let words_trained = |progress: &TrainingProgress| *tokens as f64 * progress.epochs_done(spans.len());
        let resumed_at = words_trained(&self.progress);
        let total = tokens.saturating_mul(settings.epochs.into());
        for epoch in self.progress.epochs.len()..settings.epochs as usize {
            let began = Instant::now();
            let schedule = Schedule::new(spans, settings, self.layout.lr, epoch);
            let progress = &mut self.progress;
            let trained = self.batches.train(
                progress.aggregates..spans.len(),
                |places| schedule.batch(places),
                |place, loss| {
                    progress.loss += loss;
                    progress.aggregates = place;
                    run.tell(Event::Progress { words: words_trained(progress) as u64, total });
                },
            );
            if trained.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled) {
                self.save_checkpoint()?;
            }
            trained?;
            self.report.seconds.train += began.elapsed().as_secs_f64();
            self.end_epoch()?;
            if let Some(callback) = callback
                && callback.call(self.model_so_far()?, self.report())?.is_break()
            {
                break;
            }
        }
        let words = words_trained(&self.progress) - resumed_at;
        self.report.words_per_second = words / self.report.seconds.train.max(1e-9);
        Ok(())
    }

    /// Scores the held-out text, records the epoch, and saves a checkpoint.
    pub fn end_epoch(&mut self) -> Result<()> {
        // `scale` computes the weight decay from this count, so set it before scoring the held-out text.
        self.progress.aggregates = self.layout.spans.len();
        let holdout_loss = self.layout.has_holdout.then(|| self.holdout_loss()).transpose()?;
        let epoch = Epoch { loss: std::mem::take(&mut self.progress.loss).mean(), holdout_loss };
        self.progress.epochs.push(epoch);
        self.progress.aggregates = 0;
        let number = self.progress.epochs.len() as u32;
        self.run.tell(Event::Epoch { number, of: self.layout.settings.epochs, epoch, score: None });
        self.save_checkpoint()
    }

    /// The weight decay so far, which the engine's rows have not been multiplied by.
    fn scale(&self) -> f32 {
        let Layout { settings, spans, .. } = self.layout;
        shrinkage(settings, self.progress.epochs_done(spans.len()) / f64::from(settings.epochs))
    }

    /// This changes no weight. Held-out documents first get their vectors by inference.
    fn holdout_loss(&mut self) -> Result<f64> {
        let Layout { settings, ids, documents, .. } = self.layout;
        let job = self.layout.job();
        let held_out = ids.trained..ids.all().len();
        let scale = self.scale();
        if let Some(held_out) = self.layout.drawn.as_ref().and_then(|drawn| drawn.held_out.as_ref()) {
            return held_out.mean_loss(
                &mut *self.batches.engine,
                settings.seed,
                scale * scale,
                &self.run.pool,
            );
        }
        if documents.is_none() {
            return self
                .batches
                .engine
                .run(&Spans::Plain(held_out).scored(settings.seed, scale * scale))
                .map(LossSum::mean);
        }
        let weights = &*self.batches.engine.weights()?;
        let documents = Vec::from_iter(sentences(&ids.all()[held_out]));
        let frozen = FrozenRows::new(&job, weights);
        self.run
            .pool
            .install(|| Inference::new(job, weights, scale, settings, &frozen)?.mean_loss(&documents))
    }

    fn save_checkpoint(&mut self) -> Result<()> {
        let Some(path) = &self.checkpoint else { return Ok(()) };
        let unfinished = Some(Unfinished { progress: serde_json::json!(self.progress), scale: self.scale() });
        let began = Instant::now();
        let weights = self.batches.engine.weights()?;
        self.run.pool.install(|| {
            check_finite(weights, &self.layout.settings)?;
            let VectorWeights { input, output } = weights;
            input.lend(|input| {
                output.lend(|output| model_of(self.layout, input, output, unfinished)?.save_as(path))
            })
        })?;
        self.report.seconds.save += began.elapsed().as_secs_f64();
        self.run.tell(Event::Checkpoint { path });
        Ok(())
    }

    /// What [`finish`](Self::finish) would give now, from a copy of the weights.
    fn model_so_far(&mut self) -> Result<ModelFile> {
        let layout = self.layout;
        let scale = self.scale();
        let VectorWeights { input, output } = self.batches.engine.weights()?;
        let weights = VectorWeights { input: input.try_clone()?, output: output.try_clone()? };
        self.run.pool.install(|| finished_model(layout, weights, scale))
    }

    fn finish(self) -> Result<(ModelFile, Report)> {
        let mut report = self.report();
        let scale = self.scale();
        let weights = self.batches.engine.finish()?;
        let model = self.run.pool.install(|| finished_model(self.layout, weights, scale))?;
        report.seconds.total = self.run.began.elapsed().as_secs_f64();
        Ok((model, report))
    }
}

/// The model of the weights at the end of a run, which weight decay has yet to multiply by `scale`.
pub(crate) fn finished_model(layout: &Layout, mut weights: VectorWeights, scale: f32) -> Result<ModelFile> {
    let settings = &layout.settings;
    let job = layout.job();
    check_finite(&weights, settings)?;
    shrink(&mut weights, layout, scale);
    if layout.drawn.as_ref().is_some_and(|drawn| drawn.is_damped) {
        damp(&mut weights, layout);
    }
    // The row of a document that subsampling has left nothing of would still be its random start.
    let untrained = layout
        .documents
        .as_ref()
        .map_or(Vec::new(), |index| index.untrained(&job, layout.trained_ids(), settings));
    if !untrained.is_empty() {
        let frozen = FrozenRows::new(&job, &weights);
        let vectors = Inference::new(job, &weights, 1.0, settings, &frozen)?
            .vectors(&untrained, |(_, words)| words.to_vec())?;
        untrained.iter().zip(vectors).for_each(|(&(row, _), vector)| weights.input.fill(row, &vector));
    }
    let mut model = model_of(layout, weights.input.pack(), weights.output.pack(), None)?;
    layout.drawn.iter().try_for_each(|drawn| drawn.trained.finish(&mut model.words))?;
    Ok(model)
}

/// An epoch has so many `centres`.
fn small_corpus_warning(centres: f64, Layout { settings, tokens, .. }: &Layout) -> Option<String> {
    (centres * f64::from(settings.epochs) < FEW_CENTRES).then(|| {
        let remedy = match settings.adjustable {
            Adjustable { epochs: true, sample: true, .. } => String::new(),
            _ => format!(", or leave out {EPOCHS} and {SAMPLE}, which then follow its size"),
        };
        format!(
            "the corpus is too small to learn much from: an epoch trains on about {centres:.0} of its {tokens} words; \
             give more text{remedy}"
        )
    })
}
