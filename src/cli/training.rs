//! The flags that the commands that train have in common.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use w2v::internal::is_stdout;
use w2v::{Loss, Trainer};

use super::paths::check_stdin_once;
use super::phrases::PhraseArgs;
use super::{Failure, Globals, check_output};

#[derive(clap::Args)]
#[command(next_help_heading = "Learning")]
pub struct TrainingArgs {
    /// ns (negative sampling), hs (hierarchical softmax) or both [default: ns]
    #[arg(long, value_name = "NAME")]
    loss: Option<Loss>,
    /// The values in a vector [default: 128, or those of --init]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    dim: Option<usize>,
    /// How far a window reaches to each side [default: 5]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    window: Option<u32>,
    /// Do not shrink windows at random
    #[arg(long)]
    fixed_window: bool,
    /// The negatives that each prediction is scored against [default: 5]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    negative: Option<u32>,
    /// Drop words that occur less often than this [default: 5]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    min_count: Option<u64>,
    /// Keep only the N commonest words
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_vocab: Option<usize>,
    /// Thin out words above this share of the corpus; 0 keeps every token [default: 1e-4]
    #[arg(long, value_name = "SHARE", allow_hyphen_values = true)]
    sample: Option<f64>,
    /// Draw negatives by this power of their counts [default: 0.75]
    #[arg(long, value_name = "POWER", allow_hyphen_values = true)]
    ns_exponent: Option<f64>,
    /// The passes over the corpus [default: 5]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    epochs: Option<u32>,
    /// The learning rate at the start [default: 0.025; CBOW or subwords: 0.05]
    #[arg(long, value_name = "RATE", allow_hyphen_values = true)]
    lr: Option<f64>,
    /// Learn character n-grams of these lengths too, such as 3-6, so that unseen words get vectors [default: off, or those of --init]
    #[arg(long, value_name = "MIN-MAX", value_parser = parse_lengths)]
    subwords: Option<Lengths>,
    /// The rows that n-grams are hashed to; only those in use take memory
    /// [default: 2000000, or those of --init]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    buckets: Option<u32>,
    /// The seed of every random choice [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<u64>,
    /// Give the same bytes on every run, whatever --threads is
    #[arg(long)]
    deterministic: bool,

    /// Start from these vectors, in any format, and add the new words
    #[arg(long, value_name = "MODEL", help_heading = RUNS)]
    pub init: Option<PathBuf>,
    /// Hold the vectors of --init still
    #[arg(long, help_heading = RUNS)]
    freeze: bool,
    /// Save the run's state here after every epoch, and on Ctrl-C or SIGTERM
    #[arg(long, value_name = "FILE", help_heading = RUNS)]
    pub checkpoint: Option<PathBuf>,
    /// Go on from a checkpoint, with the same inputs and flags
    #[arg(long, value_name = "FILE", help_heading = RUNS)]
    resume: Option<PathBuf>,
    /// Write the losses and times as JSON
    #[arg(long, value_name = "FILE.json", help_heading = RUNS)]
    pub report: Option<PathBuf>,
    /// Where the corpus is kept as ids during the run [default: the system's temporary folder]
    #[arg(long, value_name = "FOLDER", help_heading = RUNS)]
    temp_dir: Option<PathBuf>,

    /// Join collocations such as new_york first. The model keeps them for its queries
    #[arg(long, help_heading = "Phrases")]
    phrases: bool,
    #[command(flatten)]
    pub phrase_args: PhraseArgs,
}

type Lengths = Option<RangeInclusive<u32>>;

/// `3-6`, `4` for `4-4`, or `off`.
fn parse_lengths(text: &str) -> Result<Lengths, &'static str> {
    let (min, max) = text.split_once('-').unwrap_or((text, text));
    match (min.parse(), max.parse()) {
        (Ok(min), Ok(max)) => Ok(Some(min..=max)),
        _ if text == "off" => Ok(None),
        _ => Err("give the shortest and the longest n-gram, such as 3-6, or off"),
    }
}

pub const RUNS: &str = "Starting, stopping and watching";

impl TrainingArgs {
    /// Checks that `output` and the other outputs can be written, and are neither `inputs` nor each other.
    pub fn check_paths(
        &self,
        globals: &Globals,
        inputs: &[PathBuf],
        output: Option<&Path>,
    ) -> Result<(), Failure> {
        let inputs = || inputs.iter().chain(&self.init).chain(&self.phrase_args.connectors);
        check_stdin_once(inputs().chain(&self.resume))?;
        if self.checkpoint.as_deref().is_some_and(is_stdout) {
            return Err(Failure::usage("each checkpoint replaces the last, so --checkpoint needs a file"));
        }
        let results = || output.into_iter().chain(self.report.as_deref());
        if usize::from(globals.json) + results().filter(|path| is_stdout(path)).count() > 1 {
            return Err(Failure::usage(
                "only one of -o, --report and --json can have standard output; give the others files",
            ));
        }
        results().try_for_each(|path| check_output(path, inputs().chain(&self.resume)))?;
        self.checkpoint.iter().try_for_each(|path| check_output(path, inputs()))?;
        let outputs: Vec<&Path> = results().chain(self.checkpoint.as_deref()).collect();
        for (at, path) in outputs.iter().enumerate() {
            if outputs[..at].iter().any(|other| resolved(other) == resolved(path)) {
                return Err(Failure::usage(format!(
                    "{} is named for two outputs; give each its own file",
                    path.display()
                )));
            }
        }
        Ok(())
    }

    /// With every flag but `--init`, which takes long to open.
    pub fn trainer(&self, globals: &Globals) -> Result<Trainer, Failure> {
        let mut trainer = Trainer::new().threads(globals.threads()).device(globals.device);
        trainer =
            trainer.fixed_window(self.fixed_window).deterministic(self.deterministic).freeze(self.freeze);
        macro_rules! pass_on {
            ($($flag:ident),*) => {$(
                if let Some(value) = self.$flag.clone() {
                    trainer = trainer.$flag(value);
                }
            )*};
        }
        pass_on!(loss, dim, window, negative, min_count, max_vocab, sample, ns_exponent, epochs, lr, seed);
        pass_on!(subwords, buckets, checkpoint, resume, temp_dir);
        match self.phrases {
            true => Ok(trainer.phrases(self.phrase_args.options()?)),
            false if self.phrase_args == PhraseArgs::default() => Ok(trainer),
            false => {
                Err(Failure::usage("the flags of phrases and connectors do nothing alone; add --phrases"))
            }
        }
    }
}

/// One name for a file that may not exist yet.
fn resolved(path: &Path) -> Option<PathBuf> {
    let in_folder =
        || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder)
}
