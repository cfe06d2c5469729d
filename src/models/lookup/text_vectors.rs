//! The vectors of texts, from word vectors.

use super::embeddings::Embeddings;
use super::text_encoder::TextEncoder;
use super::weighting::{MOST_WAITING, TokenSum, Weighting};
use crate::base::error::{Error, ErrorKind, Result, quote};
use crate::base::memory::zeros;
use crate::base::threads;
use crate::text::Tokenizer;
use crate::text::tokenizer::segmenter::needs_dictionary;
use crate::text::tokenizer::text::Text;
use crate::text::tokenizer::word_cache::{Boundaries, WordCache};

/// How many texts a thread takes at once.
const TEXTS_PER_PART: usize = 64;

/// A text's vector is that of [`Weighting::Idf`], or a static model's own.
impl TextEncoder for Embeddings {
    fn dim(&self) -> usize {
        self.dim
    }

    fn embed_into(&self, texts: &[Text], vectors: &mut [f32]) -> Result<usize> {
        self.fill(texts, self.own_weighting(), vectors, TextView::of)
    }

    fn cut_warning(&self, texts: usize) -> Option<String> {
        self.metadata.pooling.as_ref()?.cut_warning(texts)
    }
}

struct WeightedWords(Embeddings, Weighting);

impl TextEncoder for WeightedWords {
    fn dim(&self) -> usize {
        self.0.dim
    }

    fn embed_into(&self, texts: &[Text], vectors: &mut [f32]) -> Result<usize> {
        self.0.fill(texts, self.1, vectors, TextView::of)
    }

    fn cut_warning(&self, texts: usize) -> Option<String> {
        self.0.cut_warning(texts)
    }
}

