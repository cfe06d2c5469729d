//! One worker's part in a run on many machines. The caller moves the bytes.
//!
//! Each worker reads a [`Shard`], and once the counts are summed makes it a [`Replica`]. In a round, every replica
//! [trains](Replica::train), every one [merges](Replica::merge) the changes to the rows that it owns, and every one
//! [applies](Replica::apply) all of those. Between rounds the replicas are alike, so any can stand in for another.

pub(crate) mod changes;
pub(crate) mod counts;
#[cfg(all(test, feature = "cuda"))]
#[path = "tests.rs"]
mod cuda;
mod rounds;
mod shard;

use std::time::Instant;

use self::rounds::{Round, rounds};
pub(crate) use self::shard::Shard;
use super::run::epochs::{Training, finished_model};
use super::run::schedule::{Schedule, shrinkage};
use super::setup::layout::Layout;
use super::setup::settings::Settings;
use super::setup::start::Ready;
use super::sources::word_ids::Input;
use crate::base::error::{Error, Result};
use crate::base::matrix::Matrix;
use crate::base::memory::check_memory;
use crate::base::run::Run;
use crate::engines::aggregate::{LossSum, RowNumbers, VectorWeights, draws};
use crate::models::Embeddings;

/// Which worker a replica is, and what all of them do.
#[derive(Clone, Copy)]
pub(crate) struct Cluster {
    /// The number of this worker, from 0.
    pub worker: usize,
    pub workers: usize,
    /// The tokens of all shards.
    pub tokens: u64,
    /// How many merges an epoch has, after the first.
    pub merges: u32,
}

/// A copy of the weights, and the shard that it trains on.
pub(crate) struct Replica {
    cell: ReplicaCell,
    cluster: Cluster,
    rounds: Vec<Round>,
    /// Why its shard teaches nothing. That is an error if it holds of every shard.
    idle: Option<String>,
    /// The weights at the last merge, and how many rounds have ended.
    base: VectorWeights,
    round: usize,
}

self_cell::self_cell! {
    struct ReplicaCell {
        owner: Fixed,
        #[not_covariant]
        dependent: Running,
    }
}

struct Fixed {
    layout: Layout,
    run: Run,
    /// With a seed of its own, so that replicas draw different negatives.
    settings: Settings,
}

struct Running<'a> {
    training: Training<'a>,
    /// The current epoch's number and schedule.
    schedule: Option<(usize, Schedule<'a>)>,
}

impl Replica {
    /// Goes through the stages of [`train`](super::train) that follow reading. `sums` has the [sum](Shard::sum) of
    /// every part of the words.
    pub fn new(shard: Shard, sums: &[&[u8]], cluster: Cluster) -> Result<Self> {
        let Shard { setup, metadata, mut file } = shard;
        file.add_holdout(&setup.trainer.holdout, &setup.run)?;
        file.count = cluster.tokens;
        let summed = Some(counts::gather(sums)?);
        let input = Input::with_counts(file, summed, &setup.settings, setup.inherited(), &setup.run)?;
        let idle = input.check_has_context("the corpus").err().map(|cause| cause.to_string());
        // No worker sees all the ids, so the counts alone tell corpora apart.
        let Ready { layout, mut start, run } = setup.finish(input, metadata, Some(&[]))?;
        let settings = layout.settings.clone();
        start.checkpoint.take_if(|_| cluster.worker > 0);

        let base = copy_of(&start.weights)?;
        let rounds = rounds(settings.epochs, cluster.merges, cluster.tokens as f64 / cluster.workers as f64);
        let round = rounds.partition_point(|round| round.epoch < start.progress.epochs.len());
        let settings = Settings { seed: draws::bits(settings.seed, cluster.worker as u64), ..settings };
        let cell = ReplicaCell::try_new(Fixed { layout, run, settings }, |Fixed { layout, run, .. }| {
            Training::new(layout, start, cluster.workers, run)
                .map(|training| Running { training, schedule: None })
        })?;
        Ok(Self { cell, cluster, rounds, idle, base, round })
    }

    /// How far it has come. `words` counts the corpus words trained over all epochs, and `total` is its end.
    pub fn status(&self) -> serde_json::Value {
        let of = self.cell.borrow_owner().settings.epochs;
        let tokens = self.cluster.tokens;
        let epochs =
            self.rounds.get(self.round).map_or(of.into(), |round| round.epoch as f64 + round.share.start);
        self.cell.with_dependent(|_, Running { training, .. }| {
            serde_json::json!({
                "round": self.round, "rounds": self.rounds.len(),
                "words": (tokens as f64 * epochs) as u64, "total": tokens.saturating_mul(of.into()),
                "epochs": training.progress.epochs, "of": of,
                "device": training.device, "report": training.report(), "idle": self.idle,
            })
        })
    }

