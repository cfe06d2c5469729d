//! What follows from the counts and the settings, and makes a stream of ids a job.

use super::settings::{Method, Settings};
use crate::aggregate::{Job, Negatives, cpu};
use crate::vocab::huffman;
use crate::vocab::lists::Lists;
use crate::vocab::sampler::{Sampler, keep_thresholds};

pub(crate) struct Tables {
    settings: Settings,
    corpus_counts: Vec<u64>,
    keep: Vec<u32>,
    sampler: Option<Sampler>,
    paths: Option<Lists>,
}

impl Tables {
    /// The counts are a [`Vocabulary`](crate::vocab::Vocabulary)'s.
    pub fn new(settings: &Settings, counts: &[u64], corpus_counts: &[u64]) -> Self {
        Self {
            settings: settings.clone(),
            corpus_counts: corpus_counts.into(),
            keep: keep_thresholds(corpus_counts, settings.sample),
            sampler: settings.loss.samples().then(|| Sampler::new(corpus_counts, settings.ns_exponent)),
            paths: settings.loss.has_tree().then(|| huffman::paths(counts)),
        }
    }

    /// A job in which each word is one row, and every row learns.
    pub fn job<'a>(&'a self, ids: &'a [u32]) -> Job<'a> {
        let settings = &self.settings;
        // A document's row is in every window, so unlike a word's it meets a reused set of negatives each time.
        // That costs most where it is the only input. So do common n-grams, at a cost of five points of analogies.
        let reuse = match settings.arch {
            _ if settings.ngrams().is_some() => 1,
            Method::Dbow => 1,
            Method::Dm => 4,
            Method::SkipGram | Method::Cbow => cpu::REUSE,
        };
        Job {
            ids,
            counts: &self.corpus_counts,
            keep: &self.keep,
            cbow: settings.arch.takes_the_mean(),
            window: if settings.has_word_vectors() { settings.window } else { 0 },
            fixed_window: settings.fixed_window,
            negatives: self.sampler.as_ref().map(|sampler| Negatives {
                sampler,
                count: settings.negative,
                reuse,
                together: 1,
            }),
            paths: self.paths.as_ref(),
            thinned_levels: 0,
            pieces: None,
            tags: &[],
            frozen: &[],
            frozen_output: false,
        }
    }
}
