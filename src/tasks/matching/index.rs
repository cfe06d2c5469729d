//! Encoded documents, and the search among them.

use std::fmt;

use super::bm25::{Bm25, blend};
use super::data::tokenized::Tokenized;
use super::matcher::{Encoded, Matcher};
use super::shape::Side;
use crate::base::device::Device;
use crate::base::error::Result;
use crate::base::memory::check_memory;
use crate::base::options::setters;
use crate::base::threads;
use crate::engines::search::{Metric, Rows, Scoring, exact, search};

/// For a blend, the search returns this many extra documents, which lowers the bound on the cosines of all the others.
const EXTRA_CANDIDATES: usize = 32;

/// Documents that [`Matcher::index`] has encoded. Threads can share it.
pub struct Index {
    matcher: Matcher,
    documents: Encoded,
    /// The lengths of the documents' vectors, which the search needs. Each is 1.
    norms: Vec<f32>,
    bm25: Bm25,
}

/// How [`Index::rank`] ranks.
#[derive(Clone, Debug)]
#[must_use]
pub struct RankOptions {
    k: usize,
    blend: bool,
    device: Device,
}

impl Default for RankOptions {
    fn default() -> Self {
        Self { k: 10, blend: true, device: Device::Auto }
    }
}

impl RankOptions {
    /// The best ten by the blend that training chose, on the CPU.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The most documents for a query.
        k: usize;
        /// Blends the cosine with BM25, by [`Matcher::blend_weight`]. It is on by default, and off the towers rank alone.
        blend: bool;
        /// Where the documents' vectors are searched. The towers run where [`Matcher::on`] has put them, and BM25 on the CPU.
        device: Device;
    }
}

/// A document that was found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The document's place among the documents, from 0.
    pub document: usize,
    /// The blend, or the cosine.
    pub score: f32,
}

/// What [`Index::rank`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ranked {
    /// For each query its documents, best first.
    pub hits: Vec<Vec<Hit>>,
    /// Warnings, such as that queries were longer than the towers read.
    pub warnings: Vec<String>,
}

impl Matcher {
    /// Encodes documents once, to rank them for any number of queries.
    pub fn index(&self, documents: &[impl AsRef<str>]) -> Result<Index> {
        let words = self.tokenize(Side::Document, documents)?;
        let documents = self.encode_words(Side::Document, &words)?;
        let norms = vec![1.0; words.texts.sequences()];
        Ok(Index { matcher: self.clone(), documents, norms, bm25: Bm25::new(words)? })
    }
}

impl Index {
    /// Warnings, such as that documents were longer than the towers read. BM25 reads them whole.
    pub fn warnings(&self) -> &[String] {
        &self.documents.warnings
    }

    /// The best documents for each query. The search is exact, for a blend too. It fails if a query is empty.
    pub fn rank(&self, queries: &[impl AsRef<str>], options: &RankOptions) -> Result<Ranked> {
        self.rank_words(&self.matcher.tokenize(Side::Query, queries)?, options)
    }

    fn rank_words(&self, queries: &Tokenized, options: &RankOptions) -> Result<Ranked> {
        let Encoded { vectors, warnings } = self.matcher.encode_words(Side::Query, queries)?;
        let blends = options.blend && self.matcher.blend_weight < 1.0;
        let depth = options.k.saturating_add(if blends { EXTRA_CANDIDATES } else { 0 });
        let count = queries.texts.sequences();
        let hits = depth.min(self.norms.len());
        check_memory(
            &format!("ranking for {count} queries at once"),
            2 * (count * size_of::<Hit>()) as u128 * hits as u128,
        )?;
        let mut found =
            search(self.rows(), Scoring::Metric(Metric::Cosine), &vectors, depth, options.device)?;
        if blends {
            let vectors = vectors.chunks(self.matcher.dim());
            threads::try_map(found.iter_mut().zip(vectors).enumerate(), |(query, (found, vector))| {
                self.blend(found, vector, self.bm25.terms(queries.words_of(query)).scores(), options.k);
                Ok(())
            })?;
        }
        let hit = |(document, score)| Hit { document: document as usize, score };
        Ok(Ranked {
            hits: found.into_iter().map(|found| found.into_iter().map(hit).collect()).collect(),
            warnings,
        })
    }

    /// Turns the documents with the highest cosines into the `k` with the highest blend.
    ///
    /// No other document has a higher cosine than the last that was found. So the others are scored in the order of
    /// their BM25, until even that cosine could not lift one among the best.
    fn blend(&self, found: &mut Vec<(u32, f32)>, vector: &[f32], mut bm25: Vec<f32>, k: usize) {
        let weight = self.matcher.blend_weight;
        let Some(&(_, ceiling)) = found.last().filter(|_| k > 0) else { return found.clear() };
        for (document, score) in found.iter_mut() {
            // The document's BM25 score is set to zero, so that it is not scored again below.
            *score = blend(weight, *score, std::mem::take(&mut bm25[*document as usize]));
        }
        let best_first = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let mut others: Vec<_> = (0..).zip(bm25).filter(|other| other.1 > 0.0).collect();
        let mut round = k;
        loop {
            found.sort_unstable_by(best_first);
            found.truncate(k);
            let last = found[found.len() - 1].1;
            others.retain(|other| blend(weight, ceiling, other.1) >= last);
            if others.is_empty() {
                return;
            }
            round = round.saturating_mul(4).min(others.len());
            others.select_nth_unstable_by(round - 1, best_first);
            let scored = others.drain(..round).map(|(document, bm25)| {
                let cosine = exact::cosine(vector, self.rows().row(document as usize));
                (document, blend(weight, cosine as f32, bm25))
            });
            found.extend(scored.filter(|hit| hit.1.is_finite()));
        }
    }

    fn rows(&self) -> Rows<'_> {
        Rows { values: &self.documents.vectors, norms: &self.norms, dim: self.matcher.dim() }
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("documents", &self.norms.len()).finish_non_exhaustive()
    }
}
