//! The highest learning rate that a corpus bears.
//!
//! A step computes all its updates from the same rows, so those to one row add up. In text that is harmless. But where
//! one word is most of a corpus, it fills both the window and the set of negatives, and the same two rows meet a hundred
//! times in a step. They then overshoot, further each time.

use super::settings::HIGHEST_DEFAULT_LR;
use crate::base::flags::{NEGATIVE, SAMPLE, WINDOW};
use crate::engines::aggregate::savings::MAX_GROUP;
use crate::engines::aggregate::{INPUTS_PER_STEP, Job, Negatives};
use crate::text::vocab::lists::Lists;

/// The largest product of the rate and the number of times that two rows meet in a step. Runs diverge from about 0.7 on.
const LIMIT: f64 = 0.4;

/// The rate to train at in place of `lr`, with a warning if that is much lower. A rate above every default is the
/// user's own choice, and is lowered only as much as the highest default would be.
pub(crate) fn stable_rate(job: &Job, lr: f64) -> (f64, Option<String>) {
    // The commonest word's share of the centres, and of the negatives.
    let share = job.kept_counts().fold(0.0, f64::max) / job.centres().max(1.0);
    let drawn = |with: Negatives| {
        f64::from(with.count) * f64::from(with.sampler.shares.iter().copied().fold(0.0, f32::max))
    };
    let inputs = (2.0 * f64::from(job.window)).min(job.centres_per_sentence());
    // In CBOW the inputs move by their number, and the targets only by the inputs' mean.
    let as_input =
        if job.cbow { (share * inputs).sqrt() } else { share * inputs.min(INPUTS_PER_STEP as f64) };
    // Words with n-grams are written back only as they leave the window, so the delay grows with its width too.
    let as_input =
        as_input.max(job.subwords.map_or(0.0, |rows| overlap(job, rows)) * inputs * (inputs / 10.0).max(1.0));
    // The tree's root and one of its children are targets in every step.
    let as_target = job.negatives.map_or(0.0, |with| MAX_GROUP as f64 * (share + drawn(with)))
        + job.paths.map_or(0.0, |_| 2.0);
    let factor = (LIMIT / (as_input.max(1.0) * as_target * lr.min(HIGHEST_DEFAULT_LR))).min(1.0);
    let warning = (factor < 0.25).then(|| {
        format!(
            "the tokens that are trained on are so alike (one word is {:.0}% of them) that the learning rate is \
             lowered to {:.1e} to keep training stable; a lower {SAMPLE}, {WINDOW} or {NEGATIVE} would allow a higher one", 100.0 * share, lr * factor)
    });
    (lr * factor, warning)
}

/// The share of their input rows that two kept tokens have in common, on average.
fn overlap(job: &Job, rows: &Lists) -> f64 {
    let centres = job.centres().max(1.0);
    let row_count = rows.items.iter().max().map_or(0, |&last| last as usize + 1);
    let words = || (0..).zip(job.kept_counts()).map(|(word, kept)| (rows.get(word), kept / centres));
    // For each row, the share of the tokens that have it.
    let mut shares = vec![0.0; row_count];
    words().for_each(|(own, share)| own.iter().for_each(|&row| shares[row as usize] += share));
    words()
        .map(|(own, share)| {
            share * own.iter().map(|&row| shares[row as usize]).sum::<f64>() / own.len() as f64
        })
        .sum()
}
