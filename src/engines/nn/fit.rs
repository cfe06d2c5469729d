//! The training loop: shuffled batches, validation, early stopping, and the best epoch's weights.

use std::time::Instant;

use serde::Serialize;

use super::cuda;
use super::layer::Pass;
use super::ops::MeanLoss;
use super::optimizer::{Optimizer, OptimizerOptions};
use super::parameter::Weights;
use super::placement::{fetch, move_to, queue_of};
use super::stepper::Stepper;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Epoch, Event};
use crate::base::flags::{BATCH, EPOCHS, HOLDOUT, LR, VALIDATION};
use crate::base::options::{check_range, setters};
use crate::base::random::Random;
use crate::base::run::{Placement, Run, RunOptions, run_setters};

/// Training has diverged if an epoch's loss is this many times the first batch's, even while the weights are finite.
const DIVERGED: f64 = 50.0;

/// A launch on a GPU takes as long as this many multiplications on a CPU.
const GPU_LAUNCH: u128 = 300_000;

/// About how many launches a step has.
const LAUNCHES: u128 = 100;

/// Starting a GPU and compiling the layers take about 1.7 s, in which a CPU thread does this many multiplications.
const GPU_START: u128 = 35_000_000_000;

/// Training that stops early has still run about so many epochs.
const SURE_EPOCHS: usize = 3;

/// What an epoch asks of a device.
#[derive(Clone, Copy, Default)]
pub(crate) struct EpochWork {
    pub multiplications: u128,
    /// The time steps that a batch takes one after another, forwards and backwards. Each counts as a launch.
    pub time_steps: usize,
}

/// A network with its examples and its loss: what [`Fit`] trains.
///
/// A step gives its loss as an `f64`. Only this crate's own tasks have another `Loss`, which a GPU works out later.
pub trait Task<Loss = f64>: Weights {
    /// How many examples there are to train on.
    fn examples(&self) -> usize;

    /// Runs the examples with these indices forward and backward, and returns their mean loss.
    fn gradients(&mut self, examples: &[usize], pass: &mut Pass) -> Loss;

    /// Measures the network on held-out examples. Without any, every epoch runs and the last is kept.
    fn validate(&self) -> Option<Validation> {
        None
    }

    /// What [`Event::Epoch`] calls [`Validation::score`].
    fn score_name(&self) -> &'static str {
        "score"
    }
}

/// How a network does on held-out examples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// The measure to maximise, such as accuracy. The epoch with the highest is kept.
    pub score: f64,
    /// The loss, which decides between equal scores.
    pub loss: f64,
}

impl Validation {
    /// A higher `score` is better, and a lower `loss`.
    pub fn new(score: f64, loss: f64) -> Self {
        Self { score, loss }
    }
}

/// The results of one epoch of [`Fit`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FitEpoch {
    /// The mean loss of an example, each measured before its own step.
    pub loss: f64,
    /// Measured after the epoch, with the moving average of the weights if one is kept.
    pub validation: Option<Validation>,
    /// The wall-clock time, with validation.
    pub seconds: f64,
}

impl FitEpoch {
    pub(crate) fn event(self, number: usize, of: usize, score_name: &str) -> Event<'_> {
        Event::Epoch {
            number: number as u32,
            of: of as u32,
            epoch: Epoch { loss: self.loss, holdout_loss: self.validation.map(|held_out| held_out.loss) },
            score: self.validation.map(|held_out| (score_name, held_out.score)),
        }
    }
}

/// How a run of [`Fit`] went.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct History {
    /// The epochs that ran.
    pub epochs: Vec<FitEpoch>,
    /// The number of the epoch whose weights were kept, from 1.
    pub best_epoch: usize,
}

/// The events of [`Fit::on_event`], which every trainer shares.
pub type FitEvent<'a> = Event<'a>;

/// Trains a [`Task`]. For one seed and instruction set, the weights have the same bits on any number of threads.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fit {
    pub(crate) optimizer: OptimizerOptions,
    pub(crate) epochs: usize,
    pub(crate) batch: usize,
    pub(crate) patience: usize,
    /// A loss that falls by less than this does not count as an improvement for `patience`.
    pub(crate) tolerance: f64,
    pub(crate) seed: u64,
    pub(crate) run: RunOptions,
}

