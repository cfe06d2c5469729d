//! Improves the counted weights by Adagrad on the cross-entropy.
//!
//! The counts know every example's label, so an example would seem far easier than a new text. Its own part is therefore
//! taken out of the weights while it is scored.

use super::counting::{CountedWeights, KIND_SHARES};
use super::table::{LabelTally, SparseTable, SparseWeights, entry, kind_of, label_of, weight_of};
use crate::base::error::Result;
use crate::base::events::Event;
use crate::base::run::Run;
use crate::base::threads;
use crate::engines::nn::Random;
use crate::tasks::classify::network::lexicon::Lexicon;
use crate::tasks::classify::training::task::EncodedExamples;

/// The learning rates of a word's weight, and of the logarithms of the scales and the priors.
const WEIGHT_RATE: f32 = 0.15;
const LOG_RATE: f32 = 0.2;

/// A label whose probability is this near to the truth changes no weight.
const NEGLIGIBLE: f32 = 1e-3;

/// The scale of words at first: 0.6 for a text of 20 rows.
const FIRST_SCALE: f32 = 2.7;

/// An epoch has about this many steps, and more where they would have over [`LARGEST_BATCH`] examples.
const STEPS: usize = 200;
const LARGEST_BATCH: usize = 4096;

/// The examples that a thread takes at a time.
const PART: usize = 32;

pub(super) struct Learner<'a> {
    examples: &'a EncodedExamples,
    lexicon: &'a Lexicon,
    is_multi_label: bool,
    pub counted: CountedWeights,
    scales: [f32; 3],
    priors: Vec<f32>,
    /// Adagrad's sums of squared gradients: for the weights, the scales, each prior, and all priors together.
    weight_squares: Vec<f32>,
    scale_squares: [f32; 3],
    prior_squares: Vec<f32>,
    shared_squares: f32,
}

/// The gradient of some examples' loss.
#[derive(Default)]
struct Gradient {
    loss: f64,
    /// An entry's place, its slope, and its learning rate.
    weights: Vec<(u32, f32, f32)>,
    scales: [f32; 3],
    /// For multi-label examples: the labels that were listed, and by how much each slope differs from the slope of a label
    /// with no evidence.
    priors: Vec<(u32, f32)>,
}

impl<'a> Learner<'a> {
    /// `counts` has each label's number of examples.
    pub fn new(
        examples: &'a EncodedExamples,
        lexicon: &'a Lexicon,
        counted: CountedWeights,
        counts: &[usize],
        is_multi_label: bool,
    ) -> Self {
        let all = examples.texts.sequences();
        let prior = |&count: &usize| {
            count.max(1) as f32 / if is_multi_label { (all - count + 1) as f32 } else { all as f32 }
        };
        Self {
            examples,
            lexicon,
            is_multi_label,
            scales: KIND_SHARES.map(|share| FIRST_SCALE * share),
            priors: counts.iter().map(prior).collect(),
            weight_squares: vec![0.1; counted.entries.len()],
            scale_squares: [1.0; 3],
            prior_squares: vec![4.0; counts.len()],
            shared_squares: 1.0,
            counted,
        }
    }

    /// A copy of the weights as they are now.
    pub fn weights(&self) -> SparseWeights {
        SparseWeights {
            starts: self.counted.starts.clone().into(),
            entries: self.counted.entries.clone().into(),
            scales: self.scales,
            priors: self.priors.clone(),
        }
    }

    /// Learns from each example once, and returns their mean loss.
    pub fn epoch(&mut self, random: &mut Random, run: &Run) -> Result<f64> {
        let mut order = Vec::from_iter(0..self.examples.texts.sequences());
        random.shuffle(&mut order);
        let mut loss = 0.0;
        let mut done = 0;
        for batch in order.chunks((order.len() / STEPS).clamp(1, LARGEST_BATCH)) {
            run.check_cancelled()?;
            let gradients = threads::map(batch.chunks(PART), |examples| self.gradient(examples));
            self.step(&gradients, batch.len());
            loss += gradients.iter().map(|gradient| gradient.loss).sum::<f64>();
            done += batch.len() as u64;
            run.tell(Event::Progress { words: done, total: order.len() as u64 });
        }
        Ok(loss / order.len() as f64)
    }

