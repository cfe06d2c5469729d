//! `w2v train`.

use std::path::PathBuf;

use w2v::{Arch, Trainer};

use super::corpus::CorpusArgs;
use super::run::{Run, default_output};
use super::training::{RUNS, TrainingArgs};
use super::{Failure, Globals};

#[derive(clap::Args)]
pub struct Args {
    /// Text files or folders, compressed or not, or - for standard input. A line is a sentence
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model to write [default: the first input's name with .w2v, in this folder]
    #[arg(short, long, value_name = "MODEL")]
    pub output: Option<PathBuf>,
    /// skipgram or cbow [default: skipgram]
    #[arg(long, value_name = "NAME", help_heading = "Learning")]
    arch: Option<Arch>,
    #[command(flatten)]
    pub training: TrainingArgs,
    /// Report this text's loss after every epoch, without training on it
    #[arg(long, value_name = "FILE", help_heading = RUNS)]
    holdout: Option<PathBuf>,
    #[command(flatten)]
    pub corpus: CorpusArgs,
}

impl Args {
    /// With every flag but `--init`, and the files that it will read beside the corpus.
    pub fn trainer(&self, globals: &Globals) -> Result<(Trainer, Vec<PathBuf>), Failure> {
        let trainer = self.training.trainer(globals)?.arch(self.arch.unwrap_or_default());
        let Some(path) = &self.holdout else { return Ok((trainer, Vec::new())) };
        let text = self.corpus.open(std::slice::from_ref(path))?;
        let files = text.files().to_vec();
        Ok((trainer.holdout(text), files))
    }
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let corpus = args.corpus.open(&args.inputs)?;
    let (trainer, held_out) = args.trainer(globals)?;
    let output = args.output.map_or_else(|| default_output(&args.inputs[0], false), Ok)?;
    let run = Run::begin(&args.training, globals, &[corpus.files(), &held_out].concat(), &output)?;
    let model = run.trained(run.watch(trainer)?.train(&corpus))?;
    run.save(model.report(), |path| model.save(path))
}
