//! The weights that training starts from.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use rayon::prelude::*;

use super::pieces::{Pieces, table_of};
use super::settings::Settings;
use crate::aggregate::{Job, Weights, draws};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::model::Embeddings;
use crate::vocab::huffman;

/// The length of a row at the start. From word2vec.c's, a tenth of this, the first steps teach little. A much
/// longer one stays in rare words' vectors as noise.
const STARTING_LENGTH: f32 = 0.25;

/// Input rows uniform and small, and output rows at zero.
pub(super) fn random(job: &Job, input_rows: usize, dim: usize, seed: u64) -> Result<Weights> {
    const ROWS_PER_STREAM: usize = 1024;
    let mut input = Matrix::zeros(input_rows, dim)?;
    let (stride, range) = (input.stride(), STARTING_LENGTH * (12.0 / dim as f32).sqrt());
    input.padded_mut().par_chunks_mut(ROWS_PER_STREAM * stride).enumerate().for_each(|(stream, rows)| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(draws::bits(!seed, stream as u64));
        for value in rows.chunks_mut(stride).flat_map(|row| &mut row[..dim]) {
            *value = ((rng.next_u32() >> 8) as f32 / (1 << 24) as f32 - 0.5) * range;
        }
    });
    Ok(Weights { input, output: Matrix::zeros(job.output_rows(), dim)? })
}

/// Warnings, where starting from `model` does less than the user will expect.
pub(super) fn misgivings(
    model: &Embeddings,
    words: &[String],
    corpus_counts: &[u64],
    settings: &Settings,
) -> Vec<String> {
    let new: Vec<_> =
        words.iter().zip(corpus_counts).filter(|(word, _)| model.index(word).is_none()).collect();
    let (new_tokens, tokens) =
        (new.iter().map(|(_, count)| **count).sum::<u64>(), corpus_counts.iter().sum::<u64>());
    let capitalised = |word: &&String| {
        word.get(..1).is_some_and(|first| model.index(&(first.to_uppercase() + &word[1..])).is_some())
    };
    let cased = new.iter().map(|(word, _)| *word).filter(capitalised).count();
    let mut warnings = Vec::new();
    if 2 * new_tokens > tokens {
        warnings.push(format!(
            "--init lacks the words of {}% of the corpus, which start at random",
            100 * new_tokens / tokens
        ));
    }
    if cased > 0 {
        warnings.push(format!(
            "--init has {cased} of the new words with a capital letter; give --keep-case to train those"
        ));
    }
    if settings.freeze && new.is_empty() && !settings.arch.has_documents() {
        warnings.push("the corpus has no new word, so under --freeze no word's vector changes".into());
    }
    if model.subwords().is_some() && settings.ngrams().is_some_and(|ours| table_of(model, ours).is_none()) {
        warnings.push(
            "--init has other n-grams, which are left behind; to go on with them, leave out --subwords and --buckets"
                .into(),
        );
    }
    warnings
}

/// For each of the input `rows`, whether a vector of `model` is made of it.
pub(super) fn frozen(
    model: &Embeddings,
    words: &[String],
    pieces: Option<&Pieces>,
    rows: usize,
) -> Vec<bool> {
    let mut frozen: Vec<_> = words.iter().map(|word| model.index(word).is_some()).collect();
    pieces.into_iter().for_each(|pieces| pieces.freeze(&mut frozen, model));
    frozen.resize(rows, false);
    frozen
}

/// Copies in what `model` has learnt, as far as it applies to `job`.
pub(super) fn take_over(
    weights: &mut Weights,
    model: &Embeddings,
    words: &[String],
    job: &Job,
    pieces: Option<&Pieces>,
) {
    let dim = model.dim();
    let mut same_words = words.len() == model.len();
    for (row, old) in words.iter().enumerate().filter_map(|(row, word)| Some((row, model.index(word)?))) {
        weights.input.row_mut(row).copy_from_slice(&model.vectors()[old * dim..][..dim]);
        if let (Some(output), Some(_)) = (model.output_vectors(), job.negatives) {
            weights.output.row_mut(row).copy_from_slice(&output[old * dim..][..dim]);
        }
        same_words &= row == old;
    }
    pieces.into_iter().for_each(|pieces| pieces.take_over(&mut weights.input, model, words));
    // A node means something only in the tree that it was trained in.
    if let (true, Some(tree), Some(counts), Some(paths)) =
        (same_words, model.tree(), model.counts(), job.paths)
        && huffman::paths(counts) == *paths
    {
        fill(&mut weights.output, job.first_node(), tree);
    }
}

/// Copies packed rows into `matrix`, from row `first` on.
pub(crate) fn fill(matrix: &mut Matrix, first: usize, rows: &[f32]) {
    for (row, values) in (first..).zip(rows.chunks_exact(matrix.dim())) {
        matrix.row_mut(row).copy_from_slice(values);
    }
}
