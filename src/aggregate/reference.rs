//! What it means to train on an aggregate, in plain loops. The fast engines are tested against this.

use std::collections::BTreeMap;

use super::sigmoid::sigmoid;
use super::{Aggregate, Engine, INPUTS_PER_STEP, Job, LossSum, Weights, draws};
use crate::error::Result;
use crate::vocab::BREAK;

/// Input rows, each with its share of the vector that they make up together.
pub(super) type Input = Vec<(u32, f32)>;

/// An output row, whether it should score high (1) or low (0), and the chance that it was to be a target.
pub(super) type Target = (usize, f32, f32);

pub(crate) struct Reference<'a> {
    pub job: Job<'a>,
    pub weights: Weights,
}

impl Reference<'_> {
    fn train(&mut self, aggregate: &Aggregate, loss_sum: &mut LossSum) {
        let (job, seed) = (self.job, aggregate.seed);
        let is_kept = |&at: &usize| job.ids[at] != BREAK && draws::is_kept(&job, seed, at);
        let in_sentence = |&at: &usize| job.ids[at] != BREAK;

        for draws::Centre { position: centre, radius, negatives, path } in draws::centres(&job, aggregate) {
            let before = (0..centre).rev().take_while(in_sentence).filter(is_kept).take(radius);
            let after = (centre + 1..job.ids.len()).take_while(in_sentence).filter(is_kept).take(radius);
            let contexts = before.chain(after).map(|at| match job.subwords {
                Some(subwords) => {
                    mean(subwords.get(job.ids[at]).iter().map(|&row| vec![(row, 1.0)]).collect())
                }
                None => vec![(job.ids[at], 1.0)],
            });
            let tags = job.tags[aggregate.tags.clone()].iter().map(|&row| vec![(row, 1.0)]);
            let mut inputs: Vec<Input> = contexts.chain(tags).collect();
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
                loss_sum.loss += self.step(inputs, &targets, aggregate.rate);
            }
            loss_sum.predictions += inputs.len() as u64;
        }
    }

    /// One step of gradient descent on the logistic loss of every input against every target. Returns that
    /// loss. As in word2vec.c, each row of a mean gets the mean's whole gradient, and not just its share.
    pub(super) fn step(&mut self, inputs: &[Input], targets: &[Target], rate: f32) -> f64 {
        let Weights { input, output } = &mut self.weights;
        let vector = |rows: &Input| -> Vec<f32> {
            (0..input.dim())
                .map(|k| rows.iter().map(|&(row, share)| share * input.row(row as usize)[k]).sum())
                .collect()
        };
        let xs: Vec<Vec<f32>> = inputs.iter().map(vector).collect();
        let ts: Vec<Vec<f32>> = targets.iter().map(|&(row, ..)| output.row(row).to_vec()).collect();

        let mut loss = 0.0;
        // The changes are summed apart and applied together, so that small ones are not rounded away.
        let (mut input_changes, mut output_changes) = (BTreeMap::new(), BTreeMap::new());
        let zeros = || vec![0.0; xs[0].len()];
        for (rows, x) in inputs.iter().zip(&xs) {
            for (&(target, label, chance), t) in targets.iter().zip(&ts) {
                let score: f32 = x.iter().zip(t).map(|(x, t)| x * t).sum();
                loss += f64::from((1.0 - 2.0 * label) * score).exp().ln_1p() / f64::from(chance);
                let gradient = rate * (label - sigmoid(score));
                for &(row, _) in rows.iter().filter(|&&(row, _)| !self.job.is_frozen(row)) {
                    add_scaled(input_changes.entry(row as usize).or_insert_with(zeros), gradient, t);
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

fn mean(inputs: Vec<Input>) -> Input {
    let count = inputs.len() as f32;
    inputs.into_iter().flatten().map(|(row, share)| (row, share / count)).collect()
}

fn add_scaled(row: &mut [f32], factor: f32, other: &[f32]) {
    row.iter_mut().zip(other).for_each(|(value, other)| *value += factor * other);
}

impl Engine for Reference<'_> {
    fn batch_size(&self) -> usize {
        1
    }

    fn run(&mut self, batch: &[Aggregate]) -> Result<LossSum> {
        let mut loss_sum = LossSum::default();
        batch.iter().for_each(|aggregate| self.train(aggregate, &mut loss_sum));
        Ok(loss_sum)
    }

    fn weights(&mut self) -> Result<&mut Weights> {
        Ok(&mut self.weights)
    }

    fn finish(self: Box<Self>) -> Result<Weights> {
        Ok(self.weights)
    }
}
