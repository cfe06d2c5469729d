//! Training the weights of another library's model, which has its own vocabulary, tables and learning rates.

use std::ops::Range;

use crate::base::device::Device;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::matrix::Matrix;
use crate::base::run::{Run, RunOptions};
use crate::engines::aggregate::cpu::{OnDemand, RowSource};
use crate::engines::aggregate::savings::Savings;
use crate::engines::aggregate::{Engine, Job, Negatives, RowNumbers, VectorWeights};
use crate::text::vocab::ids::WordIds;
use crate::text::vocab::lists::Lists;
use crate::text::vocab::sampler::Sampler;
use crate::train::run::batches::{BatchLoop, check_finite};
use crate::train::run::schedule::{MAX_TOKENS, Schedule, Spans, shrinkage};
use crate::train::setup::engine;
use crate::train::setup::options::Trainer;
use crate::train::setup::settings::Settings;
use crate::train::setup::stability::stable_rate;
use crate::train::sources::documents::sentences;

/// An epoch may be run several times at a fraction of its rate, but no more often than this.
const MAX_PASSES: f64 = 4.0;

/// A run with fewer centres than this has time for more passes.
const SHORT_RUN: f64 = 400_000.0;

/// What a short run of skip-gram multiplies its rates by. gensim's pairs each see the step of the pair before, and its
/// sigmoid's table reads low near zero. At the same rate, both let it learn a little more while the vectors are small.
const SHORT_RUN_GAIN: f64 = 1.05;

/// About how long it takes to copy a value of a whole matrix in and out again.
const SECONDS_PER_COPIED_VALUE: f64 = 1e-9;

/// What stands in for a [`Layout`](crate::train::setup::layout::Layout). Each table means what it does in a [`Job`].
pub(crate) struct ForeignModel<'a> {
    pub ids: &'a WordIds,
    pub counts: &'a [u64],
    pub keep: Vec<u32>,
    pub sampler: Option<&'a Sampler>,
    pub paths: Option<&'a Lists>,
    pub subwords: Option<&'a Lists>,
    /// For documents, the input rows that join each sentence's windows.
    pub tags: Option<&'a Lists>,
    /// Whether words are inputs too, and not only the tags.
    pub trains_words: bool,
    pub frozen: Vec<bool>,
    pub input: &'a dyn RowSource,
    pub output: &'a dyn RowSource,
}

/// Some neighbouring epochs of a run.
pub(crate) struct Epochs {
    /// How many epochs came before this run.
    pub first: usize,
    /// Each epoch's learning rate at its start, and how far that falls by its end if `lowest_rate` does not stop it.
    pub rates: Vec<(f64, f64)>,
    pub lowest_rate: f64,
    /// The rate falls in steps, each of which lasts this share of an epoch.
    pub step: f64,
}

impl Epochs {
    /// The mean learning rate over this `part` of an epoch, which goes from 0 to 1.
    fn rate(&self, epoch: usize, part: Range<f64>) -> f64 {
        const POINTS: u32 = 16;
        let (start, fall) = self.rates[epoch - self.first];
        let rate_at = |point: u32| {
            let done = part.start + (part.end - part.start) * (f64::from(point) + 0.5) / f64::from(POINTS);
            (start - fall * (done / self.step).floor() * self.step).max(self.lowest_rate)
        };
        (0..POINTS).map(rate_at).sum::<f64>() / f64::from(POINTS)
    }
}

pub(crate) struct TrainedWeights {
    /// If training was stopped, the weights are as far as it came.
    pub weights: VectorWeights,
    /// The model's rows that `weights` has, unless it has all.
    pub rows: Option<RowNumbers>,
    /// Each epoch's loss, summed over its predictions.
    pub losses: Vec<f64>,
    /// How many tokens an epoch is expected to keep.
    pub centres: f64,
    /// How often each epoch was run, with its rates divided among those passes.
    pub passes: usize,
    /// How much of a word's output row our own finishing would add to its vector.
    pub output_share: f32,
    pub device: String,
}

