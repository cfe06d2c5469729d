//! Scores weighted input rows against all output rows.

use std::borrow::Cow;

use super::ranks::rank_among;
use crate::base::error::{Result, check_finite};
use crate::base::flags::LOSS;
use crate::base::memory::{check_memory, reserve};
use crate::base::threads;
use crate::engines::algebra::product::{Operand, add_product_strided};
use crate::models::{Embeddings, Hit};

/// One product takes so many input rows and output rows, and its result stays in the cache.
const TILE: (usize, usize) = (256, 512);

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
    /// The candidates' output rows.
    output: Cow<'a, [f32]>,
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
        let spread = spread(model.input_vectors(), output, model.dim());
        check_finite(&[spread])?;
        Ok(Self {
            model,
            sharpness: 0.0,
            prior: Cow::default(),
            candidates: None,
            output: output.into(),
            spread,
        })
    }

    /// The standard deviation of the model's products: a unit for priors and bonuses.
    pub fn spread(&self) -> f32 {
        self.spread * self.model.pending_scale().powi(2)
    }

    /// Recommends only these rows.
    pub fn candidates(self, mut rows: Vec<u32>) -> Result<Self> {
        rows.sort_unstable();
        rows.dedup();
        let all = self.model.output_vectors().unwrap_or_default();
        let dim = self.model.dim();
        let mut output = reserve("a copy of the candidates' vectors", rows.len(), dim)?;
        rows.iter().for_each(|&row| output.extend_from_slice(&all[row as usize * dim..][..dim]));
        Ok(Self { candidates: Some(rows), output: output.into(), ..self })
    }

    /// The `k` best candidates for each context, on all threads. Ties come in the order of their rows.
    pub fn best(&self, contexts: &[Context], k: usize) -> Result<Vec<Vec<Hit<'a>>>> {
        let results = contexts.len() as u128 * k.min(self.width()) as u128 * size_of::<Hit>() as u128;
        check_memory(&format!("recommending for {} queries at once", contexts.len()), results)?;
        self.map_scores(contexts, |_, scores| self.best_of(scores, k))
    }

    /// For each context, the rank from 1 of each of its hidden rows. A row that cannot be recommended has none.
    pub fn ranks(&self, contexts: &[Context], hidden: &[Vec<u32>]) -> Result<Vec<Vec<Option<usize>>>> {
        self.map_scores(contexts, |at, scores| {
            hidden[at].iter().map(|&row| rank_among(scores, self.column_of(row)?)).collect()
        })
    }

    fn best_of(&self, scores: &[f32], k: usize) -> Vec<Hit<'a>> {
        let mut columns = Vec::from_iter((0..scores.len()).filter(|&column| scores[column].is_finite()));
        let better = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
        if k < columns.len() {
            columns.select_nth_unstable_by(k, better);
            columns.truncate(k);
        }
        columns.sort_unstable_by(better);
        let hit = |&column: &usize| {
            let index = self.row_of(column);
            Hit { word: self.model.words.get(index), index, score: scores[column] }
        };
        columns.iter().map(hit).collect()
    }

    /// The number of candidates. Each has a *column* in a context's scores.
    pub fn width(&self) -> usize {
        self.output.len() / self.model.dim()
    }

    pub fn row_of(&self, column: usize) -> usize {
        self.candidates.as_ref().map_or(column, |rows| rows[column] as usize)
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
        let size = (SCORES / width.max(1)).min(contexts.len().div_ceil(threads::count())).clamp(1, TILE.0);
        let results = threads::try_map(contexts.chunks(size).enumerate(), |(chunk, contexts)| {
            let scores = self.scores(contexts)?;
            Ok(Vec::from_iter(
                (0..contexts.len()).map(|at| each(chunk * size + at, &scores[at * width..][..width])),
            ))
        })?;
        Ok(results.into_iter().flatten().collect())
    }

    /// A row of scores for each context.
    fn scores(&self, contexts: &[Context]) -> Result<Vec<f32>> {
        let width = self.width();
        let dim = self.model.dim();
        let scale = self.model.pending_scale().powi(2);
        // Below this, the soft maximum differs from the mean by less than its rounding.
        let t =
            if self.sharpness >= 0.01 && self.spread() > 0.0 { self.sharpness / self.spread } else { 0.0 };
        let mut sums = reserve("the scores of contexts", contexts.len(), width)?;
        sums.resize(contexts.len() * width, 0.0);

        // A row that several contexts have is scored once.
        let pairs = contexts
            .iter()
            .enumerate()
            .flat_map(|(at, context)| context.rows.iter().map(move |&(row, weight)| (row, at, weight)));
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_by_key(|pair| pair.0);
        let mut products = Vec::new();
        for items in Vec::from_iter(pairs.chunk_by(|a, b| a.0 == b.0)).chunks(TILE.0) {
            let input = Vec::from_iter(
                items.iter().flat_map(|uses| self.model.input_row(uses[0].0 as usize)).copied(),
            );
            for (first, output) in (0..).step_by(TILE.1).zip(self.output.chunks(TILE.1 * dim)) {
                let columns = output.len() / dim;
                products.clear();
                products.resize(items.len() * columns, 0.0);
                add_product_strided(
                    Operand::new(&input, dim),
                    Operand::new(output, dim).transposed(),
                    &mut products,
                    columns,
                );
                check_finite(&products)?;
                if t > 0.0 {
                    // Within these bounds, no sum overflows and none is zero.
                    products.iter_mut().for_each(|score| *score = (t * *score).clamp(-80.0, 70.0).exp());
                }
                for (uses, products) in items.iter().zip(products.chunks(columns)) {
                    for &(_, context, weight) in *uses {
                        sums[context * width + first..]
                            .iter_mut()
                            .zip(products)
                            .for_each(|(sum, product)| *sum += weight * product);
                    }
                }
            }
        }
        for (context, sums) in contexts.iter().zip(sums.chunks_mut(width.max(1))) {
            let total = context.rows.iter().map(|row| row.1).sum::<f32>();
            match context.rows.len() {
                0 => sums.fill(f32::NEG_INFINITY),
                _ if t > 0.0 => sums.iter_mut().for_each(|sum| *sum = scale * (*sum / total).ln() / t),
                _ => sums.iter_mut().for_each(|sum| *sum *= scale / total),
            }
            if !self.prior.is_empty() {
                sums.iter_mut().enumerate().for_each(|(column, sum)| *sum += self.prior[self.row_of(column)]);
            }
            let excluded = context.excluded.iter().map(|&row| (row, f32::NEG_INFINITY));
            for (row, bonus) in context.bonuses.iter().copied().chain(excluded) {
                self.column_of(row).into_iter().for_each(|column| sums[column] += bonus);
            }
        }
        Ok(sums)
    }
}

/// The standard deviation of the products of evenly spaced input rows and output rows.
fn spread(input: &[f32], output: &[f32], dim: usize) -> f32 {
    let step = (input.len() / dim).div_ceil(SAMPLE);
    let [input, output] =
        [input, output].map(|rows| Vec::from_iter(rows.chunks(dim).step_by(step).flatten().copied()));
    let rows = input.len() / dim;
    let mut products = vec![0.0; rows * rows];
    add_product_strided(
        Operand::new(&input, dim),
        Operand::new(&output, dim).transposed(),
        &mut products,
        rows,
    );
    let mean_of = |value: &dyn Fn(f64) -> f64| {
        products.iter().map(|&product| value(product.into())).sum::<f64>() / products.len() as f64
    };
    let mean = mean_of(&|product| product);
    mean_of(&|product| (product - mean).powi(2)).sqrt() as f32
}
