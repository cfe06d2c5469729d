//! The builder of a classifier's training, and its defaults.

use std::ops::RangeInclusive;

use super::linear::MOST_LABELS;
use crate::base::device::Device;
use crate::base::error::{Error, Result};
use crate::base::flags::{DEVICE, DIM, ENCODER, FREEZE, Flag, KEEP_WORDS, MAX_SIZE, VECTORS};
use crate::base::options::{Options, options, setters};
use crate::base::run::{RunOptions, run_setters};
use crate::engines::nn::{Activation, Fit, OptimizerOptions, Pattern, Rule};
use crate::tasks::classify::data::dataset::ClassWeights;
use crate::tasks::classify::data::examples::Examples;
use crate::tasks::classify::network::architecture::{Encoder, NetworkShape, Norm, Pooling, Position};

/// From this many examples on, a tenth more makes little difference.
pub(crate) const LARGE_SET: usize = 10_000;

/// The lengths of the linear classifier's n-grams.
const NGRAMS: RangeInclusive<u32> = 1..=4;

/// The settings that only training in steps has a use for.
const OF_STEPS: [&str; 11] = [
    "batch",
    "optimizer",
    "lr",
    "vector_rate",
    "momentum",
    "l1",
    "l2",
    "clip",
    "average",
    "dropout",
    "word_dropout",
];

options! {
    /// Trains a [`Classifier`](crate::tasks::classify::Classifier). Its methods are the flags of `w2v classify train`, with the same
    /// defaults, and its errors name settings by those flags. A setting that the encoder has no use for is an error.
    ///
    /// For one seed, device and instruction set, the result has the same bytes on any number of threads.
    pub struct Trainer {
        "Network" {
            /// How a text's words become one vector: mean, cnn, lstm or attention. The default is mean, or a small cnn
            /// for `multi_label` with no vectors.
            encoder: Encoder;
            /// With no vectors: the width of a word's row. The default goes by the number of labels for mean, is 32 for
            /// cnn, and otherwise 64.
            dim: usize;
            /// Give rows to n-grams of this many characters too, such as 1-4: for unseen words, and for scripts without spaces.
            /// The default is 1-4 for the linear classifier, and otherwise off.
            subwords(impl Into<Option<RangeInclusive<u32>>>): Option<RangeInclusive<u32>>;
            /// Let a text have any number of labels. Each gets a sigmoid, and a threshold that is chosen on the held-out examples.
            multi_label: bool = false;
            /// The number of filters for each window (100 by default), the size of the LSTM's state in each direction
            /// (64), or the width of attention (64).
            units: usize;
            /// For cnn: the widths of the convolutions, in words. The default is 3,4,5, or 1,3 with no vectors.
            windows: Vec<usize>;
            /// For lstm: read the text forwards only.
            one_way: bool = false;
            /// For attention: full (the default), causal, sparse:N (each word's top N scores) or cross-covariance.
            attention: Pattern;
            /// For attention: how word order is encoded, as relative, absolute or none. The default is relative, or
            /// absolute under cross-covariance.
            positions: Position;
            /// For attention: the number of blocks.
            blocks: usize = 1;
            /// The number of attention heads, in blocks and in pooling.
            heads: usize = 4;
            /// How the encoder's rows become one: max, mean, or attention from a learned query. Not for the mean encoder.
            pooling: Pooling = Pooling::Max;
            /// How the text's vector is normalised: none, layer or batch.
            norm: Norm = Norm::None;
            /// The width of a dense layer before the last, or 0 for none. The default is 128 for mean on vectors, and otherwise 0.
            hidden: usize;
            /// tanh, sigmoid, relu or leaky-relu. The default is tanh for mean, and otherwise relu.
            activation: Activation;
            /// Cut each text after this many words, with a warning. With 0, all of a text is read: by cnn and lstm in pieces
            /// of 1000 words, and by attention in pieces of 500.
            max_words: usize = 0;
            /// For a smaller file, keep only this many of the vectors' first words, beside those of the examples.
            keep_words: usize;
        }
        "Learning" {
            /// Do not change the word vectors. The rows of new words and of word pairs still learn.
            freeze: bool = false;
            /// The most passes over the examples.
            epochs: usize = 30;
            /// Stop after this many epochs that improve neither the held-out score nor its loss. 0 never stops early.
            /// The default is 3, 2 with no vectors, or 5 if a label is rare.
            patience: usize;
            /// The share of each label's examples to hold out. With 0, every epoch runs and the last is kept.
            validation: f64 = 0.1, in 0.0..1.0;
            /// How much each label counts: balanced, none, or a list such as spam=5,urgent=2. The default is balanced
            /// if a label is rare, and otherwise none: every example counts the same.
            #[flag(alone = "balanced")]
            class_weights: ClassWeights;
            /// The examples in a step. The default is 32, fewer for a small set, and 64 for a large one with no vectors.
            batch: usize;
            /// adam or sgd.
            optimizer: Rule = Rule::Adam;
            /// The learning rate. The default is 0.002, 0.005 for mean and cnn with no vectors, or 0.1 for sgd.
            lr: f32;
            /// A factor on the learning rate for the rows of words and word pairs. The default is 2 for mean and cnn,
            /// and otherwise 1.
            vector_rate: f32, in f32::MIN_POSITIVE..f32::INFINITY => format!("; it must be above 0. To hold the vectors still, use {}", FREEZE.on());
            /// SGD's momentum, or the decay of Adam's first moment.
            momentum: f32 = 0.9;
            /// The penalty on the weights' absolute values.
            l1: f32 = 0.0;
            /// The penalty on half the weights' squares. The default is 0, or 0.001 for mean if a label is rare.
            l2: f32;
            /// Scale down a step's gradient if its length is above this. 0 sets no limit.
            clip: f32 = 5.0;
            /// Validate and save a moving average of the weights, with this decay at each step. 0 keeps none. By default
            /// the average spans about an epoch.
            average: f32;
            /// The share of the text's vector, and of the hidden layer, that training drops. The default is 0.5, or 0.3 with
            /// no vectors.
            dropout: f32;
            /// The share of each word vector's values that training drops. Not for the mean encoder.
            vector_dropout: f32 = 0.2;
            /// The share of words that training treats as unknown. The default is 0.1 for cnn and with no vectors, and otherwise 0.2.
            word_dropout: f32, in 0.0..1.0;
            /// The seed of every random choice. One seed gives the same file on any number of threads.
            seed: u64 = 1;
        }
    }
    private { bigrams: Option<bool>, max_size: Option<u64>, label_type: Option<String>, holdout: Option<Examples>, run: RunOptions }
}

