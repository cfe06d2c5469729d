//! The builder of a classifier's training, and its defaults.

use super::architecture::{Architecture, Encoder, Norm, Pooling, Position, check_share};
use super::classifier::Classifier;
use super::dataset::ClassWeights;
use super::examples::Examples;
use super::training;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::model::Embeddings;
use crate::nn::builder::{in_pool, trainer};
use crate::nn::{Activation, Fit, OptimizerOptions, Pattern, Rule};

trainer! {
    /// Trains a [`Classifier`]. Its methods are the flags of `w2v classify train`, with the same defaults, and its
    /// errors name settings by those flags. A setting that the encoder has no use for is an error.
    ///
    /// For one seed, device and instruction set, the result has the same bytes on any number of threads.
    encoder: Encoder, "How a text's words become one vector: by their mean.";
    freeze: bool, "Holds the rows that came from the word vectors still. Those of new words and of pairs still learn.";
    bigrams: bool, "Under `mean`, whether common pairs of neighbouring words get rows too: yes.";
    units: usize, "The filters of each window (100), an LSTM's state in each direction (64), or the width of attention (64).";
    windows: Vec<usize>, "The widths of the convolutions, in words: 3, 4 and 5.";
    one_way: bool, "Has the LSTM read from first to last alone.";
    blocks: usize, "How many blocks of attention there are: 1.";
    heads: usize, "How many heads attention has, in blocks and in pooling: 4.";
    attention: Pattern, "What attends to what: every word to every word.";
    positions: Position, "How attention learns of word order: relative, or absolute under cross-covariance.";
    pooling: Pooling, "How the encoder's rows become one: by their maximum.";
    norm: Norm, "How the text's vector is normalised: not at all.";
    hidden: usize, "The width of a dense layer before the last, or 0 for none: 128 under `mean`, and otherwise 0.";
    activation: Activation, "What follows the hidden layer, the convolutions, and the dense layer of an attention block: tanh under `mean`, and otherwise ReLU.";
    max_words: usize, "Where a text is cut, or 0 for nowhere: 0 under `mean`, 500 under `attention`, and otherwise 1,000.";
    keep_words: usize, "Keeps only so many of the vectors' first words, beside those of the examples. The default is all.";
    epochs: usize, "The most passes over the examples: 30.";
    patience: usize, "Stops after so many epochs that better neither the held-out accuracy nor loss, or at 0 never: 3.";
    validation: f64, "The share of each label's examples that is held out: 0.1.";
    holdout: Examples, "Examples to validate on, in place of a share of those to train on.";
    batch: usize, "The examples in a step: 32, or fewer for a small set.";
    class_weights: ClassWeights, "How much each label counts, in the loss and in the held-out accuracy: every example alike.";
    optimizer: Rule, "Adam, the default, or SGD.";
    lr: f32, "The learning rate: 0.002, or 0.1 for SGD.";
    vector_rate: f32, "A factor on the learning rate for the rows of words and pairs: 2 under `mean` and `cnn`, and otherwise 1.";
    momentum: f32, "SGD's momentum, or Adam's first decay: 0.9.";
    l1: f32, "The penalty on the weights' absolute values: 0.";
    l2: f32, "The penalty on half the weights' squares: 0.";
    clip: f32, "The greatest length of a step's gradient, or 0 for no limit: 5.";
    average: f32, "The decay, at each step, of the moving average of the weights that is validated and saved, or 0 for none. By default it spans about an epoch.";
    dropout: f32, "The share of the text's vector, and of the hidden layer, that training drops: 0.5.";
    vector_dropout: f32, "The share of each word vector's values that training drops, except under `mean`: 0.2.";
    word_dropout: f32, "The share of words that training takes as unknown: 0.1 under `cnn`, and otherwise 0.2.";
    seed: u64, "The seed of every random choice: 1.";
    device: Device, "Where to train. Only `mean`, with no `norm`, runs on a GPU.";
    threads: usize, "How many CPU threads to use. The default is rayon's current pool.";
}

impl Trainer {
    /// Trains on `examples`, starting from `vectors`. The classifier keeps what it needs of them.
    pub fn train(&self, examples: &Examples, vectors: &Embeddings) -> Result<Classifier> {
        self.check()?;
        in_pool(self.threads, || training::train(self, examples, vectors))
    }

