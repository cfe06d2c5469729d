//! The features of the linear classifier, and what their counts say about the labels.

use crate::engines::algebra::lanes;
use crate::engines::nn::Ids;
use crate::tasks::classify::network::architecture::NetworkShape;
use crate::tasks::classify::network::lexicon::{FIRST, Lexicon};
use crate::tasks::classify::training::task::EncodedExamples;

/// A feature's shares of the labels are smoothed by this many texts of average labels: for its information, and for naive
/// Bayes.
const INFORMATION_SMOOTHING: f32 = 1.5;
const BAYES_SMOOTHING: f32 = 2.0;

/// A word's n-grams repeat each other, so naive Bayes counts each as this share of a word.
const BAYES_NGRAM: f32 = 0.2;

/// A text's features are its rows of the table, and the n-grams of each of its words. Each is numbered by its row.
pub(super) struct Features<'a> {
    pub lexicon: &'a Lexicon,
    /// The rows of each word's n-grams.
    ngrams: Ids,
}

impl<'a> Features<'a> {
    pub fn new(lexicon: &'a Lexicon, shape: &NetworkShape) -> Self {
        Self { lexicon, ngrams: lexicon.ngrams_of_words(shape) }
    }

    /// Puts the features of a text into `all`. An n-gram comes once for each word that has it.
    pub fn list(&self, text: &[u32], all: &mut Vec<u32>) {
        all.clear();
        all.extend_from_slice(text);
        for word in text.iter().filter_map(|&row| (row as usize).checked_sub(self.lexicon.first_word())) {
            all.extend_from_slice(self.ngrams.sequence(word));
        }
    }

    /// Adds the weights of each word's n-grams to the word's own, so that a known word costs one row in prediction.
    pub fn fold(&self, weights: &mut [f32]) {
        let width = weights.len() / self.lexicon.rows();
        let (before, words) = weights.split_at_mut(self.lexicon.first_word() * width);
        lanes::vectorised! {
            for (word, ngrams) in words.chunks_exact_mut(width).zip(self.ngrams.iter()) {
                lanes::add_rows(before, ngrams, word);
            }
        }
    }
}

/// What the training texts say about each feature.
pub(super) struct Statistics {
    /// The inverse document frequency.
    pub rarity: Vec<f32>,
    /// How far the labels of the feature's texts are from those of all texts: the Kullback-Leibler divergence. It is
    /// 0 for what is unknown, and for a pair or an n-gram that only one text has.
    pub information: Vec<f32>,
    /// Naive Bayes, as a folded table: how much likelier a feature makes each label, as a logarithm.
    pub bayes: Vec<f32>,
}

impl Statistics {
    pub fn new(features: &Features, examples: &EncodedExamples, labels: usize) -> Self {
        let lexicon = features.lexicon;
        let mut counts = count_texts(features, examples, labels);
        let mut totals = vec![0.0; labels];
        for row in counts.chunks_exact(labels) {
            totals.iter_mut().zip(row).for_each(|(total, &count)| *total += f64::from(count));
        }
        let all: f64 = totals.iter().sum();
        let shares = Vec::from_iter(totals.iter().map(|total| (total.max(1.0) / all) as f32));

        let mut rarity = Vec::with_capacity(lexicon.rows());
        let mut information = vec![0.0; lexicon.rows()];
        for (row, counts) in counts.chunks_exact_mut(labels).enumerate() {
            let texts = lanes::sum(counts);
            rarity.push(1.0 + ((examples.texts.sequences() + 1) as f32 / (texts + 1.0)).ln());
            if row < FIRST as usize || row < lexicon.first_word() && texts < 2.0 {
                counts.fill(0.0);
                continue;
            }
            let weight = if lexicon.rows_of_ngrams().contains(&row) { BAYES_NGRAM } else { 1.0 };
            let terms = |count: f32, share: f32| {
                let ratio = |smoothing: f32| (count / share + smoothing) / (texts + smoothing);
                let informed = ratio(INFORMATION_SMOOTHING);
                (informed * informed.ln(), weight * ratio(BAYES_SMOOTHING).ln())
            };
            let when_absent = terms(0.0, 1.0);
            let mut divergence = 0.0;
            for (count, &share) in counts.iter_mut().zip(&shares) {
                let (term, bayes) = if *count == 0.0 { when_absent } else { terms(*count, share) };
                divergence += share * term;
                *count = bayes;
            }
            information[row] = divergence.max(0.0);
        }
        features.fold(&mut counts);
        Self { rarity, information, bayes: counts }
    }
}

/// For each feature, how many texts of each label have it.
fn count_texts(features: &Features, examples: &EncodedExamples, labels: usize) -> Vec<f32> {
    let rows = features.lexicon.rows();
    let mut counts = vec![0.0; rows * labels];
    let mut last_text = vec![u32::MAX; rows];
    let mut all = Vec::new();
    for ((text, &label), number) in examples.texts.iter().zip(examples.labels.all()).zip(0..) {
        features.list(text, &mut all);
        for row in all.iter().map(|&row| row as usize) {
            let is_new = std::mem::replace(&mut last_text[row], number) != number;
            counts[row * labels + label as usize] += f32::from(is_new);
        }
    }
    counts
}
