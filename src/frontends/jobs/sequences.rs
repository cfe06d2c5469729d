//! The jobs that train the vectors of items and of nodes.

use std::path::PathBuf;

use super::vectors::{TrainingOptions, VectorJob, with_report};
use super::{General, TrainingJob};
use crate::base::error::Result;
use crate::base::options::{Options, options};
use crate::models::Embeddings;
use crate::tasks::graph::GraphTrainer;
use crate::tasks::items::ItemTrainer;
use crate::train::{Report, Trainer};

options! {
    pub(crate) struct ItemJob {}
    include { items: ItemTrainer, options: TrainingOptions }
    reword {
        window: "How many items to each side are an item's context. A set is shuffled anew for each epoch";
        min_count: "Drop the items that have fewer events than this", default "5, or 1 with `init`";
        epochs: "How many passes over the log",
            default "10, or 40 with `init`, fewer where that would train on over 30 million events, and up to 300 for a small log";
        lr: "The learning rate at the start, from which it falls in a straight line", default "0.11, or 0.01 with `init`";
        decay: "Weight decay: all rows shrink by a factor of e to this power over the run", default "2, up to 4 for more epochs, or 0 with `init`";
        init: "Refresh this model: start from its vectors, take its settings, and add the new items";
    }
}

impl TrainingJob for ItemJob {
    type Model = Embeddings;

    fn configure(&mut self, general: &General) -> Result<()> {
        general.apply(&mut self.items.trainer.run);
        self.items.holdout = self.options.holdout.clone();
        self.check_ranges()
    }

    fn check_paths(&self, inputs: &[PathBuf]) -> Result<()> {
        self.options.check_paths(&self.items.trainer, inputs)
    }
}

impl VectorJob for ItemJob {
    fn parts(&mut self) -> (&mut Trainer, &mut TrainingOptions) {
        (&mut self.items.trainer, &mut self.options)
    }

    fn train_files(&mut self, inputs: &[PathBuf]) -> Result<(Embeddings, Report)> {
        self.items.train(inputs).map(with_report)
    }
}

options! {
    pub(crate) struct GraphJob {}
    include { graph: GraphTrainer, options: TrainingOptions }
    reword {
        window: "How many nodes to each side in a walk are a node's context";
        min_count: "Drop the nodes that an epoch's walks visit less often than this";
        epochs: "How many times to draw new walks and train on them";
        lr: "The learning rate at the start, from which it falls in a straight line", default "0.05, or 0.025 for skip-gram on 10 walks of 80";
        decay: "Weight decay: all rows shrink by a factor of e to this power over the run", default "1.5, or 0 with `init`";
        negative: "How many negatives each prediction is scored against", default "5";
        ns_exponent: "Draw negatives in proportion to this power of their counts", default "0.75";
        init: "Start from this model's vectors, take its settings, and add the new nodes";
    }
}

impl TrainingJob for GraphJob {
    type Model = Embeddings;

    fn configure(&mut self, general: &General) -> Result<()> {
        general.apply(&mut self.graph.trainer.run);
        self.graph.holdout = self.options.holdout.clone();
        self.check_ranges()
    }

    fn check_paths(&self, inputs: &[PathBuf]) -> Result<()> {
        self.options.check_paths(&self.graph.trainer, inputs)
    }
}

impl VectorJob for GraphJob {
    fn parts(&mut self) -> (&mut Trainer, &mut TrainingOptions) {
        (&mut self.graph.trainer, &mut self.options)
    }

    fn train_files(&mut self, inputs: &[PathBuf]) -> Result<(Embeddings, Report)> {
        self.graph.train(&inputs[0]).map(with_report)
    }
}
