//! What an engine is given, and what it gives back.

use std::iter::Sum;
use std::ops::{AddAssign, Range};

use serde::{Deserialize, Serialize};

use super::savings::{Savings, Workload};
use crate::base::error::Result;
use crate::base::matrix::Matrix;
use crate::text::vocab::lists::Lists;
use crate::text::vocab::sampler::Sampler;

/// The sigmoid is 0 below minus this score, and 1 above it.
pub(crate) const SATURATION: f32 = 6.0;

/// The most inputs that meet the targets in one step. Their changes to a target add up, so a wide window
/// taken whole would overshoot.
pub(crate) const INPUTS_PER_STEP: usize = 16;

/// How many ids an aggregate has, unless the stream or its document ends first.
pub(crate) const SPAN: usize = 512;

/// A span of the id stream, which one CPU thread or one CUDA block trains from start to end.
///
/// Its tokens are the centres. Their windows reach into the stream around it, up to a sentence's end.
#[derive(Clone, Debug)]
pub(crate) struct Aggregate {
    pub span: Range<usize>,
    /// All aggregates of an epoch have one seed, so that neighbours agree on which tokens are kept.
    pub seed: u64,
    /// The learning rate. At zero, the aggregate is only scored.
    pub rate: f32,
    /// What every score is multiplied by, which is how weights decay.
    ///
    /// Shrinking all rows by a factor shrinks all scores by its square, and changes nothing else in a step. So the rows
    /// are left as they are until training ends, and decay costs nothing.
    pub score_scale: f32,
    /// The range of [`Job::tags`] that joins its windows.
    pub tags: Range<usize>,
}

/// All that stays the same from batch to batch.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    /// Word ids, with [`BREAK`](crate::text::vocab::BREAK) after each sentence.
    pub ids: &'a [u32],
    /// Where the ids are drawn a batch at a time, for [`Engine::run_on`], about how many an epoch has.
    pub drawn_ids: Option<usize>,
    /// How often each word occurs in `ids`.
    pub counts: &'a [u64],
    /// For each word, the largest draw that keeps a token of it.
    pub keep: &'a [u32],
    /// Whether the inputs predict the centre as their mean (CBOW), or each alone (skip-gram).
    pub cbow: bool,
    /// How far a window reaches at most, in kept tokens. At zero, the tags are the only inputs.
    pub window: u32,
    pub fixed_window: bool,
    pub negatives: Option<Negatives<'a>>,
    /// For hierarchical softmax, each word's path as `node << 1 | branch`. Branch 0 has the label 1.
    pub paths: Option<&'a Lists>,
    pub savings: Savings,
    /// The input rows whose mean stands for each word. Without subwords, word `i` is row `i`.
    pub subwords: Option<&'a Lists>,
    /// Under position weights, the first of their input rows: one for each offset in the window, from left to right.
    /// The window is then fixed, and there are no tags.
    pub positions: Option<u32>,
    /// Input rows that join every window of an aggregate, such as a document's.
    pub tags: &'a [u32],
    /// For each input row, whether it is held still. Empty if none is.
    pub frozen: &'a [bool],
    /// Whether all output rows are held still.
    pub frozen_output: bool,
}

