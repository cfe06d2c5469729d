//! The words that speak for a label. A word's weight is how far the label's log-odds fall when the text is predicted without
//! it, which needs nothing of a classifier but its probabilities.

use std::ops::Range;

use hashbrown::HashMap;
use serde::Serialize;

use super::classifier::{Classifier, ClassifierModel, PredictOptions, Prediction};
use crate::base::error::Result;
use crate::base::threads;
use crate::text::Tokenizer;
use crate::text::tokenizer::text::Text;

/// A text with more different words is first tried without each of this many groups of words, and the weaker half is set aside.
const MOST_TRIALS: usize = 256;

/// The texts that are tried at once hold about this many bytes, and get this many labels in all.
const TRIED_AT_ONCE: usize = 1 << 20;

/// One of a text's labels, and why it was given.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation<'a> {
    /// The label and its probability.
    #[serde(flatten)]
    pub prediction: Prediction<'a>,
    /// The words that speak most for the label, the strongest first. A word that speaks against it is never listed.
    pub words: Vec<WordWeight>,
}

/// A word of an [`Explanation`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WordWeight {
    /// The word, as the text first spells it.
    pub word: String,
    /// How much lower the natural logarithm of the label's odds is, when the text lacks the word.
    pub weight: f32,
}

impl Classifier {
    /// The labels that `options` choose for each text, each with up to `words` words that speak most for it. It takes a
    /// prediction for each different word of a text, on all threads.
    pub fn explain(
        &self,
        texts: &[Text],
        words: usize,
        options: &PredictOptions,
    ) -> Result<Vec<Vec<Explanation<'_>>>> {
        let predictions = self.predict_with(texts, options)?.texts;
        let priors = self.priors();
        threads::try_map(texts.iter().zip(predictions), |(text, predictions)| {
            let trials = Trials::new(self, text, &priors);
            // In a short text every label takes the same trials.
            let mut tried = None;
            let explain = |(rank, &prediction): (usize, &Prediction)| {
                let mut left = Vec::from_iter(0..trials.words.len());
                while left.len() > MOST_TRIALS.max(words.saturating_mul(2)) {
                    let groups = Vec::from_iter(left.chunks(left.len().div_ceil(MOST_TRIALS)));
                    let weights = trials.weights(&groups, &[prediction])?.remove(0);
                    let stronger = strongest(&weights).into_iter().take(groups.len().div_ceil(2));
                    left = stronger.flat_map(|group| groups[group].iter().copied()).collect();
                }
                let weights = match tried.take().filter(|_| left.len() == trials.words.len()) {
                    Some(weights) => weights,
                    None => trials.weights(&Vec::from_iter(left.chunks(1)), &predictions)?,
                };
                let weights = &tried.insert(weights)[rank];
                let named =
                    |at: usize| WordWeight { word: trials.words[left[at]].into(), weight: weights[at] };
                Ok(strongest(weights)
                    .into_iter()
                    .take(words)
                    .map(named)
                    .filter(|word| word.weight > 0.0)
                    .collect())
            };
            let words: Vec<_> = predictions.iter().enumerate().map(explain).collect::<Result<_>>()?;
            Ok(predictions
                .into_iter()
                .zip(words)
                .map(|(prediction, words)| Explanation { prediction, words })
                .collect())
        })
    }
}

/// The places of `weights`, from the highest to the lowest.
fn strongest(weights: &[f32]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..weights.len());
    order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    order
}

/// Predicts one text without some of its words.
struct Trials<'a> {
    classifier: &'a Classifier,
    priors: &'a [f32],
    text: &'a Text,
    /// The text's different words. Those that differ only in case count as one.
    words: Vec<&'a str>,
    /// Each word of the text: its place in `words`, and in a plain text its bytes.
    places: Vec<(usize, Range<usize>)>,
}

