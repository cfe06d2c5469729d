//! The builder of a run on a log.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;

use super::learning::Learning;
use super::log::{Event, Events, Items, Log, LogFormat};
use super::sample::Sample;
use super::stored::store;
use crate::base::error::{Error, Result};
use crate::base::flags::{GROUP_COLUMN, INIT, SESSION_GAP, TIME_COLUMN};
use crate::base::options::{options, setters};
use crate::base::threads;
use crate::train::{Arch, Loss, SequenceSource, Setup, Sources, StoredSettings, Trained, Trainer};

/// The default number of epochs is as many as train on about so many events, within these bounds.
const EVENTS_TO_TRAIN: u64 = 30_000_000;
const EPOCHS: (u64, u64) = (3, 10);

/// A small log gets more epochs, up to [`MOST_EPOCHS`], until it has trained on so many events.
const FEWEST_EVENTS: u64 = 100_000;
const MOST_EPOCHS: u64 = 300;

/// The default weight decay is this much for each epoch, within these bounds.
const DECAY_PER_EPOCH: f64 = 0.2;
const DECAY: (f64, f64) = (2.0, 4.0);

options! {
    /// Learns a vector for each item of a log, as `w2v items train` does. The result is a word model, which also
    /// holds what a [`Recommender`](super::Recommender) needs.
    pub struct ItemTrainer {}
    include { trainer: Trainer => Self::defaults(), format: LogFormat }
    private { holdout: Option<PathBuf> }
}

impl ItemTrainer {
    /// The defaults that differ from a [`Trainer`]'s.
    fn defaults() -> Trainer {
        Trainer::new().arch(Arch::Cbow).dim(128).window(16).negative(10).sample(0.0).ns_exponent(0.3)
    }

    /// With the settings of `trainer`. Those that it leaves unset get defaults that suit items, or under
    /// [`init`](Trainer::init) the values of that model, with a low learning rate.
    pub fn new(trainer: Trainer) -> Self {
        Self { trainer, ..Self::default() }
    }

    setters! {
        /// The log's columns, and where its sessions end.
        format: LogFormat;
    }

    /// A log that is not trained on, whose loss is reported after every epoch.
    pub fn holdout(self, path: impl Into<PathBuf>) -> Self {
        Self { holdout: Some(path.into()), ..self }
    }

