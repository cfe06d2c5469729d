//! `w2v index`.

use std::path::PathBuf;

use indicatif::ProgressStyle;
use serde_json::json;

use super::model::ModelArgs;
use crate::base::error::size;
use crate::base::options::Options;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::print::{print_json, warn};
use crate::frontends::cli::progress::Progress;
use crate::frontends::jobs::paths::check_model_output;
use crate::models::storage::atomic::is_stdout;
use crate::models::{IndexOptions, Stored};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v index corpus.w2v -o indexed.w2v
  w2v index documents.w2v -o indexed.w2v --recall 0.99
  w2v similar indexed.w2v king            # uses the index, unless --exact is given")]
pub struct IndexArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// The .w2v file to write, with the model and its index
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    index: Flags<IndexOptions>,
}

pub fn run(args: IndexArgs, globals: &Globals) -> Outcome {
    let mut options = args.index.0;
    options.check_ranges()?;
    check_model_output(&args.output, [&args.model.path])?;
    let model = args.model.reading.open_whole(&args.model.path)?;
    model.words.warnings().iter().for_each(warn);

    let style = ProgressStyle::with_template("indexing {wide_bar} {percent:>3}%");
    let (progress, watcher) =
        Progress::start(globals, style.unwrap_or_else(|_| ProgressStyle::default_bar()), None);
    watcher.watch(&mut options.run);
    let model = model.with_index(&options)?;
    drop(progress);
    model.save_as(&args.output)?;

    let (rows, what) = match &model.documents {
        Some(vectors) => (vectors.documents.len(), "documents"),
        None => (model.words.len(), "words"),
    };
    let recall = model.index_recall().unwrap_or(1.0);
    let file = args.output.display().to_string();
    let bytes = args.output.metadata().map_or(0, |file| file.len());
    if is_stdout(&args.output) {
        // Standard output holds the model, and must hold nothing else.
    } else if globals.format.json {
        print_json(&json!({"file": file, what: rows, "recall": recall, "bytes": bytes}))?;
    } else {
        globals.note(format_args!(
            "indexed {rows} {what}, with a recall of {recall:.3} on sample queries; wrote {} to {file}",
            size(bytes.into())
        ));
    }
    Ok(())
}
