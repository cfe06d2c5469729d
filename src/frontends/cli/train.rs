//! The commands that train vectors: from the checks of the outputs, through training, to the saved model.

use std::path::PathBuf;
use std::time::Instant;

use super::default_output::Origin;
use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals};
use super::print::print_json;
use super::progress::{Progress, words_style};
use super::signals::Signals;
use super::words::model;
use crate::base::error::{ErrorKind, Result};
use crate::frontends::jobs::saving::save_trained;
use crate::frontends::jobs::sequences::{Front, SequenceJob};
use crate::frontends::jobs::vectors::{DocumentJob, TrainingOptions, WordJob};
use crate::models::storage::atomic::write_atomically;
use crate::models::{OpenOptions, Stored};
use crate::train::{Report, Trained, Trainer};

pub const DOCUMENTS_HELP: &str = "A document a line: text, id TAB text, or id TAB label TAB text. \
    Or CSV, TSV or JSON Lines with columns of those names. It may be compressed, or - for standard input";

#[derive(clap::Args)]
pub struct WordArgs {
    /// Text files or folders, compressed or not, or - for standard input. A line is a sentence
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    job: Flags<WordJob>,
}

pub fn words(WordArgs { inputs, job: Flags(mut job) }: WordArgs, globals: &Globals) -> Outcome {
    let corpus = job.corpus.open(&inputs)?;
    let files = [corpus.files(), &job.configure(&globals.general)?].concat();
    let output = Output::of(&mut job.options, &inputs, globals)?;
    let training = Training::begin(&job.options, &mut job.trainer, &files, globals)?;
    let trained = job.trainer.train(&corpus);
    training.end(
        trained.map(|trained| (trained.report().clone(), crate::Embeddings::from(trained))),
        &output,
        globals,
    )
}

#[derive(clap::Args)]
pub struct DocumentArgs {
    #[arg(help = DOCUMENTS_HELP)]
    file: PathBuf,
    #[command(flatten)]
    job: Flags<DocumentJob>,
}

pub fn documents(DocumentArgs { file, job: Flags(mut job) }: DocumentArgs, globals: &Globals) -> Outcome {
    job.configure(&globals.general)?;
    let output = Output::of(&mut job.options, std::slice::from_ref(&file), globals)?;
    let files = Vec::from_iter(job.options.holdout.iter().chain([&file]).cloned());
    let training = Training::begin(&job.options, &mut job.documents.trainer, &files, globals)?;
    let trained = job.read_holdout().and_then(|()| job.documents.train_file(job.format.open(&file)?));
    training.end(trained.map(|model| (model.report().cloned().unwrap_or_default(), model)), &output, globals)
}

/// Runs `w2v items train` or `w2v graph train`, whose trainer `train` calls on the `inputs`.
pub fn sequences<T: Front>(
    mut job: SequenceJob<T>,
    inputs: &[PathBuf],
    globals: &Globals,
    train: impl FnOnce(&T) -> Result<Trained>,
) -> Outcome {
    job.configure(&globals.general)?;
    let output = Output::of(&mut job.options, inputs, globals)?;
    let files = Vec::from_iter(job.options.holdout.iter().chain(inputs).cloned());
    let training = Training::begin(&job.options, job.front.trainer(), &files, globals)?;
    let trained =
        train(&job.front).map(|trained| (trained.report().clone(), crate::Embeddings::from(trained)));
    training.end(trained, &output, globals)
}

/// Where the model goes, and what it comes from.
struct Output<'a> {
    path: PathBuf,
    origin: Origin<'a>,
}

impl<'a> Output<'a> {
    /// Without `-o`, the `options` get the default name.
    fn of(options: &mut TrainingOptions, inputs: &'a [PathBuf], globals: &'a Globals) -> Outcome<Self> {
        let origin = Origin { job: &globals.job, inputs };
        let path = options.output.clone().map_or_else(|| origin.default_output(), Ok)?;
        options.output = Some(path.clone());
        Ok(Self { path, origin })
    }
}

/// A training whose outputs have been checked, which is shown on standard error and stopped by signals.
struct Training {
    report: Option<PathBuf>,
    checkpoint: Option<PathBuf>,
    progress: Progress,
    signals: Signals,
    began: Instant,
}

impl Training {
    fn begin(
        options: &TrainingOptions,
        trainer: &mut Trainer,
        inputs: &[PathBuf],
        globals: &Globals,
    ) -> Outcome<Self> {
        let began = Instant::now();
        let signals = Signals::install()?;
        let checkpoint = trainer.checkpoint.clone();
        options.check_paths(trainer, inputs, globals.format.json)?;
        if let Some(path) = &options.init {
            trainer.init =
                Some(model::open(&OpenOptions { limit: options.limit, ..OpenOptions::new() }, path)?.into());
            // The model's n-grams may rule out the output's format.
            options.check_paths(trainer, inputs, globals.format.json)?;
        }
        let (progress, watcher) =
            Progress::start(globals, words_style(), checkpoint.as_ref().map(|_| signals.clone()));
        watcher.watch(&mut trainer.run);
        Ok(Self { report: options.report.clone(), checkpoint, progress, signals, began })
    }

    /// Saves the model and then the report, unless a signal came.
    fn end(self, trained: Result<(Report, impl Stored)>, output: &Output, globals: &Globals) -> Outcome {
        self.signals.set_graceful(false);
        drop(self.progress);
        let has_failed = trained.as_ref().is_err_and(|error| error.kind() != ErrorKind::Cancelled);
        if let (Some(code), Some(path), false) = (self.signals.received(), &self.checkpoint, has_failed) {
            let message = format!(
                "stopped by a signal; to go on, run the same command with --resume {}",
                path.display()
            );
            return Err(Failure { code, message });
        }
        let (mut report, model) = trained?;
        let saving = Instant::now();
        save_trained(&model, &output.path)?;
        output.origin.mark(&output.path);
        report.seconds.save += saving.elapsed().as_secs_f64();
        report.seconds.total = self.began.elapsed().as_secs_f64();
        if let Some(path) = &self.report {
            write_atomically(path, |file| writeln!(file, "{}", serde_json::to_string_pretty(&report)?))?;
        }
        let path = output.path.display();
        let seconds = report.seconds.total;
        let speed = report.words_per_second / 1e6;
        globals.note(format_args!("saved {path} after {seconds:.1} s ({speed:.2} M words/s)"));
        Ok(if globals.format.json { print_json(&report) } else { Ok(()) }?)
    }
}
