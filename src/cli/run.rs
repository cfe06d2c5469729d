//! A command's way from the checks of its outputs, through training, to the saved model.

use std::path::{Path, PathBuf};
use std::time::Instant;

use w2v::internal::{has_documents, open_to_describe};
use w2v::{Embeddings, ErrorKind, Event, Format, OpenOptions, Report, Trainer};

use super::paths::extension;
use super::progress::Progress;
use super::signals::Signals;
use super::training::TrainingArgs;
use super::{Failure, Globals, print_json, warn};

/// `corpus.txt` and `corpus.txt.gz` give `corpus.w2v`, for a model `of_documents` too.
pub fn default_output(input: &Path, of_documents: bool) -> Result<PathBuf, Failure> {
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
    let old = name.is_file().then(|| open_to_describe(&OpenOptions::new().format(Format::W2v), &name));
    if old.and_then(Result::ok).is_some_and(|old| has_documents(&old) != of_documents) {
        let theirs = if of_documents { "words" } else { "documents" };
        warn(format_args!(
            "{} holds the vectors of {theirs}, and will be replaced; to keep it, stop now and give -o",
            name.display()
        ));
    }
    Ok(name)
}

/// A run whose outputs have been checked.
pub struct Run<'a> {
    args: &'a TrainingArgs,
    globals: &'a Globals,
    output: &'a Path,
    progress: Progress,
    signals: Signals,
    began: Instant,
}

impl<'a> Run<'a> {
    pub fn begin(
        args: &'a TrainingArgs,
        globals: &'a Globals,
        inputs: &[PathBuf],
        output: &'a Path,
    ) -> Result<Self, Failure> {
        let (began, signals) = (Instant::now(), Signals::install()?);
        args.check_paths(globals, inputs, Some(output))?;
        if ["bin", "txt", "vec"].contains(&&*extension(output)) {
            warn(format_args!(
                "{} will be a .w2v file whatever its name; `w2v export` writes other formats",
                output.display()
            ));
        }
        Ok(Self { args, globals, output, progress: Progress::new(globals.quiet), signals, began })
    }

    /// `trainer` with `--init`, shown on standard error and stopped by signals.
    pub fn watch(&self, mut trainer: Trainer) -> Result<Trainer, Failure> {
        if let Some(path) = &self.args.init {
            let model = Embeddings::open(path)?;
            model.warnings().iter().for_each(warn);
            trainer = trainer.init(model);
        }
        let (progress, signals, checkpoints) =
            (self.progress.clone(), self.signals.clone(), self.args.checkpoint.is_some());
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
