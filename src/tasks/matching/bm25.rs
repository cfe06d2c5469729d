//! Okapi BM25 on an inverted index.

use super::data::tokenized::{StringIds, Tokenized};
use crate::base::error::Result;
use crate::base::memory::{STRING_OVERHEAD, check_memory};

/// Lucene's defaults for the saturation of term frequency, and for the normalisation by document length.
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// A score is BM25's divided by the most that the query could get, so it lies from 0 to 1. A query whose rare words are in
/// no document, as after a typing error, scores low everywhere, which leaves a blend to the vectors.
pub(super) struct Bm25 {
    words: StringIds,
    /// For each word, the documents that have it in rising order, each with its damped frequency there.
    postings: Vec<Vec<(u32, f32)>>,
    documents: usize,
}

/// For each word of a query, its weight and its postings.
pub(super) struct QueryTerms<'a>(Vec<(f32, &'a [(u32, f32)])>, usize);

impl Bm25 {
    pub fn new(Tokenized { words, texts }: Tokenized) -> Result<Self> {
        let bytes = 2 * size_of::<(u32, f32)>() * texts.all().len() + STRING_OVERHEAD * words.all.len();
        check_memory(&format!("indexing {} documents for BM25", texts.sequences()), bytes as u128)?;
        let mut postings = vec![Vec::new(); words.all.len()];
        let mean_length = texts.all().len() as f32 / texts.sequences() as f32;
        for (text, document) in texts.iter().zip(0..) {
            let damping = K1 * (1.0 - B + B * text.len() as f32 / mean_length);
            let mut sorted = text.to_vec();
            sorted.sort_unstable();
            for run in sorted.chunk_by(u32::eq) {
                let count = run.len() as f32;
                postings[run[0] as usize].push((document, count / (count + damping)));
            }
        }
        Ok(Self { words, postings, documents: texts.sequences() })
    }

    pub fn terms<'a>(&self, query: impl Iterator<Item = &'a str>) -> QueryTerms<'_> {
        let term = |word| {
            let postings = self.words.find(word).map_or(&[][..], |word| &self.postings[word as usize]);
            let with = postings.len() as f32;
            let without = (self.documents - postings.len()) as f32;
            (((without + 0.5) / (with + 0.5)).ln_1p(), postings)
        };
        let mut terms: Vec<_> = query.map(term).collect();
        let most: f32 = terms.iter().map(|term| term.0).sum();
        terms.iter_mut().for_each(|term| term.0 /= most);
        QueryTerms(terms, self.documents)
    }
}

impl QueryTerms<'_> {
    /// Every document's score.
    pub fn scores(&self) -> Vec<f32> {
        let mut scores = vec![0.0; self.1];
        for &(weight, postings) in &self.0 {
            postings
                .iter()
                .for_each(|&(document, frequency)| scores[document as usize] += weight * frequency);
        }
        scores
    }

    pub fn score(&self, document: u32) -> f32 {
        self.0.iter().fold(0.0, |score, &(weight, postings)| {
            let found = postings.binary_search_by_key(&document, |posting| posting.0);
            found.map_or(score, |at| score + weight * postings[at].1)
        })
    }
}
