//! The commands that train vectors: from the checks of the outputs, through training, to the saved model.

use std::path::PathBuf;
use std::time::Instant;

use super::default_output::Origin;
use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals, briefly};
use super::print::print_json;
use super::progress::{Progress, words_style};
use super::signals::Signals;
use super::words::model;
use crate::base::error::ErrorKind;
use crate::frontends::jobs::saving::save_trained;
use crate::frontends::jobs::vectors::{DocumentJob, VectorJob, WordJob};
use crate::models::OpenOptions;
use crate::models::storage::atomic::{is_stdout, write_atomically};

pub const DOCUMENTS_HELP: &str = "A document a line: text, id TAB text, or id TAB label TAB text. \
    Or CSV, TSV or JSON Lines with columns of those names. It may be compressed, or - for standard input";

#[derive(clap::Args)]
#[command(mut_args(briefly(
    "output arch dim window min-count epochs subwords phrases init text-column tokenizer"
)))]
#[command(after_help = "Examples:
  w2v train corpus.txt -o corpus.w2v
  w2v train reviews.csv --text-column body --dim 300 --subwords 3-6
  w2v train more.txt --init corpus.w2v -o updated.w2v")]
pub struct WordArgs {
    /// Text files or folders, compressed or not, or - for standard input. A line is a sentence
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub job: Flags<WordJob>,
}

#[derive(clap::Args)]
#[command(mut_args(briefly(
    "output arch dim min-count epochs train-words train-labels text-column id-column"
)))]
#[command(after_help = "Examples:
  w2v docs train articles.txt -o articles.w2v
  w2v docs train tickets.csv --text-column body --id-column number")]
pub struct DocumentArgs {
    #[arg(help = DOCUMENTS_HELP)]
    pub file: PathBuf,
    #[command(flatten)]
    pub job: Flags<DocumentJob>,
}

/// Checks, trains and saves. Progress is shown on standard error, and signals stop the run.
pub fn run(mut job: impl VectorJob, inputs: &[PathBuf], globals: &Globals) -> Outcome {
    let began = Instant::now();
    job.configure(&globals.general)?;
    let origin = Origin { job: &globals.job, inputs };
    let (trainer, options) = job.parts();
    let output = options.output.clone().map_or_else(|| origin.default_output(), Ok)?;
    options.output = Some(output.clone());
    let options = options.clone();
    let checkpoint = trainer.checkpoint.clone();
    let signals = Signals::install()?;
    if globals.format.json && options.output.iter().chain(&options.report).any(|path| is_stdout(path)) {
        return Err(Failure::usage(
            "only one of -o, --report and --json can have standard output; give the others files",
        ));
    }
    job.check_paths(inputs)?;
    if let Some(path) = &options.init {
        let opening = OpenOptions { format: options.format, limit: options.limit, ..OpenOptions::new() };
        job.parts().0.init = Some(model::open(&opening, path)?.into());
        // The model's n-grams may rule out the output's format.
        job.check_paths(inputs)?;
    }

    let (progress, watcher) =
        Progress::start(globals, words_style(), checkpoint.as_ref().map(|_| signals.clone()));
    watcher.watch(&mut job.parts().0.run);
    let trained = job.train_files(inputs);
    signals.set_graceful(false);
    drop(progress);
    let has_failed = trained.as_ref().is_err_and(|error| error.kind() != ErrorKind::Cancelled);
    if let (Some(code), Some(path), false) = (signals.received(), checkpoint, has_failed) {
        let message =
            format!("stopped by a signal; to go on, run the same command with --resume {}", path.display());
        return Err(Failure { code, message });
    }
    let (model, mut report) = trained?;

    let saving = Instant::now();
    save_trained(&model, &output)?;
    origin.mark(&output);
    report.seconds.save += saving.elapsed().as_secs_f64();
    report.seconds.total = began.elapsed().as_secs_f64();
    if let Some(path) = &options.report {
        write_atomically(path, |file| writeln!(file, "{}", serde_json::to_string_pretty(&report)?))?;
    }
    let seconds = report.seconds.total;
    let speed = report.words_per_second / 1e6;
    globals.note(format_args!("saved {} after {seconds:.1} s ({speed:.2} M words/s)", output.display()));
    Ok(if globals.format.json { print_json(&report) } else { Ok(()) }?)
}
