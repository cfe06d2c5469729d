//! The builder of a matcher's training, and its defaults.

use super::dataset::Negatives;
use super::matcher::Matcher;
use super::pairs::Pairs;
use super::shape::{Shape, Tower};
use super::task::Loss;
use super::training;
use crate::error::{Error, Result};
use crate::model::Embeddings;
use crate::nn::builder::{in_pool, trainer};
use crate::nn::{Fit, OptimizerOptions};

trainer! {
    /// Trains a [`Matcher`], on the CPU. Its methods are the flags of `w2v match train`, with the same defaults, and
    /// its errors name settings by those flags.
    ///
    /// For one seed and instruction set, the result has the same bytes on any number of threads.
    tower: Tower, "How a text becomes a vector: as a bag of trigrams.";
    shared: bool, "Whether queries and documents go through the same weights: yes.";
    vectors: Embeddings, "Word vectors to join to the trigrams. The matcher keeps a copy, which training holds still.";
    buckets: usize, "The rows that trigrams are hashed to: 32,768.";
    units: usize, "The width of a trigram's row: 512, or 256 under `conv`.";
    filters: usize, "The convolution's filters: 64.";
    window: usize, "The words that a filter sees: 3.";
    hidden: Vec<usize>, "The widths of further dense layers before the last: none.";
    dim: usize, "The values in a text's vector: 512, or 320 under `conv`.";
    max_words: usize, "The most words of a text that the towers read: 1,000.";
    loss: Loss, "What training makes small: softmax's cross-entropy.";
    gamma: f32, "The factor from a cosine to a logit: 20.";
    negatives: usize, "Draws so many negatives for each pair. By default, all the other documents of its batch serve.";
    hard_negatives: usize, "The most documents marked wrong for its query that a pair gets as well, drawn anew each epoch: 8.";
    epochs: usize, "The most passes over the pairs: 10.";
    patience: usize, "Stops after so many epochs that better neither the held-out MRR nor loss, or at 0 never: 2.";
    validation: f64, "The share of the queries that is held out. By default it is a tenth, at most 2,000, and none of fewer than 100.";
    holdout: Pairs, "Pairs to validate on, in place of a share of those to train on.";
    batch: usize, "The pairs in a step: 256, or fewer for a small set.";
    lr: f32, "Adam's learning rate: 0.001.";
    dropout: f32, "The share of a text's trigrams that training leaves out: 0.1.";
    seed: u64, "The seed of every random choice: 1.";
    threads: usize, "How many threads to use. The default is rayon's current pool.";
}

impl Trainer {
    /// Trains on `pairs`, keeps the epoch that ranks the held-out queries best, and chooses the blend on them.
    pub fn train(&self, pairs: &Pairs) -> Result<Matcher> {
        self.check()?;
        in_pool(self.threads, || training::train(self, pairs))
    }

    /// Finds the faults in the settings that show without any data. [`train`](Self::train) starts with this.
    pub fn check(&self) -> Result<()> {
        let shape = self.shape();
        shape.check()?;
        self.fitting(1).check()?;
        let is_share = |share: f64| (0.0..1.0).contains(&share);
        let fault = match () {
            _ if shape.tower == Tower::Bag && self.filters.or(self.window).is_some() => {
                "--filters and --window do nothing for the bag tower; leave them out, or give --tower conv"
            }
            _ if self.gamma.is_some_and(|gamma| !(gamma > 0.0 && gamma <= 1000.0)) => {
                "--gamma must be above 0, and at most 1000"
            }
            // Cosines are bounded, so the loss would not show it.
            _ if self.lr.is_some_and(|lr| lr > 0.1) => {
                "training would diverge with an --lr above 0.1; use a lower one"
            }
            _ if self.negatives == Some(0) => {
                "--negatives is 0; use 1 or more, or leave it out to use the batch"
            }
            _ if !self.validation.is_none_or(is_share) => "--validation must be 0 or more, and less than 1",
            _ if !self.dropout.map(f64::from).is_none_or(is_share) => {
                "--dropout must be 0 or more, and less than 1"
            }
            _ if self.validation.is_some() && self.holdout.is_some() => {
                "--holdout takes the place of --validation; give one"
            }
            _ if self.threads == Some(0) => "--threads is 0; use 1 or more",
            _ => return Ok(()),
        };
        Err(Error::setting(fault))
    }

    pub(super) fn shape(&self) -> Shape {
        let tower = self.tower.unwrap_or_default();
        let (units, dim) = if tower == Tower::Conv { (256, 320) } else { (512, 512) };
        Shape {
            tower,
            shared: self.shared.unwrap_or(true),
            buckets: self.buckets.unwrap_or(1 << 15),
            units: self.units.unwrap_or(units),
            filters: self.filters.unwrap_or(64),
            window: self.window.unwrap_or(3),
            hidden: self.hidden.clone().unwrap_or_default(),
            dim: self.dim.unwrap_or(dim),
            max_words: self.max_words.unwrap_or(1000),
        }
    }

    pub(super) fn drawing(&self) -> Negatives {
        Negatives { sampled: self.negatives, hard: self.hard_negatives.unwrap_or(8) }
    }

    /// The loop for so many right pairs.
    pub(super) fn fitting(&self, examples: usize) -> Fit {
        // A small set gets small batches, or its epochs would have too few steps to learn in.
        let batch = self.batch.unwrap_or((examples / 20).clamp(8, 256));
        let optimizer = OptimizerOptions { lr: self.lr.unwrap_or(0.001), ..OptimizerOptions::default() };
        let fit =
            self.fit.clone().optimizer(optimizer).batch(batch).seed(self.seed.unwrap_or(1).rotate_left(32));
        fit.epochs(self.epochs.unwrap_or(10)).patience(self.patience.unwrap_or(2))
    }
}