/// Into how many passes each of so many `epochs` is divided, and the factor on their rates, of which `rate` is the highest.
fn passes(job: &Job, epochs: u32, rate: f64) -> Result<(usize, f64)> {
    let affordable = (SHORT_RUN / (job.centres() * f64::from(epochs)).max(1.0)).min(MAX_PASSES).floor();
    let is_short_skipgram = affordable >= 1.0 && !job.cbow && job.window > 0;
    let gain = if is_short_skipgram { SHORT_RUN_GAIN } else { 1.0 };
    let highest = (gain * rate).max(f64::MIN_POSITIVE);
    let stable = (highest / stable_rate(job, highest).0).ceil();
    if stable > MAX_PASSES {
        return Err(Error::new(ErrorKind::Diverged, format!("training would diverge at a rate of {rate}")));
    }
    // The inputs of a window share their negatives, which adds noise. Each pass draws its own, and so averages it out.
    let passes = if is_short_skipgram && job.negatives.is_some() { affordable.max(stable) } else { stable };
    Ok((passes as usize, gain / passes))
}

fn copy_of(source: &dyn RowSource, dim: usize) -> Result<Matrix> {
    let mut matrix = Matrix::zeros(source.rows(), dim)?;
    (0..source.rows()).for_each(|row| source.copy_row(row, matrix.row_mut(row)));
    Ok(matrix)
}

/// The error for tables that name a row which is not there, or have none.
pub(crate) fn misfit() -> Error {
    Error::input("the model's matrices and tables do not fit its vocabulary; build the vocabulary again")
}

