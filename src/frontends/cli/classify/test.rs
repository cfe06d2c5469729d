//! `w2v classify test`.

use std::io::{self, Write};
use std::iter::once;
use std::path::PathBuf;

use crate::tasks::classify::{ReadOptions, Scores};

use super::predict::{CLASSIFIER_HELP, Choice, open};
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::network::EXAMPLES_HELP;
use crate::frontends::cli::print::{OutputTable, print_json, warn};

#[derive(clap::Args)]
#[command(after_help = "Example:
  w2v classify test reviews.w2v test.tsv")]
pub struct ClassifyTestArgs {
    #[arg(help = CLASSIFIER_HELP)]
    classifier: PathBuf,
    #[arg(help = EXAMPLES_HELP)]
    file: PathBuf,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    columns: Flags<ReadOptions>,
}

pub fn run(args: ClassifyTestArgs, globals: &Globals) -> Outcome {
    let choice = args.choice.options()?;
    let classifier = open(&args.classifier, std::slice::from_ref(&args.file), globals)?;
    let examples = classifier.read_examples(&args.file, &args.columns)?;
    let scores = classifier.test_with(&examples, &choice)?;
    scores.warnings.iter().for_each(warn);
    Ok(if globals.format.json { print_json(&scores) } else { print(&scores, globals) }?)
}

/// The totals, each label's scores and any confusion, with a blank line between them.
fn print(scores: &Scores, globals: &Globals) -> io::Result<()> {
    let share = |share: f64| format!("{share:.4}");
    let mut table = OutputTable::new(globals.format);
    table.row(["accuracy", &share(scores.accuracy)])?;
    let own_labels: usize = scores.labels.values().map(|label| label.examples).sum();
    if scores.confusion_cells.is_empty() || own_labels != scores.examples || scores.unknown > 0 {
        table.row(["micro_f1", &share(scores.micro_f1)])?;
    }
    table.row(["macro_f1", &share(scores.macro_f1)])?;
    table.row(["examples", &scores.examples.to_string()])?;
    if scores.unknown > 0 {
        table.row(["unknown", &scores.unknown.to_string()])?;
    }
    table.flush()?;

    writeln!(io::stdout())?;
    let mut table = OutputTable::new(globals.format);
    table.header(["label", "precision", "recall", "f1", "examples"])?;
    for (label, of) in &scores.labels {
        table.row([
            label,
            &share(of.precision),
            &share(of.recall),
            &share(of.f1),
            &of.examples.to_string(),
        ])?;
    }
    table.flush()?;

    if scores.confusion_cells.is_empty() {
        return Ok(());
    }
    writeln!(io::stdout())?;
    let mut table = OutputTable::new(globals.format);
    if scores.confusion.is_empty() {
        globals
            .note("there are too many labels for a confusion matrix, so its cells that are not 0 are listed");
        table.header(["label", "given", "examples"])?;
        for (label, given, count) in &scores.confusion_cells {
            table.row([label, given, &count.to_string()])?;
        }
        return table.flush();
    }
    table.header(once("label / given").chain(scores.labels.keys().map(String::as_str)))?;
    for (label, counts) in scores.labels.keys().zip(&scores.confusion) {
        table.row(once(label.clone()).chain(counts.iter().map(usize::to_string)))?;
    }
    table.flush()
}
