//! Pairs made ready to score any vectors, BM25 and their blends on.

use super::blend::{Weight, blend};
use super::bm25::Bm25;
use super::data::pairs::{Pairs, by_query};
use super::data::tokenized::Tokenized;
use super::figures::{Figures, Scores};
use crate::base::device::Queue;
use crate::base::error::Result;
use crate::base::memory::check_memory;
use crate::base::threads;
use crate::engines::algebra::lanes;
use crate::engines::nn::Batch;

/// The queries whose cosines with all documents are held at once by a thread.
const BLOCK: usize = 64;

pub(super) struct JudgedQueries {
    words: Tokenized,
    documents: usize,
    bm25: Bm25,
    /// For each query, its documents with their relevance.
    judgements: Vec<Vec<(u32, f32)>>,
    /// Whether a query is ranked against its judged documents alone, or else against all documents.
    own_rows: bool,
}

/// The vectors of the distinct queries and documents, at length 1.
pub(super) struct PairVectors<'a> {
    pub queries: Vec<f32>,
    pub documents: Batch,
    /// The GPU on which they are multiplied.
    pub queue: Option<&'a Queue>,
}

/// Scores one query from its number, its candidates' cosines, and the right candidates' positions (sorted) and relevance.
pub(super) type Scorer<'a, T> = dyn Fn(usize, &[f32], &[(usize, f32)]) -> T + Sync + 'a;

impl JudgedQueries {
    pub fn new(pairs: &Pairs, [words, documents]: [Tokenized; 2]) -> Result<Self> {
        if !pairs.rows.iter().any(|row| row.relevance > 0.0) {
            return Err(pairs.error("no query has a right document; give some pairs a relevance above 0"));
        }
        Ok(Self {
            words,
            documents: documents.texts.sequences(),
            bm25: Bm25::new(documents)?,
            judgements: by_query(&pairs.rows, pairs.queries.all.len()),
            own_rows: pairs.judged,
        })
    }

    /// How many queries have a right document. The others are left out of every figure.
    pub fn answered(&self) -> usize {
        self.judgements.iter().filter(|rows| rows.iter().any(|row| row.1 > 0.0)).count()
    }

    /// How many answered queries have no wrong candidate, so that any ranking is perfect.
    fn trivial(&self) -> usize {
        let is_whole = |rows: &[_]| self.own_rows || rows.len() == self.documents;
        self.judgements.iter().filter(|rows| is_whole(rows) && rows.iter().all(|row| row.1 > 0.0)).count()
    }

    /// If most queries have only right rows, as in a log of clicks, validation ranks them against all documents instead.
    pub fn for_validation(self) -> Self {
        Self { own_rows: self.own_rows && 2 * self.trivial() < self.answered(), ..self }
    }

    /// Calls `score` for each query that has a right document, and collects its results.
    pub fn each<T: Send>(&self, vectors: PairVectors, score: &Scorer<T>) -> Result<Vec<T>> {
        let PairVectors { queries, documents, queue } = vectors;
        let dim = documents.width();
        if !self.own_rows {
            // A thread holds its block's cosines, and one query's BM25 scores and blends.
            let rows = self.judgements.len().min(threads::count() * BLOCK) + 2 * threads::count();
            let count = self.documents;
            check_memory(&format!("ranking {count} documents"), 4 * rows as u128 * count as u128)?;
        }
        let on_device = (!self.own_rows).then(|| documents.clone().sent(queue));
        let blocks = threads::try_map(queries.chunks(BLOCK * dim).enumerate(), |(block, vectors)| {
            let mut results = Vec::new();
            let cosines = on_device.as_ref().map(|documents| {
                let _turn = queue.map(Queue::take_turn);
                let queries = Batch::new(vectors.to_vec(), dim).sent(queue);
                queries
                    .ops()
                    .product(queries.factor(), documents.factor().transposed(), None, &queries)
                    .fetched()
            });
            for (row, vector) in vectors.chunks_exact(dim).enumerate() {
                let query = block * BLOCK + row;
                let rows = &self.judgements[query];
                let placed = rows.iter().enumerate().map(|(place, &(document, relevance))| {
                    (if self.own_rows { place } else { document as usize }, relevance)
                });
                let right: Vec<_> = placed.filter(|row| row.1 > 0.0).collect();
                if right.is_empty() {
                    continue;
                }
                results.push(match &cosines {
                    Some(cosines) => score(query, cosines.row(row), &right),
                    None => {
                        let cosine = |row: &(u32, f32)| lanes::dot(vector, documents.row(row.0 as usize));
                        score(query, &Vec::from_iter(rows.iter().map(cosine)), &right)
                    }
                });
            }
            Ok(results)
        })?;
        Ok(blocks.into_iter().flatten().collect())
    }

    /// The figures of the blend with each of these weights. At 1 it is the vectors, and at 0 it is BM25.
    pub fn blends(&self, vectors: PairVectors, weights: &[Weight]) -> Result<Vec<Figures>> {
        let results = self.each(vectors, &|query, cosines, right| {
            let terms = self.bm25.terms(self.words.words_of(query));
            let bm25 = match self.own_rows {
                true => self.judgements[query].iter().map(|row| terms.score(row.0)).collect(),
                false => terms.scores(),
            };
            let figures = |weight: &Weight| {
                let weight = weight.of_query(&self.words, query);
                let scores = cosines.iter().zip(&bm25).map(|(&cosine, &bm25)| blend(weight, cosine, bm25));
                Figures::of(&Vec::from_iter(scores), right)
            };
            weights.iter().map(figures).collect::<Vec<_>>()
        })?;
        let mean = |weight| Figures::mean(results.iter().map(|result: &Vec<_>| result[weight]));
        Ok((0..weights.len()).map(mean).collect())
    }

    /// The figures of the vectors, of BM25, and of the blend with this weight. `warnings` are passed on.
    pub fn scores(&self, vectors: PairVectors, weight: Weight, warnings: Vec<String>) -> Result<Scores> {
        let figures = self.blends(vectors, &[Weight::Fixed(1.0), Weight::Fixed(0.0), weight])?;
        let answered = self.answered();
        let trivial = self.trivial();
        let trivial = (2 * trivial > answered).then(|| {
            let remedy = match self.own_rows {
                true => "add rows marked 0, or leave the relevance out to rank against all documents",
                false => "add pairs with other documents",
            };
            format!("{trivial} of the {answered} queries have no wrong document, so any ranking is perfect; {remedy}")
        });
        Ok(Scores {
            towers: figures[0],
            bm25: figures[1],
            blend: figures[2],
            blend_weight: weight.mean(&self.words),
            skipped: self.judgements.len() - answered,
            warnings: warnings.into_iter().chain(trivial).collect(),
        })
    }
}
