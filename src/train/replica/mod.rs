//! One worker's part in a run on many machines. The caller moves the bytes.
//!
//! Each worker reads a [`Shard`], and once the counts are summed makes it a [`Replica`]. In a round, every replica
//! [trains](Replica::train), every one [merges](Replica::merge) the changes to the rows that it owns, and every one
//! [applies](Replica::apply) all of those. Between rounds the replicas are alike, so any can stand in for another.

mod rounds;
mod shard;

use std::time::Instant;

use rayon::ThreadPool;
use serde::Serialize;

use self::rounds::{Round, rounds};
pub use self::shard::{Shard, ShardFacts};
use super::call::Call;
use super::checkpoint::{self, Fingerprint, Progress};
use super::engine::{self, WarmUp};
use super::events::{Epoch, Report};
use super::run::Holdout;
use super::schedule::{Schedule, Spans};
use super::settings::Settings;
use super::setup::Setup;
use super::text;
use super::trainer::Trainer;
use super::vocabulary::{Counted, choose_words};
use crate::aggregate::{Engine, RowNumbers, Tally, Weights, changes, draws};
use crate::error::{Error, Result};
use crate::matrix::{Matrix, check_memory};
use crate::model::Embeddings;
use crate::vocab::exchange;
use crate::vocab::ids::Ids;

const CORPUS: &str = "the corpus";

/// A replica's place in its run.
#[derive(Clone, Copy)]
pub struct Place {
    /// Which worker it is, from 0.
    pub worker: usize,
    /// How many there are.
    pub workers: usize,
    /// The tokens of all shards.
    pub tokens: u64,
    /// How many merges an epoch has, after the first.
    pub merges: u32,
}

/// A copy of the weights, and the shard that it trains on.
pub struct Replica {
    cell: Cell,
    place: Place,
    rounds: Vec<Round>,
    device: String,
    idle: Option<String>,
    /// The weights at the last merge, how many rounds that ended, and their losses.
    base: Weights,
    round: usize,
    progress: Progress,
}

/// How far a [`Replica`] has come.
#[derive(Serialize)]
pub struct Status<'a> {
    round: usize,
    rounds: usize,
    /// The corpus words trained so far, over all epochs, and what that will be at the end.
    words: u64,
    total: u64,
    epochs: &'a [Epoch],
    of: u32,
    device: &'a str,
    report: &'a Report,
    /// Why its shard teaches nothing. That is an error if it holds of every shard.
    idle: Option<&'a str>,
}

self_cell::self_cell! {
    struct Cell {
        owner: Fixed,
        #[not_covariant]
        dependent: Running,
    }
}

struct Fixed {
    trainer: Trainer,
    pool: ThreadPool,
    setup: Setup,
    ids: Ids,
    spans: Spans,
    /// With a seed of its own, so that replicas draw different negatives.
    schedule: Settings,
}

struct Running<'a> {
    call: Call<'a>,
    engine: Box<dyn Engine + 'a>,
    schedule: Option<(usize, Schedule<'a>)>,
}

