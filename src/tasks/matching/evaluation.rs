//! Pairs made ready to score the towers on, again and again in training.

use super::blend::Weight;
use super::data::pairs::Pairs;
use super::figures::Scores;
use super::input::{TowerInput, cut_warning};
use super::judged::{JudgedQueries, PairVectors, Scorer};
use super::shape::Side;
use super::towers::Towers;
use crate::base::error::Result;
use crate::engines::nn::Batch;

/// The steps from BM25 alone to the towers alone that are tried.
const STEPS: u8 = 20;

pub(crate) struct Evaluation {
    judged: JudgedQueries,
    queries: TowerInput,
    documents: TowerInput,
}

impl Evaluation {
    pub fn new(pairs: &Pairs, towers: &Towers) -> Result<Self> {
        let [words, documents] = pairs.tokenize(towers.shape.tokenizer)?;
        towers.check_memory(&[&words, &documents])?;
        Ok(Self {
            queries: towers.input(&words),
            documents: towers.input(&documents),
            judged: JudgedQueries::new(pairs, [words, documents])?,
        })
    }

    /// See [`JudgedQueries::answered`].
    pub fn answered(&self) -> usize {
        self.judged.answered()
    }

    /// See [`JudgedQueries::for_validation`].
    pub fn for_validation(self) -> Self {
        Self { judged: self.judged.for_validation(), ..self }
    }

    /// Calls `score` for each query that has a right document, and collects its results.
    pub fn each<T: Send>(&self, towers: &Towers, score: &Scorer<T>) -> Result<Vec<T>> {
        self.judged.each(self.vectors(towers)?, score)
    }

    /// The figures of the towers, of BM25, and of the blend with this weight.
    pub fn scores(&self, towers: &Towers, blend_weight: f32) -> Result<Scores> {
        let cut = cut_warning(self.queries.cut + self.documents.cut, &towers.shape);
        self.judged.scores(self.vectors(towers)?, Weight::Fixed(blend_weight), Vec::from_iter(cut))
    }

    /// The towers' best share of a blend. On few queries the top scorer is mostly luck, so this is the mean of all
    /// the shares that were tried, weighted by the softmax of their summed reciprocal ranks.
    pub fn choose_weight(&self, towers: &Towers) -> Result<f32> {
        let weights: Vec<_> = (0..=STEPS).map(|step| f32::from(step) / f32::from(STEPS)).collect();
        let fixed = Vec::from_iter(weights.iter().copied().map(Weight::Fixed));
        let totals: Vec<_> = self
            .judged
            .blends(self.vectors(towers)?, &fixed)?
            .iter()
            .map(|of| of.mrr * of.queries as f64)
            .collect();
        let best = totals.iter().copied().fold(0.0, f64::max);
        let odds = totals.iter().map(|total| (total - best).exp() as f32);
        let sum: f32 = odds.clone().zip(weights).map(|(odds, weight)| odds * weight).sum();
        Ok((100.0 * sum / odds.sum::<f32>()).round() / 100.0)
    }

    fn vectors<'a>(&self, towers: &'a Towers) -> Result<PairVectors<'a>> {
        Ok(PairVectors {
            queries: towers.encode(Side::Query, &self.queries)?,
            documents: Batch::new(towers.encode(Side::Document, &self.documents)?, towers.shape.dim),
            queue: towers.queue(),
        })
    }
}
