//! The epochs: batches, losses, checkpoints and the watch for divergence.

use std::time::Instant;

use rayon::prelude::*;

use super::call::Call;
use super::checkpoint::Progress;
use super::draft::Draft;
use super::engine;
use super::events::{Epoch, Event};
use super::inference::{Held, Inference};
use super::schedule::{Schedule, Spans};
use super::settings::Settings;
use crate::aggregate::{Aggregate, Engine, Job, Tally, Weights};
use crate::error::{Error, ErrorKind, Result};

/// A batch whose loss is this many times that of knowing nothing has diverged.
const DIVERGED: f64 = 20.0;

/// The loss of fewer is too noisy to judge alone, since that of a thinned node counts many times.
const FEW_PREDICTIONS: u64 = 1024;

/// With fewer kept tokens than this over all epochs, little is learnt.
const FEW_CENTRES: f64 = 100_000.0;

/// What is to be trained, and how its weights are saved.
pub(super) struct Work<'a> {
    pub job: Job<'a>,
    pub spans: &'a Spans,
    pub holdout: Option<Holdout<'a>>,
    pub draft: &'a Draft<'a>,
}

pub(super) enum Holdout<'a> {
    Text(Spans),
    /// Their vectors are inferred first.
    Documents(Vec<&'a [u32]>),
}

impl<'a> Call<'a> {
    /// Trains from `progress` to the end of the last epoch.
    pub(super) fn run(
        &mut self,
        work: &Work<'a>,
        weights: Weights,
        mut progress: Progress,
    ) -> Result<Weights> {
        let (job, turns, epochs) = (work.job, work.spans.len(), self.settings.epochs);
        let centres = job.centres();
        self.warn_if_small(centres);
        let (mut engine, device) = engine::choose(self, job, weights, (turns, centres))?;
        self.report.seconds.read = self.began.elapsed().as_secs_f64();
        self.report.epochs.clone_from(&progress.epochs);
        self.trainer.tell(Event::Started { report: &self.report, device: &device });

        let corpus_words = self.report.corpus_words;
        let words = |progress: &Progress| {
            corpus_words as f64 * (progress.epochs.len() as f64 + progress.turn as f64 / turns as f64)
        };
        let (resumed_at, total, settings) =
            (words(&progress), corpus_words.saturating_mul(epochs.into()), self.settings.clone());
        for number in progress.epochs.len() as u32 + 1..=epochs {
            let (began, schedule) =
                (Instant::now(), Schedule::new(work.spans, &settings, number as usize - 1));
            while progress.turn < turns {
                if let Err(stopped) = self.trainer.check_cancelled() {
                    self.checkpoint(work.draft, &mut *engine, &progress)?;
                    return Err(stopped);
                }
                let end = (progress.turn + engine.batch_size()).min(turns);
                progress.tally +=
                    self.train_batch(&mut *engine, &job, &schedule.batch(progress.turn..end))?;
                progress.turn = end;
                self.trainer.tell(Event::Progress { words: words(&progress) as u64, total });
            }
            self.report.seconds.train += began.elapsed().as_secs_f64();

            let holdout_loss =
                work.holdout.as_ref().map(|holdout| self.score(&mut *engine, job, holdout)).transpose()?;
            let epoch = Epoch { loss: std::mem::take(&mut progress.tally).mean(), holdout_loss };
            progress.epochs.push(epoch);
            progress.turn = 0;
            self.trainer.tell(Event::Epoch { number, of: epochs, epoch });
            self.checkpoint(work.draft, &mut *engine, &progress)?;
        }

        let weights = engine.finish()?;
        self.report.words_per_second = (words(&progress) - resumed_at) / self.report.seconds.train.max(1e-9);
        self.report.epochs = progress.epochs;
        self.check_finite(&weights)?;
        Ok(weights)
    }

    pub(super) fn train_batch(
        &self,
        engine: &mut dyn Engine,
        job: &Job,
        batch: &[Aggregate],
    ) -> Result<Tally> {
        let tally = engine.run(batch)?;
        let ignorance =
            job.targets() * std::f64::consts::LN_2 * tally.predictions.max(FEW_PREDICTIONS) as f64;
        if tally.loss.is_nan() || tally.loss > DIVERGED * ignorance {
            Err(self.diverged())
        } else {
            Ok(tally)
        }
    }

    /// The loss on what is held out, which changes no weight.
    pub(super) fn score(&self, engine: &mut dyn Engine, job: Job, holdout: &Holdout) -> Result<f64> {
        let tally = match holdout {
            Holdout::Text(spans) => engine.run(&spans.scored(self.settings.seed)),
            Holdout::Documents(documents) => {
                let weights = engine.weights()?;
                let held = Held::new(&job, weights);
                self.pool.install(|| Inference::new(job, weights, &self.settings, &held)?.score(documents))
            }
        };
        tally.map(Tally::mean)
    }

    pub(super) fn warn_if_small(&mut self, centres: f64) {
        let Settings { epochs, sample, .. } = self.settings;
        if centres * f64::from(epochs) < FEW_CENTRES {
            let unsampled = if sample > 0.0 { " --sample 0" } else { "" };
            self.warn(format!(
                "the corpus is too small to learn much from: an epoch trains on about {centres:.0} of its {} words; \
                 give more text, or try --epochs {} --min-count 1 --dim 32{unsampled}",
                self.report.corpus_words,
                epochs.saturating_mul(10).max(50),
            ));
        }
    }

    pub(super) fn checkpoint(
        &mut self,
        draft: &Draft,
        engine: &mut dyn Engine,
        progress: &Progress,
    ) -> Result<()> {
        if let Some(path) = &self.trainer.checkpoint {
            let (began, weights) = (Instant::now(), engine.weights()?);
            self.check_finite(weights)?;
            self.pool.install(|| draft.save(weights, progress, path))?;
            self.report.seconds.save += began.elapsed().as_secs_f64();
            self.trainer.tell(Event::Checkpoint { path });
        }
        Ok(())
    }

    /// The last steps of a run can overflow after the last loss was measured.
    pub(super) fn check_finite(&self, weights: &Weights) -> Result<()> {
        // No trained value comes near this, and the squares of smaller ones still add up to a finite norm.
        let sound = |values: &[f32]| values.iter().fold(true, |sound, value| sound & (value.abs() < 1e15));
        let all_sound = |values: &[f32]| values.par_chunks(1 << 16).all(sound);
        let finite =
            self.pool.install(|| all_sound(weights.input.padded()) && all_sound(weights.output.padded()));
        if finite { Ok(()) } else { Err(self.diverged()) }
    }

    fn diverged(&self) -> Error {
        let lr = self.settings.lr;
        let message = format!(
            "training diverged: the vectors grew without bound at --lr {lr}; try --lr {}",
            (lr / 4.0).min(0.025)
        );
        Error::new(ErrorKind::Diverged, message)
    }
}
