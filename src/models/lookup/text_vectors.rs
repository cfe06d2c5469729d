//! The vectors of texts.

use super::embeddings::Embeddings;
use super::text_encoder::TextEncoder;
use crate::base::error::quote;
use crate::base::error::{Error, ErrorKind, Result, check_finite};
use crate::base::flags::WEIGHTING;
use crate::base::memory::zeros;
use crate::base::threads;
use crate::text::Tokenizer;
use crate::text::tokenizer::segmenter::needs_dictionary;
use crate::text::tokenizer::text::Text;

/// How many texts a thread takes at once.
const TEXTS_PER_PART: usize = 128;

/// How much each token counts in the vector of a text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Weighting {
    /// Every word has the same weight.
    #[default]
    Mean,
    /// Smooth inverse frequency: a word with the share `p` of the corpus counts `a / (a + p)`, for this `a`, and an unseen
    /// one counts 1. 0.001 is usual. Where a model has no counts, the shares follow from the rows by Zipf's law.
    Sif(f64),
    /// The sentence vector of fastText's unsupervised models: the text is cut only at ASCII white space, each
    /// token's vector is brought to length 1, and those are averaged. A fastText classifier's vectors are refused.
    Fasttext,
}

impl std::str::FromStr for Weighting {
    type Err = Error;

    /// `mean`, `fasttext`, or `sif` with its usual parameter.
    fn from_str(name: &str) -> Result<Self> {
        match name {
            "mean" => Ok(Self::Mean),
            "sif" => Ok(Self::Sif(1e-3)),
            "fasttext" => Ok(Self::Fasttext),
            _ => Err(Error::setting(format!("there is no weighting {name:?}; use mean, sif or fasttext"))),
        }
    }
}

impl TextEncoder for Embeddings {
    fn dim(&self) -> usize {
        self.dim
    }

    fn embed_into(&self, texts: &[Text], vectors: &mut [f32]) -> Result<usize> {
        self.weighted(self.own_weighting())?.embed_into(texts, vectors)
    }

    fn cut_warning(&self, texts: usize) -> Option<String> {
        self.metadata.pooling.as_ref()?.cut_warning(texts)
    }
}

enum TextOrTokens<'a> {
    Text(&'a str),
    Tokens(Vec<String>),
}

struct Weighted(Embeddings, Weighting);

impl TextEncoder for Weighted {
    fn dim(&self) -> usize {
        self.0.dim
    }

    fn embed_into(&self, texts: &[Text], vectors: &mut [f32]) -> Result<usize> {
        let Self(model, weighting) = self;
        model.fill(texts, *weighting, vectors, |text| match text {
            Text::Plain(text) => TextOrTokens::Text(text),
            Text::Tokens(tokens) => TextOrTokens::Tokens(tokens.clone()),
        })
    }

    fn cut_warning(&self, texts: usize) -> Option<String> {
        self.0.cut_warning(texts)
    }
}

impl Embeddings {
    /// The weighting of these vectors as a [`TextEncoder`]. A static model's rows are weighted already.
    pub(crate) fn own_weighting(&self) -> Weighting {
        if self.metadata.pooling.is_some() { Weighting::Mean } else { Weighting::Sif(1e-3) }
    }

    /// The first `count` rows, each as it is added to the vector of a text.
    pub(crate) fn weighted_rows(&self, weighting: Weighting, count: usize) -> Result<Vec<f32>> {
        let weight = self.weights(weighting)?;
        let mut rows = zeros("the weighted vectors", count, self.dim)?;
        for (row, values) in rows.chunks_mut(self.dim).enumerate() {
            self.input.copy_row(row, values);
            let weight = weight(Some(row), values).unwrap_or(0.0) as f32;
            values.iter_mut().for_each(|value| *value *= weight);
        }
        Ok(rows)
    }

    /// These vectors as a [`TextEncoder`] with another weighting than their own.
    pub fn weighted(&self, weighting: Weighting) -> Result<impl TextEncoder + use<>> {
        self.weights(weighting).map(|_| Weighted(self.clone(), weighting))
    }

