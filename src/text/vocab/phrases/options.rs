//! The options for finding phrases, and the scores of word pairs.

use serde::{Serialize, Serializer};

use crate::base::error::{Error, Result};
use crate::base::options::{names, options};

/// Each pass can double a phrase's length.
pub(super) const MAX_PASSES: usize = 8;

/// A pair's key has 10 bits for a connector. If variants in letter case make more than fit, the rarest are left out.
pub(crate) const MAX_CONNECTORS: usize = 1000;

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

names!(PhraseScoring, "score of phrases": Mikolov = "mikolov", Npmi = "npmi");

options! {
    /// Which collocations are joined, for [`Trainer::phrases`](crate::Trainer::phrases).
    pub struct PhraseOptions {
        "Phrases" {
            /// How pairs of words are scored: mikolov or npmi.
            scoring as "phrase_scoring": PhraseScoring = PhraseScoring::Mikolov;
            /// The score that a phrase must exceed. The default is 100, or 0.5 for npmi.
            threshold as "phrase_threshold": f64;
            /// How often a phrase must occur.
            min_count as "phrase_min_count": u64 = 5;
            /// How many times to look. A later pass joins the phrases of the earlier ones, as in new_york_city.
            passes as "phrase_passes": usize = 1;
        }
    }
    private { connectors: Connectors }
}

/// In lower case, sorted.
#[derive(Clone, Debug)]
pub(crate) struct Connectors(Vec<String>);

impl Default for Connectors {
    fn default() -> Self {
        Self(ENGLISH.map(String::from).into())
    }
}

/// The form that is stored in a model's settings.
impl Serialize for PhraseOptions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let described = serde_json::json!({
            "scoring": self.scoring, "threshold": self.least_score(), "min-count": self.min_count,
            "passes": self.passes, "connectors": self.connectors.0.join(" "),
        });
        described.serialize(serializer)
    }
}

impl PhraseOptions {
    /// One pass by Mikolov's score, with English connectors.
    pub fn new() -> Self {
        Self::default()
    }

    /// The words, in any letter case, that no phrase starts or ends with. Up to three may stand inside one, as in
    /// `lord_of_the_rings`. The default is a, an, and, at, by, for, from, in, of, on, or, the, to, with and without.
    pub fn connectors(self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut connectors: Vec<_> = words.into_iter().map(|word| folded(word.as_ref())).collect();
        connectors.sort_unstable();
        connectors.dedup();
        Self { connectors: Connectors(connectors), ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let threshold = self.least_score();
        let passes = self.passes;
        let fault = if !(1..=MAX_PASSES).contains(&passes) {
            format!("phrases are to be found in {passes} passes; give 1 to {MAX_PASSES}")
        } else if self.scoring == PhraseScoring::Npmi && !(-1.0..1.0).contains(&threshold) {
            format!("the threshold of phrases is {threshold}, and NPMI lies from -1 to 1; try 0.5")
        } else if self.scoring == PhraseScoring::Mikolov && !(0.0..f64::INFINITY).contains(&threshold) {
            format!("the threshold of phrases is {threshold}; give a number from 0 up, such as 100")
        } else if self.connectors.0.len() > MAX_CONNECTORS {
            format!(
                "there are {} connectors, and the limit is {MAX_CONNECTORS}; give the commonest",
                self.connectors.0.len()
            )
        } else {
            return Ok(());
        };
        Err(Error::setting(fault))
    }

    fn least_score(&self) -> f64 {
        self.threshold.unwrap_or(if self.scoring == PhraseScoring::Npmi { 0.5 } else { 100.0 })
    }

    pub(super) fn is_connector(&self, word: &str) -> bool {
        self.connectors.0.binary_search(&folded(word)).is_ok()
    }

    /// The pair's score, if it is high enough for a phrase.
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
    crate::text::Tokenizer::Unicode.normalize(word).into()
}
