//! Ranks words by how far they moved, given their counts.
//!
//! A rare word's vector is noisy, so its cosine between two models is lower and varies more, though its use is the same.
//! Each cosine is therefore measured from the median of words that are about as common, in units of their spread.

use serde::Serialize;

/// How many neighbours in the order of counts a word is compared with.
const NEIGHBOURS: usize = 400;

/// This many consecutive words share their neighbours.
const GROUP: usize = 50;

/// Between models that are nearly the same, a smaller spread would make much of differences that mean nothing.
const LEAST_SPREAD: f32 = 0.01;

/// A word that two models share, and how well its two vectors agree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change<'a> {
    /// The word.
    pub word: &'a str,
    /// The cosine, corrected to the count at which the two models agree best.
    pub cosine: f32,
    /// The cosine of the word's old vector and its rotated new one.
    pub plain_cosine: f32,
}

/// The cosines of words that are about equally common.
struct Usual {
    median: f32,
    /// The median distance from the median.
    spread: f32,
}

impl Usual {
    fn of(cosines: &[f32]) -> Self {
        let median = median_of(cosines.to_vec());
        let spread = median_of(cosines.iter().map(|cosine| (cosine - median).abs()).collect());
        Self { median, spread: spread.max(LEAST_SPREAD) }
    }
}

/// `words` come commonest first, each with its cosine. The result has the lowest corrected cosine first.
pub(super) fn ranked<'a>(words: impl Iterator<Item = &'a str>, cosines: &[f32]) -> Vec<Change<'a>> {
    let width = NEIGHBOURS.min(cosines.len());
    let groups = Vec::from_iter((0..cosines.len()).step_by(GROUP).map(|first| {
        let start = (first + GROUP / 2).saturating_sub(width / 2).min(cosines.len() - width);
        Usual::of(&cosines[start..][..width])
    }));
    let best_median = groups.iter().map(|usual| usual.median).fold(-1.0, f32::max);
    let least_spread = groups.iter().map(|usual| usual.spread).fold(2.0, f32::min);
    let mut changes = Vec::from_iter(words.zip(cosines).enumerate().map(|(place, (word, &plain_cosine))| {
        let usual = &groups[place / GROUP];
        let cosine = best_median + (plain_cosine - usual.median) * least_spread / usual.spread;
        Change { word, cosine: cosine.clamp(-1.0, 1.0), plain_cosine }
    }));
    changes.sort_by(|a, b| a.cosine.total_cmp(&b.cosine));
    changes
}

fn median_of(mut values: Vec<f32>) -> f32 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f32::total_cmp).1
}
