//! Encoded documents, and the search among them.

use std::fmt;

use super::blend::{Weight, blend};
use super::bm25::Bm25;
use super::matcher::{Encoded, Matcher};
use super::ranker::Ranker;
use super::shape::Side;
use crate::base::device::Device;
use crate::base::error::Result;
use crate::base::memory::check_memory;
use crate::base::options::setters;
use crate::base::simd::Simd;
use crate::base::threads;
use crate::engines::algebra::lanes::vectorised;
use crate::engines::search::{ByteCopy, Metric, RankedRows, Rows, Scoring, TopK, exact, search};

/// For a blend, this many more documents than are wanted are scored first, which lowers the bound on all the others.
const EXTRA_CANDIDATES: usize = 32;

/// With more queries than this, reading the whole vectors once for all is quicker than reading their bytes for each.
const FEW_QUERIES: usize = 4;

/// Vectors that take more bytes than this get no copy.
const LARGEST_COPIED: usize = 1 << 30;

/// Documents that [`Matcher::index`] or [`Ranker::index`] has encoded. Threads can share it.
pub struct Index {
    ranker: Ranker,
    documents: Encoded,
    /// The lengths of the documents' vectors, which the search needs. Each is 1, which does for a vector of zeros too.
    norms: Vec<f32>,
    /// The vectors as bytes, which bound a query's cosines in a quarter of the time that reading the vectors takes.
    bytes: Option<ByteCopy>,
    bm25: Bm25,
}

/// How [`Index::rank`] ranks.
#[derive(Clone, Debug)]
#[must_use]
pub struct RankOptions {
    k: usize,
    blend: bool,
    blend_weight: Option<f32>,
    device: Device,
}

impl Default for RankOptions {
    fn default() -> Self {
        Self { k: 10, blend: true, blend_weight: None, device: Device::Auto }
    }
}

impl RankOptions {
    /// The best ten by the model's own blend, on the CPU.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The most documents for a query.
        k: usize;
        /// Blends the cosine with BM25. It is on by default, and off the vectors rank alone.
        blend: bool;
        /// The cosine's share of the blend, from 0 (BM25 alone) to 1, in place of the model's own.
        blend_weight: impl Into<Option<f32>>;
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
    /// Warnings, such as that queries were longer than the model reads.
    pub warnings: Vec<String>,
}

impl Matcher {
    /// Encodes documents once, to rank them for any number of queries.
    pub fn index(&self, documents: &[impl AsRef<str>]) -> Result<Index> {
        Ranker::from(self.clone()).index(documents)
    }
}

impl Ranker {
    /// Encodes documents once, to rank them for any number of queries.
    pub fn index(&self, documents: &[impl AsRef<str>]) -> Result<Index> {
        let words = self.tokenize(Side::Document, documents)?;
        let documents = self.encode(Side::Document, documents, &words)?;
        let norms = vec![1.0; words.texts.sequences()];
        let mut index =
            Index { ranker: self.clone(), documents, norms, bytes: None, bm25: Bm25::new(words)? };
        let values = index.documents.vectors.len();
        if 4 * values <= LARGEST_COPIED && check_memory("the vectors' bytes", 2 * values as u128).is_ok() {
            index.bytes = Some(ByteCopy::new(index.rows()));
        }
        Ok(index)
    }
}

impl Index {
    /// Warnings, such as that documents were longer than the model reads. BM25 reads them whole.
    pub fn warnings(&self) -> &[String] {
        &self.documents.warnings
    }