    /// Trains on files or folders. Their rows may be in any order, and a group may span files.
    pub fn train(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Trained> {
        self.train_log(Log::open(paths)?)
    }

    /// Trains on events in any order. The iterator is run once, on this thread.
    pub fn train_events(&self, events: impl IntoIterator<Item = Event>) -> Result<Trained> {
        self.train_log(Log::Events(&mut events.into_iter()))
    }

    pub(crate) fn train_log(&self, log: Log) -> Result<Trained> {
        let stored = self.trainer.init_settings()?;
        let trainer = self.with_defaults(&stored)?;
        let refresh = Refresh::of(&trainer, &stored);
        let init = self.trainer.init.as_deref();
        let mut format = self.format.clone();
        if format.time_column.is_some() {
            format.session_gap = format.session_gap.or(stored.session_gap);
        }
        let held_out = self.holdout.as_ref().map(|path| Log::open([path])).transpose()?;
        let mut run = Setup::for_sequences(&trainer)?;
        let integer_ids = log.has_integer_ids();

        let ReadLog { source: trained, sample, name, has_times } =
            read(&format, log, Items::All(init), refresh.is_none(), &run)?;
        let held_out = held_out
            .map(|log| read(&format, log, Items::All(init), false, &run).map(|log| log.source))
            .transpose()?;
        let events = trained.counts.iter().sum::<u64>();
        if trainer.epochs.is_none() {
            let most = refresh.map_or(EPOCHS.1, |refresh| refresh.most_epochs);
            let fewest = if init.is_none() { FEWEST_EVENTS.div_ceil(events).min(MOST_EPOCHS) } else { 0 };
            run.settings.epochs = EVENTS_TO_TRAIN.div_ceil(events).clamp(EPOCHS.0, most).max(fewest) as u32;
        }
        if self.trainer.decay.is_none() && trainer.resume.is_none() && trainer.decay == Some(DECAY.1) {
            run.settings.decay = (DECAY_PER_EPOCH * f64::from(run.settings.epochs)).clamp(DECAY.0, DECAY.1);
        }
        let were_sequences = stored.sequences;
        if were_sequences == Some(true) && !has_times {
            return Err(Error::setting(format!(
                "the model of {INIT} was trained on sequences, and this log has no times; give {TIME_COLUMN}, or \
                 train anew without {INIT}"
            )));
        }
        run.run.warn((were_sequences == Some(false) && has_times).then(|| {
            format!("the model of {INIT} was trained on sets; to go on as it was, leave out {TIME_COLUMN}")
        }));
        let settings = json!({ "sequences": has_times, "session-gap": format.session_gap });
        let is_damped = refresh == Some(Refresh::DAMPED);
        let names = trained.names.clone();
        let threads = run.run.threads();
        let mut result = run.train_sequences(Sources {
            trained,
            held_out,
            name,
            sequence: "group",
            integer_ids,
            is_damped,
            settings,
        })?;

        let began = Instant::now();
        let model = &result.embeddings;
        let rows = Vec::from_iter(names.iter().map(|name| model.index(name).map(|row| row as u32)));
        let learning = Learning { model, sample: &sample, rows: &rows, cancel: &trainer.run.cancel };
        let old = init.filter(|_| refresh.is_some());
        let learn = || old.map_or_else(|| learning.anew(), |old| learning.after(old));
        result.embeddings.companions = threads::pool(threads)?.install(learn)?;
        result.report.seconds.total += began.elapsed().as_secs_f64();
        Ok(result)
    }

    fn with_defaults(&self, stored: &StoredSettings) -> Result<Trainer> {
        let mut trainer = self.trainer.inheriting(&Self::defaults())?;
        // A checkpoint brings its own settings.
        let is_fresh = trainer.resume.is_none();
        // The model has no counts of the items that it left out, so a slow seller would fall short every day.
        if is_fresh && trainer.init.is_some() && !self.trainer.given.contains(&"min_count") {
            trainer = trainer.min_count(1);
        }
        if let Some(Refresh { lr, .. }) = Refresh::of(&trainer, stored) {
            let lr = if trainer.arch == Arch::Cbow { lr } else { lr / 4.0 };
            trainer.lr = trainer.lr.or(is_fresh.then_some(lr));
        } else if is_fresh
            && trainer.init.is_none()
            && trainer.arch == Arch::Cbow
            && trainer.loss == Loss::NegativeSampling
            && trainer.lr.is_none()
        {
            trainer.decay = trainer.decay.or(Some(DECAY.1));
        }
        Ok(trainer)
    }
}

/// The defaults of a run that goes on with a model of ours.
#[derive(Clone, Copy, PartialEq)]
struct Refresh {
    lr: f64,
    most_epochs: u64,
}

impl Refresh {
    /// For a model whose changes are damped by each item's count.
    const DAMPED: Self = Self { lr: 0.01, most_epochs: 40 };

    /// For a model whose changes cannot be damped. At four times this rate, a month of daily refreshes does more harm
    /// than good.
    const GENTLE: Self = Self { lr: 0.005, most_epochs: 5 };

    /// `None` unless `init` was trained by w2v. Imported vectors have no output rows that could be spoilt, and need the
    /// usual rate to get some.
    fn of(trainer: &Trainer, stored: &StoredSettings) -> Option<Self> {
        let model = trainer.init.as_deref().filter(|_| stored.arch.is_some())?;
        // A tree's nodes, n-grams and position weights are shared between items, so no item's count can damp them.
        let has_own_rows_only = trainer.loss == Loss::NegativeSampling
            && model.output_vectors().is_some()
            && model.subwords.is_none()
            && model.position_weights.is_none()
            && trainer.subwords.is_none()
            && !trainer.position_weights;
        Some(if has_own_rows_only { Self::DAMPED } else { Self::GENTLE })
    }
}

struct ReadLog {
    source: SequenceSource,
    sample: Sample,
    /// What messages call the log.
    name: String,
    has_times: bool,
}

/// Under `holds_out`, the source lacks some events of the sample.
fn read(format: &LogFormat, log: Log, items: Items, holds_out: bool, run: &Setup) -> Result<ReadLog> {
    let temp_dir = run.temp_dir();
    let progress = &|bytes, rows| run.has_read(bytes, rows);
    let Events { groups, names, name, has_times, warnings, .. } =
        format.read(log, &temp_dir, items, Some(&run.run.pool), progress)?;
    run.run.warn(warnings);
    let names = run.run.pool.install(|| names.sorted());
    let mut sample = Sample::new(names.0.len(), holds_out);
    let source =
        run.run.pool.install(|| store(groups, names, &mut sample, &temp_dir, &run.run.options.cancel))?;
    if source.sequences.parts() == 0 {
        let or_gap = if format.session_gap.is_some() {
            format!(", or give a longer {SESSION_GAP}")
        } else {
            String::new()
        };
        return Err(Error::input(format!(
            "no group of {name} has two items, so no item has a context; check that {GROUP_COLUMN} names what events \
             share, such as an invoice or a user{or_gap}"
        )));
    }
    Ok(ReadLog { source, sample, name, has_times })
}
