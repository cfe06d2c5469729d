//! `w2v classify train`.

use std::path::PathBuf;

use w2v::classify::{ClassWeights, Encoder, Norm, Pooling, Position, Trainer};
use w2v::nn::{Activation, Pattern, Rule};

use super::{ColumnArgs, FILE_HELP};
use crate::cli::fitting::{FitProgress, set};
use crate::cli::model::{MODEL_HELP, ReadingArgs};
use crate::cli::paths::check_stdin_once;
use crate::cli::{Failure, Globals, check_output, print_json};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = FILE_HELP)]
    file: PathBuf,
    #[arg(long, value_name = "MODEL", help = format!("The word vectors. {MODEL_HELP}"))]
    vectors: PathBuf,
    /// The classifier to write: one file, which needs no other
    #[arg(short, long, value_name = "CLASSIFIER")]
    output: PathBuf,
    /// Validate on these labelled texts, in place of a share of FILE
    #[arg(long, value_name = "FILE", conflicts_with = "validation")]
    holdout: Option<PathBuf>,
    #[command(flatten)]
    pub columns: ColumnArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
    #[command(flatten)]
    pub network: NetworkArgs,
    #[command(flatten)]
    pub learning: LearningArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Network")]
pub struct NetworkArgs {
    /// mean, cnn, lstm or attention [default: mean]
    #[arg(long, value_name = "NAME")]
    encoder: Option<Encoder>,
    /// mean: give no rows to pairs of neighbouring words, so that word order plays no part
    #[arg(long)]
    no_bigrams: bool,
    /// The filters of each window, the LSTM's state each way, or attention's width [default: 100, 64, 64]
    #[arg(long, value_name = "N")]
    units: Option<usize>,
    /// cnn: the widths of the convolutions, in words [default: 3,4,5]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    windows: Option<Vec<usize>>,
    /// lstm: read from first to last alone
    #[arg(long)]
    one_way: bool,
    /// attention: full, causal, sparse:N (each word's top N scores) or cross-covariance [default: full]
    #[arg(long, value_name = "KIND")]
    attention: Option<Pattern>,
    /// attention: relative, absolute or none [default: relative; absolute under cross-covariance]
    #[arg(long, value_name = "KIND")]
    positions: Option<Position>,
    /// attention: the number of blocks [default: 1]
    #[arg(long, value_name = "N")]
    blocks: Option<usize>,
    /// The heads of attention, in blocks and in pooling [default: 4]
    #[arg(long, value_name = "N")]
    heads: Option<usize>,
    /// max, mean, or attention from a learned query; not for mean [default: max]
    #[arg(long, value_name = "KIND")]
    pooling: Option<Pooling>,
    /// Normalise the text's vector: none, layer or batch [default: none]
    #[arg(long, value_name = "KIND")]
    norm: Option<Norm>,
    /// The width of a dense layer before the last, or 0 [default: 128 for mean, otherwise 0]
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,
    /// tanh, sigmoid, relu or leaky-relu [default: tanh for mean, otherwise relu]
    #[arg(long, value_name = "NAME")]
    activation: Option<Activation>,
    /// Cut texts here, with a warning, or at 0 nowhere, which attention does not allow
    /// [default: 0 for mean, 500 for attention, otherwise 1000]
    #[arg(long, value_name = "N")]
    max_words: Option<usize>,
    /// Keep only the vectors' first N words beside those of the examples, for a smaller file [default: all]
    #[arg(long, value_name = "N")]
    keep_words: Option<usize>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Learning")]
pub struct LearningArgs {
    /// Hold the word vectors still. The rows of new words and of pairs still learn
    #[arg(long)]
    freeze: bool,
    /// The most passes over the examples [default: 30]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Stop after so many epochs that better neither held-out accuracy nor loss, or at 0 never [default: 3]
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// The share of each label to hold out. At 0, every epoch runs and the last is kept [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    validation: Option<f64>,
    /// How much each label counts: balanced, as with no value, or a list such as spam=5,urgent=2
    /// [default: none]
    #[arg(long, value_name = "WEIGHTS", num_args = 0..=1, default_missing_value = "balanced")]
    class_weights: Option<ClassWeights>,
    /// The examples in a step [default: 32, or fewer for a small set]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// adam or sgd [default: adam]
    #[arg(long, value_name = "NAME")]
    optimizer: Option<Rule>,
    /// The learning rate [default: 0.002, or 0.1 for sgd]
    #[arg(long, value_name = "RATE")]
    lr: Option<f32>,
    /// A factor on the learning rate for the rows of words and pairs [default: 2 for mean and cnn, otherwise 1]
    #[arg(long, value_name = "FACTOR")]
    vector_rate: Option<f32>,
    /// SGD's momentum, or Adam's first decay [default: 0.9]
    #[arg(long, value_name = "DECAY")]
    momentum: Option<f32>,
    /// The penalty on the weights' absolute values [default: 0]
    #[arg(long, value_name = "FACTOR")]
    l1: Option<f32>,
    /// The penalty on half the weights' squares [default: 0]
    #[arg(long, value_name = "FACTOR")]
    l2: Option<f32>,
    /// The greatest length of a step's gradient, or 0 for no limit [default: 5]
    #[arg(long, value_name = "LENGTH")]
    clip: Option<f32>,
    /// Validate and save a moving average of the weights with this decay a step, or 0 for none [default: about an epoch's span]
    #[arg(long, value_name = "DECAY")]
    average: Option<f32>,
    /// The share of the text's vector and of the hidden layer to drop [default: 0.5]
    #[arg(long, value_name = "SHARE")]
    dropout: Option<f32>,
    /// The share of each word vector's values to drop; not for mean [default: 0.2]
    #[arg(long, value_name = "SHARE")]
    vector_dropout: Option<f32>,
    /// The share of words to take as unknown [default: 0.1 for cnn, otherwise 0.2]
    #[arg(long, value_name = "SHARE")]
    word_dropout: Option<f32>,
    /// The seed of every random choice. One seed gives the same file on any number of threads [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn trainer(network: NetworkArgs, learning: LearningArgs) -> Trainer {
    let trainer = Trainer::new().freeze(learning.freeze);
    let trainer = if network.no_bigrams { trainer.bigrams(false) } else { trainer };
    let trainer = if network.one_way { trainer.one_way(true) } else { trainer };
    set!(trainer from network: encoder, units, windows, attention, positions, blocks, heads, pooling, norm);
    set!(trainer from network: hidden, activation, max_words, keep_words);
    set!(trainer from learning: epochs, patience, validation, class_weights, batch, optimizer, lr, vector_rate);
    set!(trainer from learning: momentum, l1, l2, clip, average, dropout, vector_dropout, word_dropout, seed);
    trainer
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let mut trainer = trainer(args.network, args.learning).device(globals.device);
    trainer.check()?;
    let inputs = [&args.file, &args.vectors].into_iter().chain(&args.holdout);
    check_stdin_once(inputs.clone())?;
    check_output(&args.output, inputs)?;

    let examples = args.columns.read(&args.file, args.reading.decoding())?;
    if let Some(path) = &args.holdout {
        trainer = trainer.holdout(args.columns.read(path, args.reading.decoding())?);
    }
    let vectors = args.reading.open(&args.vectors)?;
    // Damage must not be passed on under a new checksum.
    vectors.verify()?;
    let progress = FitProgress::new(globals.quiet, "accuracy");
    let trained = trainer.on_event(progress.listener()).train(&examples, &vectors);
    progress.clear();
    let classifier = trained?;
    classifier.save(&args.output)?;

    let Some(report) = classifier.report() else { return Ok(()) };
    let (best, output) = (report.history.best_epoch, args.output.display());
    match report.history.epochs[best - 1].validation {
        Some(held_out) => globals
            .note(format!("saved epoch {best}, with held-out accuracy {:.4}, as {output}", held_out.score)),
        None => globals.note(format!("saved {output}")),
    }
    if globals.json {
        print_json(report)?;
    }
    Ok(())
}
