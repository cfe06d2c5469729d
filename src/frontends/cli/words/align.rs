//! `w2v align`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::model::{MODEL_HELP, open};
use super::search::score;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals, briefly};
use crate::frontends::cli::print::{print_json, tsv_cell, warn};
use crate::frontends::jobs::paths::{check_distinct, check_export, check_output, check_stdin_once};
use crate::models::storage::atomic::{is_stdout, write_atomically};
use crate::models::storage::names::saved_format;
use crate::models::{Format, OpenOptions, Stored};
use crate::tasks::align::{AlignOptions, Alignment, AnchorPairs, Change};
use crate::text::Dialect;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v align old.w2v new.w2v -o aligned.w2v                # comparable with old vectors
  w2v align 2010.w2v 2020.w2v --changes moved.tsv         # the words whose use changed
  w2v align en.vec de.vec -o de.w2v --pairs en-de.tsv     # two languages")]
#[command(mut_args(briefly("output changes pairs top-words")))]
pub struct AlignArgs {
    #[arg(help = format!("The model whose space is kept. {MODEL_HELP}"))]
    old: PathBuf,
    /// The model to rotate
    new: PathBuf,
    /// The file for the rotated model: .w2v, or by its extension .txt, .vec, .bin, .npy or .tsv
    #[arg(short, long, value_name = "FILE", required_unless_present = "changes")]
    output: Option<PathBuf>,
    /// Write `word TAB cosine` for each shared word, lowest first. The cosine is corrected for the word's counts
    #[arg(long, value_name = "FILE")]
    changes: Option<PathBuf>,
    /// Align by these words that mean the same, `OLD's TAB NEW's` on each line, and not by the shared words
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// Align by the N commonest shared words or pairs [default: 5000 words, or all pairs]
    #[arg(long, value_name = "N")]
    top_words: Option<NonZeroUsize>,
    #[command(flatten)]
    reading: Flags<OpenOptions>,
    #[command(flatten)]
    dialect: Flags<Dialect>,
}

pub fn run(args: AlignArgs, globals: &Globals) -> Outcome {
    let inputs = Vec::from_iter([&args.old, &args.new].into_iter().chain(&args.pairs));
    let outputs = Vec::from_iter(args.output.iter().chain(&args.changes));
    check_stdin_once(inputs.iter().copied())?;
    check_distinct(&outputs)?;
    args.changes.iter().try_for_each(|path| check_output(path, &inputs))?;
    if let Some(path) = &args.output {
        let _options = check_export(path, Some(saved_format(path, false)?), &inputs)?;
    }
    let pairs =
        args.pairs.as_ref().map(|path| AnchorPairs::open_with(path, args.reading.decoding, &args.dialect));
    let options = AlignOptions::new().pairs(pairs.transpose()?).top_words(args.top_words.map(usize::from));
    let old = open(&args.reading, &args.old)?;
    let new = args.reading.open_with_words(&args.new)?;
    new.words.warnings().iter().for_each(warn);

    let alignment = Alignment::new(&old, &new.words, &options)?;
    alignment.warnings().iter().for_each(warn);
    match &args.output {
        Some(path) if saved_format(path, new.words.subwords.is_some())? == Format::W2v => {
            alignment.whole(&new)?.save_as(path)?;
        }
        Some(path) => alignment.model()?.save(path)?,
        None => {}
    }
    args.changes.iter().try_for_each(|path| write_changes(path, &alignment.changes()))?;

    let anchors = alignment.anchors();
    let cosine = alignment.cosine();
    let files = Vec::from_iter(outputs.iter().map(|path| path.display().to_string()));
    if outputs.iter().any(|path| is_stdout(path)) {
        // Standard output holds a file, and must hold nothing else.
    } else if globals.format.json {
        print_json(&json!({"files": files, "anchors": anchors, "cosine": cosine}))?;
    } else {
        let what = if args.pairs.is_some() { "pairs" } else { "shared words" };
        let files = files.join(" and ");
        globals.note(format_args!(
            "aligned by {anchors} {what}, whose mean cosine is {cosine:.3}; wrote {files}"
        ));
    }
    Ok(())
}

fn write_changes(path: &Path, changes: &[Change]) -> crate::Result<()> {
    write_atomically(path, |out| {
        changes
            .iter()
            .try_for_each(|change| writeln!(out, "{}\t{}", tsv_cell(change.word), score(change.cosine)))
    })
}
