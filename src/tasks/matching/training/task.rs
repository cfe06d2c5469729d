//! The towers with their pairs and their loss, as the training loop takes them.

use crate::base::options::names;
use crate::engines::nn::cpu::ranking;
use crate::engines::nn::kinds::RankingLoss;
use crate::engines::nn::layers::cosine;
use crate::engines::nn::ops::{MeanLoss, RankingOptions};
use crate::engines::nn::{Batch, Ids, Parameter, Pass, Role, Task, Validation, weights};
use crate::tasks::matching::data::dataset::{NegativeCounts, TrainingPairs};
use crate::tasks::matching::evaluation::Evaluation;
use crate::tasks::matching::figures::Figures;
use crate::tasks::matching::input::TowerInput;
use crate::tasks::matching::shape::Side;
use crate::tasks::matching::towers::Towers;

/// The loss that training minimises. A logit is γ times a cosine. It parses from, and prints as, `softmax`, `nce` or
/// `pair-rank`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loss {
    /// The cross-entropy of picking the right document from among its negatives.
    #[default]
    Softmax,
    /// Noise-contrastive estimation, with a learned normaliser: each document is told from noise on its own.
    Nce,
    /// The logistic loss on the right document's lead over each negative, as in RankNet.
    PairRank,
}

names!(Loss, "loss": Softmax = "softmax", Nce = "nce", PairRank = "pair-rank");

pub(crate) struct Objective {
    ranking: RankingOptions,
    /// Subtracted from every cosine. It is NCE's normaliser, and cancels out in the other losses.
    offset: Parameter,
}

weights!(Objective: offset);

impl Objective {
    pub fn new(loss: Loss, gamma: f32) -> Self {
        let loss = match loss {
            Loss::Softmax => RankingLoss::Softmax,
            Loss::Nce => RankingLoss::Nce,
            Loss::PairRank => RankingLoss::PairRank,
        };
        Self {
            ranking: RankingOptions { loss, gamma },
            offset: Parameter::filled("offset", Role::Bias, 1, 0.0),
        }
    }
}

pub(crate) struct Matching {
    pub towers: Towers,
    pub objective: Objective,
    pub queries: TowerInput,
    pub documents: TowerInput,
    pub dataset: TrainingPairs,
    pub negatives: NegativeCounts,
    pub dropout: f32,
    pub evaluation: Option<Evaluation>,
}

weights!(Matching: towers, objective);

impl Matching {
    /// The examples' cosines with the documents that were drawn, and the places of each one's candidates.
    fn cosines(&self, examples: &[usize], pass: &mut Pass) -> (Batch, Ids) {
        let random = pass.random().expect("only training draws negatives");
        let draw = self.dataset.draw(examples, self.negatives, random);
        let queries: Vec<_> = examples.iter().map(|&example| self.dataset.examples[example].0).collect();
        let queries = self.towers.forward(Side::Query, &self.queries, &queries, self.dropout, pass);
        let documents =
            self.towers.forward(Side::Document, &self.documents, &draw.documents, self.dropout, pass);
        let candidates = draw.candidates.iter().map(|places| places.iter().map(|&place| place as u32));
        (cosine::forward(queries, documents, pass), candidates.collect())
    }

    /// The examples' mean loss.
    #[cfg(test)]
    pub fn loss(&self, examples: &[usize], pass: &mut Pass) -> f64 {
        let (cosines, candidates) = self.cosines(examples, pass);
        let Objective { ranking, offset } = &self.objective;
        cosines.ops().rank(cosines, &candidates, *ranking, &mut offset.clone()).0.read()
    }
}

impl Task<MeanLoss> for Matching {
    fn score_name(&self) -> &'static str {
        "MRR"
    }

    fn examples(&self) -> usize {
        self.dataset.examples.len()
    }

    fn gradients(&mut self, examples: &[usize], pass: &mut Pass) -> MeanLoss {
        let (cosines, candidates) = self.cosines(examples, pass);
        let Objective { ranking, offset } = &mut self.objective;
        let (loss, gradient) = cosines.ops().rank(cosines, &candidates, *ranking, offset);
        let [by_queries, by_documents] = cosine::backward(&gradient, pass);
        self.towers.backward(Side::Document, by_documents, pass);
        self.towers.backward(Side::Query, by_queries, pass);
        loss
    }

    fn validate(&self) -> Option<Validation> {
        let objective = self.objective.ranking;
        let offset = self.objective.offset.fetched()[0];
        let results = self.evaluation.as_ref()?.each(&self.towers, &|_, cosines, right| {
            let mut chosen = Vec::with_capacity(cosines.len());
            chosen.push(cosines[right[0].0]);
            let mut start = 0;
            for end in right.iter().map(|right| right.0).chain([cosines.len()]) {
                chosen.extend_from_slice(&cosines[start..end]);
                start = end + 1;
            }
            (
                Figures::of(cosines, right),
                if chosen.len() > 1 { ranking::loss(&mut chosen, objective, offset) } else { 0.0 },
            )
        });
        // Scoring fails only in a job that has been cancelled.
        let results = results.ok()?;
        let loss = results.iter().map(|result| result.1).sum::<f64>() / results.len() as f64;
        Some(Validation::new(Figures::mean(results.iter().map(|result| result.0)).mrr, loss))
    }
}
