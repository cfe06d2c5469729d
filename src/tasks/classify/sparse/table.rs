//! The sparse weights, and the probabilities that they give.
//!
//! A label's odds are its prior times e to its evidence: the sum of its weights in the text's rows. Most labels have no
//! evidence, and their priors have a known sum, so the softmax is exact without a visit to each.

use std::ops::Range;

use crate::base::array::Array;
use crate::base::simd::prefetch_to_read;
use crate::engines::algebra::lanes::{self, vectorised};
use crate::tasks::classify::network::lexicon::Lexicon;
use crate::tasks::classify::ranking::{LabelProbability, keep_likeliest};

/// A label's number fits in three bytes.
pub(super) const MOST_LABELS: usize = 1 << 24;

/// A weight is stored as a multiple of this.
pub(super) const STEP: f32 = 1.0 / 16.0;

/// A label and its weight. The weight is in the low byte, and is never 0.
pub(super) fn entry(label: u32, weight: f32) -> u32 {
    label << 8 | ((weight / STEP + 0.5) as u32).clamp(1, 255)
}

#[inline]
pub(super) fn label_of(entry: u32) -> usize {
    (entry >> 8) as usize
}

#[inline]
pub(super) fn weight_of(entry: u32) -> f32 {
    f32::from(entry as u8) * STEP
}

/// 0 for the row of a pair, 1 for that of an n-gram, and 2 for that of a word.
#[inline]
pub(super) fn kind_of(lexicon: &Lexicon, row: usize) -> usize {
    let ngrams = lexicon.rows_of_ngrams();
    usize::from(row >= ngrams.start) + usize::from(row >= ngrams.end)
}

#[derive(Clone, Copy)]
pub(super) struct SparseTable<'a> {
    pub lexicon: &'a Lexicon,
    /// Where each row starts in `entries`, and where the last ends.
    pub starts: &'a [u32],
    /// Within a row, they are sorted by label.
    pub entries: &'a [u32],
    /// The factor on the weights of each [kind](kind_of) of row.
    pub scales: [f32; 3],
    /// Each label's share of the examples, or under `is_multi_label` its odds.
    pub priors: &'a [f32],
    pub is_multi_label: bool,
}

/// What a [`SparseTable`] borrows, beside its lexicon.
#[derive(Clone)]
pub(super) struct SparseWeights {
    pub starts: Array<u32>,
    pub entries: Array<u32>,
    pub scales: [f32; 3],
    pub priors: Vec<f32>,
}

impl SparseWeights {
    pub fn table<'a>(&'a self, lexicon: &'a Lexicon, is_multi_label: bool) -> SparseTable<'a> {
        let Self { starts, entries, scales, priors } = self;
        SparseTable { lexicon, starts, entries, scales: *scales, priors, is_multi_label }
    }
}

impl SparseTable<'_> {
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    /// Asks the cache for the weights of a text that comes soon.
    pub fn prefetch(&self, rows: &[u32]) {
        for &row in rows {
            self.entries[self.span(row as usize)].chunks(16).for_each(|line| prefetch_to_read(line.as_ptr()));
        }
    }

    /// The factor on a row's weights, in a text of `length` rows.
    #[inline]
    pub fn factor(&self, row: usize, length: usize) -> f32 {
        self.scales[kind_of(self.lexicon, row)] / (length as f32).sqrt()
    }

    /// The probability of a label with no evidence, for the `unit` of a text's [`LabelTally`].
    pub fn without_evidence(&self, label: usize, unit: f32) -> f32 {
        let prior = self.priors[label];
        if self.is_multi_label { prior / (1.0 + prior) } else { prior * unit }
    }
}

/// Works out the probabilities of one text after another.
pub(super) struct LabelTally<'a> {
    table: SparseTable<'a>,
    /// Each label's evidence. Between texts, all are 0.
    pub sums: Vec<f32>,
    /// The label of each of the text's weights. Repeats stay, since removing them costs more than they do.
    labels: Vec<u32>,
    /// For each of `labels`, or 0 for a repeat.
    probabilities: Vec<f32>,
    priors: Vec<f32>,
    spans: Vec<(&'a [u32], f32)>,
    /// Under the softmax, the factor on the prior of a label with no evidence.
    pub unit: f32,
}

impl<'a> LabelTally<'a> {
    pub fn new(table: SparseTable<'a>) -> Self {
        Self {
            table,
            sums: vec![0.0; table.priors.len()],
            labels: Vec::new(),
            probabilities: Vec::new(),
            priors: Vec::new(),
            spans: Vec::new(),
            unit: 1.0,
        }
    }

