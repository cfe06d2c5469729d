//! The builder of a matcher's training, and its defaults.

use super::task::Loss;
use crate::base::device::Device;
use crate::base::error::{Error, Result};
use crate::base::flags::{FILTERS, LR, TOWER, VECTORS, WINDOW};
use crate::base::options::{Options, options, setters};
use crate::base::run::{RunOptions, run_setters};
use crate::engines::nn::{Fit, OptimizerOptions};
use crate::models::Embeddings;
use crate::tasks::matching::data::dataset::NegativeCounts;
use crate::tasks::matching::data::pairs::Pairs;
use crate::tasks::matching::shape::{Tower, TowerShape};
use crate::text::Tokenizer;

options! {
    /// Trains a [`Matcher`](crate::tasks::matching::Matcher). Its methods are the flags of `w2v match train`, with the same
    /// defaults, and its errors name settings by those flags.
    ///
    /// For one seed, device and instruction set, the result has the same bytes on any number of threads.
    pub struct Trainer {
        "Towers" {
            /// How a text becomes a vector: bag (a sum of trigrams) or conv (a convolution over words).
            tower: Tower = Tower::Bag;
            /// How many rows the trigrams are hashed to.
            buckets: usize = 32768;
            /// The width of a trigram's row. The default is 512, or 256 for conv.
            units: usize;
            /// For conv: the number of filters.
            filters: usize = 64;
            /// For conv: how many words a filter sees.
            window: usize = 3;
            /// The widths of further dense layers before the last. By default there are none.
            hidden: Vec<usize>;
            /// How many values a text's vector has. The default is 512, or 320 for conv.
            dim: usize;
            /// The most words of a text that the towers read. At 0 they read all.
            max_words: usize = 0;
        }
        "Learning" {
            /// softmax, nce or pair-rank.
            loss: Loss = Loss::Softmax;
            /// The factor that turns a cosine into a logit.
            gamma: f32 = 20.0, in f32::MIN_POSITIVE..=1000.0 => "; it must be above 0, and at most 1000";
            /// Draw this many negatives for each pair. By default, all the other documents of its batch are used.
            negatives: usize, in 1.. => "; use 1 or more, or leave it out to use the batch";
            /// Documents marked wrong for a pair's query are negatives too: at most this many, drawn anew each epoch.
            hard_negatives: usize = 8;
            /// The most passes over the pairs.
            epochs: usize = 10;
            /// Stop after this many epochs that improve neither the held-out MRR nor its loss. 0 never stops early.
            patience: usize = 2;
            /// The share of the queries to hold out. The default is a tenth, up to 2000 queries, or none of fewer than 100.
            validation: f64, in 0.0..1.0;
            /// The pairs in a step. The default is 256, or fewer for a small set.
            batch: usize;
            /// Adam's learning rate.
            lr: f32 = 0.001;
            /// The share of a text's trigrams that training leaves out.
            dropout: f32 = 0.1, in 0.0..1.0;
            /// The seed of every random choice. One seed gives the same file on any number of threads.
            seed: u64 = 1;
        }
    }
    private { shared: Option<bool>, vectors: Option<Embeddings>, holdout: Option<Pairs>, run: RunOptions }
}

impl Trainer {
    /// Every setting at its default.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Whether queries and documents go through the same weights. By default they do.
        shared: bool;
        /// Word vectors to join to the trigrams. The matcher keeps a copy, which training does not change.
        vectors: Embeddings;
        /// Pairs to validate on, in place of a share of those to train on.
        holdout: Pairs;
    }

    run_setters!(
        device: Device, "Where to train.",
        threads: usize, "How many CPU threads to use. The default is one for each core."
    );

    /// Checks the settings, as far as that is possible without the data. [`train`](Self::train) starts with this.
    pub fn check(&self) -> Result<()> {
        self.shape().check().and(self.fitting(1).check()).and(self.check_ranges()).and(self.run.check())?;
        self.vectors.iter().try_for_each(|vectors| vectors.check_has_words(VECTORS))?;
        if self.tower == Tower::Bag && self.given.iter().any(|name| matches!(*name, "filters" | "window")) {
            return Err(Error::setting(format!(
                "{FILTERS} and {WINDOW} do nothing for the bag tower; leave them out, or give {}",
                TOWER.to("conv")
            )));
        }
        // Cosines are bounded, so the loss would not reveal that training diverges.
        if self.lr > 0.1 {
            return Err(Error::setting(format!(
                "training would diverge with an {LR} above 0.1; use a lower one"
            )));
        }
        Fit::check_held_out(self.validation.is_some(), self.holdout.is_some())
    }

    pub(crate) fn shape(&self) -> TowerShape {
        let tower = self.tower;
        let (units, dim) = if tower == Tower::Conv { (256, 320) } else { (512, 512) };
        TowerShape {
            tower,
            shared: self.shared.unwrap_or(true),
            buckets: self.buckets,
            units: self.units.unwrap_or(units),
            filters: self.filters,
            window: self.window,
            hidden: self.hidden.clone().unwrap_or_default(),
            dim: self.dim.unwrap_or(dim),
            max_words: self.max_words,
            tokenizer: Tokenizer::default()
                .for_network(self.vectors.iter().flat_map(|vectors| vectors.words())),
        }
    }

    pub(crate) fn drawing(&self) -> NegativeCounts {
        NegativeCounts { sampled: self.negatives, hard: self.hard_negatives }
    }

    /// The settings of the training loop, for this many right pairs.
    pub(crate) fn fitting(&self, examples: usize) -> Fit {
        // A small set gets small batches, or its epochs would have too few steps to learn in.
        let batch = self.batch.unwrap_or((examples / 20).clamp(8, 256));
        let optimizer = OptimizerOptions { lr: self.lr, ..OptimizerOptions::default() };
        let fit = Fit::new().optimizer(optimizer).batch(batch).seed(self.seed.rotate_left(32));
        fit.epochs(self.epochs).patience(self.patience)
    }
}