    /// The tokens of `text` under the model's tokenizer, with the model's phrases joined.
    ///
    /// Imported vectors have no tokenizer: their tokens are what
    /// stands between spaces, and one that is not in the vocabulary is cut further at its punctuation.
    pub fn tokenize(&self, text: &str) -> Vec<String> {
        if let Some(pooling) = &self.metadata.pooling {
            return pooling.tokenizer.tokenize(text).into_iter().map(String::from).collect();
        }
        if let Some(tokenizer) = self.metadata.tokenizer {
            return self.join_phrases(tokenizer.tokenize(text));
        }
        let cut = |token: String, tokenizer: Tokenizer| {
            if self.index(&token).is_some() { vec![token] } else { tokenizer.tokenize(&token) }
        };
        // The first version comes first, so that a word which it found is still found. It would cut Chinese into
        // characters, so there it takes only the dictionary's words that are unknown.
        let dictionary = text.contains(needs_dictionary).then_some(Tokenizer::UnicodeKeepCase);
        let tokenizers = dictionary
            .into_iter()
            .chain([Tokenizer::UnicodeKeepCase.in_version(1), Tokenizer::UnicodeKeepCase]);
        tokenizers.fold(Tokenizer::Whitespace.tokenize(text), |tokens, tokenizer| {
            tokens.into_iter().flat_map(|token| cut(token, tokenizer)).collect()
        })
    }

    /// The tokens whose mean `weighting` takes.
    pub(crate) fn tokens_under(&self, weighting: Weighting, text: &str) -> Vec<String> {
        match weighting {
            Weighting::Fasttext => self.join_phrases(Tokenizer::Whitespace.tokenize(text)),
            _ => self.tokenize(text),
        }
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
        self.weighted_text_vector(text, Weighting::Mean)
    }

    pub(crate) fn weighted_text_vector(&self, text: &str, weighting: Weighting) -> Result<Vec<f32>> {
        let mut vector = vec![0.0; self.dim];
        let weight = self.weights(weighting)?;
        let is_known = match self.pooler() {
            Some(mut pooler) => pooler.pool_text(text, &mut vector)?,
            None => self.write_mean(&self.tokens_under(weighting, text), &weight, &mut vector)?,
        };
        if !is_known {
            let message =
                format!("no word of {} is in the model's vocabulary; try commoner words", quote(text));
            return Err(Error::new(ErrorKind::UnknownWord, message));
        }
        Ok(vector)
    }

    /// The vectors of many texts, a row after the other, on all threads. Under [`Weighting::Mean`] each is the
    /// [`text_vector`](Self::text_vector), except that a text with no known token gets zeros.
    ///
    /// ```
    /// # fn main() -> w2v::Result<()> {
    /// let embeddings = w2v::Embeddings::new(["black", "cat"], vec![1.0, 0.0, 0.0, 3.0], 2)?;
    /// assert_eq!(embeddings.text_vectors(&["black cat", "dog"], w2v::Weighting::Mean)?, [0.5, 1.5, 0.0, 0.0]);
    /// # Ok(()) }
    /// ```
    pub fn text_vectors(&self, texts: &[impl AsRef<str> + Sync], weighting: Weighting) -> Result<Vec<f32>> {
        self.means(texts, weighting, |text| TextOrTokens::Text(text.as_ref()))
    }

    /// The vectors of texts that are already cut into tokens. The model's phrases are joined in them too.
    pub fn token_list_vectors<S: AsRef<str>>(
        &self,
        texts: &[impl AsRef<[S]> + Sync],
        weighting: Weighting,
    ) -> Result<Vec<f32>> {
        self.means(texts, weighting, |tokens| {
            TextOrTokens::Tokens(tokens.as_ref().iter().map(|token| token.as_ref().into()).collect())
        })
    }

    fn means<T: Sync>(
        &self,
        texts: &[T],
        weighting: Weighting,
        text_of: impl Fn(&T) -> TextOrTokens + Sync,
    ) -> Result<Vec<f32>> {
        let mut vectors = zeros(&format!("the vectors of {} texts", texts.len()), texts.len(), self.dim)?;
        self.fill(texts, weighting, &mut vectors, text_of).map(|_| vectors)
    }