impl Default for Fit {
    fn default() -> Self {
        let optimizer = OptimizerOptions::default();
        Self {
            optimizer,
            epochs: 30,
            batch: 64,
            patience: 3,
            tolerance: 0.0,
            seed: 1,
            run: RunOptions::default(),
        }
    }
}

impl Fit {
    /// At most 30 epochs in batches of 64, with the default optimiser.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How steps are taken. If the optimiser keeps a moving average, the average is validated and kept.
        optimizer: OptimizerOptions;
        /// The most passes over the examples: 30.
        epochs: usize;
        /// The most examples in a step: 64. An epoch's batches differ in size by one at most.
        batch: usize;
        /// Stops after this many epochs in a row that improve neither the validation score nor its loss: 3. At 0, every
        /// epoch runs.
        patience: usize;
        /// The seed of the shuffles and of dropout: 1.
        seed: u64;
    }

    run_setters!();

    /// Trains `task`, and leaves it with the best epoch's weights. Inside a rayon pool it takes as many threads as the pool
    /// has, and otherwise one for each core.
    pub fn run(&self, task: &mut (impl Task + Send)) -> Result<History> {
        let run = &Run::new(&self.run)?;
        run.pool.install(|| self.run_with(task, run))
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_range(EPOCHS, &self.epochs, 1..)?;
        check_range(BATCH, &self.batch, 1..).and(self.optimizer.check())
    }

    /// Refuses `--validation` together with `--holdout`.
    pub(crate) fn check_held_out(has_share: bool, has_examples: bool) -> Result<()> {
        match has_share && has_examples {
            true => Err(Error::setting(format!("{HOLDOUT} takes the place of {VALIDATION}; give one"))),
            false => Ok(()),
        }
    }

    /// Whether a GPU would make up for its launches and its start, against so many CPU `threads`.
    fn is_worth_a_gpu(&self, work: EpochWork, examples: usize, threads: usize) -> bool {
        let launches = examples.div_ceil(self.batch) as u128 * (LAUNCHES + work.time_steps as u128);
        let saved = work.multiplications.saturating_sub(launches * GPU_LAUNCH);
        saved * self.epochs.min(SURE_EPOCHS) as u128 >= GPU_START * threads as u128
    }

    /// Moves `task` to the best device for so much `work`, calls `learn`, and brings the
    /// learned weights to the CPU. Where `auto` finds that its GPU fails, `learn` starts again on the CPU.
    ///
    /// `learn` is given the device's description. Its result is returned with the device's name.
    pub(crate) fn on_best_device<T: Task<MeanLoss>, R>(
        &self,
        task: &mut T,
        work: EpochWork,
        run: &Run,
        learn: impl Fn(&mut T, &str) -> Result<R>,
    ) -> Result<(R, &'static str)> {
        let is_large = self.is_worth_a_gpu(work, task.examples(), run.threads());
        let first = run.choose_device(
            None,
            // In these kernels a multiprocessor is taken to be worth a CPU thread.
            |card| is_large && card.multiprocessors as usize > run.threads(),
            |gpu| cuda::queue(gpu).and_then(|queue| move_to(task, Some(&queue))),
        )?;
        let attempt = |task: &mut T, placement: &Placement<()>| {
            let learned = learn(task, &placement.description)?;
            fetch(task).map(|()| (learned, placement.device))
        };
        match attempt(task, &first) {
            Err(cause) if first.on_gpu.is_some() && run.can_fall_back(&cause) => {
                // Steps on a GPU leave the starting weights on the CPU as they were.
                move_to(task, None)?;
                attempt(task, &run.fall_back(&cause))
            }
            outcome => outcome,
        }
    }

    /// Trains on the device that the weights of `task` are on.
    pub(crate) fn run_with<L: Into<MeanLoss>>(&self, task: &mut impl Task<L>, run: &Run) -> Result<History> {
        self.check()?;
        match queue_of(task) {
            Some(queue) => {
                let optimizer = cuda::GpuOptimizer::new(queue, self.optimizer, task)?;
                self.run_epochs(task, optimizer, run)
            }
            None => self.run_epochs(task, Optimizer::new(self.optimizer)?, run),
        }
    }

    fn run_epochs<S: Stepper, L: Into<MeanLoss>>(
        &self,
        task: &mut impl Task<L>,
        mut stepper: S,
        run: &Run,
    ) -> Result<History> {
        let mut order: Vec<usize> = (0..task.examples()).collect();
        if order.is_empty() {
            return Err(Error::input("there are no examples to train on"));
        }
        let mut random = Random::new(self.seed);
        let mut history = History::default();
        let mut best = Vec::new();
        let mut first_loss = None;
        let mut lowest_loss = f64::INFINITY;
        let mut stale_epochs = 0;
        for number in 1..=self.epochs {
            let began = Instant::now();
            let batches = order.len().div_ceil(self.batch);
            let mut loss = 0.0;
            let mut unread = Vec::new();
            random.shuffle(&mut order);
            for batch in 0..batches {
                run.check_cancelled()?;
                let start = batch * order.len() / batches;
                let done = (batch + 1) * order.len() / batches;
                unread.push((
                    task.gradients(&order[start..done], &mut Pass::training(random.bits())),
                    done - start,
                ));
                stepper.step(task);
                if unread.len() < S::STEPS_AHEAD && done < order.len() {
                    continue;
                }
                for (mean, examples) in unread.drain(..) {
                    let mean = mean.into().read();
                    stepper.check()?;
                    loss += mean * examples as f64 / order.len() as f64;
                    if loss.is_nan() || loss > DIVERGED * *first_loss.get_or_insert(mean.max(1.0)) {
                        return Err(self.diverged(number));
                    }
                }
                run.tell(Event::Progress { words: done as u64, total: order.len() as u64 });
            }

            let mut weights = S::copy(task);
            if !stepper.publish(task) {
                return stepper.check().and(Err(self.diverged(number)));
            }
            let validation = task.validate();
            stepper.check()?;
            S::swap(task, &mut weights);

            let rank = |validation: Validation| (validation.score, -validation.loss);
            let to_beat =
                history.epochs.get(history.best_epoch.wrapping_sub(1)).and_then(|best| best.validation);
            stale_epochs += 1;
            if validation.zip(to_beat).is_none_or(|(new, old)| rank(new) > rank(old)) {
                (best, history.best_epoch) = (weights, number);
            }
            let improves =
                |(new, old): (Validation, Validation)| rank(new) > (old.score, self.tolerance - old.loss);
            if validation.zip(to_beat).is_none_or(improves) {
                stale_epochs = 0;
            }
            if let Some(validation) =
                validation.filter(|validation| validation.loss < lowest_loss - self.tolerance)
            {
                (lowest_loss, stale_epochs) = (validation.loss, 0);
            }
            let epoch = FitEpoch { loss, validation, seconds: began.elapsed().as_secs_f64() };
            history.epochs.push(epoch);
            run.tell(epoch.event(number, self.epochs, task.score_name()));
            if self.patience > 0 && stale_epochs >= self.patience {
                break;
            }
        }
        S::swap(task, &mut best);
        Ok(history)
    }

    fn diverged(&self, epoch: usize) -> Error {
        let lr = self.optimizer.lr;
        Error::new(
            ErrorKind::Diverged,
            format!("training diverged in epoch {epoch}; use a lower {LR} than {lr}"),
        )
    }
}

#[test]
fn a_gpu_must_make_up_for_its_launches_and_its_start() {
    let work = EpochWork { multiplications: 60_000_000_000, time_steps: 0 };
    let fit = Fit::new().batch(1);
    assert!(fit.is_worth_a_gpu(work, 1000, 2));
    assert!(!fit.is_worth_a_gpu(EpochWork { time_steps: 100, ..work }, 1000, 2));
    assert!(!fit.is_worth_a_gpu(work, 1000, 4) && !fit.epochs(1).is_worth_a_gpu(work, 1000, 2));
}