    /// Starts on a text, and sums its evidence. [`finish`](Self::finish) must follow.
    pub fn add(&mut self, rows: &[u32]) {
        let table = self.table;
        // Finding all rows first lets their cache misses overlap.
        self.spans.clear();
        self.spans.extend(rows.iter().map(|&row| {
            (&table.entries[table.span(row as usize)], STEP * table.factor(row as usize, rows.len()))
        }));
        self.labels.clear();
        for (entries, _) in &self.spans {
            self.labels.extend(entries.iter().map(|entry| entry >> 8));
        }
        let sums = &mut self.sums[..];
        for &(entries, factor) in &self.spans {
            for &entry in entries {
                sums[label_of(entry)] += factor * f32::from(entry as u8);
            }
        }
    }

    /// Turns the evidence into probabilities. The `also` labels are listed even if they have no evidence, which changes
    /// no other label's bits.
    pub fn finish(&mut self, also: impl IntoIterator<Item = u32>) {
        let Self { table, sums, labels, probabilities, priors, .. } = self;
        let with_evidence = labels.len();
        labels.extend(also.into_iter().filter(|&label| sums[label as usize] == 0.0));
        probabilities.resize(labels.len(), 0.0);
        priors.resize(labels.len(), 0.0);
        let sums = &mut sums[..table.priors.len()];
        for ((&label, value), prior) in labels.iter().zip(&mut *probabilities).zip(&mut *priors) {
            *value = std::mem::take(&mut sums[label as usize]);
            *prior = table.priors[label as usize];
        }
        self.unit = vectorised! {
            // A repeat found its evidence taken.
            for (prior, &value) in priors[..with_evidence].iter_mut().zip(&*probabilities) {
                *prior = if value > 0.0 { *prior } else { 0.0 };
            }
            if table.is_multi_label {
                for (value, prior) in probabilities.iter_mut().zip(&*priors) {
                    let odds = prior * lanes::exp(*value);
                    *value = odds / (1.0 + odds);
                }
                return 1.0;
            }
            let top = highest(probabilities);
            let base = lanes::exp(-top);
            for value in probabilities.iter_mut() {
                *value = lanes::exp(*value - top);
            }
            let gain = lanes::sum_over(&probabilities[..with_evidence], &priors[..with_evidence], |value, prior| {
                prior * (value - base)
            });
            let share = 1.0 / (base + gain);
            for (value, prior) in probabilities.iter_mut().zip(&*priors) {
                *value = (*value * prior * share).min(1.0);
            }
            base * share
        };
    }

    /// The listed labels, with their probabilities.
    pub fn found(&self) -> impl Iterator<Item = LabelProbability> {
        let pairs = self.labels.iter().zip(&self.probabilities).filter(|pair| *pair.1 > 0.0);
        pairs.map(|(&label, &probability)| LabelProbability { label, probability })
    }

    /// The probability that a listed label is right, and that it is wrong. Near 1 the first has lost its digits, so under the
    /// softmax the second is the sum of the other labels'.
    pub fn for_and_against(&self, label: u32) -> [f32; 2] {
        let mut own = 0.0;
        let mut others = 0.0;
        let mut unlisted_priors = 1.0;
        for found in self.found() {
            *if found.label == label { &mut own } else { &mut others } += found.probability;
            unlisted_priors -= f64::from(self.table.priors[found.label as usize]);
        }
        match self.table.is_multi_label {
            true => [own, (1.0 - own).max(f32::EPSILON / 4.0)],
            false => [own, others + self.unit * unlisted_priors.max(0.0) as f32],
        }
    }

    /// Puts the `k` likeliest of the listed labels into `best`. Those below `least` may be left out, except the first.
    pub fn likeliest(&self, k: usize, least: f32, best: &mut Vec<LabelProbability>) {
        // Each of k parts has a label as likely as the lowest of the parts' highest, so no lower one is needed.
        let part = self.labels.len() / k.max(1);
        best.clear();
        vectorised! {
            let mut floor = if part == 0 { 0.0 } else { f32::INFINITY };
            for values in self.probabilities.chunks_exact(part.max(1)).take(k.min(k * part)) {
                floor = floor.min(highest(values));
            }
            if least > floor {
                floor = least.min(highest(&self.probabilities));
            }
            floor = floor.max(f32::MIN_POSITIVE);
            for (values, labels) in self.probabilities.chunks(32).zip(self.labels.chunks(32)) {
                if highest(values) >= floor {
                    let reaching = labels.iter().zip(values).filter(|pair| *pair.1 >= floor);
                    best.extend(reaching.map(|(&label, &probability)| LabelProbability { label, probability }));
                }
            }
        };
        keep_likeliest(best, k);
    }
}

/// The highest of values that are not negative. Their bits have the same order, and integers vectorise.
#[inline(always)]
fn highest(values: &[f32]) -> f32 {
    let mut top = 0;
    for value in values {
        top = value.to_bits().max(top);
    }
    f32::from_bits(top)
}