impl Trainer {
    /// Every setting at its default.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// For the mean encoder: whether common pairs of neighbouring words get rows too. By default they do.
        bigrams: bool;
        /// Examples to validate on, in place of a share of those to train on.
        holdout: Examples;
        /// The most bytes that the saved file may take. A larger classifier is pruned and quantised to fit.
        max_size: u64;
    }

    run_setters!(
        device: Device, "Where to train.",
        threads: usize, "How many CPU threads to use. The default is one for each core."
    );

    /// Checks the settings, as far as that is possible without the data: they must suit training with word vectors, or
    /// with none. Training starts with a check of its own.
    pub fn check(&self) -> Result<()> {
        self.check_for(true).or_else(|fault| self.check_for(false).map_err(|_| fault))
    }

    pub(crate) fn check_for(&self, has_vectors: bool) -> Result<()> {
        use Encoder::{Attention, Cnn, Lstm, Mean};
        self.check_vectors(has_vectors)?;
        let shape = self.architecture(has_vectors.then_some(1), 2, false);
        let encoder = shape.encoder;
        let has_heads = encoder == Attention || shape.pooling == Pooling::Attention;
        let has_activation = matches!(encoder, Cnn | Attention) || shape.hidden > 0;
        let is_unused = |name: &&str| match *name {
            "no_bigrams" => encoder != Mean,
            "units" | "pooling" | "vector_dropout" => encoder == Mean,
            "windows" => encoder != Cnn,
            "one_way" => encoder != Lstm,
            "blocks" | "attention" | "positions" => encoder != Attention,
            "heads" => !has_heads,
            "activation" => !has_activation,
            _ => false,
        };
        if let Some(flag) =
            self.given.iter().copied().chain(self.bigrams.map(|_| "no_bigrams")).find(is_unused).map(Flag)
        {
            return Err(Error::setting(format!(
                "{flag} does nothing for the {encoder} encoder with these settings; leave it out, or change {ENCODER}"
            )));
        }
        shape
            .check(2)
            .and(self.fitting(&shape, has_vectors, 1).check())
            .and(self.check_ranges())
            .and(self.run.check())?;
        Fit::check_held_out(self.given.contains(&"validation"), self.holdout.is_some())
    }

    /// Refuses the settings that need word vectors if there are none, and the other way round.
    fn check_vectors(&self, has_vectors: bool) -> Result<()> {
        let fault = match has_vectors {
            true if self.dim.is_some() => format!("{DIM} is set by {VECTORS}; leave one of them out"),
            false if self.freeze => {
                format!("{FREEZE} holds word vectors still, and there are none; give {VECTORS}")
            }
            false if self.keep_words.is_some() => {
                format!(
                    "{KEEP_WORDS} is about word vectors, and there are none; give {VECTORS}, or use {MAX_SIZE}"
                )
            }
            _ => return Ok(()),
        };
        Err(Error::setting(fault))
    }

    /// `vectors` is the dimension of the word vectors, if there are any.
    pub(crate) fn architecture(
        &self,
        vectors: Option<usize>,
        labels: usize,
        has_rare_label: bool,
    ) -> NetworkShape {
        // One word or phrase often decides one label of several. A maximum keeps that, where a mean thins it out.
        let encoder = self.encoder.unwrap_or(if self.multi_label && vectors.is_none() {
            Encoder::Cnn
        } else {
            Encoder::Mean
        });
        let attention = self.attention.unwrap_or_default();
        let is_linear = vectors.is_none()
            && self.can_be_linear(labels)
            && self.flag_of_steps(labels, has_rare_label).is_none();
        let subwords = self.subwords.clone().unwrap_or(is_linear.then_some(NGRAMS));
        let (dim, units, hidden, piece_words) = match encoder {
            Encoder::Mean if is_linear => (labels, 1, 0, 0),
            // With no hidden layer, more columns than labels add nothing.
            Encoder::Mean if vectors.is_none() => (labels.min(128).next_multiple_of(16), 1, 0, 0),
            Encoder::Mean => (0, 1, 128, 0),
            Encoder::Cnn => (32, 100, 0, 1000),
            Encoder::Lstm => (64, 64, 0, 1000),
            Encoder::Attention => (64, 64, 0, 500),
        };
        let (windows, dropout) = if vectors.is_some() { (vec![3, 4, 5], 0.5) } else { (vec![1, 3], 0.3) };
        let activation = if encoder == Encoder::Mean { Activation::Tanh } else { Activation::Relu };
        let positions =
            if attention == Pattern::CrossCovariance { Position::Absolute } else { Position::Relative };
        NetworkShape {
            encoder,
            dim: vectors.or(self.dim.filter(|_| !is_linear)).unwrap_or(dim),
            max_words: self.max_words,
            piece_words: (self.max_words == 0 && piece_words > 0).then_some(piece_words),
            units: self.units.unwrap_or(units),
            windows: self.windows.clone().unwrap_or(windows),
            one_way: self.one_way,
            blocks: self.blocks,
            heads: self.heads,
            attention,
            positions: self.positions.unwrap_or(positions),
            pooling: self.pooling,
            norm: self.norm,
            hidden: self.hidden.unwrap_or(hidden),
            activation: self.activation.unwrap_or(activation),
            dropout: self.dropout.unwrap_or(dropout),
            vector_dropout: self.vector_dropout,
            subwords: subwords.map(|lengths| [*lengths.start(), *lengths.end()]),
            multi_label: self.multi_label,
            binary_counts: encoder == Encoder::Mean && vectors.is_none(),
            is_linear,
        }
    }

    /// Whether, with no vectors, the settings ask for no more than the linear classifier has.
    pub(crate) fn can_be_linear(&self, labels: usize) -> bool {
        let has_layers = self.hidden.is_some_and(|width| width > 0) || self.norm != Norm::None;
        let is_mean = self.encoder.is_none_or(|encoder| encoder == Encoder::Mean);
        is_mean && labels <= MOST_LABELS && !self.multi_label && !has_layers
    }

    /// A setting that asks for training in steps, in place of the linear classifier. Steps learn a rare label badly, so
    /// with one, the patience, the device and rows with room for every label do not ask for them.
    pub(crate) fn flag_of_steps(&self, labels: usize, has_rare_label: bool) -> Option<String> {
        let asks = |name: &&str| match *name {
            "dim" => !has_rare_label || self.dim.is_some_and(|dim| dim < labels),
            "patience" => !has_rare_label,
            _ => OF_STEPS.contains(name),
        };
        let asks_for_gpu = !has_rare_label && matches!(self.run.device, Device::Cuda(_));
        let given = self.given.iter().copied().find(asks).map(|name| Flag(name).to_string());
        given.or_else(|| asks_for_gpu.then(|| DEVICE.to("cuda").to_string()))
    }

    /// The factor on the table's learning rate, and the share of words to hide.
    pub(crate) fn word_settings(&self, shape: &NetworkShape, has_vectors: bool) -> (f32, f32) {
        let rate = if matches!(shape.encoder, Encoder::Mean | Encoder::Cnn) { 2.0 } else { 1.0 };
        let dropout = if shape.encoder == Encoder::Cnn || !has_vectors { 0.1 } else { 0.2 };
        (self.vector_rate.unwrap_or(rate), self.word_dropout.unwrap_or(dropout))
    }

    /// `fit`, with the defaults for a set that has a rare label.
    pub(crate) fn for_rare_label(&self, mut fit: Fit, shape: &NetworkShape) -> Fit {
        // Without a penalty, a mean learns the label's few texts by heart.
        if shape.encoder == Encoder::Mean {
            fit.optimizer.l2 = self.l2.unwrap_or(0.001);
        }
        // The held-out score rests on few examples, so it takes more epochs to tell that it has stopped rising.
        fit.patience(self.patience.unwrap_or(5))
    }

    /// The settings of the training loop, for this many examples.
    pub(crate) fn fitting(&self, shape: &NetworkShape, has_vectors: bool, examples: usize) -> Fit {
        // A small set gets small batches, or its epochs would have too few steps to learn in.
        let largest_batch = if !has_vectors && examples >= LARGE_SET { 64 } else { 32 };
        let batch = self.batch.unwrap_or((examples / 50).clamp(2, largest_batch));
        let adam_rate =
            if !has_vectors && matches!(shape.encoder, Encoder::Mean | Encoder::Cnn) { 0.005 } else { 0.002 };
        let steps = examples.div_ceil(batch.max(1)).clamp(1, 1000);
        let rule = self.optimizer;
        let optimizer = OptimizerOptions {
            rule,
            lr: self.lr.unwrap_or(if rule == Rule::Sgd { 0.1 } else { adam_rate }),
            momentum: self.momentum,
            l1: self.l1,
            l2: self.l2.unwrap_or(0.0),
            clip: self.clip,
            average: self.average.unwrap_or(1.0 - 1.0 / steps as f32),
        };
        // Where all held-out examples are right, their loss would go on falling by a little for many epochs.
        let tolerance = if has_vectors { 0.0 } else { 0.01 };
        let fit = Fit { tolerance, ..Fit::new() }.optimizer(optimizer).batch(batch).seed(!self.seed);
        fit.epochs(self.epochs).patience(self.patience.unwrap_or(if has_vectors { 3 } else { 2 }))
    }
}
