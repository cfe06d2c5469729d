//! The words that tie two models together.

use super::AlignOptions;
use crate::base::error::{Error, Result};
use crate::base::flags::{PAIRS, TOP_WORDS};
use crate::models::Embeddings;

/// Rarer words add more noise than they tell.
const SHARED_WORDS: usize = 5000;

/// One word's rows in the two models.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RowPair {
    pub old: usize,
    pub new: usize,
}

/// The rows that the rotation is fitted to, and any warning.
pub(super) fn choose(
    old: &Embeddings,
    new: &Embeddings,
    options: &AlignOptions,
) -> Result<(Vec<RowPair>, Vec<String>)> {
    let mut warnings = Vec::new();
    let mut anchors = match &options.pairs {
        None => shared(old, new),
        Some(pairs) => {
            warnings.extend_from_slice(pairs.warnings());
            let forward = listed(old, new, pairs.iter());
            let backward = listed(old, new, pairs.iter().map(|(first, second)| (second, first)));
            if backward.len() > forward.len() + forward.len() / 2 {
                warnings.push("the pairs have the new model's word first, and were read that way".into());
                backward
            } else {
                forward
            }
        }
    };
    // Fewer words than dimensions leave some directions free, in which the other words would land at random.
    let needed = new.dim().min(new.norms.iter().filter(|&&norm| norm > 0.0).count()).max(1);
    let found = anchors.len();
    let need = format!("a rotation of {} dimensions needs at least {needed}", new.dim());
    if found < needed {
        return Err(Error::input(match &options.pairs {
            None => format!(
                "the models share {found} words, and {need}; give {PAIRS} with words that mean the same, or train \
                 both with fewer dimensions"
            ),
            Some(pairs) => format!(
                "the models have both words of {found} of the {} pairs, and {need}; give more pairs of common words",
                pairs.iter().len()
            ),
        }));
    }
    let default = if options.pairs.is_some() { usize::MAX } else { SHARED_WORDS.max(4 * new.dim()) };
    let most = options.top_words.unwrap_or(default);
    if most < needed {
        return Err(Error::setting(format!("{TOP_WORDS} is {most}, and {need}; give more, or leave it out")));
    }
    anchors.truncate(most);
    Ok((anchors, warnings))
}

/// The words that have one spelling in both models, the commonest first.
pub(super) fn shared(old: &Embeddings, new: &Embeddings) -> Vec<RowPair> {
    let find = old.words.finder();
    let rows = new.words().enumerate().filter_map(|(new, word)| Some(RowPair { old: find(word)?, new }));
    commonest_first(old, new, rows.collect())
}

fn listed<'a>(
    old: &Embeddings,
    new: &Embeddings,
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> Vec<RowPair> {
    let rows = pairs.filter_map(|words| Some(RowPair { old: old.find(words.0)?, new: new.find(words.1)? }));
    commonest_first(old, new, rows.collect())
}

/// Leaves out repeats and vectors of zeros. The noise in a vector falls as one over its word's count, so the two models'
/// noise together sets the order.
fn commonest_first(old: &Embeddings, new: &Embeddings, mut rows: Vec<RowPair>) -> Vec<RowPair> {
    let noise = match (old.counts(), new.counts()) {
        (Some(old), Some(new)) => {
            &(move |rows: RowPair| 1.0 / (old[rows.old] as f64 + 1.0) + 1.0 / (new[rows.new] as f64 + 1.0))
                as &dyn Fn(RowPair) -> f64
        }
        // By Zipf's law, one over a word's count grows as its row does.
        _ => &|rows: RowPair| (rows.old + rows.new) as f64,
    };
    rows.retain(|rows| old.norms[rows.old] > 0.0 && new.norms[rows.new] > 0.0);
    rows.sort_by_cached_key(|&rows| (noise(rows).to_bits(), rows));
    rows.dedup();
    rows
}