impl ForeignModel<'_> {
    /// `trainer` has the architecture, the window, the number of negatives and of all epochs, the decay and the seed.
    pub fn train(&self, trainer: &Trainer, epochs: &Epochs) -> Result<TrainedWeights> {
        let settings = trainer.word_settings()?;
        self.check()?;
        let job = self.job(&settings);
        let spans = self.spans();
        let highest = epochs.rates.iter().fold(epochs.lowest_rate, |most, rates| most.max(rates.0));
        let (passes, rate_factor) = passes(&job, settings.epochs, highest)?;
        // From here on, each pass counts as an epoch.
        let settings = Settings { epochs: settings.epochs.saturating_mul(passes as u32), ..settings };
        let centres = job.centres();
        let all_centres = centres * f64::from(settings.epochs);
        let dim = settings.dim;
        let copying = SECONDS_PER_COPIED_VALUE * ((self.input.rows() + self.output.rows()) * dim) as f64;
        // Decay changes every row.
        let is_on_demand = all_centres * job.seconds_per_centre(dim) < copying
            && settings.decay == 0.0
            && !matches!(trainer.run.device, Device::Cuda(_));
        let threads = if is_on_demand { Some(1) } else { trainer.run.threads };
        let run = Run::new(&RunOptions { threads, ..trainer.run.clone() })?;
        let mut rows = is_on_demand.then(RowNumbers::default);
        let (engine, placement): (Box<dyn Engine>, _) = match &mut rows {
            Some(rows) => {
                let job = job.with_savings(Savings::for_cpu, all_centres);
                let engine = OnDemand::new(job, [self.input, self.output], dim, run.simd, rows)?;
                (Box::new(engine), run.on_cpu(None))
            }
            None => {
                let weights =
                    VectorWeights { input: copy_of(self.input, dim)?, output: copy_of(self.output, dim)? };
                engine::choose((job, spans.len()), &settings, weights, all_centres, &run)?
            }
        };

        // The decay of earlier epochs is in the weights already.
        let decayed = |passes: f64| shrinkage(&settings, passes / f64::from(settings.epochs));
        let earlier = decayed((epochs.first * passes) as f64);
        let mut scale = 1.0;
        let mut losses = Vec::new();
        let mut batches = BatchLoop { engine, job, drawn: None, settings: &settings, run: &run };
        let mut train_pass = |pass: usize| {
            let schedule = Schedule::new(&spans, &settings, 0.0, pass);
            let done = |place| ((pass % passes) as f64 + place as f64 / spans.len() as f64) / passes as f64;
            let at_gensim_s_rates = |places: Range<usize>| {
                let mut batch = schedule.batch(places.clone());
                for (aggregate, place) in batch.iter_mut().zip(places) {
                    let rate = epochs.rate(pass / passes, done(place)..done(place + 1));
                    aggregate.rate = (rate * rate_factor) as f32;
                    aggregate.score_scale /= earlier * earlier;
                }
                batch
            };
            let mut loss = 0.0;
            batches.train(0..spans.len(), at_gensim_s_rates, |place, sum| {
                loss += sum.loss;
                scale = decayed(pass as f64 + place as f64 / spans.len() as f64) / earlier;
            })?;
            Ok(loss)
        };
        for epoch in epochs.first..epochs.first + epochs.rates.len() {
            let own_passes = epoch * passes..(epoch + 1) * passes;
            match own_passes.map(&mut train_pass).sum::<Result<f64>>() {
                Err(error) if error.kind() == ErrorKind::Cancelled => break,
                loss => losses.push(loss? / passes as f64),
            }
        }

        let mut weights = { batches }.engine.finish()?;
        run.pool.install(|| check_finite(&weights, &settings))?;
        if scale != 1.0 {
            weights
                .input
                .padded_mut()
                .iter_mut()
                .chain(weights.output.padded_mut())
                .for_each(|value| *value *= scale);
        }
        let output_share = settings.tuning().output_share;
        let device = placement.description;
        Ok(TrainedWeights { weights, rows, losses, centres, passes, output_share, device })
    }

    fn job(&self, settings: &Settings) -> Job<'_> {
        Job {
            ids: self.ids.all(),
            drawn_ids: None,
            counts: self.counts,
            keep: &self.keep,
            cbow: settings.arch.takes_the_mean(),
            window: if self.trains_words { settings.window } else { 0 },
            fixed_window: settings.fixed_window,
            negatives: self.sampler.map(|sampler| Negatives { sampler, count: settings.negative }),
            paths: self.paths,
            savings: Savings::NONE,
            subwords: self.subwords,
            positions: None,
            tags: self.tags.map_or(&[], |tags| &tags.items),
            frozen: &self.frozen,
            frozen_output: false,
        }
    }

    fn spans(&self) -> Spans {
        let Some(tags) = self.tags else { return Spans::Plain(0..self.ids.trained) };
        let mut spans = Vec::new();
        let mut start = 0;
        for (text, tags) in sentences(&self.ids.all()[..self.ids.trained]).zip(tags.starts.windows(2)) {
            if self.trains_words || tags[0] < tags[1] {
                spans.extend(Spans::cut(start..start + text.len(), tags[0] as usize..tags[1] as usize));
            }
            start += text.len() + 1;
        }
        Spans::Tagged(spans)
    }

    /// The engines rely on every row that a table names being there.
    fn check(&self) -> Result<()> {
        let words = self.counts.len();
        let input_rows = self.input.rows();
        let fits = |lists: Option<&Lists>, rows: usize| {
            lists.is_none_or(|lists| {
                lists.starts.len() == words + 1
                    && lists.starts.windows(2).all(|ends| ends[0] < ends[1])
                    && lists.items.iter().copied().max().is_some_and(|last| (last as usize) < rows)
            })
        };
        let output_rows = self.sampler.map_or(0, |_| words) + self.paths.map_or(0, |_| words.max(1) - 1);
        let is_sound = words >= 2
            && self.ids.trained as u64 <= MAX_TOKENS
            && (words..u32::MAX as usize).contains(&input_rows)
            && self.output.rows() == output_rows
            && self.keep.len() == words
            && self.sampler.is_none_or(|sampler| sampler.shares.len() == words)
            && fits(self.paths, 2 * (words - 1))
            && fits(self.subwords, input_rows)
            && self.tags.iter().flat_map(|tags| &tags.items).all(|&row| (row as usize) < input_rows)
            && [0, input_rows].contains(&self.frozen.len());
        if is_sound { Ok(()) } else { Err(misfit()) }
    }
}
