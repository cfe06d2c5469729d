//! The weights that training starts from.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use rayon::prelude::*;

use super::layout::Layout;
use super::subwords::table_of;
use crate::base::error::Result;
use crate::base::flags::{BUCKETS, FREEZE, INIT, SUBWORDS};
use crate::base::matrix::{Matrix, mean};
use crate::engines::aggregate::{VectorWeights, draws};
use crate::models::{Embeddings, ModelFile};
use crate::text::vocab::{Vocabulary, huffman};

/// The length of a row at the start. From word2vec.c's, a tenth of this, the first steps teach little. A much
/// longer one stays in rare words' vectors as noise.
const STARTING_LENGTH: f32 = 0.25;

/// Random rows, overwritten with those of the checkpoint that is `resumed`, or else with those of `--init`.
pub(crate) fn starting_weights(layout: &Layout, resumed: Option<&ModelFile>) -> Result<VectorWeights> {
    let (dim, seed) = (layout.settings.dim, layout.settings.seed);
    let input = random(layout.input_rows, dim, seed)?;
    let output = Matrix::zeros(layout.job().output_rows(), dim)?;
    let mut weights = VectorWeights { input, output };
    layout.job().position_rows().for_each(|row| weights.input.row_mut(row as usize).fill(1.0));
    if let Some(model) = resumed.map(|file| &file.words).or(layout.init.as_deref()) {
        take_over(&mut weights, model, layout);
        if resumed.is_none() {
            shrink(&mut weights, layout, model.pending_scale());
            if layout.drawn.is_some() {
                start_new_rows_at_the_mean(&mut weights, model, layout);
            }
        }
    }
    if let Some(index) = &layout.documents {
        index.start(&mut weights.input, resumed.and_then(|file| file.documents.as_ref()));
    }
    Ok(weights)
}

/// Most scores of a trained model are far below zero. A new item whose output row started at zero would outrank
/// most others for every basket, and a gentle refresh would not correct that.
fn start_new_rows_at_the_mean(weights: &mut VectorWeights, model: &Embeddings, layout: &Layout) {
    let Some(output) = model.output_vectors().filter(|_| layout.job().negatives.is_some()) else { return };
    let (dim, scale) = (model.dim(), model.pending_scale());
    let means = [model.input_vectors(), output].map(|rows| mean(rows, dim));
    for (row, _) in layout.vocabulary.words.iter().enumerate().filter(|(_, word)| model.index(word).is_none())
    {
        for (matrix, means) in [&mut weights.input, &mut weights.output].into_iter().zip(&means) {
            matrix.row_mut(row).iter_mut().zip(means).for_each(|(value, mean)| *value += scale * mean);
        }
    }
}

/// Multiplies all rows but the position weights by `factor`.
pub(crate) fn shrink(VectorWeights { input, output }: &mut VectorWeights, layout: &Layout, factor: f32) {
    if factor != 1.0 {
        let decaying = (layout.input_rows - layout.job().position_rows().len()) * input.stride();
        for values in [&mut input.padded_mut()[..decaying], output.padded_mut()] {
            values
                .par_chunks_mut(1 << 16)
                .for_each(|values| values.iter_mut().for_each(|value| *value *= factor));
        }
    }
}

/// Takes back a part of what training has changed in the rows of `init`. A word keeps the square root of this corpus's
/// share in its count, so a small corpus can teach a new word all it has and still leave a common one in place.
pub(crate) fn damp(VectorWeights { input, output }: &mut VectorWeights, layout: &Layout) {
    let Some(model) = layout.init.as_deref() else { return };
    let Vocabulary { words, counts, corpus_counts } = &layout.vocabulary;
    let dim = model.dim();
    let (Some(outputs), scale) = (model.output_vectors(), model.pending_scale()) else { return };
    for (row, old) in words.iter().enumerate().filter_map(|(row, word)| Some((row, model.index(word)?))) {
        let kept = (corpus_counts[row] as f32 / counts[row].max(1) as f32).sqrt();
        for (matrix, start) in [(&mut *input, model.input_row(old)), (output, &outputs[old * dim..][..dim])] {
            for (value, start) in matrix.row_mut(row).iter_mut().zip(start) {
                *value = scale * start + kept * (*value - scale * start);
            }
        }
    }
}

