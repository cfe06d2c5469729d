//! The starting weights, from how often each row occurs with each label.
//!
//! The labels of a row's texts are taken to follow a Pitman-Yor process around the labels' shares, as in Kneser-Ney
//! smoothing: each count loses a discount, and the labels that were never met share a reserve. A label that was met is then
//! likelier than those by `1 + (count - discount) / (reserve × share)`, and its weight is the logarithm of that. The reserve
//! follows from how often two of the row's texts have the same label. A word that says nothing has a huge one, so its
//! weights are too small to keep.

use super::table::{entry, kind_of};
use crate::base::error::{Error, Result};
use crate::base::memory::check_memory;
use crate::base::threads;
use crate::tasks::classify::network::lexicon::{FIRST, Lexicon};
use crate::tasks::classify::training::task::EncodedExamples;

/// How much the weights of each kind of row count at first. Pairs and n-grams repeat what their words say.
pub(super) const KIND_SHARES: [f32; 3] = [0.3, 0.3, 1.0];

/// Weights below one of these are left out: the first that meets [`WEIGHTS_PER_ROW`], or else the last.
const LEAST_WEIGHTS: [f32; 8] = [0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0, 2.25];

/// How many weights a row of a text may have on average. This sets the speed of training and prediction.
const WEIGHTS_PER_ROW: f64 = 28.0;

/// The factor on Kneser and Ney's discount. All of it would leave too little of a label that was met once.
const DISCOUNTING: f64 = 0.8;

/// The rows that a thread counts at a time.
const PART: usize = 4096;

pub(super) struct CountedWeights {
    /// As in a table.
    pub starts: Vec<u32>,
    pub entries: Vec<u32>,
    /// For each entry, its weight before rounding.
    pub weights: Vec<f32>,
    /// For each entry, how much lower its weight would be with one example fewer.
    pub of_one_example: Vec<f32>,
    /// For each entry, how many examples have both its row and its label.
    pub counts: Vec<f32>,
}

/// For each row, the labels of the examples that have it, sorted and with their repeats.
struct RowLabels {
    starts: Vec<usize>,
    labels: Vec<u32>,
    /// For each row, how many pairs of those labels come from two different examples.
    pairs: Vec<f64>,
    /// Each label's share of `labels`.
    shares: Vec<f32>,
}

/// What the rows of one kind that are about as common have together.
#[derive(Clone, Copy, Default)]
struct RowGroup {
    rows: f64,
    /// The sum of the rows' chances that two texts have the same label, beyond chance.
    agreement: f64,
    /// How many of the rows' labels were met once, and how many twice.
    once: f64,
    twice: f64,
}

impl RowLabels {
    fn new(examples: &EncodedExamples, rows: usize, label_count: usize) -> Result<Self> {
        let known = |example: usize| {
            examples.texts.sequence(example).iter().filter(|&&row| row >= FIRST).map(|&row| row as usize)
        };
        let mut by_label = Vec::new();
        let mut starts = vec![0; rows + 1];
        let mut pairs = vec![0.0; rows];
        for (example, labels) in examples.labels.iter().enumerate() {
            by_label.extend(labels.iter().map(|&label| (label, example)));
            for row in known(example) {
                pairs[row] += 2.0 * (labels.len() * starts[row + 1]) as f64;
                starts[row + 1] += labels.len();
            }
        }
        (0..rows).for_each(|row| starts[row + 1] += starts[row]);
        let all = starts[rows];
        check_memory("training", 32 * all as u128)?;
        by_label.sort_unstable();
        let mut next = starts.clone();
        let mut labels = vec![0; all];
        let mut totals = vec![0usize; label_count];
        for (label, example) in by_label {
            for row in known(example) {
                labels[next[row]] = label;
                next[row] += 1;
                totals[label as usize] += 1;
            }
        }
        let shares = totals.iter().map(|&total| total as f32 / all.max(1) as f32).collect();
        Ok(Self { starts, labels, pairs, shares })
    }

    fn len(&self, row: usize) -> usize {
        self.starts[row + 1] - self.starts[row]
    }