    /// The best documents for each query. The search is exact, for a blend too. It fails if a query is empty.
    pub fn rank(&self, queries: &[impl AsRef<str>], options: &RankOptions) -> Result<Ranked> {
        let weight = match options.blend_weight {
            _ if !options.blend => Weight::Fixed(1.0),
            Some(weight) => Weight::fixed("blend", weight)?,
            None => self.ranker.weight,
        };
        let words = self.ranker.tokenize(Side::Query, queries)?;
        let Encoded { vectors, mut warnings } = self.ranker.encode(Side::Query, queries, &words)?;
        let k = options.k.min(self.norms.len());
        let depth = k + EXTRA_CANDIDATES;
        let count = queries.len();
        check_memory(
            "ranking for so many queries at once",
            2 * (count * size_of::<Hit>()) as u128 * depth as u128,
        )?;

        let simd = Simd::choose()?;
        let bytes = self
            .bytes
            .as_ref()
            .filter(|_| count <= FEW_QUERIES && !matches!(options.device, Device::Cuda(_)));
        let needs_cosines = weight != Weight::Fixed(0.0);
        let nearest = match bytes.is_none() && needs_cosines {
            true => search(self.rows(), Scoring::Metric(Metric::Cosine), &vectors, depth, options.device)?,
            false => vec![Vec::new(); count],
        };
        let queries = vectors.chunks(self.ranker.dim()).zip(nearest).enumerate();
        let hits = threads::try_map(queries, |(query, (vector, mut nearest))| {
            let best = if weight == Weight::Fixed(1.0) && bytes.is_none() {
                nearest.truncate(k);
                nearest
            } else {
                let ceilings =
                    match bytes.filter(|_| needs_cosines && vector.iter().any(|&value| value != 0.0)) {
                        Some(bytes) => bytes.cosine_ceilings(simd, vector),
                        None => self.ceilings_below(&nearest),
                    };
                let bm25 = self.bm25.terms(words.words_of(query)).scores();
                self.best_blends(simd, vector, ceilings, &bm25, weight.of_query(&words, query), k)
            };
            Ok(Vec::from_iter(
                best.into_iter().map(|(document, score)| Hit { document: document as usize, score }),
            ))
        })?;
        let lost = hits.iter().filter(|hits| k > 0 && hits.iter().all(|hit| hit.score == 0.0)).count();
        if lost > 0 {
            warnings.push(format!(
                "no document has anything in common with {lost} of the {count} queries; try other words"
            ));
        }
        Ok(Ranked { hits, warnings })
    }

    /// For each document, a bound on its cosine: no document that is not among the `nearest` is nearer than their last.
    fn ceilings_below(&self, nearest: &RankedRows) -> Vec<f32> {
        let mut ceilings = vec![nearest.last().map_or(0.0, |last| last.1); self.norms.len()];
        nearest.iter().for_each(|&(document, cosine)| ceilings[document as usize] = cosine);
        ceilings
    }

    /// The `k` documents with the highest blend. `ceilings` bound the documents' cosines, and so their blends. Documents are
    /// scored in the order of that bound, until it cannot lift one among the best.
    fn best_blends(
        &self,
        simd: Simd,
        vector: &[f32],
        mut ceilings: Vec<f32>,
        bm25: &[f32],
        weight: f32,
        k: usize,
    ) -> RankedRows {
        vectorised!(
            ceilings
                .iter_mut()
                .zip(bm25)
                .for_each(|(ceiling, &bm25)| *ceiling = blend(weight, *ceiling, bm25))
        );
        let best_first = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let mut best = RankedRows::new();
        let mut round = k + EXTRA_CANDIDATES;
        loop {
            let floor = best.last().map_or(f32::NEG_INFINITY, |last| last.1.next_down());
            let mut hopeful =
                Vec::from_iter(TopK::of(&ceilings, round, floor).map(|at| (at, ceilings[at as usize])));
            hopeful.sort_unstable_by(best_first);
            for part in hopeful.chunks(k.max(1)) {
                if best.len() == k && best.last().is_none_or(|last| best_first(last, &part[0]).is_lt()) {
                    return best;
                }
                let documents = Vec::from_iter(part.iter().map(|found| found.0));
                let cosines =
                    exact::scores(simd, self.rows(), Scoring::Metric(Metric::Cosine), vector, &documents);
                for (document, cosine) in documents.into_iter().zip(cosines) {
                    // Adding zero turns -0 into 0.
                    best.push((document, blend(weight, cosine, bm25[document as usize]) + 0.0));
                    ceilings[document as usize] = f32::NEG_INFINITY;
                }
                best.sort_unstable_by(best_first);
                best.truncate(k);
            }
            if hopeful.len() < round {
                return best;
            }
            round = round.saturating_mul(8);
        }
    }

    fn rows(&self) -> Rows<'_> {
        Rows { values: &self.documents.vectors, norms: &self.norms, dim: self.ranker.dim() }
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("documents", &self.norms.len()).finish_non_exhaustive()
    }
}
