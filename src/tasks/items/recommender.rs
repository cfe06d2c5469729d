//! Recommends for baskets and histories.

use std::fmt;

use super::history::{History, VECTORS_ALONE, popularity};
use crate::base::error::Result;
use crate::base::flags::SHARPNESS;
use crate::base::memory::check_memory;
use crate::base::options::check_range;
use crate::models::companions::Blend;
use crate::models::{Embeddings, Hit};
use crate::tasks::recommend::{Context, Scorer};

/// So many baskets are scored at once. Their companions take some hundred bytes an item.
const BATCH: usize = 4096;

/// Finds what goes with a basket of items, or what follows a history of them.
///
/// A candidate's score blends its output row's products with the items' input rows, its weights as their companion, and
/// its popularity. Training has chosen the blend, and for a model of sequences how much more recent items count.
#[derive(Clone)]
pub struct Recommender<'a> {
    pub(super) model: &'a Embeddings,
    pub(super) scorer: Scorer<'a>,
    pub(super) repeats: bool,
    /// The caller's choice, in place of the model's.
    sharpness: Option<f32>,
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
        let scorer = Scorer::new(model, "give the .w2v file of `w2v items train`, or use `w2v similar`")?;
        Ok(Self { model, scorer, repeats: false, sharpness: None }.with_its_blend())
    }

    /// How much a basket's closest match counts beside its other items, from 0 to 5. The default is the model's.
    ///
    /// At 0, neither companions nor popularity count, so a score is the product with the mean of the basket's input
    /// rows, which a vector database can serve.
    pub fn sharpness(self, sharpness: f32) -> Result<Self> {
        check_range(SHARPNESS, &sharpness, 0.0..=5.0)?;
        Ok(Self { sharpness: Some(sharpness), ..self }.with_its_blend())
    }

    /// Whether the history's own items may be recommended again. A history should then list an item each time that it
    /// occurred. The default is false.
    pub fn repeats(self, repeats: bool) -> Self {
        if repeats == self.repeats { self } else { Self { repeats, ..self }.with_its_blend() }
    }

    fn blend(&self) -> Blend {
        let blends = self.model.companions.as_ref().map_or(VECTORS_ALONE, |companions| companions.blends);
        let blend = if self.repeats { blends.repeats } else { blends.new };
        match self.sharpness {
            None => blend,
            Some(0.0) => Blend { sharpness: 0.0, companions: 0.0, popularity: 0.0, ..blend },
            Some(sharpness) => Blend { sharpness, ..blend },
        }
    }

    fn with_its_blend(mut self) -> Self {
        let blend = self.blend();
        self.scorer.sharpness = blend.sharpness;
        self.scorer.prior = popularity(self.model, blend.popularity * self.scorer.spread()).into();
        self
    }

    pub(super) fn context(&self, history: &History) -> Context {
        history.context(self.model.companions.as_ref(), &self.blend(), self.scorer.spread(), self.repeats)
    }

    /// Recommends only these items, such as those in stock. Those that the model lacks are ignored.
    pub fn candidates(self, items: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let rows = items.into_iter().filter_map(|item| Some(self.model.find(item.as_ref())? as u32));
        Ok(Self { scorer: self.scorer.candidates(rows.collect())?, ..self })
    }

    /// The `k` items that go best with `basket`, without its own unless [`repeats`](Self::repeats) are allowed. For a
    /// model of sequences, the oldest item comes first. Items that tie come in the order of their rows.
    pub fn recommend(&self, basket: &[impl AsRef<str>], k: usize) -> Result<Recommendations<'a>> {
        Ok(self.recommend_batch(&[basket], k)?.remove(0))
    }

    /// What [`recommend`](Self::recommend) gives for each basket, on all threads and faster than a loop.
    pub fn recommend_batch<S: AsRef<str>>(
        &self,
        baskets: &[impl AsRef<[S]>],
        k: usize,
    ) -> Result<Vec<Recommendations<'a>>> {
        let results = baskets.len() as u128 * k.min(self.scorer.width()) as u128 * size_of::<Hit>() as u128;
        check_memory(&format!("recommending for {} baskets at once", baskets.len()), results)?;
        let resolve = |basket: &[S]| {
            let (mut rows, mut unknown) = (Vec::new(), Vec::new());
            for (at, item) in basket.iter().enumerate() {
                match self.model.find(item.as_ref()) {
                    Some(row) => rows.push(row as u32),
                    None => unknown.push(at),
                }
            }
            (self.context(&History::new(&rows)), unknown)
        };
        let mut found = Vec::with_capacity(baskets.len());
        for baskets in baskets.chunks(BATCH) {
            let (contexts, unknown): (Vec<_>, Vec<_>) =
                baskets.iter().map(|basket| resolve(basket.as_ref())).unzip();
            let hits = self.scorer.best(&contexts, k)?;
            found.extend(
                hits.into_iter().zip(unknown).map(|(hits, unknown)| Recommendations { hits, unknown }),
            );
        }
        Ok(found)
    }
}

impl fmt::Debug for Recommender<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recommender")
            .field("model", self.model)
            .field("blend", &self.blend())
            .field("repeats", &self.repeats)
            .finish_non_exhaustive()
    }
}
