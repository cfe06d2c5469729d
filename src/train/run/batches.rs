//! The one loop over batches, and its watch for divergence.

use std::ops::Range;

use rayon::prelude::*;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::flags::{DECAY, LR};
use crate::base::run::Run;
use crate::engines::aggregate::{Aggregate, Engine, Job, LossSum, VectorWeights};
use crate::train::setup::settings::Settings;
use crate::train::sources::sequences::SequenceIds;

/// A batch whose loss is this many times that of knowing nothing has diverged.
const DIVERGED: f64 = 20.0;

/// The loss of fewer predictions is too noisy to judge alone, since that of a subsampled node counts many times.
const FEW_PREDICTIONS: u64 = 1024;

/// An engine, and what is needed to feed it and to judge its losses.
pub(crate) struct BatchLoop<'a> {
    pub engine: Box<dyn Engine + 'a>,
    pub job: Job<'a>,
    /// The sequences that each batch's ids are drawn from, where the job has no ids of its own.
    pub drawn: Option<&'a SequenceIds>,
    pub settings: &'a Settings,
    pub run: &'a Run,
}

impl BatchLoop<'_> {
    /// Trains on these `places` of an epoch's order, in batches that `aggregates` gives. After each batch, `done` gets
    /// the next place and the batch's loss. A cancelled run stops between two batches.
    pub fn train(
        &mut self,
        mut places: Range<usize>,
        aggregates: impl Fn(Range<usize>) -> Vec<Aggregate>,
        mut done: impl FnMut(usize, LossSum),
    ) -> Result<()> {
        while !places.is_empty() {
            self.run.check_cancelled()?;
            let end = places.end.min(places.start + self.engine.batch_size());
            let batch = aggregates(places.start..end);
            let loss = match self.drawn {
                Some(stream) => stream.run(&mut *self.engine, &batch, &self.run.pool)?,
                None => self.engine.run(&batch)?,
            };
            self.check_loss(loss)?;
            places.start = end;
            done(end, loss);
        }
        Ok(())
    }

    fn check_loss(&self, sum: LossSum) -> Result<()> {
        let predictions = sum.predictions.max(FEW_PREDICTIONS) as f64;
        let loss_of_guessing = self.job.targets() * std::f64::consts::LN_2 * predictions;
        if sum.loss <= DIVERGED * loss_of_guessing { Ok(()) } else { Err(diverged(self.settings)) }
    }
}

/// The last steps of a run can overflow after the last loss was measured.
pub(crate) fn check_finite(weights: &VectorWeights, settings: &Settings) -> Result<()> {
    // No trained value comes near this, and the squares of smaller ones still add up to a finite norm.
    let are_sound = |values: &[f32]| values.iter().fold(true, |all, value| all & (value.abs() < 1e15));
    let is_finite =
        [&weights.input, &weights.output].iter().all(|rows| rows.padded().par_chunks(1 << 16).all(are_sound));
    if is_finite { Ok(()) } else { Err(diverged(settings)) }
}

fn diverged(settings: &Settings) -> Error {
    let Settings { lr, decay, .. } = settings;
    let lower = (settings.lr / 4.0).min(0.025);
    let or_decay = if *decay > settings.tuning().decay {
        format!(", or a {DECAY} below {decay}")
    } else {
        String::new()
    };
    let message = format!(
        "training diverged: the vectors grew without bound at {}; try {}{or_decay}",
        LR.to(lr),
        LR.to(lower)
    );
    Error::new(ErrorKind::Diverged, message)
}
