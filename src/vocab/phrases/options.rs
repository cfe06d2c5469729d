//! What makes a pair of words a phrase.

use std::str::FromStr;

use super::MAX_PASSES;
use super::pairs::MAX_CONNECTORS;
use crate::error::{Error, Result};

const ENGLISH: [&str; 15] =
    ["a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with", "without"];

/// How a pair is scored, from its count `ab`, its two words' counts `a` and `b`, and the corpus's length `n`. It
/// parses from `mikolov` or `npmi`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PhraseScoring {
    /// `(ab − min_count) × n / (a × b)`, as in word2phrase.c.
    #[default]
    Mikolov,
    /// Normalised pointwise mutual information, `ln(ab × n / (a × b)) / ln(n / ab)`, from −1 to 1.
    Npmi,
}

impl FromStr for PhraseScoring {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "mikolov" => Ok(Self::Mikolov),
            "npmi" => Ok(Self::Npmi),
            _ => Err(Error::setting(format!("{text:?} is no score of phrases; use mikolov or npmi"))),
        }
    }
}

/// Which collocations are joined, for [`Trainer::phrases`](crate::Trainer::phrases).
#[derive(Clone, Debug)]
#[must_use]
pub struct PhraseOptions {
    scoring: PhraseScoring,
    threshold: Option<f64>,
    pub(crate) min_count: u64,
    pub(super) passes: usize,
    /// In lower case, sorted.
    connectors: Vec<String>,
}

impl Default for PhraseOptions {
    fn default() -> Self {
        let connectors = ENGLISH.map(String::from).into();
        Self { scoring: PhraseScoring::Mikolov, threshold: None, min_count: 5, passes: 1, connectors }
    }
}

impl PhraseOptions {
    /// One pass by Mikolov's score, with English connectors.
    pub fn new() -> Self {
        Self::default()
    }

    /// How pairs are scored.
    pub fn scoring(self, scoring: PhraseScoring) -> Self {
        Self { scoring, ..self }
    }

    /// The score that a phrase must exceed: 100, or 0.5 for NPMI.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// How often a phrase must occur: 5.
    pub fn min_count(self, min_count: u64) -> Self {
        Self { min_count, ..self }
    }

    /// How often to look: once. A later pass joins the phrases of the earlier ones, as in `new_york_city`.
    pub fn passes(self, passes: usize) -> Self {
        Self { passes, ..self }
    }

    /// The words, in any letter case, that no phrase starts or ends with. Up to three may stand inside one, as in
    /// `lord_of_the_rings`. The default is a, an, and, at, by, for, from, in, of, on, or, the, to, with and without.
    pub fn connectors(self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut connectors: Vec<_> = words.into_iter().map(|word| folded(word.as_ref())).collect();
        connectors.sort_unstable();
        connectors.dedup();
        Self { connectors, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (threshold, passes) = (self.least_score(), self.passes);
        let fault = if !(1..=MAX_PASSES).contains(&passes) {
            format!("phrases are to be found in {passes} passes; give 1 to {MAX_PASSES}")
        } else if self.scoring == PhraseScoring::Npmi && !(-1.0..1.0).contains(&threshold) {
            format!("the threshold of phrases is {threshold}, and NPMI lies from -1 to 1; try 0.5")
        } else if self.scoring == PhraseScoring::Mikolov && !(0.0..f64::INFINITY).contains(&threshold) {
            format!("the threshold of phrases is {threshold}; give a number from 0 up, such as 100")
        } else if self.connectors.len() > MAX_CONNECTORS {
            format!(
                "there are {} connectors, and the limit is {MAX_CONNECTORS}; give the commonest",
                self.connectors.len()
            )
        } else {
            return Ok(());
        };
        Err(Error::setting(fault))
    }

    /// As a model's settings have them.
    pub(crate) fn described(&self) -> serde_json::Value {
        serde_json::json!({
            "scoring": self.scoring,
            "threshold": self.least_score(),
            "min-count": self.min_count,
            "passes": self.passes,
            "connectors": self.connectors.join(" "),
        })
    }

    fn least_score(&self) -> f64 {
        self.threshold.unwrap_or(if self.scoring == PhraseScoring::Npmi { 0.5 } else { 100.0 })
    }

    pub(super) fn is_connector(&self, word: &str) -> bool {
        self.connectors.binary_search(&folded(word)).is_ok()
    }

    /// The score of a pair that is a phrase.
    #[inline]
    pub(super) fn score(&self, pair: u64, [first, last]: [u64; 2], tokens: u64) -> Option<f64> {
        let surplus = pair.checked_sub(self.min_count)?;
        let per_chance = tokens as f64 / (first as f64 * last as f64);
        let score = match self.scoring {
            PhraseScoring::Mikolov => surplus as f64 * per_chance,
            PhraseScoring::Npmi => (pair as f64 * per_chance).ln() / (tokens as f64 / pair as f64).ln(),
        };
        (score > self.least_score()).then_some(score)
    }
}

fn folded(word: &str) -> String {
    crate::corpus::Tokenizer::Unicode.normalize(word).into()
}
