//! The tables that follow from the word counts: for subsampling, for drawing negatives, and the Huffman tree.

use super::settings::Settings;
use crate::base::flags::SAMPLE;
use crate::engines::aggregate::savings::Savings;
use crate::engines::aggregate::{Job, Negatives};
use crate::text::vocab::huffman;
use crate::text::vocab::lists::Lists;
use crate::text::vocab::sampler::{Sampler, keep_thresholds};

pub(crate) struct SamplingTables {
    corpus_counts: Vec<u64>,
    keep: Vec<u32>,
    sampler: Option<Sampler>,
    paths: Option<Lists>,
    drawn_ids: Option<usize>,
}

impl SamplingTables {
    /// The counts are a [`Vocabulary`](crate::text::vocab::Vocabulary)'s.
    pub fn new(settings: &Settings, counts: &[u64], corpus_counts: &[u64]) -> Self {
        Self {
            corpus_counts: corpus_counts.into(),
            keep: keep_thresholds(corpus_counts, settings.sample),
            sampler: settings.loss.samples().then(|| Sampler::new(corpus_counts, settings.ns_exponent)),
            paths: settings.loss.has_tree().then(|| huffman::paths(counts)),
            drawn_ids: None,
        }
    }

    /// For an epoch of about so many `ids`, which are drawn a batch at a time.
    ///
    /// Negatives follow the counts of all training so far. Drawn from one day's items alone, they would push those
    /// below all the others.
    pub fn for_drawn(settings: &Settings, counts: &[u64], corpus_counts: &[u64], ids: usize) -> Self {
        let sampler = settings.loss.samples().then(|| Sampler::new(counts, settings.ns_exponent));
        Self { sampler, drawn_ids: Some(ids), ..Self::new(settings, counts, corpus_counts) }
    }

    /// Turns subsampling off, with a warning, where it might leave nothing at all to train on.
    pub fn keep_enough(&mut self, settings: &Settings) -> Option<String> {
        const FEWEST_STEPS: f64 = 30.0;
        let is_subsampled = self.keep.iter().any(|&keep| keep < u32::MAX);
        (is_subsampled && self.job(settings, &[]).centres() * f64::from(settings.epochs) < FEWEST_STEPS).then(|| {
            self.keep.fill(u32::MAX);
            format!("subsampling would leave next to nothing of this corpus, so every word is kept, as with {}", SAMPLE.to(0))
        })
    }

    /// A job in which each word is one row, and every row learns.
    pub fn job<'a>(&'a self, settings: &Settings, ids: &'a [u32]) -> Job<'a> {
        Job {
            ids,
            drawn_ids: self.drawn_ids,
            counts: &self.corpus_counts,
            keep: &self.keep,
            cbow: settings.arch.takes_the_mean(),
            window: if settings.has_word_vectors() { settings.window } else { 0 },
            fixed_window: settings.fixed_window,
            negatives: self.sampler.as_ref().map(|sampler| Negatives { sampler, count: settings.negative }),
            paths: self.paths.as_ref(),
            savings: Savings::NONE,
            subwords: None,
            positions: None,
            tags: &[],
            frozen: &[],
            frozen_output: false,
        }
    }
}
