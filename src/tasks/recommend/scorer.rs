//! Scores weighted input rows against all output rows.

use std::borrow::Cow;
use std::ops::Range;

use super::pooling::Pooling;
use super::ranks::{best_of, rank_among};
use crate::base::error::{Result, check_finite};
use crate::base::flags::LOSS;
use crate::base::memory::{check_memory, zeros};
use crate::base::threads;
use crate::engines::algebra::lanes::{self, vectorised};
use crate::engines::search::{Rows, Scope};
use crate::models::{Embeddings, Hit};

/// One product takes so many input rows and output rows, and its result stays in the cache.
const TILE: (usize, usize) = (96, 512);

/// The most contexts that a thread scores at once.
const CONTEXTS: usize = 256;

/// With fewer multiplications than this, waking another thread costs more than it gains.
const WORTH_A_THREAD: usize = 1 << 23;

/// The most scores that a thread holds at once, unless one context has more.
const SCORES: usize = 1 << 22;

/// The spread of a model's scores is measured on so many input rows and output rows.
const SAMPLE: usize = 256;

/// One query: a basket, a history, or a node and its neighbours.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    /// Input rows with positive weights, of which only the ratios count. With no rows, nothing is recommended.
    pub rows: Vec<(u32, f32)>,
    /// Amounts to add to the scores of some rows. Several for one row add up.
    pub bonuses: Vec<(u32, f32)>,
    /// The rows that may not be recommended.
    pub excluded: Vec<u32>,
}

/// A candidate's score is `pooled + prior + bonuses`.
///
/// `pooled` is `ln(mean(exp(t × input · output))) / t` over the context's rows, with a weighted mean. `t` is the
/// sharpness over the [`spread`](Self::spread). At a sharpness of 0, it is the weighted mean of the products.
#[derive(Clone)]
pub(crate) struct Scorer<'a> {
    pub model: &'a Embeddings,
    pub sharpness: f32,
    /// A value for each row of the model, or none.
    pub prior: Cow<'a, [f32]>,
    /// The rows that may be recommended, in rising order, unless all may.
    candidates: Option<Vec<u32>>,
    output: Rows<'a>,
    spread: f32,
}

impl<'a> Scorer<'a> {
    /// With a sharpness of 0 and no prior. It fails unless the model has the output rows of negative sampling, and
    /// the message then ends with `remedy`.
    pub fn new(model: &'a Embeddings, remedy: &str) -> Result<Self> {
        let output = model.output_vectors().ok_or_else(|| {
            let reason = format!(", as after {} or an export", LOSS.to("hs"));
            model.lacks("output vectors to recommend by", &format!("{reason}; {remedy}"))
        })?;
        let output = Rows { values: output, norms: &model.norms, dim: model.dim() };
        // No query waits for another's result, so a fork in the meantime cannot hang.
        let spread = model.cache.spread.get().copied().unwrap_or_else(|| spread(model, output));
        _ = model.cache.spread.set(spread);
        check_finite(&[spread])?;
        Ok(Self { model, sharpness: 0.0, prior: Cow::default(), candidates: None, output, spread })
    }

    /// The standard deviation of the model's products: a unit for priors and bonuses.
    pub fn spread(&self) -> f32 {
        self.spread * self.model.pending_scale().powi(2)
    }

    /// Recommends only these rows.
    pub fn candidates(self, mut rows: Vec<u32>) -> Result<Self> {
        rows.sort_unstable();
        rows.dedup();
        Ok(Self { candidates: Some(rows), ..self })
    }

