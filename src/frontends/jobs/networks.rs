//! The jobs that train a network: a classifier, or a matcher.

use std::path::{Path, PathBuf};

use super::paths::{check_model_output, check_stdin_once};
use super::progress::Watcher;
use super::reading::MatchColumns;
use super::{General, TrainingJob};
use crate::base::device::GpuWarmUp;
use crate::base::error::Result;
use crate::base::options::{ByteCount, options};
use crate::engines::nn::cuda::compile_kernels;
use crate::models::{Embeddings, OpenOptions};
use crate::tasks::classify;
use crate::tasks::classify::{Classifier, Examples};
use crate::tasks::matching;
use crate::tasks::matching::{Matcher, Pairs};

options! {
    /// The files that both jobs name.
    pub(crate) struct NetworkFiles {
        "Options" {
            /// The model to write: one file, which needs no other.
            #[flag(short = 'o')]
            output: PathBuf;
            /// Word vectors: a .w2v file, word2vec text or binary, GloVe, or fastText's .vec or .bin.
            vectors: PathBuf;
            /// Validate on this file, in place of a share of the training data.
            holdout: PathBuf;
        }
    }
    include { opening: OpenOptions }
}

impl NetworkFiles {
    fn check_paths(&self, inputs: &[PathBuf]) -> Result<()> {
        let inputs = inputs.iter().chain(&self.vectors).chain(&self.holdout);
        check_stdin_once(inputs.clone())?;
        self.output.iter().try_for_each(|output| check_model_output(output, inputs.clone()))
    }
}

/// Starts the GPU that `general` names, if any, so that its kernels compile while the examples are read.
pub(crate) fn warm_up(general: &General) -> Result<GpuWarmUp> {
    GpuWarmUp::start(general.device, compile_kernels)
}

/// What a network is trained on, from files or from memory.
pub(crate) struct NetworkInputs<D> {
    pub training: D,
    pub holdout: Option<D>,
    pub vectors: Option<Embeddings>,
}

/// A job that trains a network, on examples that are all read first.
pub(crate) trait NetworkJob: TrainingJob {
    type Data;

    fn files(&self) -> &NetworkFiles;

    fn read(&self, path: &Path) -> Result<Self::Data>;

    fn fit(self, inputs: NetworkInputs<Self::Data>, watcher: Watcher) -> Result<Self::Model>;

    fn train(self, inputs: NetworkInputs<Self::Data>, watcher: Watcher) -> Result<Self::Model> {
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
    /// As `configure`, for a caller whose word vectors need not come from a file.
    pub fn configure_for(&mut self, general: &General, has_vectors: bool) -> Result<()> {
        general.apply(&mut self.trainer.run);
        self.trainer.bigrams = self.no_bigrams.then_some(false);
        self.trainer.max_size = self.max_size.map(|size| size.0);
        self.trainer.check_for(has_vectors)
    }

    /// How the examples are read.
    pub fn reading(&self) -> classify::ReadOptions {
        self.columns.for_labels(self.trainer.multi_label)
    }

    /// What the held-out examples are scored by.
    pub fn score_name(&self) -> &'static str {
        if self.trainer.multi_label { "micro F1" } else { "accuracy" }
    }
}

impl TrainingJob for ClassifierJob {
    type Model = Classifier;

    fn configure(&mut self, general: &General) -> Result<()> {
        self.configure_for(general, self.files.vectors.is_some())
    }

    fn check_paths(&self, inputs: &[PathBuf]) -> Result<()> {
        self.files.check_paths(inputs)
    }
}

impl NetworkJob for ClassifierJob {
    type Data = Examples;

    fn files(&self) -> &NetworkFiles {
        &self.files
    }

    fn read(&self, path: &Path) -> Result<Examples> {
        Examples::open_with(path, &self.reading())
    }

    fn fit(mut self, inputs: NetworkInputs<Examples>, watcher: Watcher) -> Result<Classifier> {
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

impl TrainingJob for MatcherJob {
    type Model = Matcher;

    fn configure(&mut self, general: &General) -> Result<()> {
        general.apply(&mut self.trainer.run);
        self.trainer.shared = Some(!self.separate);
        self.trainer.check()
    }

    fn check_paths(&self, inputs: &[PathBuf]) -> Result<()> {
        self.files.check_paths(inputs)
    }
}

impl NetworkJob for MatcherJob {
    type Data = Pairs;

    fn files(&self) -> &NetworkFiles {
        &self.files
    }

    fn read(&self, path: &Path) -> Result<Pairs> {
        Pairs::open_with(path, &self.columns.0)
    }

    fn fit(
        mut self,
        NetworkInputs { training, holdout, vectors }: NetworkInputs<Pairs>,
        watcher: Watcher,
    ) -> Result<Matcher> {
        watcher.watch(&mut self.trainer.run);
        matching::Trainer { holdout, vectors, ..self.trainer }.train(&training)
    }
}