impl Job<'_> {
    /// The length of an epoch's stream.
    pub fn epoch_ids(&self) -> usize {
        self.drawn_ids.unwrap_or(self.ids.len())
    }

    /// The output row of the tree's root. Nodes follow the words' rows, where there are those.
    pub fn first_node(&self) -> usize {
        if self.negatives.is_some() { self.counts.len() } else { 0 }
    }

    pub fn output_rows(&self) -> usize {
        self.first_node() + self.paths.map_or(0, |_| self.counts.len() - 1)
    }

    pub fn position_rows(&self) -> Range<u32> {
        self.positions.map_or(0..0, |first| first..first + 2 * self.window)
    }

    /// How many tokens an epoch is expected to keep.
    pub fn centres(&self) -> f64 {
        self.kept_counts().sum()
    }

    /// [`centres`](Self::centres) for each word.
    pub fn kept_counts(&self) -> impl Iterator<Item = f64> {
        let kept = |(&count, &keep): (&u64, &u32)| count as f64 * f64::from(keep) / f64::from(u32::MAX);
        self.counts.iter().zip(self.keep).map(kept)
    }

    /// How many tokens of a sentence are kept, on average.
    pub fn centres_per_sentence(&self) -> f64 {
        self.centres() / (self.epoch_ids() as u64).saturating_sub(self.counts.iter().sum()).max(1) as f64
    }

    /// How many targets a centre has, roughly.
    pub fn targets(&self) -> f64 {
        let path = self.paths.map_or(0.0, |_| (self.counts.len() as f64).log2());
        path + self.negatives.map_or(0.0, |negatives| 1.0 + f64::from(negatives.count))
    }

    /// How long one CPU thread takes for a centre, to within a factor of about two.
    pub fn seconds_per_centre(&self, dim: usize) -> f64 {
        let contexts = f64::from(self.window.min(1000) + 1) * if self.fixed_window { 2.0 } else { 1.0 };
        let rows = if self.cbow { contexts + self.targets() } else { contexts * self.targets() };
        100e-9 + 0.09e-9 * rows * dim as f64
    }

    /// How many aggregates one CPU thread runs in about a tenth of a second.
    pub fn aggregates_per_thread(&self, dim: usize) -> usize {
        ((0.1 / (self.seconds_per_centre(dim) * SPAN as f64)) as usize).max(1)
    }

    /// The job with the savings that `choose` gives it, for a run of so many `centres` over all epochs.
    pub fn with_savings(self, choose: fn(&Workload) -> Savings, centres: f64) -> Self {
        let workload = Workload {
            cbow: self.cbow,
            window: self.window,
            words: self.counts.len(),
            has_tree: self.paths.is_some(),
            has_subwords: self.subwords.is_some(),
            has_documents: !self.tags.is_empty(),
            tokens: self.epoch_ids(),
            centres,
            // Inference comes here for every call, and must not go through the vocabulary.
            epochs: if centres > 0.0 { centres / self.centres() } else { 0.0 },
        };
        Self { savings: choose(&workload), ..self }
    }

    #[inline]
    pub fn group_size(&self) -> usize {
        if self.negatives.is_some() { self.savings.group as usize } else { 1 }
    }

    #[inline]
    pub fn is_frozen(&self, input_row: u32) -> bool {
        self.frozen.get(input_row as usize).is_some_and(|&frozen| frozen)
    }
}

/// The settings of negative sampling.
#[derive(Clone, Copy)]
pub(crate) struct Negatives<'a> {
    pub sampler: &'a Sampler,
    /// How many a centre has. All inputs of its window share them.
    pub count: u32,
}

/// What training changes.
pub(crate) struct VectorWeights {
    pub input: Matrix,
    pub output: Matrix,
}

/// Some rows of [`VectorWeights`].
#[derive(Default)]
#[cfg_attr(not(feature = "python"), allow(dead_code))]
pub(crate) struct RowNumbers {
    pub input: Vec<u32>,
    pub output: Vec<u32>,
}

/// The loss that a batch met, each part measured before the step that it led to.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LossSum {
    /// The negative log-likelihood, summed over all predictions and their targets.
    pub loss: f64,
    /// The number of predictions: one for each input of a window in skip-gram, and one for each window in CBOW.
    pub predictions: u64,
}

impl LossSum {
    /// The loss of one prediction.
    pub fn mean(self) -> f64 {
        self.loss / self.predictions.max(1) as f64
    }
}

impl AddAssign for LossSum {
    fn add_assign(&mut self, other: Self) {
        self.loss += other.loss;
        self.predictions += other.predictions;
    }
}

impl Sum for LossSum {
    fn sum<I: Iterator<Item = Self>>(loss_sums: I) -> Self {
        let mut total = Self::default();
        loss_sums.for_each(|loss_sum| total += loss_sum);
        total
    }
}

/// A device that holds the weights of one [`Job`] between batches.
pub(crate) trait Engine: Send {
    /// How many aggregates keep it busy for about a tenth of a second. Any number is allowed.
    fn batch_size(&self) -> usize;

    /// Trains on the aggregates, starting them in order and running many at once.
    fn run(&mut self, batch: &[Aggregate]) -> Result<LossSum>;

    /// As [`run`](Self::run), for spans of these `ids`, each of which is a word's or a break. The job has
    /// [`drawn_ids`](Job::drawn_ids).
    fn run_on(&mut self, ids: &[u32], batch: &[Aggregate]) -> Result<LossSum>;

    /// The weights as they stand. A caller that changes rows must then pass them to [`upload`](Self::upload).
    fn weights(&mut self) -> Result<&mut VectorWeights>;

    /// Has a device with its own copy of the weights take over these rows.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    fn upload(&mut self, _rows: &RowNumbers) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<VectorWeights>;
}