impl Replica {
    /// `sums` has the [sum](Shard::sum) of every part of the words.
    pub fn new(shard: Shard, sums: &[&[u8]], place: Place) -> Result<Self> {
        let Shard { trainer, pool, tokenizer, mut spill, .. } = shard;
        let mut call = Call::new(&trainer, &pool)?;
        call.report.corpus_words = place.tokens;
        let about = call.about(tokenizer, false);
        let resumed = checkpoint::open(&mut call, &about)?;
        let _warm_up = WarmUp::begin(&call)?;
        text::spill_holdout(&mut call, &mut spill, tokenizer)?;
        let vocabulary = choose_words(&call, Counted::Summed(exchange::gather(sums)?), CORPUS)?;
        let ids = spill.into_ids(&vocabulary.words, &pool, &|| Ok(()))?;
        text::check_ids(&ids, CORPUS, false, trainer.holdout.is_some())?;
        let idle = !text::has_context(&ids.all()[..ids.trained], false);
        let idle = idle.then(|| text::no_context(CORPUS, false).to_string());

        let setup = Setup::new(&mut call, about, vocabulary, None, None)?;
        // No worker sees all the ids, so the counts alone tell corpora apart.
        let progress = Progress::at_start(&trainer, resumed.as_ref(), || {
            Fingerprint::of(place.tokens, &setup.vocabulary, &[], &setup.job(&[]))
        })?;
        let weights = setup.weights(&call, resumed.as_ref())?;
        let base = copy_of(&weights)?;
        let centres = setup.job(&[]).centres();
        call.warn_if_small(centres);

        let Call { settings, report, .. } = call;
        let rounds = rounds(settings.epochs, place.merges, place.tokens as f64 / place.workers as f64);
        let round = rounds.partition_point(|round| round.epoch < progress.epochs.len());
        let schedule = Settings { seed: draws::bits(settings.seed, place.worker as u64), ..settings };
        let (spans, mut device) = (Spans::Plain(0..ids.trained), String::new());
        let cell = Cell::try_new(Fixed { trainer, pool, setup, ids, spans, schedule }, |fixed| {
            let mut call = Call { report, ..Call::new(&fixed.trainer, &fixed.pool)? };
            let (job, epoch) =
                (fixed.setup.job(fixed.ids.all()), (fixed.spans.len(), centres / place.workers as f64));
            let (engine, name) = engine::choose(&mut call, job, weights, epoch)?;
            device = name;
            Ok(Running { call, engine, schedule: None })
        })?;
        Ok(Self { cell, place, rounds, device, idle, base, round, progress })
    }

    /// Gives `read` how far it has come.
    pub fn status<T>(&self, read: impl FnOnce(&Status) -> T) -> T {
        let of = self.cell.borrow_owner().schedule.epochs;
        let epochs =
            self.rounds.get(self.round).map_or(of.into(), |round| round.epoch as f64 + round.share.start);
        self.cell.with_dependent(|_, running| {
            read(&Status {
                round: self.round,
                rounds: self.rounds.len(),
                words: (self.place.tokens as f64 * epochs) as u64,
                total: self.place.tokens.saturating_mul(of.into()),
                epochs: &self.progress.epochs,
                of,
                device: &self.device,
                report: &running.call.report,
                idle: self.idle.as_deref(),
            })
        })
    }

    /// Trains the next round, and gives its changes to each owner's rows, with the seconds of training alone.
    pub fn train(&mut self) -> Result<(Vec<Vec<u8>>, f64)> {
        let (round, began) = (self.rounds.get(self.round).ok_or_else(out_of_step)?, Instant::now());
        self.cell.with_dependent_mut(|fixed, Running { call, engine, schedule }| {
            schedule.take_if(|(epoch, _)| *epoch != round.epoch);
            let new = || (round.epoch, Schedule::new(&fixed.spans, &fixed.schedule, round.epoch));
            let aggregates = schedule.get_or_insert_with(new).1.batch(round.turns(fixed.spans.len()));
            let (job, mut tally) = (fixed.setup.job(fixed.ids.all()), Tally::default());
            for batch in aggregates.chunks(engine.batch_size()) {
                tally += call.train_batch(&mut **engine, &job, batch)?;
            }
            let (seconds, now) = (began.elapsed().as_secs_f64(), engine.weights()?);
            Ok((fixed.pool.install(|| changes::between(&self.base, now, tally, self.place.workers)), seconds))
        })
    }

    /// Merges the changes to the rows that it owns, which come in the order of the workers.
    pub fn merge(&self, changes: &[&[u8]]) -> Result<Vec<u8>> {
        let (simd, dim) = (self.cell.with_dependent(|_, running| running.call.simd), self.base.input.dim());
        self.cell.borrow_owner().pool.install(|| changes::merge(changes, dim, simd))
    }

