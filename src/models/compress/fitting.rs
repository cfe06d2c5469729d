//! Chooses the precisions, the words and the n-grams with which a model fits a size.
//!
//! What costs the least quality goes first: the n-grams' bits, the n-grams that matter least, the words' bits, and last
//! the rarest words.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU32, Ordering};

use super::budget::{fixed_size, keep_within};
use super::{CompressionPlan, ScoringRows};
use crate::base::error::{Error, Result, size};
use crate::base::flags::{DIM, MAX_SIZE, PRECISION};
use crate::base::threads;
use crate::engines::algebra::lanes;
use crate::engines::search::codes::Precision;
use crate::models::companions::Companions;
use crate::models::{Embeddings, ModelFile, Stored, Words};

/// Before words lose bits or are left out, n-grams are left out until they have this share of their importance.
const ENOUGH_IMPORTANCE: f64 = 0.9;

/// The n-grams never take more than one part in so many of the file at the words' cost.
const NGRAMS_PART: usize = 3;

/// A row's scale, a vector's length and a bucket's number each take this many bytes.
const NUMBER: usize = 4;

/// Cuts `selection` down until its file takes at most `most` bytes. Only under `may_drop_bits` do its precisions change.
pub(super) fn fit(
    file: &ModelFile,
    mut selection: CompressionPlan,
    most: u64,
    may_drop_bits: bool,
) -> Result<CompressionPlan> {
    let model = &file.words;
    let limit = usize::try_from(most).unwrap_or(usize::MAX);
    let ngram_bytes = |selection: &CompressionPlan| selection.ngram_precision.bytes(model.dim) + 2 * NUMBER;
    // A model of documents keeps every word, so its words count as fixed.
    let always = if file.documents.is_some() { selection.words.len() } else { 1 };
    let fixed_under = |selection: &CompressionPlan| {
        let least =
            CompressionPlan { words: selection.words[..always].to_vec(), ngrams: Vec::new(), ..*selection };
        fixed_size(|place| file.build(&least)?.write(place))
    };
    if let Some(counts) = model.counts() {
        selection.words[always..].sort_by_key(|&row| Reverse(counts[row]));
    }
    let mut fixed = fixed_under(&selection)?;
    let mut sizes = sizes_of_words(file, &selection, always);
    let room = limit.checked_sub(fixed + sizes[sizes.len() - 1]);

    if room.is_none_or(|room| room < selection.ngrams.len() * ngram_bytes(&selection)) {
        if may_drop_bits {
            selection.ngram_precision = Precision::Int4;
        }
        let importance = importance_of_ngrams(model);
        let reserved = (enough_ngrams(&importance) * ngram_bytes(&selection)).min(limit / NGRAMS_PART);
        if may_drop_bits && room.is_none_or(|room| room < reserved) {
            selection.precision = Precision::Int4;
            fixed = fixed_under(&selection)?;
            sizes = sizes_of_words(file, &selection, always);
        }
        let budget =
            limit.checked_sub(fixed).ok_or_else(|| too_small(file, most, fixed, selection.precision))?;
        let more_words = sizes.partition_point(|&size| size <= budget.saturating_sub(reserved)) - 1;
        selection.words.truncate(always + more_words);

        let mut is_kept = vec![false; importance.len()];
        let bytes = ngram_bytes(&selection);
        keep_within(&mut is_kept, budget - sizes[more_words], &importance, |_| bytes, |_| std::iter::empty());
        selection.ngrams.retain(|&row| is_kept[row]);
    }
    selection.words.sort_unstable();
    Ok(selection)
}

fn too_small(file: &ModelFile, most: u64, fixed: usize, precision: Precision) -> Error {
    let kept = if file.documents.is_some() { "with all its documents" } else { "with a single word" };
    let remedy = match precision {
        _ if file.documents.is_none() => String::new(),
        Precision::Int4 => format!(", or train it with a lower {DIM}"),
        _ => format!(", or leave out {PRECISION}"),
    };
    Error::setting(format!(
        "{MAX_SIZE} is {}, and {kept} the model takes {} at {precision}; allow {fixed} bytes or more{remedy}",
        size(most.into()),
        size(fixed as u128)
    ))
}

/// Entry `n` is what the file grows by with `n` more of the selection's words, after the first `always`.
fn sizes_of_words(file: &ModelFile, selection: &CompressionPlan, always: usize) -> Vec<usize> {
    let model = &file.words;
    let ScoringRows { output, finishing } = file.scoring_rows();
    let matrices = 1 + usize::from(output.is_some()) + usize::from(finishing.is_some());
    let count = if model.counts.is_some() { size_of::<u64>() } else { 0 };
    let companions = model.companions.as_ref().map_or(0, Companions::bytes_per_item);
    let per_word = matrices * (selection.precision.bytes(model.dim) + NUMBER) + NUMBER + count + companions;
    let mut text = 0;
    let more = (1..).zip(&selection.words[always..]).map(|(more, &row)| {
        text += model.words.get(row).len();
        more * per_word + Words::file_bytes(always + more, text) - Words::file_bytes(always, 0)
    });
    [0].into_iter().chain(more).collect()
}

/// For each n-gram's row, how much the vectors of unseen words would change without it: its squared length, times the
/// number of known words that have it. Misspelt and inflected words share their n-grams with those.
fn importance_of_ngrams(model: &Embeddings) -> Vec<f32> {
    const WORDS_PER_PART: usize = 4096;
    let Some(table) = &model.subwords else { return Vec::new() };
    let buckets = &*table.buckets;
    let uses = Vec::from_iter(buckets.iter().map(|_| AtomicU32::new(0)));
    threads::map((0..model.len()).step_by(WORDS_PER_PART), |first| {
        let words = (first..model.len().min(first + WORDS_PER_PART)).map(|row| model.words.get(row));
        for bucket in words.flat_map(|word| table.ngrams.of(word.as_bytes())) {
            if let Ok(row) = buckets.binary_search(&bucket) {
                uses[row].fetch_add(1, Ordering::Relaxed);
            }
        }
    });
    let mut values = vec![0.0; model.dim];
    let importance = uses.into_iter().enumerate().map(|(row, uses)| {
        table.rows.copy_row(row, &mut values);
        model.finishing.iter().for_each(|finishing| finishing.apply(&mut values, None));
        uses.into_inner() as f32 * lanes::dot(&values, &values)
    });
    importance.collect()
}

/// The fewest n-grams that have [`ENOUGH_IMPORTANCE`].
fn enough_ngrams(importance: &[f32]) -> usize {
    let mut sorted = importance.to_vec();
    sorted.sort_unstable_by(|a, b| b.total_cmp(a));
    let mut lacking = ENOUGH_IMPORTANCE * sorted.iter().copied().map(f64::from).sum::<f64>();
    let needed = sorted.into_iter().take_while(|&importance| {
        let is_needed = lacking > 0.0;
        lacking -= f64::from(importance);
        is_needed
    });
    needed.count()
}