/// A [`Text`] that is borrowed.
pub(crate) enum TextView<'a, S> {
    Plain(&'a str),
    Tokens(&'a [S]),
}

impl<'a> TextView<'a, String> {
    pub fn of(text: &'a Text) -> Self {
        match text {
            Text::Plain(text) => Self::Plain(text),
            Text::Tokens(tokens) => Self::Tokens(tokens),
        }
    }
}

impl Embeddings {
    /// The weighting of these vectors as a [`TextEncoder`]. A static model's rows are weighted already.
    pub(crate) fn own_weighting(&self) -> Weighting {
        if self.metadata.pooling.is_some() { Weighting::Mean } else { Weighting::Idf }
    }

    /// The first `count` rows, each as it is added to the vector of a text.
    pub(crate) fn weighted_rows(&self, weighting: Weighting, count: usize) -> Result<Vec<f32>> {
        let mut sum = TokenSum::new(self, weighting)?;
        let mut rows = zeros("the weighted vectors", count, self.dim)?;
        self.words().zip(rows.chunks_mut(self.dim)).for_each(|(word, row)| sum.weighted_row(word, row));
        Ok(rows)
    }

    /// These vectors as a [`TextEncoder`] with another weighting than their own.
    pub fn weighted(&self, weighting: Weighting) -> Result<impl TextEncoder + use<>> {
        TokenSum::new(self, weighting).map(|_| WeightedWords(self.clone(), weighting))
    }

    /// The tokens of `text` under the model's tokenizer, with the model's phrases joined.
    ///
    /// Imported vectors have no tokenizer: their tokens are what
    /// stands between spaces, and one that is not in the vocabulary is cut further at its punctuation.
    pub fn tokenize(&self, text: &str) -> Vec<String> {
        self.tokens_under(Weighting::Mean, text)
    }

    /// The tokens whose sum `weighting` takes.
    pub(crate) fn tokens_under(&self, weighting: Weighting, text: &str) -> Vec<String> {
        if let Some(pooling) = &self.metadata.pooling {
            return pooling.tokenizer.tokenize(text).into_iter().map(String::from).collect();
        }
        let mut tokens = Vec::new();
        self.for_each_word(weighting, text, |token| tokens.push(token.into()));
        self.join_phrases(tokens)
    }

    fn tokenizer_under(&self, weighting: Weighting) -> Option<Tokenizer> {
        (weighting == Weighting::Fasttext).then_some(Tokenizer::Whitespace).or(self.metadata.tokenizer)
    }

    /// Gives `each` the tokens of `text`, before any phrase is joined.
    fn for_each_word(&self, weighting: Weighting, text: &str, mut each: impl FnMut(&str)) {
        if let Some(tokenizer) = self.tokenizer_under(weighting) {
            return tokenizer.for_each(text, each);
        }
        // The first version comes first, so that a word which it found is still found. It would cut Chinese into
        // characters, so there it takes only the dictionary's words that are unknown.
        let latest = Tokenizer::UnicodeKeepCase;
        let tokenizers = [latest, latest.in_version(1), latest];
        Tokenizer::Whitespace.for_each(text, |token| {
            self.cut_unknown(token, &tokenizers[usize::from(!token.contains(needs_dictionary))..], &mut each);
        });
    }

    /// Cuts a token with one tokenizer after the other, until its parts are in the vocabulary.
    fn cut_unknown(&self, token: &str, tokenizers: &[Tokenizer], each: &mut dyn FnMut(&str)) {
        match tokenizers {
            [first, rest @ ..] if self.index(token).is_none() => {
                first.for_each(token, |part| self.cut_unknown(part, rest, each))
            }
            _ => each(token),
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
        let mut sum = TokenSum::new(self, weighting)?;
        let is_known = match self.pooler() {
            Some(mut pooler) => pooler.pool_text(text, &mut vector)?,
            None => {
                self.add_text(TextView::<&str>::Plain(text), weighting, &mut sum);
                sum.finish(&mut vector)?
            }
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
        self.vectors_of(texts, weighting, |text| TextView::<&str>::Plain(text.as_ref()))
    }

    /// The vectors of texts that are already cut into tokens. The model's phrases are joined in them too.
    pub fn token_list_vectors<S: AsRef<str>>(
        &self,
        texts: &[impl AsRef<[S]> + Sync],
        weighting: Weighting,
    ) -> Result<Vec<f32>> {
        self.vectors_of(texts, weighting, |tokens| TextView::Tokens(tokens.as_ref()))
    }

    pub(crate) fn vectors_of<'a, T: Sync, S: AsRef<str> + 'a>(
        &self,
        texts: &'a [T],
        weighting: Weighting,
        view: impl Fn(&'a T) -> TextView<'a, S> + Sync,
    ) -> Result<Vec<f32>> {
        let mut vectors = zeros(&format!("the vectors of {} texts", texts.len()), texts.len(), self.dim)?;
        self.fill(texts, weighting, &mut vectors, view).map(|_| vectors)
    }

    /// Writes the texts' vectors, and returns how many texts a static model has cut.
    fn fill<'a, T: Sync, S: AsRef<str> + 'a>(
        &self,
        texts: &'a [T],
        weighting: Weighting,
        vectors: &mut [f32],
        view: impl Fn(&'a T) -> TextView<'a, S> + Sync,
    ) -> Result<usize> {
        let empty_sum = TokenSum::new(self, weighting)?;
        // A phrase spans several runs, and fastText's weighting lists no rows.
        let has_cache =
            self.phrases.is_none() && self.metadata.pooling.is_none() && weighting != Weighting::Fasttext;
        let spaces = Boundaries::spaces();
        let parts = texts.chunks(TEXTS_PER_PART).zip(vectors.chunks_mut(TEXTS_PER_PART * self.dim));
        let cut = threads::try_map(parts, |(texts, vectors)| {
            let mut pooler = self.pooler();
            let mut sum = empty_sum.clone();
            let mut runs = has_cache
                .then(|| self.cache.runs.get_or_init(Default::default).take())
                .flatten()
                .take_if(|runs| runs.open());
            for (text, vector) in texts.iter().zip(vectors.chunks_mut(self.dim)) {
                match (view(text), &mut pooler) {
                    (TextView::Plain(text), Some(pooler)) => pooler.pool_text(text, vector),
                    (TextView::Tokens(tokens), Some(pooler)) => pooler.pool_pieces(tokens, vector),
                    (text, None) => {
                        match (text, &mut runs) {
                            // The cache copies a text and lists all its rows, so a long text goes without.
                            (TextView::Plain(text), Some(runs)) if text.len() < MOST_WAITING => {
                                self.add_runs(text, runs, &spaces, &mut sum)
                            }
                            (text, _) => self.add_text(text, weighting, &mut sum),
                        }
                        sum.finish(vector)
                    }
                }?;
            }
            Ok(pooler.map_or(0, |pooler| pooler.cut))
        })?;
        Ok(cut.iter().sum())
    }

    /// As [`add_text`](Self::add_text). A run between spaces is tokenized and looked up only if `runs` lacks its rows.
    fn add_runs(&self, text: &str, runs: &mut WordCache, spaces: &Boundaries, sum: &mut TokenSum) {
        let mut waiting = std::mem::take(&mut sum.waiting);
        runs.encode(text, spaces, &mut waiting, |run, rows| {
            let mut is_listed = true;
            self.for_each_word(Weighting::Mean, run, |token| is_listed &= !sum.list_or_add(token, rows));
            is_listed
        });
        sum.waiting = waiting;
    }

    fn add_text(&self, text: TextView<impl AsRef<str>>, weighting: Weighting, sum: &mut TokenSum) {
        let joined = match (text, &self.phrases) {
            (TextView::Plain(text), None) => {
                return self.for_each_word(weighting, text, |token| sum.add(token));
            }
            (TextView::Tokens(tokens), None) => {
                return tokens.iter().for_each(|token| sum.add(token.as_ref()));
            }
            (TextView::Plain(text), Some(_)) => self.tokens_under(weighting, text),
            (TextView::Tokens(tokens), Some(phrases)) => {
                phrases.apply(tokens.iter().map(|token| token.as_ref().into()).collect())
            }
        };
        joined.iter().for_each(|token| sum.add(token));
    }
}
