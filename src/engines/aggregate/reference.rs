//! What it means to train on an aggregate, in plain loops. The fast engines are tested against this.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::{Aggregate, Engine, INPUTS_PER_STEP, Job, LossSum, SATURATION, VectorWeights, draws};
use crate::base::error::Result;
use crate::text::vocab::BREAK;

/// An input row's part in a vector.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub row: u32,
    pub share: f32,
    /// The row of position weights that it is multiplied by.
    pub weights: Option<u32>,
}

impl Part {
    pub fn whole(row: u32) -> Self {
        Self { row, share: 1.0, weights: None }
    }
}

/// A vector that is scored against the targets, as the sum of its parts.
pub(super) type InputVector = Vec<Part>;

/// An output row, whether it should score high (1) or low (0), and the chance that it was to be a target.
pub(super) type Target = (usize, f32, f32);

pub(crate) struct Reference<'a> {
    pub job: Job<'a>,
    pub weights: VectorWeights,
}

impl Reference<'_> {
    fn train(&mut self, ids: &[u32], aggregate: &Aggregate, loss_sum: &mut LossSum) {
        let job = Job { ids, ..self.job };
        let seed = aggregate.seed;
        let is_kept = |&at: &usize| job.ids[at] != BREAK && draws::is_kept(&job, seed, at);
        let in_sentence = |&at: &usize| job.ids[at] != BREAK;

        for centre in draws::centres(&job, aggregate) {
            let draws::Centre { position: centre, radius, trains_positions, negatives, path } = centre;
            let before = (0..centre).rev().take_while(in_sentence).filter(is_kept).take(radius);
            let after = (centre + 1..job.ids.len()).take_while(in_sentence).filter(is_kept).take(radius);
            // Each with its place in a whole window, from left to right.
            let neighbours =
                before.zip((0..job.window as usize).rev()).chain(after.zip(job.window as usize..));
            let contexts = neighbours.map(|(at, place)| {
                let rows = job.subwords.map_or(&job.ids[at..=at], |subwords| subwords.get(job.ids[at]));
                let weights = job.positions.map(|first| first + place as u32);
                mean(rows.iter().map(|&row| vec![Part { weights, ..Part::whole(row) }]).collect())
            });
            let tags = job.tags[aggregate.tags.clone()].iter().map(|&row| vec![Part::whole(row)]);
            let mut inputs: Vec<InputVector> = contexts.chain(tags).collect();
            if job.cbow && !inputs.is_empty() {
                inputs = vec![mean(inputs)];
            }

            let word = job.ids[centre];
            let mut targets: Vec<Target> = Vec::from_iter(job.negatives.map(|_| (word as usize, 1.0, 1.0)));
            targets.extend(
                negatives.iter().filter(|&&other| other != word).map(|&other| (other as usize, 0.0, 1.0)),
            );
            for (step, chance) in path {
                targets.push((job.first_node() + (step >> 1) as usize, (1 - (step & 1)) as f32, chance));
            }
            for inputs in inputs.chunks(INPUTS_PER_STEP) {
                loss_sum.loss += self.step(inputs, &targets, aggregate, trains_positions);
            }
            loss_sum.predictions += inputs.len() as u64;
        }
    }

    /// One step of gradient descent on the logistic loss of every input against every target. Returns that
    /// loss. As in word2vec.c, each row of a mean gets the mean's whole gradient, and not just its share.
    pub(super) fn step(
        &mut self,
        inputs: &[InputVector],
        targets: &[Target],
        aggregate: &Aggregate,
        trains_positions: bool,
    ) -> f64 {
        let VectorWeights { input, output } = &mut self.weights;
        let &Aggregate { rate, score_scale, .. } = aggregate;
        let row = |number: u32| input.row(number as usize);
        let weighted = |part: &Part, values: &[f32]| {
            part.weights.map_or(values.to_vec(), |weights| product(values, row(weights)))
        };
        let zeros = || vec![0.0; input.dim()];
        let vector = |parts: &InputVector| {
            let mut sum = zeros();
            parts.iter().for_each(|part| add_scaled(&mut sum, part.share, &weighted(part, row(part.row))));
            sum
        };
        let xs: Vec<Vec<f32>> = inputs.iter().map(vector).collect();
        let ts: Vec<Vec<f32>> = targets.iter().map(|&(row, ..)| output.row(row).to_vec()).collect();

        let mut loss = 0.0;
        // The changes are summed apart and applied together, so that small ones are not rounded away.
        let (mut input_changes, mut output_changes) = (BTreeMap::new(), BTreeMap::new());
        for (parts, x) in inputs.iter().zip(&xs) {
            for (&(target, label, chance), t) in targets.iter().zip(&ts) {
                let score = score_scale * x.iter().zip(t).map(|(x, t)| x * t).sum::<f32>();
                loss += f64::from((1.0 - 2.0 * label) * score).exp().ln_1p() / f64::from(chance);
                let gradient = rate * (label - sigmoid(score));
                for part in parts {
                    if !self.job.is_frozen(part.row) {
                        add_scaled(
                            input_changes.entry(part.row as usize).or_insert_with(zeros),
                            gradient,
                            &weighted(part, t),
                        );
                    }
                    if let Some(weights) = part.weights.filter(|_| trains_positions) {
                        let change = input_changes.entry(weights as usize).or_insert_with(zeros);
                        add_scaled(change, gradient * score_scale * part.share, &product(row(part.row), t));
                    }
                }
                if !self.job.frozen_output {
                    add_scaled(output_changes.entry(target).or_insert_with(zeros), gradient, x);
                }
            }
        }
        input_changes.iter().for_each(|(&row, change)| add_scaled(input.row_mut(row), 1.0, change));
        output_changes.iter().for_each(|(&row, change)| add_scaled(output.row_mut(row), 1.0, change));
        loss
    }
}