    /// Trains the next round, and gives its changes to each owner's rows, with the seconds of training alone.
    pub fn train(&mut self) -> Result<(Vec<Vec<u8>>, f64)> {
        let round = self.rounds.get(self.round).ok_or_else(out_of_step)?;
        let began = Instant::now();
        self.cell.with_dependent_mut(|Fixed { layout, run, settings }, Running { training, schedule }| {
            schedule.take_if(|(epoch, _)| *epoch != round.epoch);
            let new = || (round.epoch, Schedule::new(&layout.spans, settings, layout.lr, round.epoch));
            let (_, schedule) = schedule.get_or_insert_with(new);
            let places = round.places(layout.spans.len());
            let mut loss = LossSum::default();
            training.batches.train(places, |places| schedule.batch(places), |_, more| loss += more)?;
            let seconds = began.elapsed().as_secs_f64();
            let now = &*training.batches.engine.weights()?;
            Ok((run.pool.install(|| changes::between(&self.base, now, loss, self.cluster.workers)), seconds))
        })
    }

    /// Merges the changes to the rows that it owns, which come in the order of the workers.
    pub fn merge(&self, changes: &[&[u8]]) -> Result<Vec<u8>> {
        let run = &self.cell.borrow_owner().run;
        let dim = self.base.input.dim();
        run.pool.install(|| changes::merge(changes, dim, run.simd))
    }

    /// Ends the round with what each owner has merged. After an epoch, the first worker writes the checkpoint.
    pub fn apply(&mut self, merged: &[&[u8]]) -> Result<()> {
        let round = self.rounds.get(self.round).filter(|_| merged.len() == self.cluster.workers);
        let round = round.ok_or_else(out_of_step)?;
        self.cell.with_dependent_mut(|fixed, Running { training, .. }| {
            let now = training.batches.engine.weights()?;
            let (loss, rows) = fixed.run.pool.install(|| changes::apply(merged, &mut self.base, now))?;
            training.batches.engine.upload(&rows)?;
            training.progress.loss += loss;
            self.round += 1;
            if round.ends_its_epoch() { training.end_epoch() } else { Ok(()) }
        })
    }

    /// All that another replica needs to go on from this one's last merge.
    pub fn state(&self) -> Vec<u8> {
        let [input, output] =
            [&self.base.input, &self.base.output].map(|rows| bytemuck::cast_slice(rows.padded()));
        let progress = self
            .cell
            .with_dependent(|_, running| serde_json::json!((self.round, &running.training.progress)));
        [input, output, progress.to_string().as_bytes()].concat()
    }

    /// Drops what has been trained since the last merge: its own, or that of another replica's `state`.
    pub fn rewind(&mut self, state: Option<&[u8]>) -> Result<()> {
        self.cell.with_dependent_mut(|_, Running { training, .. }| {
            if let Some(mut state) = state {
                for matrix in [&mut self.base.input, &mut self.base.output] {
                    let bytes = bytemuck::cast_slice_mut(matrix.padded_mut());
                    bytes.copy_from_slice(state.split_off(..bytes.len()).ok_or_else(out_of_step)?);
                }
                (self.round, training.progress) = serde_json::from_slice(state).map_err(|_| out_of_step())?;
            }
            let rows = assign(training.batches.engine.weights()?, &self.base);
            training.batches.engine.upload(&rows)
        })
    }

    /// The model as it was at the last merge.
    pub fn finish(self) -> Result<Embeddings> {
        let Fixed { layout, run, .. } = self.cell.into_owner();
        let scale = shrinkage(&layout.settings, 1.0);
        run.pool.install(|| finished_model(&layout, self.base, scale)).map(|model| model.words)
    }
}

fn copy_of(weights: &VectorWeights) -> Result<VectorWeights> {
    let (input, output) = (weights.input.rows(), weights.output.rows());
    let dim = weights.input.dim();
    check_memory("a worker, which keeps two copies of the model,", 2 * Matrix::bytes(input + output, dim))?;
    let mut copy = VectorWeights { input: Matrix::zeros(input, dim)?, output: Matrix::zeros(output, dim)? };
    assign(&mut copy, weights);
    Ok(copy)
}

/// Copies the rows that differ, and returns them.
fn assign(to: &mut VectorWeights, from: &VectorWeights) -> RowNumbers {
    let copy = |to: &mut Matrix, from: &Matrix| {
        let differs = |&row: &u32| {
            let [to, from] = [&*to, from].map(|rows| bytemuck::cast_slice::<_, u32>(rows.row(row as usize)));
            to != from
        };
        let rows: Vec<u32> = (0..from.rows() as u32).filter(differs).collect();
        rows.iter().for_each(|&row| to.fill(row as usize, from.row(row as usize)));
        rows
    };
    RowNumbers { input: copy(&mut to.input, &from.input), output: copy(&mut to.output, &from.output) }
}

fn out_of_step() -> Error {
    Error::input("a worker is out of step with the others; install the same w2v on every machine")
}
