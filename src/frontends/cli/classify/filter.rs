//! `w2v classify filter`.

use std::cmp::Reverse;
use std::path::PathBuf;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::predict::{CLASSIFIER_HELP, open};
use crate::base::error::Error;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals, briefly};
use crate::frontends::cli::print::{print_json, warn};
use crate::frontends::jobs::paths::check_is_no_input;
use crate::models::storage::atomic::is_stdout;
use crate::tasks::classify::{Filter, Filtered};

/// How many labels the summary names.
const SHOWN_LABELS: usize = 10;

#[derive(clap::Args)]
#[command(mut_args(briefly("output keep threshold add-columns skip-existing text-column")))]
#[command(after_help = "Example:
  w2v classify filter lid.176.ftz crawl/ -o english/ --keep en --threshold 0.65")]
pub struct FilterArgs {
    #[arg(help = CLASSIFIER_HELP)]
    classifier: PathBuf,
    /// Files or folders of text, JSON Lines, CSV, TSV or Parquet, compressed or not, or - for standard input
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// For one file, the file to write, or - for standard output. Otherwise a folder, which gets files of the same names
    #[arg(short, long)]
    output: PathBuf,
    /// Keep the rows whose likeliest label is this one, or with --threshold those in which this label reaches it. Give it again for more. By default any label is kept
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    keep: Vec<String>,
    #[command(flatten)]
    filter: Flags<Filter>,
}

pub fn run(args: FilterArgs, globals: &Globals) -> Outcome {
    if globals.format.json && is_stdout(&args.output) {
        return Err(Error::setting(
            "--json and the rows would both go to standard output; write the rows to a file",
        )
        .into());
    }
    check_is_no_input(&args.output, [&args.classifier])?;
    let classifier = open(&args.classifier, &args.input, globals)?;
    let style = ProgressStyle::with_template("{spinner} {human_pos} rows")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = if globals.general.quiet {
        ProgressBar::hidden()
    } else {
        ProgressBar::no_length().with_style(style)
    };
    let inputs = Vec::from_iter(args.input.iter().map(PathBuf::as_path));
    let summary = args
        .filter
        .0
        .keep(args.keep)
        .run_watched(&classifier, &inputs, &args.output, &|rows| bar.inc(rows as u64));
    bar.finish_and_clear();
    let summary = summary?;
    summary.warnings.iter().for_each(warn);
    tell(&summary, globals);
    Ok(if globals.format.json { print_json(&summary) } else { Ok(()) }?)
}

fn tell(summary: &Filtered, globals: &Globals) {
    let &Filtered { files, skipped_files, rows, kept, unjudged, .. } = summary;
    let skipped =
        if skipped_files > 0 { format!("; {skipped_files} skipped, as done before") } else { String::new() };
    let percent = 100.0 * kept as f64 / rows.max(1) as f64;
    let plural = if files == 1 { "" } else { "s" };
    globals.note(format_args!(
        "kept {} of {} rows ({percent:.1}%) in {files} file{plural}{skipped}",
        HumanCount(kept),
        HumanCount(rows)
    ));
    if unjudged > 0 {
        globals.note(format_args!(
            "  could not judge {}, in which the classifier knows no word",
            HumanCount(unjudged)
        ));
    }
    let mut labels = Vec::from_iter(&summary.labels);
    labels.sort_by_key(|(_, counts)| Reverse((counts.kept, counts.rows)));
    for (label, counts) in labels.iter().take(SHOWN_LABELS) {
        globals.note(format_args!("  {label}: {} of {}", HumanCount(counts.kept), HumanCount(counts.rows)));
    }
    if labels.len() > SHOWN_LABELS {
        globals.note(format_args!("  and {} more labels, which --json lists", labels.len() - SHOWN_LABELS));
    }
}