fn mean(inputs: Vec<InputVector>) -> InputVector {
    let count = inputs.len() as f32;
    inputs.into_iter().flatten().map(|part| Part { share: part.share / count, ..part }).collect()
}

fn product(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

fn add_scaled(row: &mut [f32], factor: f32, other: &[f32]) {
    row.iter_mut().zip(other).for_each(|(value, other)| *value += factor * other);
}

impl Engine for Reference<'_> {
    fn batch_size(&self) -> usize {
        1
    }

    fn run(&mut self, batch: &[Aggregate]) -> Result<LossSum> {
        self.run_on(self.job.ids, batch)
    }

    fn run_on(&mut self, ids: &[u32], batch: &[Aggregate]) -> Result<LossSum> {
        let mut loss_sum = LossSum::default();
        batch.iter().for_each(|aggregate| self.train(ids, aggregate, &mut loss_sum));
        Ok(loss_sum)
    }

    fn weights(&mut self) -> Result<&mut VectorWeights> {
        Ok(&mut self.weights)
    }

    fn finish(self: Box<Self>) -> Result<VectorWeights> {
        Ok(self.weights)
    }
}

const SIGMOID_STEPS: usize = 1024;

static SIGMOIDS: LazyLock<[f32; SIGMOID_STEPS + 1]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        1.0 / (1.0 + (SATURATION * (1.0 - 2.0 * step as f32 / SIGMOID_STEPS as f32)).exp())
    })
});

/// The sigmoid that the faster formulas are held to. It interpolates in a table, and saturates beyond the table's ends.
pub(super) fn sigmoid(score: f32) -> f32 {
    if score.abs() >= SATURATION {
        return f32::from(score > 0.0);
    }
    let at = (score / SATURATION + 1.0) * (SIGMOID_STEPS / 2) as f32;
    let step = (at as usize).min(SIGMOID_STEPS - 1);
    SIGMOIDS[step] + (at - step as f32) * (SIGMOIDS[step + 1] - SIGMOIDS[step])
}