    /// Ends the round with what each owner has merged. After an epoch, the first worker writes the checkpoint.
    pub fn apply(&mut self, merged: &[&[u8]]) -> Result<()> {
        let round = self.rounds.get(self.round).filter(|_| merged.len() == self.place.workers);
        let (round, progress) = (round.ok_or_else(out_of_step)?, &mut self.progress);
        self.cell.with_dependent_mut(|fixed, Running { call, engine, .. }| {
            engine.edit(&mut |now| {
                let (tally, rows) = fixed.pool.install(|| changes::apply(merged, &mut self.base, now))?;
                progress.tally += tally;
                Ok(rows)
            })?;
            self.round += 1;
            if !round.ends_its_epoch() {
                return Ok(());
            }
            let (job, holdout) = (fixed.setup.job(fixed.ids.all()), fixed.trainer.holdout.as_ref());
            let holdout = holdout.map(|_| Holdout::Text(Spans::Plain(fixed.ids.trained..job.ids.len())));
            let holdout_loss = holdout.map(|text| call.score(&mut **engine, job, &text)).transpose()?;
            progress.epochs.push(Epoch { loss: std::mem::take(&mut progress.tally).mean(), holdout_loss });
            match self.place.worker {
                0 => call.checkpoint(&fixed.setup.draft(), &mut **engine, progress),
                _ => Ok(()),
            }
        })
    }

    /// All that another replica needs to go on from this one's last merge.
    pub fn state(&self) -> Vec<u8> {
        let [input, output] =
            [&self.base.input, &self.base.output].map(|rows| bytemuck::cast_slice(rows.padded()));
        [input, output, serde_json::json!((self.round, &self.progress)).to_string().as_bytes()].concat()
    }

    /// Drops what has been trained since the last merge: its own, or that of another replica's `state`.
    pub fn rewind(&mut self, state: Option<&[u8]>) -> Result<()> {
        if let Some(mut state) = state {
            for matrix in [&mut self.base.input, &mut self.base.output] {
                let bytes = bytemuck::cast_slice_mut(matrix.padded_mut());
                bytes.copy_from_slice(state.split_off(..bytes.len()).ok_or_else(out_of_step)?);
            }
            (self.round, self.progress) = serde_json::from_slice(state).map_err(|_| out_of_step())?;
        }
        self.cell.with_dependent_mut(|_, running| running.engine.edit(&mut |now| Ok(assign(now, &self.base))))
    }

    /// The model as it was at the last merge.
    pub fn finish(self) -> Result<Embeddings> {
        self.cell.with_dependent(|_, running| running.call.check_finite(&self.base))?;
        let Fixed { pool, setup, .. } = self.cell.into_owner();
        pool.install(|| setup.draft().finish(self.base))
    }
}

fn copy_of(weights: &Weights) -> Result<Weights> {
    let ((input, output), dim) = ((weights.input.rows(), weights.output.rows()), weights.input.dim());
    check_memory("a worker, which keeps two copies of the model,", 2 * Matrix::bytes(input + output, dim))?;
    let mut copy = Weights { input: Matrix::zeros(input, dim)?, output: Matrix::zeros(output, dim)? };
    assign(&mut copy, weights);
    Ok(copy)
}

/// Copies the rows that differ, and returns them.
fn assign(to: &mut Weights, from: &Weights) -> RowNumbers {
    let copy = |to: &mut Matrix, from: &Matrix| {
        let differs = |&row: &u32| {
            let [to, from] = [&*to, from].map(|rows| bytemuck::cast_slice::<_, u32>(rows.row(row as usize)));
            to != from
        };
        let rows: Vec<u32> = (0..from.rows() as u32).filter(differs).collect();
        rows.iter().for_each(|&row| to.row_mut(row as usize).copy_from_slice(from.row(row as usize)));
        rows
    };
    RowNumbers { input: copy(&mut to.input, &from.input), output: copy(&mut to.output, &from.output) }
}

fn out_of_step() -> Error {
    Error::input("a worker is out of step with the others; install the same w2v on every machine")
}