    /// Writes the texts' vectors, and returns how many texts a static model has cut.
    fn fill<T: Sync>(
        &self,
        texts: &[T],
        weighting: Weighting,
        vectors: &mut [f32],
        text_of: impl Fn(&T) -> TextOrTokens + Sync,
    ) -> Result<usize> {
        let weight = self.weights(weighting)?;
        let parts = texts.chunks(TEXTS_PER_PART).zip(vectors.chunks_mut(TEXTS_PER_PART * self.dim));
        let cut = threads::try_map(parts, |(texts, vectors)| {
            let mut pooler = self.pooler();
            for (text, vector) in texts.iter().zip(vectors.chunks_mut(self.dim)) {
                match (text_of(text), &mut pooler) {
                    (TextOrTokens::Text(text), Some(pooler)) => pooler.pool_text(text, vector),
                    (TextOrTokens::Tokens(tokens), Some(pooler)) => pooler.pool_pieces(&tokens, vector),
                    (TextOrTokens::Text(text), None) => {
                        self.write_mean(&self.tokens_under(weighting, text), &weight, vector)
                    }
                    (TextOrTokens::Tokens(tokens), None) => {
                        self.write_mean(&self.join_phrases(tokens), &weight, vector)
                    }
                }?;
            }
            Ok(pooler.map_or(0, |pooler| pooler.cut))
        })?;
        Ok(cut.iter().sum())
    }

    /// The weight of a token, from its row if it has one and its vector. A token with no weight is left out.
    fn weights(&self, weighting: Weighting) -> Result<impl Fn(Option<usize>, &[f32]) -> Option<f64> + Sync> {
        let counts = self.counts().filter(|counts| counts[0] > 0);
        let count = move |row: usize| counts.map_or(1.0 / (row + 1) as f64, |counts| counts[row] as f64);
        let half_at = match weighting {
            Weighting::Sif(_) | Weighting::Fasttext if self.metadata.pooling.is_some() => {
                return Err(Error::setting(format!(
                    "the rows of a static model are weighted already; leave out {WEIGHTING}"
                )));
            }
            Weighting::Fasttext if self.metadata.supervised => {
                return Err(Error::setting(
                    "these are the vectors of a fastText classifier, whose sentence vectors are made in another way \
                     than this weighting's; use the mean, or an unsupervised model",
                ));
            }
            Weighting::Mean | Weighting::Fasttext => None,
            Weighting::Sif(a) if a > 0.0 && a.is_finite() => {
                Some(a * (0..self.len()).map(count).sum::<f64>())
            }
            Weighting::Sif(a) => {
                return Err(Error::setting(format!(
                    "SIF's parameter is {a}; use a number above 0, such as 0.001"
                )));
            }
        };
        Ok(move |row: Option<usize>, vector: &[f32]| {
            if weighting == Weighting::Fasttext {
                let length = vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
                return (length != 0.0).then(|| 1.0 / length);
            }
            Some(row.zip(half_at).map_or(1.0, |(row, half_at)| 1.0 / (1.0 + count(row) / half_at)))
        })
    }

    /// Writes the weighted sum of the known tokens' vectors over their number, and says whether there are any.
    fn write_mean(
        &self,
        tokens: &[String],
        weight: &impl Fn(Option<usize>, &[f32]) -> Option<f64>,
        mean: &mut [f32],
    ) -> Result<bool> {
        let mut sum = vec![0.0; self.dim];
        let mut count = 0.0;
        for token in tokens {
            let row = self.find(token);
            let Some(vector) = row.map(|row| self.row(row)).or_else(|| self.get(token)) else {
                continue;
            };
            let Some(weight) = weight(row, &vector) else { continue };
            sum.iter_mut().zip(&*vector).for_each(|(sum, &value)| *sum += weight * f64::from(value));
            count += 1.0;
        }
        mean.iter_mut().zip(sum).for_each(|(mean, sum)| *mean = (sum / f64::max(count, 1.0)) as f32);
        check_finite(mean).map(|()| count > 0.0)
    }
}
