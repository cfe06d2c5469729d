//! Scores a basket's input rows against all output rows.

use std::borrow::Cow;
use std::fmt;

use crate::base::error::{Result, check_finite};
use crate::base::flags::{LOSS, SHARPNESS};
use crate::base::memory::{check_memory, reserve};
use crate::base::options::check_range;
use crate::base::threads;
use crate::engines::algebra::product::{Operand, add_product_strided};
use crate::models::{Embeddings, Hit};

const DEFAULT_SHARPNESS: f32 = 0.35;

/// One product takes so many input rows and output rows, and its result stays in the cache.
const TILE: (usize, usize) = (256, 512);

/// The most scores that a thread holds at once, unless one basket has more.
const SCORES: usize = 1 << 22;

/// The spread of a model's scores is measured on so many input rows and output rows.
const SAMPLE: usize = 256;

/// Finds what goes with a basket of items.
///
/// Each of the basket's items gives a candidate a score: its input row times the candidate's output row. These are
/// pooled by a soft maximum, `ln(mean(exp(t × score))) / t`, so that one close match counts even in a large basket.
/// `t` is the [`sharpness`](Self::sharpness) over the standard deviation of the model's scores.
#[derive(Clone)]
pub struct Recommender<'a> {
    pub(super) model: &'a Embeddings,
    /// The rows of the items that may be recommended, in rising order, unless all may.
    candidates: Option<Vec<u32>>,
    /// The candidates' output rows.
    output: Cow<'a, [f32]>,
    spread: f32,
    sharpness: f32,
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
        let output = model.output_vectors().ok_or_else(|| {
            let reason = format!(", as after {} or an export", LOSS.to("hs"));
            let remedy = "give the .w2v file of `w2v items train`, or use `w2v similar`";
            model.lacks("output vectors to recommend by", &format!("{reason}; {remedy}"))
        })?;
        let spread = spread(model.input_vectors(), output, model.dim());
        check_finite(&[spread])?;
        Ok(Self { model, candidates: None, output: output.into(), spread, sharpness: DEFAULT_SHARPNESS })
    }

    /// How much a basket's closest match counts beside its other items, from 0 to 5. At 0, a score is the product with
    /// the mean of the basket's input rows. The default is 0.35.
    pub fn sharpness(self, sharpness: f32) -> Result<Self> {
        check_range(SHARPNESS, &sharpness, 0.0..=5.0).map(|()| Self { sharpness, ..self })
    }

    /// Recommends only these items, such as those in stock. Those that the model lacks are ignored.
    pub fn candidates(self, items: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let rows = items.into_iter().filter_map(|item| Some(self.model.find(item.as_ref())? as u32));
        let mut rows = Vec::from_iter(rows);
        rows.sort_unstable();
        rows.dedup();
        let all = self.model.output_vectors().unwrap_or_default();
        let dim = self.model.dim();
        let mut output = reserve("a copy of the candidates' vectors", rows.len(), dim)?;
        rows.iter().for_each(|&row| output.extend_from_slice(&all[row as usize * dim..][..dim]));
        Ok(Self { candidates: Some(rows), output: output.into(), ..self })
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
        let results = baskets.len() as u128 * k.min(self.width()) as u128 * size_of::<Hit>() as u128;
        check_memory(&format!("recommending for {} baskets at once", baskets.len()), results)?;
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
            (rows, unknown)
        };
        let (rows, unknown): (Vec<_>, Vec<_>) = baskets.iter().map(|basket| resolve(basket.as_ref())).unzip();
        let hits = self.map_scores(&rows, |_, scores| self.best(scores, k))?;
        Ok(hits.into_iter().zip(unknown).map(|(hits, unknown)| Recommendations { hits, unknown }).collect())
    }

    fn best(&self, scores: &[f32], k: usize) -> Vec<Hit<'a>> {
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

    /// The number of candidates. Each has a *column* in a basket's scores.
    pub(super) fn width(&self) -> usize {
        self.output.len() / self.model.dim()
    }

    pub(super) fn row_of(&self, column: usize) -> usize {
        self.candidates.as_ref().map_or(column, |rows| rows[column] as usize)
    }

    pub(super) fn column_of(&self, row: u32) -> Option<usize> {
        self.candidates.as_ref().map_or(Some(row as usize), |rows| rows.binary_search(&row).ok())
    }

    /// Calls `each` with the number and the scores of every basket, which is a list of distinct rows. Its own items
    /// score −∞, and so do all for an empty one.
    pub(super) fn map_scores<T: Send>(
        &self,
        baskets: &[Vec<u32>],
        each: impl Fn(usize, &[f32]) -> T + Send + Sync,
    ) -> Result<Vec<T>> {
        let width = self.width();
        let size = (SCORES / width.max(1)).min(baskets.len().div_ceil(threads::count())).clamp(1, TILE.0);
        let results = threads::try_map(baskets.chunks(size).enumerate(), |(chunk, baskets)| {
            let scores = self.scores(baskets)?;
            Ok(Vec::from_iter(
                (0..baskets.len()).map(|at| each(chunk * size + at, &scores[at * width..][..width])),
            ))
        })?;
        Ok(results.into_iter().flatten().collect())
    }

    /// A row of scores for each basket.
    fn scores(&self, baskets: &[Vec<u32>]) -> Result<Vec<f32>> {
        let width = self.width();
        let dim = self.model.dim();
        let scale = self.model.pending_scale().powi(2);
        // Below this, the soft maximum differs from the mean by less than its rounding.
        let t = if self.sharpness >= 0.01 && self.spread > 0.0 { self.sharpness / self.spread } else { 0.0 };
        let mut sums = reserve("the scores of baskets", baskets.len(), width)?;
        sums.resize(baskets.len() * width, 0.0);

        // An item that several baskets have is scored once.
        let pairs =
            baskets.iter().enumerate().flat_map(|(basket, rows)| rows.iter().map(move |&row| (row, basket)));
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_unstable();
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
                    for &(_, basket) in *uses {
                        sums[basket * width + first..]
                            .iter_mut()
                            .zip(products)
                            .for_each(|(sum, product)| *sum += product);
                    }
                }
            }
        }
        for (rows, sums) in baskets.iter().zip(sums.chunks_mut(width.max(1))) {
            let count = rows.len() as f32;
            match rows.len() {
                0 => sums.fill(f32::NEG_INFINITY),
                _ if t > 0.0 => sums.iter_mut().for_each(|sum| *sum = scale * (*sum / count).ln() / t),
                _ => sums.iter_mut().for_each(|sum| *sum *= scale / count),
            }
            rows.iter()
                .filter_map(|&row| self.column_of(row))
                .for_each(|column| sums[column] = f32::NEG_INFINITY);
        }
        Ok(sums)
    }
}

impl fmt::Debug for Recommender<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recommender")
            .field("model", self.model)
            .field("sharpness", &self.sharpness)
            .finish_non_exhaustive()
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
