//! `w2v train`.

use std::path::{Path, PathBuf};

use w2v::Arch;

use super::corpus::CorpusArgs;
use super::training::{RUNS, TrainingArgs};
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

/// `corpus.txt` and `corpus.txt.gz` give `corpus.w2v`.
fn default_output(input: &Path) -> Result<PathBuf, Failure> {
    let folder = input.canonicalize().ok().filter(|path| path.is_dir());
    let Some(name) = folder.as_deref().unwrap_or(input).file_name().filter(|&name| name != "-") else {
        return Err(Failure::usage("this input has no name for the model to take; give one with -o MODEL"));
    };
    let mut name = PathBuf::from(name);
    if folder.is_none() {
        if name
            .extension()
            .is_some_and(|end| ["gz", "xz", "zst", "zstd", "bz2"].iter().any(|known| end == *known))
        {
            name.set_extension("");
        }
        name.set_extension("");
    }
    name.as_mut_os_string().push(".w2v");
    Ok(name)
}
