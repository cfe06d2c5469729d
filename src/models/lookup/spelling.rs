//! The error for an unknown word, with the nearest spellings.

use super::embeddings::Embeddings;
use super::words::Words;
use crate::base::error::{Error, ErrorKind, alternatives, quote};

/// Only the commonest words are compared, so that the message comes quickly in a model of millions.
const COMPARED: usize = 200_000;

/// Comparing takes the square of a word's length.
const LONGEST: usize = 64;

const SUGGESTIONS: usize = 3;

impl Embeddings {
    /// The spellings are looked for only when the message is shown, so a miss costs about what a hit does.
    pub(crate) fn unknown(&self, word: &str) -> Error {
        let word = word.to_owned();
        // A neighbouring number says nothing about an id.
        let words = (!self.metadata.integer_ids).then(|| self.words.clone());
        Error::deferred(ErrorKind::UnknownWord, move || {
            let near = words.map_or(Vec::new(), |words| spellings(&words, &word));
            let remedy = match near.is_empty() {
                true => "check the spelling, or try a commoner word".into(),
                false => format!("did you mean {}?", alternatives(&near)),
            };
            format!("{} is not in the model's vocabulary; {remedy}", quote(word))
        })
    }
}

/// The words that are spelt most like `word`, in quotes: the nearest first, and the earlier of two that are as near.
fn spellings(words: &Words, word: &str) -> Vec<String> {
    let lower = word.to_lowercase();
    let length = lower.chars().count();
    if length > LONGEST {
        return Vec::new();
    }
    let most = (length / 3).clamp(1, 3);
    let compared = (0..words.len().min(COMPARED)).filter_map(|row| {
        let other = Some(words.get(row)).filter(|other| other.chars().count().abs_diff(length) <= most)?;
        Some((strsim::osa_distance(&lower, &other.to_lowercase()), row)).filter(|near| near.0 <= most)
    });
    let mut near = Vec::from_iter(compared);
    let capital = lower.chars().take(1).flat_map(char::to_uppercase).chain(lower.chars().skip(1)).collect();
    let variants = [capital, word.to_uppercase(), word.replace(' ', "_"), word.trim().into(), lower];
    near.extend(variants.iter().filter_map(|variant| Some((0, words.find(variant)?))));
    near.sort_unstable();

    let mut rows = Vec::new();
    for (_, row) in near {
        if rows.len() < SUGGESTIONS && !rows.contains(&row) {
            rows.push(row);
        }
    }
    rows.into_iter().map(|row| quote(words.get(row))).collect()
}