impl<'a> Trials<'a> {
    fn new(classifier: &'a Classifier, text: &'a Text, priors: &'a [f32]) -> Self {
        let mut words = Vec::new();
        let mut places = Vec::new();
        let mut numbers = HashMap::new();
        let mut add = |word: &'a str, bytes: Range<usize>| {
            let number = *numbers.entry(word.to_lowercase()).or_insert_with(|| {
                words.push(word);
                words.len() - 1
            });
            places.push((number, bytes));
        };
        match text {
            Text::Tokens(tokens) => tokens.iter().for_each(|token| add(token, 0..0)),
            Text::Plain(text) => {
                let add_part = |word: &str| {
                    let start = word.as_ptr().addr() - text.as_ptr().addr();
                    add(&text[start..start + word.len()], start..start + word.len());
                };
                match classifier.model {
                    ClassifierModel::FastText(_) => text.split_ascii_whitespace().for_each(add_part),
                    _ => Tokenizer::Unicode.for_each_segment(text, add_part),
                }
            }
        }
        Self { classifier, priors, text, words, places }
    }

    fn without(&self, group: &[usize]) -> Text {
        let mut is_left_out = vec![false; self.words.len()];
        group.iter().for_each(|&word| is_left_out[word] = true);
        match self.text {
            Text::Tokens(tokens) => {
                let kept = tokens.iter().zip(&self.places).filter(|(_, (word, _))| !is_left_out[*word]);
                Text::Tokens(kept.map(|(token, _)| token.clone()).collect())
            }
            Text::Plain(text) => {
                let mut rest = String::with_capacity(text.len());
                let mut from = 0;
                for (_, bytes) in self.places.iter().filter(|(word, _)| is_left_out[*word]) {
                    rest.extend([&text[from..bytes.start], " "]);
                    from = bytes.end;
                }
                Text::Plain(rest + &text[from..])
            }
        }
    }

    /// For each of `labels`, the weight of each group of words.
    fn weights(&self, groups: &[&[usize]], labels: &[Prediction]) -> Result<Vec<Vec<f32>>> {
        let all = self.classifier.labels.len();
        let tried = Vec::from_iter([&[][..]].into_iter().chain(groups.iter().copied()));
        let mut odds = vec![Vec::new(); labels.len()];
        for groups in tried.chunks((TRIED_AT_ONCE / self.text.bytes().max(all)).max(1)) {
            let texts = Vec::from_iter(groups.iter().map(|group| self.without(group)));
            for of_text in self.for_and_against(&texts, labels)? {
                for (odds, both) in odds.iter_mut().zip(of_text) {
                    let [own, others] = both.map(|probability| probability.max(f32::MIN_POSITIVE).ln());
                    odds.push(own - others);
                }
            }
        }
        Ok(odds.iter().map(|odds| odds[1..].iter().map(|without| odds[0] - without).collect()).collect())
    }

    /// For each text, the probabilities for and against each of `labels`.
    fn for_and_against(&self, texts: &[Text], labels: &[Prediction]) -> Result<Vec<Vec<[f32; 2]>>> {
        if let ClassifierModel::Sparse(model) = &self.classifier.model {
            let numbers = Vec::from_iter(labels.iter().map(|of| self.number(of.label) as u32));
            return Ok(model.for_and_against(texts, &numbers));
        }
        let predictions = self.classifier.predict_batch(texts, self.classifier.labels.len())?.texts;
        Ok(predictions
            .iter()
            .map(|all| labels.iter().map(|of| self.among(of.label, all)).collect())
            .collect())
    }

    fn number(&self, label: &str) -> usize {
        self.classifier.labels.partition_point(|other| **other < *label)
    }

    /// The probabilities for and against a label. `predictions` has every label, or none if nothing known is left.
    fn among(&self, label: &str, predictions: &[Prediction]) -> [f32; 2] {
        let own = match predictions.iter().find(|found| found.label == label) {
            Some(found) => found.probability,
            None if predictions.is_empty() => self.priors[self.number(label)],
            None => 0.0,
        };
        // Near 1 a probability has lost its digits, and the sum of the others has not.
        let others = match self.classifier.has_sigmoids() || predictions.is_empty() {
            true => (1.0 - own).max(f32::EPSILON / 4.0),
            false => {
                predictions.iter().filter(|found| found.label != label).map(|found| found.probability).sum()
            }
        };
        [own, others]
    }
}
