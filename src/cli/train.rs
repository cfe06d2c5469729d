//! `w2v train`.

use std::path::PathBuf;

use w2v::Arch;

use super::corpus::CorpusArgs;
use super::training::{RUNS, TrainingArgs, default_output};
use super::{Failure, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// Text files or folders, compressed or not, or - for standard input. A line is a sentence
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model to write [default: the first input's name with .w2v, in this folder]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// skipgram or cbow [default: skipgram]
    #[arg(long, value_name = "NAME", help_heading = "Learning")]
    arch: Option<Arch>,
    #[command(flatten)]
    training: TrainingArgs,
    /// Report this text's loss after every epoch, without training on it
    #[arg(long, value_name = "FILE", help_heading = RUNS)]
    holdout: Option<PathBuf>,
    #[command(flatten)]
    corpus: CorpusArgs,
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let corpus = args.corpus.open(&args.inputs)?;
    let holdout = args.holdout.map(|path| args.corpus.open(&[path])).transpose()?;
    let output = args.output.map_or_else(|| default_output(&args.inputs[0]), Ok)?;
    let inputs = [corpus.files(), holdout.as_ref().map_or(&[], |text| text.files())].concat();
    let run = args.training.begin(globals, &inputs, &output)?;

    let mut trainer = run.trainer()?.arch(args.arch.unwrap_or_default());
    if let Some(text) = holdout {
        trainer = trainer.holdout(text);
    }
    let model = run.trained(trainer.train(&corpus))?;
    run.save(model.report(), |path| model.save(path))
}
