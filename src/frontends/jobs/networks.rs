//! The jobs that train a network: a classifier, or a matcher.

use std::path::{Path, PathBuf};

use super::general::General;
use super::progress::Watcher;
use super::reading::MatchColumns;
use crate::base::error::Result;
use crate::base::options::{ByteCount, Options, options};
use crate::models::{Embeddings, OpenOptions, Stored};
use crate::tasks::classify;
use crate::tasks::classify::{Classifier, Examples};
use crate::tasks::matching;
use crate::tasks::matching::{Matcher, Pairs};

options! {
    /// The files that both jobs name.
    pub(crate) struct NetworkFiles {
        "Options" {
            /// The model to write: one file, which needs no other.
            output: PathBuf;
            /// Word vectors: a .w2v file, word2vec text or binary, GloVe, or fastText's .vec or .bin.
            vectors: PathBuf;
            /// Validate on this file, in place of a share of the training data.
            holdout: PathBuf;
        }
    }
    include { opening: OpenOptions }
}

/// What a network is trained on, from files or from memory.
pub(crate) struct Inputs<D> {
    pub training: D,
    pub holdout: Option<D>,
    pub vectors: Option<Embeddings>,
}

pub(crate) trait NetworkJob: Options {
    type Data;
    type Model: Stored;

    fn files(&self) -> &NetworkFiles;

    /// Gives the trainer the job's own options, and checks them all.
    fn configure(&mut self, general: &General) -> Result<()>;

    fn read(&self, path: &Path) -> Result<Self::Data>;

    fn fit(self, inputs: Inputs<Self::Data>, watcher: Watcher) -> Result<Self::Model>;

    fn train(self, inputs: Inputs<Self::Data>, watcher: Watcher) -> Result<Self::Model> {
        // Damage must not be passed on under a new checksum.
        inputs.vectors.iter().try_for_each(Embeddings::verify)?;
        self.fit(inputs, watcher)
    }
}

options! {
    pub(crate) struct ClassifierJob {
        "Network" {
            /// For mean: give no rows to pairs of neighbouring words, so that word order plays no part.
            no_bigrams: bool = false;
            /// The most that the saved file may take, such as 500kB. A larger classifier is pruned and quantised to fit.
            max_size: ByteCount;
        }
    }
    include { trainer: classify::Trainer, files: NetworkFiles, columns: classify::ReadOptions }
}

impl ClassifierJob {
    /// As `configure`, once it is known whether there are word vectors.
    pub fn configure_for(&mut self, general: &General, has_vectors: bool) -> Result<()> {
        general.apply(&mut self.trainer.run);
        self.trainer.bigrams = self.no_bigrams.then_some(false);
        self.trainer.max_size = self.max_size.map(|size| size.0);
        self.trainer.check_for(has_vectors)
    }

    /// What the held-out examples are scored by.
    pub fn score_name(&self) -> &'static str {
        if self.trainer.multi_label { "micro F1" } else { "accuracy" }
    }
}

impl NetworkJob for ClassifierJob {
    type Data = Examples;
    type Model = Classifier;

    fn files(&self) -> &NetworkFiles {
        &self.files
    }

    fn configure(&mut self, general: &General) -> Result<()> {
        self.configure_for(general, self.files.vectors.is_some())
    }

    fn read(&self, path: &Path) -> Result<Examples> {
        Examples::open_with(path, &self.columns.for_labels(self.trainer.multi_label))
    }

    fn fit(mut self, inputs: Inputs<Examples>, watcher: Watcher) -> Result<Classifier> {
        watcher.watch(&mut self.trainer.run);
        classify::Trainer { holdout: inputs.holdout, ..self.trainer }
            .train_with(&inputs.training, inputs.vectors.as_ref())
    }
}

options! {
    pub(crate) struct MatcherJob {
        "Towers" {
            /// Give queries and documents weights of their own. By default they share one tower.
            separate: bool = false;
        }
    }
    include { trainer: matching::Trainer, files: NetworkFiles, columns: MatchColumns<true> }
}

impl NetworkJob for MatcherJob {
    type Data = Pairs;
    type Model = Matcher;

    fn files(&self) -> &NetworkFiles {
        &self.files
    }

    fn configure(&mut self, general: &General) -> Result<()> {
        general.apply(&mut self.trainer.run);
        self.trainer.shared = Some(!self.separate);
        self.trainer.check()
    }

    fn read(&self, path: &Path) -> Result<Pairs> {
        Pairs::open_with(path, &self.columns.0)
    }

    fn fit(
        mut self,
        Inputs { training, holdout, vectors }: Inputs<Pairs>,
        watcher: Watcher,
    ) -> Result<Matcher> {
        watcher.watch(&mut self.trainer.run);
        matching::Trainer { holdout, vectors, ..self.trainer }.train(&training)
    }
}
