//! The vector of a text.

use super::embeddings::Embeddings;
use crate::corpus::Tokenizer;
use crate::error::quote;
use crate::error::{Error, ErrorKind, Result, check_finite};

impl Embeddings {
    /// The tokens of `text` under the model's tokenizer, with the model's phrases joined.
    ///
    /// Imported vectors have no tokenizer: their tokens are what
    /// stands between spaces, and one that is not in the vocabulary is cut further at its punctuation.
    pub fn tokenize(&self, text: &str) -> Vec<String> {
        if let Some(tokenizer) = self.metadata.tokenizer {
            return self.join_phrases(tokenizer.tokenize(text));
        }
        let cut = |token: String, tokenizer: Tokenizer| {
            if self.index(&token).is_some() { vec![token] } else { tokenizer.tokenize(&token) }
        };
        // The first version comes first, so that a word which it found is still found.
        let tokenizers = [Tokenizer::UnicodeKeepCaseV1, Tokenizer::UnicodeKeepCase];
        tokenizers.into_iter().fold(Tokenizer::Whitespace.tokenize(text), |tokens, tokenizer| {
            tokens.into_iter().flat_map(|token| cut(token, tokenizer)).collect()
        })
    }

    pub(crate) fn join_phrases(&self, tokens: Vec<String>) -> Vec<String> {
        match &self.phrases {
            Some(phrases) => phrases.apply(tokens),
            None => tokens,
        }
    }

    /// The mean of the vectors of a text's [tokens](Self::tokenize), as they are and not at length 1.
    /// Unknown tokens are left out, and it is an error if all are.
    ///
    /// ```
    /// # fn main() -> w2v::Result<()> {
    /// let embeddings = w2v::Embeddings::new(["black", "cat"], vec![1.0, 0.0, 0.0, 3.0], 2)?;
    /// assert_eq!(embeddings.text_vector("a black cat!")?, [0.5, 1.5]);
    /// # Ok(()) }
    /// ```
    pub fn text_vector(&self, text: &str) -> Result<Vec<f32>> {
        let (mut sum, mut count) = (vec![0.0; self.dim], 0.0);
        for vector in self.tokenize(text).iter().filter_map(|token| self.get(token)) {
            check_finite(&vector)?;
            sum.iter_mut().zip(&*vector).for_each(|(sum, &value)| *sum += f64::from(value));
            count += 1.0;
        }
        if count == 0.0 {
            let message =
                format!("no word of {} is in the model's vocabulary; try commoner words", quote(text));
            return Err(Error::new(ErrorKind::UnknownWord, message));
        }
        Ok(sum.iter().map(|sum| (sum / count) as f32).collect())
    }
}
