//! A search's query, options and results.

use crate::base::device::Device;
use crate::base::options::setters;
use crate::engines::search::{Method, Metric};

/// What to search near: words or vectors, each added or subtracted.
///
/// Under [`Metric::Cosine`], every term is brought to length 1 first. Under the other metrics, the terms are
/// summed as they are, and divided by how many more are positive than negative, if more are. So two words
/// give their midpoint, and king − man + woman is just that.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Query {
    pub(crate) positive: Vec<Term>,
    pub(crate) negative: Vec<Term>,
}

#[derive(Clone, Debug)]
pub(crate) enum Term {
    Word(String),
    Vector(Vec<f32>),
}

impl Query {
    /// A query with no term yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// `a` is to `b` as `c` is to what? That is `b` − `a` + `c`.
    pub fn analogy(a: &str, b: &str, c: &str) -> Self {
        Self::new().plus(b).minus(a).plus(c)
    }

    /// Adds a word, which is left out of the results.
    pub fn plus(mut self, word: impl Into<String>) -> Self {
        self.positive.push(Term::Word(word.into()));
        self
    }

    /// Subtracts a word, which is left out of the results.
    pub fn minus(mut self, word: impl Into<String>) -> Self {
        self.negative.push(Term::Word(word.into()));
        self
    }

    /// Adds a vector of the model's dimension.
    pub fn plus_vector(mut self, vector: impl Into<Vec<f32>>) -> Self {
        self.positive.push(Term::Vector(vector.into()));
        self
    }

    /// Subtracts a vector of the model's dimension.
    pub fn minus_vector(mut self, vector: impl Into<Vec<f32>>) -> Self {
        self.negative.push(Term::Vector(vector.into()));
        self
    }
}

/// How to search. The default is the 10 nearest of all words, by cosine.
#[derive(Clone, Debug)]
#[must_use]
pub struct SearchOptions {
    pub(crate) k: usize,
    pub(crate) threshold: Option<f32>,
    pub(crate) exact: bool,
    pub(crate) skip_unknown: bool,
    pub(crate) metric: Metric,
    pub(crate) method: Method,
    pub(crate) top_words: Option<usize>,
    pub(crate) candidates: Option<Vec<String>>,
    pub(crate) rows: Option<Vec<usize>>,
    pub(crate) exclude: Vec<String>,
    pub(crate) device: Device,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            k: 10,
            threshold: None,
            exact: false,
            skip_unknown: false,
            metric: Metric::default(),
            method: Method::default(),
            top_words: None,
            candidates: None,
            rows: None,
            exclude: Vec::new(),
            device: Device::default(),
        }
    }
}

impl SearchOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The most results that a query gets.
        k: usize;
        /// Leaves out results that score below this, or where the [`Metric`] is a distance, that are farther than this.
        threshold: impl Into<Option<f32>>;
        /// Scores every row, even if the model has an approximate index.
        exact: bool;
        /// Lets a batch go on past a query with an unknown word. That query finds nothing, and all its scores are NaN.
        skip_unknown: bool;
        /// How vectors are compared.
        metric: Metric;
        /// How a query's terms are combined.
        method: Method;
        /// Searches only this many of the commonest words, or of the first where the model has no counts. A query may still
        /// name any word.
        top_words: impl Into<Option<usize>>;
        /// Where to search. [`Device::Auto`] is the CPU, since a GPU first needs a copy of the matrix.
        device: Device;
    }

    /// Searches only these words. Those that are not in the vocabulary are ignored.
    pub fn candidates(self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { candidates: Some(words.into_iter().map(Into::into).collect()), ..self }
    }

    /// Searches only these rows, in place of [`candidates`](Self::candidates). One that the model lacks is an error.
    pub fn rows(self, rows: impl IntoIterator<Item = usize>) -> Self {
        Self { rows: Some(rows.into_iter().collect()), ..self }
    }

    /// How many results to make room for, for each query on a model of so many `words`. A threshold may leave none.
    pub(crate) fn expected_results(&self, words: usize) -> usize {
        if self.threshold.is_some() { 0 } else { self.k.min(words) }
    }

    /// Leaves these words out of the results too.
    pub fn exclude(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.exclude.extend(words.into_iter().map(Into::into));
        self
    }
}

/// A word that a search found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit<'a> {
    /// The word, as the model spells it.
    pub word: &'a str,
    /// The word's row.
    pub index: usize,
    /// The word's similarity to the query, or its distance where the [`Metric`] is one.
    pub score: f32,
}
