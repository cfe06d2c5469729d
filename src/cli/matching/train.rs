//! `w2v match train`.

use std::path::PathBuf;

use w2v::matching::{Loss, Tower, Trainer};

use super::{PAIRS_HELP, PairColumns};
use crate::cli::fitting::{FitProgress, set};
use crate::cli::model::{MODEL_HELP, ReadingArgs};
use crate::cli::paths::check_stdin_once;
use crate::cli::{Failure, Globals, check_output, print_json, warn};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = PAIRS_HELP)]
    file: PathBuf,
    /// The matcher to write: one file, which needs no other
    #[arg(short, long, value_name = "MATCHER")]
    output: PathBuf,
    #[arg(long, value_name = "MODEL", help = format!("Word vectors to join to the trigrams. {MODEL_HELP}"))]
    vectors: Option<PathBuf>,
    /// Validate on these pairs, in place of a share of FILE
    #[arg(long, value_name = "FILE")]
    holdout: Option<PathBuf>,
    #[command(flatten)]
    pub columns: PairColumns,
    #[command(flatten)]
    pub reading: ReadingArgs,
    #[command(flatten)]
    pub towers: TowerArgs,
    #[command(flatten)]
    pub learning: LearningArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Towers")]
pub struct TowerArgs {
    /// bag (a sum of trigrams) or conv (a convolution over words) [default: bag]
    #[arg(long, value_name = "KIND")]
    tower: Option<Tower>,
    /// Give queries and documents weights of their own, where otherwise they share one tower's
    #[arg(long)]
    separate: bool,
    /// The rows that trigrams are hashed to [default: 32768]
    #[arg(long, value_name = "N")]
    buckets: Option<usize>,
    /// The width of a trigram's row [default: 512, or 256 for conv]
    #[arg(long, value_name = "N")]
    units: Option<usize>,
    /// conv: the number of filters [default: 64]
    #[arg(long, value_name = "N")]
    filters: Option<usize>,
    /// conv: the words that a filter sees [default: 3]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    /// The widths of further dense layers before the last [default: none]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    hidden: Option<Vec<usize>>,
    /// The values in a text's vector [default: 512, or 320 for conv]
    #[arg(long, value_name = "N")]
    dim: Option<usize>,
    /// The most words of a text that the towers read [default: 1000]
    #[arg(long, value_name = "N")]
    max_words: Option<usize>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Learning")]
pub struct LearningArgs {
    /// softmax, nce or pair-rank [default: softmax]
    #[arg(long, value_name = "NAME")]
    loss: Option<Loss>,
    /// The factor from a cosine to a logit [default: 20]
    #[arg(long, value_name = "FACTOR")]
    gamma: Option<f32>,
    /// Draw N negatives for each pair [default: all the other documents of its batch]
    #[arg(long, value_name = "N", alias = "negative")]
    negatives: Option<usize>,
    /// The most rows marked 0 for its query that a pair gets as well [default: 8]
    #[arg(long, value_name = "N")]
    hard_negatives: Option<usize>,
    /// The most passes over the pairs [default: 10]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Stop after so many epochs that better neither held-out MRR nor loss, or at 0 never [default: 2]
    #[arg(long, value_name = "N")]
    patience: Option<usize>,
    /// The share of the queries to hold out [default: 0.1, up to 2000 queries; 0 with fewer than 100]
    #[arg(long, value_name = "SHARE")]
    validation: Option<f64>,
    /// The pairs in a step [default: 256, or fewer for a small set]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Adam's learning rate [default: 0.001]
    #[arg(long, value_name = "RATE")]
    lr: Option<f32>,
    /// The share of a text's trigrams to leave out [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    dropout: Option<f32>,
    /// The seed of every random choice. One seed gives the same file on any number of threads [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn trainer(towers: TowerArgs, learning: LearningArgs) -> Trainer {
    let trainer = Trainer::new().shared(!towers.separate);
    set!(trainer from towers: tower, buckets, units, filters, window, hidden, dim, max_words);
    set!(trainer from learning: loss, gamma, negatives, hard_negatives, epochs, patience, validation);
    set!(trainer from learning: batch, lr, dropout, seed);
    trainer
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let mut trainer = trainer(args.towers, args.learning);
    trainer.check()?;
    let inputs = [&args.file].into_iter().chain(&args.vectors).chain(&args.holdout);
    check_stdin_once(inputs.clone())?;
    check_output(&args.output, inputs)?;

    let read = |path| args.columns.read(path, args.reading.decoding());
    let pairs = read(&args.file)?;
    trainer = args.holdout.as_deref().map(read).transpose()?.into_iter().fold(trainer, Trainer::holdout);
    if let Some(path) = &args.vectors {
        let vectors = args.reading.open(path)?;
        // Damage must not be passed on under a new checksum.
        vectors.verify()?;
        trainer = trainer.vectors(vectors);
    }
    let progress = FitProgress::new(globals.quiet, "MRR");
    let trained = trainer.on_event(progress.listener()).train(&pairs);
    progress.clear();
    let matcher = trained?;
    matcher.save(&args.output)?;

    let Some(report) = matcher.report() else { return Ok(()) };
    if let Some(of) = &report.held_out {
        of.warnings.iter().for_each(|warning| warn(format_args!("held out: {warning}")));
        globals.note(format_args!(
            "held-out MRR: towers {:.4}, BM25 {:.4}, blend {:.4} with the towers' share at {}",
            of.towers.mrr, of.bm25.mrr, of.blend.mrr, of.blend_weight
        ));
    }
    globals.note(format_args!("saved epoch {} as {}", report.history.best_epoch, args.output.display()));
    Ok(if globals.json { print_json(report) } else { Ok(()) }?)
}
