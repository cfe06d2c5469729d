//! `w2v compress`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::json;

use super::model::ModelArgs;
use crate::base::error::size;
use crate::base::options::{ByteCount, Value};
use crate::engines::search::codes::Precision;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;
use crate::frontends::cli::print::{print_json, warn};
use crate::frontends::jobs::paths::check_model_output;
use crate::models::storage::atomic::is_stdout;
use crate::models::{CompressOptions, ModelFile, OpenOptions, Stored};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v compress corpus.w2v -o small.w2v                      # a byte for each value
  w2v compress cc.en.300.bin.gz -o en.w2v --max-size 100MB  # it chooses what to leave out")]
pub struct CompressArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// The .w2v file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What a value takes: f16, int8 or int4 [default: int8, or int4 where --max-size needs it]
    #[arg(long, value_name = "NAME")]
    precision: Option<Precision>,
    /// The most that the file may take, such as 25MB. To fit, the n-grams that matter least are left out, and then the
    /// rarest words
    #[arg(long, value_name = "SIZE", value_parser = ByteCount::parse)]
    max_size: Option<ByteCount>,
    /// Keep only the N commonest words
    #[arg(long, value_name = "N")]
    top_words: Option<NonZeroUsize>,
}

pub fn run(args: CompressArgs, globals: &Globals) -> Outcome {
    check_model_output(&args.output, [&args.model.path])?;
    let top_words = args.top_words.map(usize::from);
    let reading = OpenOptions {
        limit: args.model.reading.limit.into_iter().chain(top_words).min(),
        precision: Some(args.precision.unwrap_or_default()),
        ..args.model.reading.0.clone()
    };
    let whole = reading.open_whole(&args.model.path)?;
    whole.words.warnings().iter().for_each(warn);
    let options = CompressOptions::new().precision(args.precision).top_words(top_words);
    let small = whole.compress(&options.max_size(args.max_size.map(|size| size.0)))?;
    small.save_as(&args.output)?;
    if whole.index_recall().is_some() && small.index_recall().is_none() {
        warn("under --max-size the index is left out, so searches are exact; `w2v index` adds one again");
    }
    if is_stdout(&args.output) {
        // Standard output holds the model, and must hold nothing else.
        return Ok(());
    }

    let bytes = args.output.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
    let mut report = json!({"file": args.output.display().to_string(), "bytes": bytes});
    let mut parts = Vec::new();
    for ((name, kept, precision), (_, all, _)) in tables(&small).zip(tables(&whole)) {
        let precision = precision.unwrap_or_default().to_string();
        let of_all = if kept < all { format!(" of {all}") } else { String::new() };
        parts.push(format!("{kept}{of_all} {name} at {precision}"));
        report[name.replace('-', "")] = json!({"kept": kept, "left_out": all - kept, "precision": precision});
    }
    if globals.format.json {
        return Ok(print_json(&report)?);
    }
    let size = bytes.map(|bytes| format!(" ({})", size(bytes.into()))).unwrap_or_default();
    globals.note(format_args!("wrote {} to {}{size}", parts.join(" and "), args.output.display()));
    Ok(())
}

/// What a model has rows for, with their number and their precision.
fn tables(file: &ModelFile) -> impl Iterator<Item = (&'static str, usize, Option<Precision>)> {
    let documents =
        file.documents.iter().map(|vectors| ("documents", vectors.documents.len(), file.precision()));
    let ngrams =
        file.words.subwords.iter().map(|table| ("n-grams", table.buckets.len(), table.rows.precision()));
    documents.chain([("words", file.words.len(), file.precision())]).chain(ngrams)
}