    /// Finds the faults in the settings that show without any data. [`train`](Self::train) starts with this.
    pub fn check(&self) -> Result<()> {
        use Encoder::{Attention, Cnn, Lstm, Mean};
        let shape = self.architecture(1);
        let encoder = shape.encoder;
        let has_heads = encoder == Attention || shape.pooling == Pooling::Attention;
        let has_activation = matches!(encoder, Cnn | Attention) || shape.hidden > 0;
        let uses = [
            ("--no-bigrams", self.bigrams.is_some(), encoder == Mean),
            ("--units", self.units.is_some(), encoder != Mean),
            ("--pooling", self.pooling.is_some(), encoder != Mean),
            ("--vector-dropout", self.vector_dropout.is_some(), encoder != Mean),
            ("--windows", self.windows.is_some(), encoder == Cnn),
            ("--one-way", self.one_way.is_some(), encoder == Lstm),
            ("--blocks", self.blocks.is_some(), encoder == Attention),
            ("--attention", self.attention.is_some(), encoder == Attention),
            ("--positions", self.positions.is_some(), encoder == Attention),
            ("--heads", self.heads.is_some(), has_heads),
            ("--activation", self.activation.is_some(), has_activation),
        ];
        if let Some((flag, ..)) = uses.into_iter().find(|&(_, is_set, is_used)| is_set && !is_used) {
            return Err(Error::setting(format!(
                "{flag} does nothing for the {encoder} encoder with these settings; leave it out, or change --encoder"
            )));
        }
        shape.check(2)?;
        self.fitting(1).check()?;
        check_share("validation", self.validation.unwrap_or(0.0))?;
        check_share("word-dropout", self.word_dropout.unwrap_or(0.0).into())?;
        let fault = match (self.device, training::gpu_obstacle(&shape)) {
            (Some(Device::Cuda(_)), Some(obstacle)) => format!("{obstacle}; use --device cpu"),
            _ if self.validation.is_some() && self.holdout.is_some() => {
                "--holdout takes the place of --validation; give one".into()
            }
            _ if self.vector_rate.is_some_and(|rate| !(rate > 0.0 && rate.is_finite())) => {
                "--vector-rate must be above 0; to hold the vectors still, use --freeze".into()
            }
            _ if self.threads == Some(0) => "--threads is 0; use 1 or more".into(),
            _ => return Ok(()),
        };
        Err(Error::setting(fault))
    }

    pub(super) fn architecture(&self, dim: usize) -> Architecture {
        let (encoder, attention) = (self.encoder.unwrap_or_default(), self.attention.unwrap_or_default());
        let (units, hidden, max_words) = match encoder {
            Encoder::Mean => (1, 128, 0),
            Encoder::Cnn => (100, 0, 1000),
            Encoder::Lstm => (64, 0, 1000),
            Encoder::Attention => (64, 0, 500),
        };
        let activation = if encoder == Encoder::Mean { Activation::Tanh } else { Activation::Relu };
        let positions =
            if attention == Pattern::CrossCovariance { Position::Absolute } else { Position::Relative };
        Architecture {
            encoder,
            dim,
            max_words: self.max_words.unwrap_or(max_words),
            units: self.units.unwrap_or(units),
            windows: self.windows.clone().unwrap_or(vec![3, 4, 5]),
            one_way: self.one_way.unwrap_or(false),
            blocks: self.blocks.unwrap_or(1),
            heads: self.heads.unwrap_or(4),
            attention,
            positions: self.positions.unwrap_or(positions),
            pooling: self.pooling.unwrap_or(Pooling::Max),
            norm: self.norm.unwrap_or_default(),
            hidden: self.hidden.unwrap_or(hidden),
            activation: self.activation.unwrap_or(activation),
            dropout: self.dropout.unwrap_or(0.5),
            vector_dropout: self.vector_dropout.unwrap_or(0.2),
        }
    }

    /// The factor on the table's learning rate, and the share of words to hide.
    pub(super) fn word_settings(&self) -> (f32, f32) {
        let (rate, dropout) = match self.encoder.unwrap_or_default() {
            Encoder::Mean => (2.0, 0.2),
            Encoder::Cnn => (2.0, 0.1),
            Encoder::Lstm | Encoder::Attention => (1.0, 0.2),
        };
        (self.vector_rate.unwrap_or(rate), self.word_dropout.unwrap_or(dropout))
    }

    /// The loop for so many training examples.
    pub(super) fn fitting(&self, examples: usize) -> Fit {
        // A small set gets small batches, or its epochs would have too few steps to learn in.
        let batch = self.batch.unwrap_or((examples / 50).clamp(2, 32));
        let steps = examples.div_ceil(batch.max(1)).clamp(1, 1000);
        let rule = self.optimizer.unwrap_or_default();
        let optimizer = OptimizerOptions {
            rule,
            lr: self.lr.unwrap_or(if rule == Rule::Sgd { 0.1 } else { 0.002 }),
            momentum: self.momentum.unwrap_or(0.9),
            l1: self.l1.unwrap_or(0.0),
            l2: self.l2.unwrap_or(0.0),
            clip: self.clip.unwrap_or(5.0),
            average: self.average.unwrap_or(1.0 - 1.0 / steps as f32),
        };
        let fit = self.fit.clone().optimizer(optimizer).batch(batch).seed(!self.seed.unwrap_or(1));
        fit.epochs(self.epochs.unwrap_or(30)).patience(self.patience.unwrap_or(3))
    }
}
