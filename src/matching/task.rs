//! The towers with their pairs and their loss, as the training loop takes them.

use super::dataset::{Dataset, Negatives};
use super::evaluation::Evaluation;
use super::figures::Figures;
use super::input::Input;
use super::shape::Side;
use super::towers::Towers;
use crate::nn::{Batch, Parameter, Pass, Role, Task, Validation, cosine, lanes, ranking, weights};
use crate::options::names;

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

pub(super) struct Objective {
    loss: Loss,
    gamma: f32,
    /// Subtracted from every cosine. It is NCE's normaliser, and cancels out in the other losses.
    offset: Parameter,
}

weights!(Objective: offset);

impl Objective {
    pub fn new(loss: Loss, gamma: f32) -> Self {
        Self { loss, gamma, offset: Parameter::filled("offset", Role::Bias, 1, 0.0) }
    }

    /// The loss of one query's cosines, the right one first. It overwrites the cosines with their gradient.
    fn apply(&self, cosines: &mut [f32]) -> f64 {
        let offset = self.offset.values()[0];
        cosines.iter_mut().for_each(|cosine| *cosine = self.gamma * (*cosine - offset));
        let loss = match self.loss {
            Loss::Softmax => ranking::softmax_loss(cosines),
            Loss::Nce => ranking::nce_loss(cosines),
            Loss::PairRank => ranking::pair_loss(cosines),
        };
        lanes::scale(cosines, self.gamma);
        loss
    }
}

pub(super) struct Matching {
    pub towers: Towers,
    pub objective: Objective,
    pub queries: Input,
    pub documents: Input,
    pub dataset: Dataset,
    pub negatives: Negatives,
    pub dropout: f32,
    pub evaluation: Option<Evaluation>,
}

weights!(Matching: towers, objective);

impl Matching {
    /// The examples' mean loss, and its gradient by the cosines.
    pub fn forward(&self, examples: &[usize], pass: &mut Pass) -> (f64, Batch) {
        let random = pass.random().expect("only training draws negatives");
        let draw = self.dataset.draw(examples, self.negatives, random);
        let queries: Vec<_> = examples.iter().map(|&example| self.dataset.examples[example].0).collect();
        let queries = self.towers.forward(Side::Query, &self.queries, &queries, self.dropout, pass);
        let documents =
            self.towers.forward(Side::Document, &self.documents, &draw.documents, self.dropout, pass);
        let mut cosines = cosine::forward(queries, documents, pass);

        let (mut loss, share) = (0.0, 1.0 / examples.len() as f32);
        for (row, places) in cosines.values_mut().chunks_exact_mut(draw.documents.len()).zip(&draw.candidates)
        {
            let mut chosen: Vec<_> = places.iter().map(|&place| row[place]).collect();
            loss += self.objective.apply(&mut chosen);
            row.fill(0.0);
            places.iter().zip(chosen).for_each(|(&place, gradient)| row[place] = share * gradient);
        }
        (loss / examples.len() as f64, cosines)
    }
}

impl Task for Matching {
    fn examples(&self) -> usize {
        self.dataset.examples.len()
    }

    fn gradients(&mut self, examples: &[usize], pass: &mut Pass) -> f64 {
        let (loss, gradient) = self.forward(examples, pass);
        if self.objective.loss == Loss::Nce {
            self.objective.offset.gradient_mut()[0] -= lanes::sum(gradient.values());
        }
        let [by_queries, by_documents] = cosine::backward(&gradient, pass);
        self.towers.backward(Side::Document, by_documents, pass);
        self.towers.backward(Side::Query, by_queries, pass);
        loss
    }

    fn validate(&self) -> Option<Validation> {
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
                if chosen.len() > 1 { self.objective.apply(&mut chosen) } else { 0.0 },
            )
        });
        let loss = results.iter().map(|result| result.1).sum::<f64>() / results.len() as f64;
        Some(Validation::new(Figures::mean(results.iter().map(|result| result.0)).mrr, loss))
    }
}
