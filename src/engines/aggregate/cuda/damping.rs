//! How much of each row's updates to apply while thousands of blocks run.
//!
//! All blocks that hold a row work out their update from the same old value, so a common row would
//! overshoot by their number. Where more than [`HOLDERS`] are expected, updates are scaled down to add up to
//! that many. A row's *load* is how often one block is expected to hold it at any moment, and its *capacity*,
//! `HOLDERS / load`, is how many other blocks may run before that begins. Kernels are given the capacities, and
//! with each launch the number of blocks.

use crate::engines::aggregate::{Job, draws};

const HOLDERS: f32 = 16.0;

/// The inputs of an average window of 5, at which [`HOLDERS`] was chosen.
const USUAL_INPUTS: f32 = 6.0;

/// The capacity of a row that is never written.
pub(super) const FROZEN: f32 = 0.0;

/// Finite, so that a kernel can multiply it by anything.
pub(super) fn capacity(load: f32) -> f32 {
    (HOLDERS / load).min(f32::MAX)
}

/// What a kernel multiplies capacities by while `blocks` run. A block is in nobody's way when it is alone.
pub(super) fn per_block(blocks: u32) -> f32 {
    (1.0 / (blocks - 1) as f32).min(f32::MAX)
}

/// The capacity of every row.
pub(super) struct Capacities {
    pub input: Vec<f32>,
    pub output: Vec<f32>,
}

impl Capacities {
    pub fn new(job: &Job, input_rows: usize, ring: bool) -> Self {
        let (shares, inputs) = centres(job);
        // The ring holds a whole window. Otherwise skip-gram holds an input for one score and while its
        // update is under way, and CBOW holds all of them for a part of the step.
        let held = match (ring, job.cbow) {
            (true, _) => (2 * job.window + 1) as f32,
            (false, false) => USUAL_INPUTS / 2.0,
            (false, true) => inputs.max(USUAL_INPUTS) / 2.0,
        };
        // In skip-gram a target's update is the sum of one for each input.
        let weight = if job.cbow { 1.0 } else { (inputs / USUAL_INPUTS).max(1.0) };

        let mut input = vec![0.0; input_rows];
        let mut output = vec![0.0; job.output_rows()];
        for (word, share) in (0..).zip(shares) {
            for &row in job.subwords.map_or(&[word][..], |subwords| subwords.get(word)) {
                input[row as usize] += held * share;
            }
            if let Some(negatives) = job.negatives {
                let drawn = negatives.count as f32 * negatives.sampler.shares[word as usize];
                output[word as usize] = weight * (share + drawn);
            }
            for (level, &step) in job.paths.map_or(&[][..], |paths| paths.get(word)).iter().enumerate() {
                let chance = draws::chance_of_level(job.savings.thinned_levels, level);
                output[job.first_node() + (step >> 1) as usize] += weight * share * chance;
            }
        }
        for (row, load) in (0..).zip(&mut input) {
            *load = if job.is_frozen(row) { FROZEN } else { capacity(*load) };
        }
        for load in &mut output {
            *load = if job.frozen_output { FROZEN } else { capacity(*load) };
        }
        Self { input, output }
    }
}

/// Each word's share of the centres, and about how many words a centre's window has.
fn centres(job: &Job) -> (Vec<f32>, f32) {
    let total = job.centres().max(1.0);
    let window = f64::from(job.window);
    let both_sides = if job.fixed_window { 2.0 * window } else { window + 1.0 };
    (
        job.kept_counts().map(|kept| (kept / total) as f32).collect(),
        both_sides.min(job.centres_per_sentence()) as f32,
    )
}
