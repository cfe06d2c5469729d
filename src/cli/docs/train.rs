//! `w2v docs train`.

use std::path::PathBuf;

use w2v::{DocumentArch, DocumentTrainer};

use super::{FILE_HELP, FormatArgs};
use crate::cli::corpus::TokenizerArgs;
use crate::cli::training::{RUNS, TrainingArgs, default_output};
use crate::cli::{Failure, Globals};

#[derive(clap::Args)]
#[command(
    mut_arg("epochs", |arg| arg.help("The passes over the documents [default: 20]")),
    mut_arg("lr", |arg| arg.help("The learning rate at the start [default: 0.025; DM or subwords: 0.05]"))
)]
pub struct Args {
    #[arg(help = FILE_HELP)]
    file: PathBuf,
    /// The model to write [default: the file's name with .w2v, in this folder]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// dbow or dm [default: dbow]
    #[arg(long, value_name = "NAME", help_heading = "Learning")]
    arch: Option<DocumentArch>,
    /// Have DBOW learn word vectors too, as DM does. --init and --subwords imply it
    #[arg(long, help_heading = "Learning")]
    train_words: bool,
    /// Learn a vector for each label. Without it, labels are ignored
    #[arg(long, help_heading = "Learning")]
    train_labels: bool,
    #[command(flatten)]
    training: TrainingArgs,
    /// Infer these documents after every epoch and report their loss, without training on them
    #[arg(long, value_name = "FILE", help_heading = RUNS)]
    holdout: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    tokenizer: TokenizerArgs,
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let output = args.output.map_or_else(|| default_output(&args.file), Ok)?;
    let inputs: Vec<_> = [&args.file].into_iter().chain(&args.holdout).cloned().collect();
    let run = args.training.begin(globals, &inputs, &output)?;

    let mut trainer = DocumentTrainer::new(run.trainer()?)
        .arch(args.arch.unwrap_or_default())
        .train_words(args.train_words)
        .train_labels(args.train_labels);
    if let Some(tokenizer) = args.tokenizer.chosen() {
        trainer = trainer.tokenizer(tokenizer);
    }
    if let Some(path) = &args.holdout {
        trainer = trainer.holdout(args.format.open(path)?.collect::<Result<Vec<_>, _>>()?);
    }
    let model = run.trained(trainer.train_file(args.format.open(&args.file)?))?;
    run.save(&model.report().cloned().unwrap_or_default(), |path| model.save(path))
}