    fn table(&self) -> SparseTable<'_> {
        SparseTable {
            lexicon: self.lexicon,
            starts: &self.counted.starts,
            entries: &self.counted.entries,
            scales: self.scales,
            priors: &self.priors,
            is_multi_label: self.is_multi_label,
        }
    }

    fn gradient(&self, examples: &[usize]) -> Gradient {
        let table = self.table();
        let mut tally = LabelTally::new(table);
        let mut slopes = vec![0.0; self.priors.len()];
        let mut gradient = Gradient::default();
        let mut taken_out = Vec::new();
        for &example in examples {
            let rows = self.examples.texts.sequence(example);
            let own = self.examples.labels.sequence(example);
            tally.add(rows);
            for &row in rows {
                let span = table.span(row as usize);
                for label in own.iter().map(|&label| label as usize) {
                    let found =
                        table.entries[span.clone()].binary_search_by_key(&label, |&entry| label_of(entry));
                    let Ok(place) = found.map(|at| span.start + at) else { continue };
                    let part = self.counted.of_one_example[place].min(weight_of(table.entries[place]));
                    let part = part * table.factor(row as usize, rows.len());
                    // A sum of 0 would mean that the label is not listed.
                    tally.sums[label] = (tally.sums[label] - part).max(1e-9);
                    taken_out.push((kind_of(self.lexicon, row as usize), label, part));
                }
            }
            tally.finish(own.iter().copied());
            gradient.loss += loss(&tally, own, self.is_multi_label);

            // Every label of the text's rows is listed, so no slope of an earlier text is read.
            tally.found().for_each(|found| slopes[found.label as usize] = found.probability);
            own.iter().for_each(|&label| slopes[label as usize] -= 1.0);
            for &row in rows {
                let kind = kind_of(self.lexicon, row as usize);
                let span = table.span(row as usize);
                let mut along_weights = 0.0;
                for (&entry, place) in table.entries[span.clone()].iter().zip(span.start as u32..) {
                    let slope = slopes[label_of(entry)];
                    along_weights += slope * weight_of(entry);
                    // A weight that only this example supports has been taken out, and cannot learn from it.
                    if slope > NEGLIGIBLE || slope < -NEGLIGIBLE && self.counted.counts[place as usize] > 1.0
                    {
                        gradient.weights.push((place, slope, WEIGHT_RATE / KIND_SHARES[kind]));
                    }
                }
                gradient.scales[kind] += along_weights * table.factor(row as usize, rows.len());
            }
            taken_out.drain(..).for_each(|(kind, label, part)| gradient.scales[kind] -= slopes[label] * part);
            if self.is_multi_label {
                gradient.priors.extend(tally.found().map(|found| {
                    let label = found.label as usize;
                    (found.label, slopes[label] - table.without_evidence(label, 1.0))
                }));
            }
        }
        gradient
    }

    fn step(&mut self, gradients: &[Gradient], examples: usize) {
        let CountedWeights { entries, weights, .. } = &mut self.counted;
        for &(place, slope, rate) in gradients.iter().flat_map(|gradient| &gradient.weights) {
            let place = place as usize;
            weights[place] -= rate * adagrad(slope, &mut self.weight_squares[place]);
            entries[place] = entry(label_of(entries[place]) as u32, weights[place]);
        }
        for kind in 0..3 {
            let slope = gradients.iter().map(|gradient| gradient.scales[kind]).sum();
            self.scales[kind] *= (-LOG_RATE * adagrad(slope, &mut self.scale_squares[kind])).exp();
        }
        // Under a softmax the priors stay the labels' shares. A sigmoid's must fall, since evidence only adds.
        if self.is_multi_label {
            let table = self.table();
            let labels = 0..self.priors.len();
            let mut slopes =
                Vec::from_iter(labels.map(|label| examples as f32 * table.without_evidence(label, 1.0)));
            for &(label, slope) in gradients.iter().flat_map(|gradient| &gradient.priors) {
                slopes[label as usize] += slope;
            }
            let shared = adagrad(slopes.iter().sum(), &mut self.shared_squares);
            for ((prior, squares), slope) in self.priors.iter_mut().zip(&mut self.prior_squares).zip(slopes) {
                *prior *= (-LOG_RATE * (shared + adagrad(slope, squares))).exp();
            }
        }
    }
}

/// Adds a slope to the sum of `squares`, and returns the step for a learning rate of 1.
fn adagrad(slope: f32, squares: &mut f32) -> f32 {
    *squares += slope * slope;
    slope / squares.sqrt()
}

/// The cross-entropy of a text whose `own` labels are listed. Under sigmoids, labels that are not listed add too little to count.
pub(super) fn loss(tally: &LabelTally, own: &[u32], is_multi_label: bool) -> f64 {
    let mut likelihood = 1.0f64;
    for found in tally.found() {
        if own.contains(&found.label) {
            likelihood *= f64::from(found.probability);
        } else if is_multi_label {
            likelihood *= f64::from(1.0 - found.probability).max(1e-7);
        }
    }
    -likelihood.max(f64::MIN_POSITIVE).ln()
}
