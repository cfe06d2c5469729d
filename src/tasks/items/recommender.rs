//! Scores a basket's input rows against all output rows.

use std::fmt;

use crate::base::error::Result;
use crate::base::flags::SHARPNESS;
use crate::base::options::check_range;
use crate::models::{Embeddings, Hit};
use crate::tasks::recommend::{Context, Scorer};

const DEFAULT_SHARPNESS: f32 = 0.35;

/// Finds what goes with a basket of items.
///
/// Each of the basket's items gives a candidate a score: its input row times the candidate's output row. These are
/// pooled by a soft maximum, `ln(mean(exp(t × score))) / t`, so that one close match counts even in a large basket.
/// `t` is the [`sharpness`](Self::sharpness) over the standard deviation of the model's scores.
#[derive(Clone)]
pub struct Recommender<'a> {
    pub(super) model: &'a Embeddings,
    pub(super) scorer: Scorer<'a>,
}

/// What goes with one basket.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recommendations<'a> {
    /// The best items first. There are none if the model knows no item of the basket.
    pub hits: Vec<Hit<'a>>,
    /// The places in the basket of the items that the model lacks, which were skipped.
    pub unknown: Vec<usize>,
}

impl<'a> Recommender<'a> {
    /// Fails unless the model has the output rows of negative sampling.
    pub fn new(model: &'a Embeddings) -> Result<Self> {
        let mut scorer = Scorer::new(model, "give the .w2v file of `w2v items train`, or use `w2v similar`")?;
        scorer.sharpness = DEFAULT_SHARPNESS;
        Ok(Self { model, scorer })
    }

    /// How much a basket's closest match counts beside its other items, from 0 to 5. At 0, a score is the product with
    /// the mean of the basket's input rows. The default is 0.35.
    pub fn sharpness(mut self, sharpness: f32) -> Result<Self> {
        check_range(SHARPNESS, &sharpness, 0.0..=5.0)?;
        self.scorer.sharpness = sharpness;
        Ok(self)
    }

    /// Recommends only these items, such as those in stock. Those that the model lacks are ignored.
    pub fn candidates(self, items: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let rows = items.into_iter().filter_map(|item| Some(self.model.find(item.as_ref())? as u32));
        Ok(Self { scorer: self.scorer.candidates(rows.collect())?, ..self })
    }

    /// The `k` items that go best with `basket`, without its own. Items that tie come in the order of their rows.
    pub fn recommend(&self, basket: &[impl AsRef<str>], k: usize) -> Result<Recommendations<'a>> {
        Ok(self.recommend_batch(&[basket], k)?.remove(0))
    }

    /// What [`recommend`](Self::recommend) gives for each basket, on all threads and many times faster than a loop.
    pub fn recommend_batch<S: AsRef<str>>(
        &self,
        baskets: &[impl AsRef<[S]>],
        k: usize,
    ) -> Result<Vec<Recommendations<'a>>> {
        let resolve = |basket: &[S]| {
            let (mut rows, mut unknown) = (Vec::new(), Vec::new());
            for (at, item) in basket.iter().enumerate() {
                match self.model.find(item.as_ref()) {
                    Some(row) => rows.push(row as u32),
                    None => unknown.push(at),
                }
            }
            rows.sort_unstable();
            rows.dedup();
            (context_of(rows), unknown)
        };
        let (rows, unknown): (Vec<_>, Vec<_>) = baskets.iter().map(|basket| resolve(basket.as_ref())).unzip();
        let hits = self.scorer.best(&rows, k)?;
        Ok(hits.into_iter().zip(unknown).map(|(hits, unknown)| Recommendations { hits, unknown }).collect())
    }
}

/// The query of a set of distinct rows.
pub(super) fn context_of(rows: Vec<u32>) -> Context {
    Context { rows: rows.iter().map(|&row| (row, 1.0)).collect(), excluded: rows, ..Context::default() }
}

impl fmt::Debug for Recommender<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recommender")
            .field("model", self.model)
            .field("sharpness", &self.scorer.sharpness)
            .finish_non_exhaustive()
    }
}