    /// A row's labels, each with its count.
    fn counts(&self, row: usize) -> impl Iterator<Item = (u32, f32)> {
        let labels = &self.labels[self.starts[row]..self.starts[row + 1]];
        labels.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f32))
    }

    /// Each row's discount and reserve. The estimate of a rare row leans on its group, which counts as one pair with the
    /// same label.
    fn smoothing(&self, lexicon: &Lexicon) -> Vec<(f32, f32)> {
        let by_chance = self.shares.iter().map(|&share| f64::from(share).powi(2)).sum::<f64>().min(0.99);
        let excess = |row: usize| {
            let same: f64 =
                self.counts(row).map(|(_, count)| f64::from(count) * f64::from(count - 1.0)).sum();
            (same - by_chance * self.pairs[row]) / (1.0 - by_chance)
        };
        let excesses = Vec::from_iter((0..self.pairs.len()).map(excess));
        let group = |row: usize| 3 * self.len(row).max(2).ilog2() as usize + kind_of(lexicon, row);
        let mut groups = [RowGroup::default(); 3 * usize::BITS as usize];
        for row in (0..excesses.len()).filter(|&row| self.pairs[row] > 0.0) {
            let group = &mut groups[group(row)];
            group.rows += 1.0;
            group.agreement += excesses[row] / self.pairs[row];
            for (_, count) in self.counts(row) {
                group.once += f64::from(count == 1.0);
                group.twice += f64::from(count == 2.0);
            }
        }
        let of_row = |row: usize| {
            let RowGroup { rows, agreement, once, twice } = groups[group(row)];
            // One more row, which agrees half of the time, gives a value to a group with no pairs.
            let usual = ((agreement + 0.5) / (rows + 1.0)).max(1e-7);
            let agreement = ((excesses[row] + 1.0) / (self.pairs[row] + 1.0 / usual)).clamp(1e-9, 0.9);
            let discount = DISCOUNTING * once / (once + 2.0 * twice + 1.0);
            let reserve = (1.0 - discount) / agreement - 1.0 + discount * self.counts(row).count() as f64;
            (discount as f32, reserve as f32)
        };
        (0..excesses.len()).map(of_row).collect()
    }
}

pub(super) fn count(examples: &EncodedExamples, lexicon: &Lexicon, labels: usize) -> Result<CountedWeights> {
    let rows = lexicon.rows();
    let met = RowLabels::new(examples, rows, labels)?;
    let smoothing = met.smoothing(lexicon);
    let lift = |row: usize, label: u32, count: f32| {
        let (discount, reserve) = smoothing[row];
        (count - discount).max(0.0) / (reserve * met.shares[label as usize])
    };
    let least_lifts = LEAST_WEIGHTS.map(|least| KIND_SHARES.map(|share| (least / share).exp_m1()));
    let reaching = |row: usize, level: usize| {
        let least = least_lifts[level][kind_of(lexicon, row)];
        met.counts(row).filter(move |&(label, count)| lift(row, label, count) >= least)
    };
    let parts = || (0..rows).step_by(PART).map(|first| first..rows.min(first + PART));
    let is_cheap = |&level: &usize| {
        let visits = |row: usize| (met.len(row) * reaching(row, level).count()) as f64;
        let visits: f64 = threads::map(parts(), |rows| rows.map(visits).sum::<f64>()).iter().sum();
        visits <= WEIGHTS_PER_ROW * met.labels.len() as f64
    };
    let level = Vec::from_iter(0..LEAST_WEIGHTS.len() - 1).partition_point(|level| !is_cheap(level));

    let mut counted = CountedWeights {
        starts: vec![0],
        entries: Vec::new(),
        weights: Vec::new(),
        of_one_example: Vec::new(),
        counts: Vec::new(),
    };
    for row in 0..rows {
        for (label, count) in reaching(row, level) {
            let weight = lift(row, label, count).ln_1p();
            counted.entries.push(entry(label, weight));
            counted.weights.push(weight);
            counted.of_one_example.push(weight - lift(row, label, count - 1.0).ln_1p());
            counted.counts.push(count);
        }
        let end = counted.entries.len().try_into();
        counted.starts.push(end.map_err(|_| {
            Error::limit("the classifier would have over 4 billion weights; train on fewer examples")
        })?);
    }
    Ok(counted)
}
