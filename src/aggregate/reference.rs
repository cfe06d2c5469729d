//! What it means to train on an aggregate, in plain loops. The fast engines are tested against this.

use std::collections::BTreeMap;

use super::sigmoid::sigmoid;
use super::{Aggregate, Engine, INPUTS_PER_STEP, Job, RowNumbers, Tally, Weights, draws};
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
    fn train(&mut self, aggregate: &Aggregate, tally: &mut Tally) {
        let (job, seed) = (self.job, aggregate.seed);
        let is_kept = |&at: &usize| job.ids[at] != BREAK && draws::is_kept(&job, seed, at);
        let in_sentence = |&at: &usize| job.ids[at] != BREAK;

        let centres: Vec<usize> = aggregate.span.clone().filter(is_kept).collect();
        for (number, &centre) in centres.iter().enumerate() {
            let turn = number / job.centres_per_turn();
            let reach = draws::reach(&job, seed, centres[turn * job.centres_per_turn()]);
            let before = (0..centre).rev().take_while(in_sentence).filter(is_kept).take(reach);
            let after = (centre + 1..job.ids.len()).take_while(in_sentence).filter(is_kept).take(reach);
            let contexts = before.chain(after).map(|at| match job.pieces {
                Some(pieces) => mean(pieces.get(job.ids[at]).iter().map(|&row| vec![(row, 1.0)]).collect()),
                None => vec![(job.ids[at], 1.0)],
            });
            let tags = job.tags[aggregate.tags.clone()].iter().map(|&row| vec![(row, 1.0)]);
            let mut inputs: Vec<Input> = contexts.chain(tags).collect();
            if job.cbow && !inputs.is_empty() {
                inputs = vec![mean(inputs)];
            }

            let word = job.ids[centre];
            let mut targets: Vec<Target> = Vec::new();
            if let Some(settings) = job.negatives {
                let set = draws::negative_set(draws::live_sets(&job), settings.reuse, turn as u32);
                let drawn = draws::negatives(settings, aggregate, set..set + 1);
                let negatives = drawn.map(|bits| settings.sampler.word(bits)).filter(|&other| other != word);
                targets.push((word as usize, 1.0, 1.0));
                targets.extend(negatives.map(|other| (other as usize, 0.0, 1.0)));
            }
            if let Some(paths) = job.paths {
                let thinned = draws::thinned_levels(&job, aggregate);
                let skipped = draws::skipped_levels(thinned, seed, centre);
                for (level, &step) in paths.get(word).iter().enumerate().skip(skipped) {
                    let (row, label) = (job.first_node() + (step >> 1) as usize, (1 - (step & 1)) as f32);
                    targets.push((row, label, draws::chance_of_level(thinned, level)));
                }
            }
            for inputs in inputs.chunks(INPUTS_PER_STEP) {
                tally.loss += self.step(inputs, &targets, aggregate.rate);
            }
            tally.predictions += inputs.len() as u64;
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

    fn run(&mut self, batch: &[Aggregate]) -> Result<Tally> {
        let mut tally = Tally::default();
        batch.iter().for_each(|aggregate| self.train(aggregate, &mut tally));
        Ok(tally)
    }

    fn weights(&mut self) -> Result<&Weights> {
        Ok(&self.weights)
    }

    fn edit(&mut self, edit: &mut dyn FnMut(&mut Weights) -> Result<RowNumbers>) -> Result<()> {
        edit(&mut self.weights).map(drop)
    }

    fn finish(self: Box<Self>) -> Result<Weights> {
        Ok(self.weights)
    }
}

#[test]
fn the_step_follows_the_finite_differences_of_its_loss() {
    super::cases::for_each(2, |case| {
        let case = super::cases::Case {
            dim: 7,
            words: 40,
            ids: vec![0],
            frozen: false,
            frozen_output: false,
            ..case
        };
        case.run(0.0, |job, weights| {
            // A repeated input and target, and a mean of two rows.
            let inputs = [vec![(0, 1.0)], vec![(0, 1.0)], vec![(1, 0.5), (2, 0.5)]];
            let targets = [(0, 1.0, 1.0), (1, 0.0, 1.0), (1, 0.0, 1.0)];
            fn value(weights: &mut Weights, output: bool, row: usize) -> &mut f32 {
                &mut (if output { &mut weights.output } else { &mut weights.input }).row_mut(row)[3]
            }
            let mut stepped = Reference { job, weights: case.start() };
            stepped.step(&inputs, &targets, 1.0);
            for (output, row, share) in [(false, 0, 1.0), (false, 2, 0.5), (true, 0, 1.0), (true, 1, 1.0)] {
                let loss_at = |offset: f32| {
                    let mut moved = Reference { job, weights: case.start() };
                    *value(&mut moved.weights, output, row) += offset;
                    moved.step(&inputs, &targets, 0.0) as f32
                };
                let slope = (loss_at(0.01) - loss_at(-0.01)) / 0.02;
                let change =
                    *value(&mut stepped.weights, output, row) - *value(&mut case.start(), output, row);
                assert!((share * change + slope).abs() < 1e-3, "a change of {change} on a slope of {slope}");
            }
            Box::new(Reference { job, weights })
        });
    });
}
