//! `w2v docs train`.

use std::path::PathBuf;

use w2v::{DocumentArch, DocumentTrainer, Trainer};

use super::{FILE_HELP, FormatArgs};
use crate::cli::corpus::TokenizerArgs;
use crate::cli::run::{Run, default_output};
use crate::cli::training::{RUNS, TrainingArgs};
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
    pub output: Option<PathBuf>,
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
    pub training: TrainingArgs,
    /// Infer these documents after every epoch and report their loss, without training on them
    #[arg(long, value_name = "FILE", help_heading = RUNS)]
    pub holdout: Option<PathBuf>,
    #[command(flatten)]
    pub format: FormatArgs,
    #[command(flatten)]
    tokenizer: TokenizerArgs,
}

impl Args {
    /// `trainer` with the flags that only documents have. It reads `--holdout`.
    pub fn for_documents(&self, trainer: Trainer) -> Result<DocumentTrainer, Failure> {
        let trainer = DocumentTrainer::new(trainer)
            .arch(self.arch.unwrap_or_default())
            .train_words(self.train_words)
            .train_labels(self.train_labels);
        let trainer = self.tokenizer.chosen().into_iter().fold(trainer, DocumentTrainer::tokenizer);
        let Some(path) = &self.holdout else { return Ok(trainer) };
        Ok(trainer.holdout(self.format.open(path)?.collect::<Result<Vec<_>, _>>()?))
    }
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let trainer = args.training.trainer(globals)?;
    let output = args.output.clone().map_or_else(|| default_output(&args.file, true), Ok)?;
    let inputs: Vec<_> = [&args.file].into_iter().chain(&args.holdout).cloned().collect();
    let run = Run::begin(&args.training, globals, &inputs, &output)?;
    let trainer = args.for_documents(run.watch(trainer)?)?;
    let model = run.trained(trainer.train_file(args.format.open(&args.file)?))?;
    run.save(&model.report().cloned().unwrap_or_default(), |path| model.save(path))
}