    /// The `k` best candidates for each context, on all threads. Ties come in the order of their rows.
    pub fn best(&self, contexts: &[Context], k: usize) -> Result<Vec<Vec<Hit<'a>>>> {
        let results = contexts.len() as u128 * k.min(self.width()) as u128 * size_of::<Hit>() as u128;
        check_memory(&format!("recommending for {} queries at once", contexts.len()), results)?;
        let hit = |(column, score)| {
            let index = self.row_of(column);
            Hit { word: self.model.words.get(index), index, score }
        };
        self.map_scores(contexts, |_, scores| best_of(scores, k).into_iter().map(hit).collect())
    }

    /// For each context, the rank from 1 of each of its hidden rows. A row that cannot be recommended has none.
    pub fn ranks(&self, contexts: &[Context], hidden: &[Vec<u32>]) -> Result<Vec<Vec<Option<usize>>>> {
        self.map_scores(contexts, |at, scores| {
            hidden[at].iter().map(|&row| rank_among(scores, self.column_of(row)?)).collect()
        })
    }

    fn scope(&self) -> Scope<'_> {
        self.candidates.as_deref().map_or(Scope::First(self.model.len()), Scope::Listed)
    }

    /// The number of candidates. Each has a *column* in a context's scores.
    pub fn width(&self) -> usize {
        self.scope().len()
    }

    pub fn row_of(&self, column: usize) -> usize {
        self.scope().row(column)
    }

    pub fn column_of(&self, row: u32) -> Option<usize> {
        self.candidates.as_ref().map_or(Some(row as usize), |rows| rows.binary_search(&row).ok())
    }

    /// Calls `each` with the number and the scores of every context. Its excluded rows score −∞, and so do all if it
    /// has no rows.
    pub fn map_scores<T: Send>(
        &self,
        contexts: &[Context],
        each: impl Fn(usize, &[f32]) -> T + Send + Sync,
    ) -> Result<Vec<T>> {
        let width = self.width();
        let size = (SCORES / width.max(1)).min(contexts.len().div_ceil(threads::count())).clamp(1, CONTEXTS);
        let results = threads::try_map(contexts.chunks(size).enumerate(), |(chunk, contexts)| {
            let scores = self.scores(contexts)?;
            Ok(Vec::from_iter(
                (0..contexts.len()).map(|at| each(chunk * size + at, &scores[at * width..][..width])),
            ))
        })?;
        Ok(results.into_iter().flatten().collect())
    }

    /// The pooled products of one list of `rows` with some `candidates`, for every sharpness and within that for every
    /// list of weights. It is for choosing among these.
    pub fn pooled_under(
        &self,
        rows: &[u32],
        candidates: &[u32],
        sharpnesses: &[f32],
        weights: &[Vec<f32>],
    ) -> Vec<f32> {
        let width = candidates.len();
        let input = Vec::from_iter(rows.iter().map(|&row| self.model.input_row(row as usize))).concat();
        let mut products = vec![0.0; rows.len() * width];
        self.output.products(Scope::Listed(candidates), 0..width, &input, &mut products);
        let mut all = vec![0.0; sharpnesses.len() * weights.len() * width];
        for (&sharpness, all) in sharpnesses.iter().zip(all.chunks_mut(weights.len() * width)) {
            let pooling = self.pooling(sharpness);
            let mut terms = products.clone();
            pooling.start(&mut terms);
            for (weights, sums) in weights.iter().zip(all.chunks_mut(width)) {
                let total = weights.iter().sum::<f32>();
                vectorised! {
                    for (weight, terms) in weights.iter().zip(terms.chunks(width)) {
                        lanes::add_scaled(sums, weight / total, terms);
                    }
                }
                pooling.finish(sums);
            }
        }
        all
    }

    fn pooling(&self, sharpness: f32) -> Pooling {
        Pooling::new(sharpness, self.spread, self.model.pending_scale().powi(2))
    }

    /// A row of scores for each context.
    fn scores(&self, contexts: &[Context]) -> Result<Vec<f32>> {
        let width = self.width();
        let mut scores = zeros("the scores of queries", contexts.len(), width)?;
        if width == 0 {
            return Ok(scores);
        }
        let inputs = self.inputs(contexts);
        let shards = (inputs.vectors.len() * width / WORTH_A_THREAD).clamp(1, threads::count());
        let size = width.div_ceil(shards);
        let mut parts = Vec::from_iter(
            (0..width).step_by(size).map(|first| (first..width.min(first + size), Vec::new())),
        );
        for scores in scores.chunks_mut(width) {
            parts.iter_mut().zip(scores.chunks_mut(size)).for_each(|(part, scores)| part.1.push(scores));
        }
        threads::try_map(parts, |(columns, scores)| self.pool(&inputs, columns, scores))?;

        for (context, scores) in contexts.iter().zip(scores.chunks_mut(width)) {
            match &self.candidates {
                _ if context.rows.is_empty() => scores.fill(f32::NEG_INFINITY),
                Some(rows) if !self.prior.is_empty() => {
                    scores.iter_mut().zip(rows).for_each(|(score, &row)| *score += self.prior[row as usize]);
                }
                _ => lanes::add(scores, &self.prior),
            }
            let excluded = context.excluded.iter().map(|&row| (row, f32::NEG_INFINITY));
            for (row, bonus) in context.bonuses.iter().copied().chain(excluded) {
                self.column_of(row).into_iter().for_each(|column| scores[column] += bonus);
            }
        }
        Ok(scores)
    }

    fn inputs(&self, contexts: &[Context]) -> Inputs {
        let mut inputs = Inputs::default();
        let mut shares = Vec::new();
        for (at, context) in contexts.iter().enumerate() {
            let total = context.rows.iter().map(|row| row.1).sum::<f32>();
            shares.extend(context.rows.iter().map(|&(row, weight)| (row as usize, at, weight / total)));
        }
        if self.pooling(self.sharpness).is_mean() {
            // The mean of products is the product with the mean.
            let dim = self.model.dim();
            inputs.vectors.resize(contexts.len() * dim, 0.0);
            for (row, at, share) in shares {
                lanes::add_scaled(&mut inputs.vectors[at * dim..], share, self.model.input_row(row));
            }
            inputs.uses.extend((0..contexts.len()).map(|at| (at, at, 1.0)));
        } else {
            // A row that several contexts have is scored once.
            shares.sort_by_key(|share| share.0);
            for (vector, shares) in shares.chunk_by(|a, b| a.0 == b.0).enumerate() {
                inputs.vectors.extend_from_slice(self.model.input_row(shares[0].0));
                inputs.uses.extend(shares.iter().map(|&(_, at, share)| (vector, at, share)));
            }
        }
        inputs
    }

    /// Sets each context's `scores`, which are zeros, to the pooled products of these columns.
    fn pool(&self, inputs: &Inputs, columns: Range<usize>, mut scores: Vec<&mut [f32]>) -> Result<()> {
        let pooling = self.pooling(self.sharpness);
        let dim = self.model.dim();
        let mut buffer = vec![0.0; TILE.0.min(inputs.vectors.len() / dim) * TILE.1.min(columns.len())];
        for first in columns.clone().step_by(TILE.1) {
            let width = TILE.1.min(columns.end - first);
            let place = first - columns.start;
            let tiles = inputs.uses.chunk_by(|a, b| a.0 / TILE.0 == b.0 / TILE.0);
            for (vectors, uses) in inputs.vectors.chunks(TILE.0 * dim).zip(tiles) {
                let products = &mut buffer[..vectors.len() / dim * width];
                self.output.products(self.scope(), first..first + width, vectors, products);
                check_finite(&[vectorised! { lanes::sum(products) }])?;
                pooling.start(products);
                vectorised! {
                    for &(vector, context, share) in uses {
                        let terms = &products[vector % TILE.0 * width..][..width];
                        lanes::add_scaled(&mut scores[context][place..], share, terms);
                    }
                }
            }
            scores.iter_mut().for_each(|scores| pooling.finish(&mut scores[place..][..width]));
        }
        Ok(())
    }
}

/// The vectors that some contexts are scored with.
#[derive(Default)]
struct Inputs {
    vectors: Vec<f32>,
    /// A vector's number, a context that has it, and its share of that context's weight. The vectors' numbers rise.
    uses: Vec<(usize, usize, f32)>,
}

/// The standard deviation of the products of evenly spaced input rows and output rows.
fn spread(model: &Embeddings, output: Rows) -> f32 {
    let rows = Vec::from_iter((0..model.len() as u32).step_by(model.len().div_ceil(SAMPLE)));
    let input = Vec::from_iter(rows.iter().flat_map(|&row| model.input_row(row as usize)).copied());
    let mut products = vec![0.0; rows.len() * rows.len()];
    output.products(Scope::Listed(&rows), 0..rows.len(), &input, &mut products);
    let mean_of = |value: &dyn Fn(f64) -> f64| {
        products.iter().map(|&product| value(product.into())).sum::<f64>() / products.len() as f64
    };
    let mean = mean_of(&|product| product);
    mean_of(&|product| (product - mean).powi(2)).sqrt() as f32
}
