//! The error for an unknown word, with the nearest spellings.

use rayon::prelude::*;

use super::embeddings::Embeddings;
use crate::base::error::quote;
use crate::base::error::{Error, ErrorKind, alternatives};
use crate::base::threads::parallel;

/// Only the commonest words are compared, so that a miss stays quick in a model of millions.
const COMPARED: usize = 200_000;

/// Comparing takes the square of a word's length.
const LONGEST: usize = 64;

const SUGGESTIONS: usize = 3;

impl Embeddings {
    pub(crate) fn unknown(&self, word: &str) -> Error {
        let near: Vec<_> = self.spellings(word).into_iter().map(|row| quote(self.words.get(row))).collect();
        let remedy = match near.is_empty() {
            true => "check the spelling, or try a commoner word".into(),
            false => format!("did you mean {}?", alternatives(&near)),
        };
        Error::new(
            ErrorKind::UnknownWord,
            format!("{} is not in the model's vocabulary; {remedy}", quote(word)),
        )
    }

    /// Rows, the nearest first, and the commoner of two that are as near.
    fn spellings(&self, word: &str) -> Vec<usize> {
        let lower = word.to_lowercase();
        let length = lower.chars().count();
        // A neighbouring number says nothing about an id.
        if length > LONGEST || self.metadata.integer_ids {
            return Vec::new();
        }
        let most = (length / 3).clamp(1, 3);
        let compared = (0..self.len().min(COMPARED)).into_par_iter().filter_map(|row| {
            let other =
                Some(self.words.get(row)).filter(|other| other.chars().count().abs_diff(length) <= most)?;
            Some((strsim::osa_distance(&lower, &other.to_lowercase()), row)).filter(|near| near.0 <= most)
        });
        let mut near: Vec<_> = parallel(|| compared.collect());
        let capital =
            lower.chars().take(1).flat_map(char::to_uppercase).chain(lower.chars().skip(1)).collect();
        let variants = [capital, word.to_uppercase(), word.replace(' ', "_"), word.trim().into(), lower];
        near.extend(variants.iter().filter_map(|variant| Some((0, self.index(variant)?))));
        near.sort_unstable();

        let mut rows = Vec::new();
        for (_, row) in near {
            if rows.len() < SUGGESTIONS && !rows.contains(&row) {
                rows.push(row);
            }
        }
        rows
    }
}
