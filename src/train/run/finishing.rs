//! From weights to a model.
//!
//! A word's vector is its input row plus a share of its output row, less all or a part of the mean of all words' vectors. That mean
//! is a direction that all rows share, which adds to every cosine and says nothing about any word.

use std::ops::Range;

use rayon::prelude::*;

use crate::base::array::Floats;
use crate::base::error::Result;
use crate::base::matrix::{Matrix, mean};
use crate::models::lookup::finishing::{Factors, Finishing};
use crate::models::lookup::subwords::Subwords;
use crate::models::{DocumentVectors, Embeddings, Metadata, ModelFile, Words};
use crate::text::vocab::Vocabulary;
use crate::train::setup::layout::Layout;
use crate::train::setup::settings::ModeDefaults;

/// What makes a model a checkpoint.
pub(crate) struct Unfinished {
    pub progress: serde_json::Value,
    /// The weight decay so far, which the rows have not been multiplied by.
    pub scale: f32,
}

/// The model of these packed weights, which shares their memory.
pub(crate) fn model_of(
    layout: &Layout,
    input: Floats,
    output: Floats,
    unfinished: Option<Unfinished>,
) -> Result<ModelFile> {
    let Vocabulary { words, counts, corpus_counts } = &layout.vocabulary;
    let job = layout.job();
    let dim = layout.settings.dim;
    let rows = |of: &Floats, rows: Range<usize>| of.slice(rows.start * dim..rows.end * dim);
    let own = rows(&input, 0..words.len());
    let word_outputs = job.negatives.map(|_| rows(&output, 0..words.len()));
    let scale = unfinished.as_ref().map_or(1.0, |unfinished| unfinished.scale);
    let trained = match &layout.subwords {
        Some(index) => vectors(layout, |word, row| match layout.kept_from_init(word) {
            // The mean of its rows would match only within rounding.
            Some((model, old)) => {
                let factor = model.pending_scale();
                row.iter_mut().zip(model.input_row(old)).for_each(|(value, old)| *value = factor * old);
            }
            None => index.average(word, &input, row),
        })?,
        None => own.clone(),
    };
    let finishing = finishing(layout, trained.clone(), word_outputs.as_deref(), scale);
    let finished = |finishing: &Finishing| {
        vectors(layout, |word, row| {
            match layout.kept_from_init(word).filter(|_| !layout.settings.raw_vectors) {
                Some((model, old)) => row.copy_from_slice(&model.row(old)),
                None => {
                    row.copy_from_slice(&trained[word * dim..][..dim]);
                    finishing.apply(row, word_outputs.as_ref().map(|rows| &rows[word * dim..][..dim]));
                }
            }
        })
    };
    let vectors = finishing.as_ref().map_or(Ok(trained.clone()), finished)?;

    let subwords = layout.subwords.as_ref().map(|index| Subwords {
        ngrams: index.ngrams,
        buckets: index.buckets.clone().into(),
        rows: rows(&input, words.len()..words.len() + index.buckets.len()).into(),
        own: unfinished.is_some().then_some(own),
    });
    let table = |names: &Words, range: &Range<usize>| {
        Embeddings::from_table(names.clone(), rows(&input, range.clone()), dim)
    };
    let documents = layout.documents.as_ref().map(|index| {
        Ok(DocumentVectors {
            documents: table(&index.ids, &index.document_rows)?,
            labels: index.labels.as_ref().map(|names| table(names, &index.label_rows)).transpose()?,
            corpus_counts: corpus_counts.clone().into(),
            word_vectors: layout.settings.has_word_vectors(),
        })
    });
    let words = Embeddings {
        counts: Some(counts.clone().into()),
        metadata: Metadata {
            progress: unfinished.map(|unfinished| unfinished.progress),
            ..layout.metadata.clone()
        },
        output: word_outputs.map(Into::into),
        tree: job.paths.map(|_| rows(&output, job.first_node()..job.output_rows())),
        subwords,
        finishing,
        position_weights: job.positions.map(|first| rows(&input, first as usize..layout.input_rows)),
        phrases: layout.phrases.clone(),
        ..Embeddings::from_table(Words::new(words)?, vectors, dim)?
    };
    Ok(ModelFile { words, documents: documents.transpose()? })
}

/// How these rows become vectors, unless they are the vectors.
fn finishing(layout: &Layout, input: Floats, output: Option<&[f32]>, scale: f32) -> Option<Finishing> {
    let settings = &layout.settings;
    let dim = layout.settings.dim;
    let (output_share, means) = match layout.init.as_ref().and_then(|model| model.finishing.as_ref()) {
        _ if settings.raw_vectors && scale == 1.0 => return None,
        _ if settings.raw_vectors => (0.0, vec![0.0; 2 * dim].into()),
        // New vectors must be comparable with those that are kept.
        Some(inherited) => (inherited.factors.output_share, inherited.means.clone()),
        None => {
            let (input, output) = rayon::join(|| mean(&input, dim), || mean(output.unwrap_or_default(), dim));
            let ModeDefaults { output_share, centring, .. } = settings.tuning();
            let means = input.iter().chain(&output).map(|mean| centring * scale * mean);
            (output_share, Vec::from_iter(means).into())
        }
    };
    Some(Finishing { factors: Factors { output_share, scale }, input: input.into(), means })
}

/// A row for each word, which `fill` is given as zeros.
fn vectors(layout: &Layout, fill: impl Fn(usize, &mut [f32]) + Sync) -> Result<Floats> {
    let dim = layout.settings.dim;
    let mut rows = Matrix::zeros(layout.vocabulary.words.len(), dim)?;
    let stride = rows.stride();
    rows.padded_mut().par_chunks_mut(stride).enumerate().for_each(|(word, row)| fill(word, &mut row[..dim]));
    Ok(rows.pack())
}