/// Rows of small uniform values.
fn random(input_rows: usize, dim: usize, seed: u64) -> Result<Matrix> {
    const ROWS_PER_STREAM: usize = 1024;
    let mut input = Matrix::zeros(input_rows, dim)?;
    let stride = input.stride();
    let range = STARTING_LENGTH * (12.0 / dim as f32).sqrt();
    input.padded_mut().par_chunks_mut(ROWS_PER_STREAM * stride).enumerate().for_each(|(stream, rows)| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(draws::bits(!seed, stream as u64));
        for value in rows.chunks_mut(stride).flat_map(|row| &mut row[..dim]) {
            *value = ((rng.next_u32() >> 8) as f32 / (1 << 24) as f32 - 0.5) * range;
        }
    });
    Ok(input)
}

/// Warnings, where starting from `model` does less than the user will expect.
pub(crate) fn init_warnings(model: &Embeddings, layout: &Layout) -> Vec<String> {
    let Vocabulary { words, corpus_counts, .. } = &layout.vocabulary;
    let settings = &layout.settings;
    let new: Vec<_> =
        words.iter().zip(corpus_counts).filter(|(word, _)| model.index(word).is_none()).collect();
    let new_tokens = new.iter().map(|(_, count)| **count).sum::<u64>();
    let tokens = corpus_counts.iter().sum::<u64>();
    let mut warnings = Vec::new();
    if 2 * new_tokens > tokens {
        warnings.push(format!(
            "{INIT} lacks the words of {}% of the corpus, which start at random",
            100 * new_tokens / tokens
        ));
    }
    if model.has_left_out_training_rows() {
        warnings.push(format!(
            "{INIT} is compressed and has no output rows, so those start anew; to go on as it was trained, give the \
             model that it was made from"
        ));
    }
    if settings.freeze && new.is_empty() && !settings.arch.has_documents() {
        warnings.push(format!("the corpus has no new word, so under {FREEZE} no word's vector changes"));
    }
    if model.subwords.is_some() && settings.ngrams().is_some_and(|ours| table_of(model, ours).is_none()) {
        warnings.push(
            format!("{INIT} has other n-grams, which are left behind; to go on with them, leave out {SUBWORDS} and {BUCKETS}"),
        );
    }
    warnings
}

/// Copies in what `model` has learnt, as far as the layout has rows for it.
fn take_over(weights: &mut VectorWeights, model: &Embeddings, layout: &Layout) {
    let words = &layout.vocabulary.words;
    let job = layout.job();
    let dim = model.dim();
    let mut same_words = words.len() == model.len();
    for (row, old) in words.iter().enumerate().filter_map(|(row, word)| Some((row, model.index(word)?))) {
        weights.input.fill(row, model.input_row(old));
        if let (Some(output), Some(_)) = (model.output_vectors(), job.negatives) {
            weights.output.fill(row, &output[old * dim..][..dim]);
        }
        same_words &= row == old;
    }
    layout.subwords.iter().for_each(|index| index.take_over(&mut weights.input, model, words));
    if let (Some(first), Some(old)) = (job.positions, &model.position_weights)
        && old.len() == job.position_rows().len() * dim
    {
        weights.input.fill(first as usize, old);
    }
    // A node means something only in the tree that it was trained in.
    if let (true, Some(tree), Some(counts), Some(paths)) =
        (same_words, &model.tree, model.counts(), job.paths)
        && huffman::paths(counts) == *paths
    {
        weights.output.fill(job.first_node(), tree);
    }
}
