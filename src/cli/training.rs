//! What the commands that train have in common: their flags, and the way from the checks to the saved model.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Instant;

use w2v::{Embeddings, ErrorKind, Event, Loss, Report, Trainer};

use super::paths::{check_stdin_once, extension};
use super::phrases::PhraseArgs;
use super::progress::Progress;
use super::signals::Signals;
use super::{Failure, Globals, check_output, print_json, warn};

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
    /// The negatives of a window [default: 5]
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
    /// The rows that n-grams are hashed to; only those in use take memory [default: 2000000]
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
    init: Option<PathBuf>,
    /// Hold the vectors of --init still
    #[arg(long, help_heading = RUNS)]
    freeze: bool,
    /// Save the run's state here after every epoch, and on Ctrl-C or SIGTERM
    #[arg(long, value_name = "FILE", help_heading = RUNS)]
    checkpoint: Option<PathBuf>,
    /// Go on from a checkpoint, with the same inputs and flags
    #[arg(long, value_name = "FILE", help_heading = RUNS)]
    resume: Option<PathBuf>,
    /// Write the losses and times as JSON
    #[arg(long, value_name = "FILE.json", help_heading = RUNS)]
    report: Option<PathBuf>,
    /// Where the corpus is kept as ids during the run [default: the system's temporary folder]
    #[arg(long, value_name = "FOLDER", help_heading = RUNS)]
    temp_dir: Option<PathBuf>,

    /// Join collocations such as new_york first. The model keeps them for its queries
    #[arg(long, help_heading = "Phrases")]
    phrases: bool,
    #[command(flatten)]
    phrase_args: PhraseArgs,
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

/// A run whose outputs have been checked.
pub struct Run<'a> {
    args: &'a TrainingArgs,
    globals: &'a Globals,
    output: &'a Path,
    progress: Progress,
    signals: Signals,
    began: Instant,
}

impl TrainingArgs {
    /// Checks that `output` and the other outputs can be written, and are neither `inputs` nor each other.
    pub fn begin<'a>(
        &'a self,
        globals: &'a Globals,
        inputs: &[PathBuf],
        output: &'a Path,
    ) -> Result<Run<'a>, Failure> {
        let (began, signals) = (Instant::now(), Signals::install()?);
        let inputs = || inputs.iter().chain(&self.init).chain(&self.phrase_args.connectors);
        if !self.phrases && self.phrase_args != PhraseArgs::default() {
            return Err(Failure::usage(
                "the flags of phrases and connectors do nothing alone; add --phrases",
            ));
        }
        check_stdin_once(inputs().chain(&self.resume))?;
        let is_stdout = |path: &&Path| ["-", "/dev/stdout"].iter().any(|name| *path == Path::new(name));
        if self.checkpoint.as_deref().filter(is_stdout).is_some() {
            return Err(Failure::usage("each checkpoint replaces the last, so --checkpoint needs a file"));
        }
        if usize::from(globals.json)
            + [Some(output), self.report.as_deref()].into_iter().flatten().filter(is_stdout).count()
            > 1
        {
            return Err(Failure::usage(
                "only one of -o, --report and --json can have standard output; give the others files",
            ));
        }
        if ["bin", "txt", "vec"].contains(&&*extension(output)) {
            warn(format_args!(
                "{} will be a .w2v file whatever its name; `w2v export` writes other formats",
                output.display()
            ));
        }
        for path in [output].into_iter().chain(self.report.as_deref()) {
            check_output(path, inputs().chain(&self.resume))?;
        }
        self.checkpoint.iter().try_for_each(|path| check_output(path, inputs()))?;
        let outputs: Vec<&Path> = [Some(output), self.report.as_deref(), self.checkpoint.as_deref()]
            .into_iter()
            .flatten()
            .collect();
        for (at, path) in outputs.iter().enumerate() {
            if outputs[..at].iter().any(|other| resolved(other) == resolved(path)) {
                return Err(Failure::usage(format!(
                    "{} is named for two outputs; give each its own file",
                    path.display()
                )));
            }
        }
        Ok(Run { args: self, globals, output, progress: Progress::new(globals.quiet), signals, began })
    }
}

/// `corpus.txt` and `corpus.txt.gz` give `corpus.w2v`.
pub fn default_output(input: &Path) -> Result<PathBuf, Failure> {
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

/// One name for a file that may not exist yet.
fn resolved(path: &Path) -> Option<PathBuf> {
    let in_folder =
        || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder)
}

impl Run<'_> {
    pub fn trainer(&self) -> Result<Trainer, Failure> {
        let args = self.args;
        let mut trainer = Trainer::new().threads(self.globals.threads()).device(self.globals.device);
        trainer =
            trainer.fixed_window(args.fixed_window).deterministic(args.deterministic).freeze(args.freeze);
        macro_rules! pass_on {
            ($($flag:ident),*) => {$(
                if let Some(value) = args.$flag.clone() {
                    trainer = trainer.$flag(value);
                }
            )*};
        }
        pass_on!(loss, dim, window, negative, min_count, max_vocab, sample, ns_exponent, epochs, lr, seed);
        pass_on!(subwords, buckets, checkpoint, resume, temp_dir);
        if args.phrases {
            trainer = trainer.phrases(args.phrase_args.options()?);
        }
        if let Some(path) = &args.init {
            let model = Embeddings::open(path)?;
            model.warnings().iter().for_each(warn);
            trainer = trainer.init(model);
        }
        let (progress, signals, checkpoints) =
            (self.progress.clone(), self.signals.clone(), args.checkpoint.is_some());
        Ok(trainer.cancel_flag(signals.stop.clone()).on_event(move |event| {
            if let Event::Started { .. } = event {
                signals.there_is_work_to_save(checkpoints);
            }
            progress.show(event);
        }))
    }

    /// Passes on what training gave, unless a signal came.
    pub fn trained<T>(&self, outcome: w2v::Result<T>) -> Result<T, Failure> {
        self.signals.there_is_work_to_save(false);
        self.progress.clear();
        match (outcome, self.signals.received(), &self.args.checkpoint) {
            (Err(error), ..) if error.kind() != ErrorKind::Cancelled => Err(error.into()),
            (_, Some(code), Some(path)) => {
                let path = path.display();
                Err(Failure::with_code(
                    code,
                    format!("stopped by a signal; to go on, run the same command with --resume {path}"),
                ))
            }
            (outcome, ..) => Ok(outcome?),
        }
    }

    /// Saves the model, and then the report.
    pub fn save(self, report: &Report, save: impl FnOnce(&Path) -> w2v::Result<()>) -> Result<(), Failure> {
        let (saving, mut report) = (Instant::now(), report.clone());
        save(self.output)?;
        report.seconds.save += saving.elapsed().as_secs_f64();
        report.seconds.total = self.began.elapsed().as_secs_f64();
        if let Some(path) = &self.args.report {
            w2v::internal::write_atomically(path, |file| {
                writeln!(file, "{}", serde_json::to_string_pretty(&report)?)
            })?;
        }
        let (path, seconds, speed) =
            (self.output.display(), report.seconds.total, report.words_per_second / 1e6);
        self.globals.note(format_args!("saved {path} after {seconds:.1} s ({speed:.2} M words/s)"));
        if self.globals.json {
            print_json(&report)?;
        }
        Ok(())
    }
}
