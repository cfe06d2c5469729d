//! `w2v classify test`.

use std::io::{self, Write};
use std::iter::once;
use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::frontends::jobs::paths::check_output;
use crate::models::storage::atomic::{is_stdout, write_atomically};
use crate::tasks::classify::{Examples, ReadOptions, Scores};

use super::predict::{CLASSIFIER_HELP, Choice, open};
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::network::EXAMPLES_HELP;
use crate::frontends::cli::print::{OutputTable, print_json, tsv_cell, warn};

/// With more labels, no screen holds the confusion matrix.
const MOST_GRID_LABELS: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v classify test reviews.w2v test.tsv
  w2v classify test reviews.w2v test.tsv --errors mistakes.tsv")]
pub struct ClassifyTestArgs {
    #[arg(help = CLASSIFIER_HELP)]
    classifier: PathBuf,
    #[arg(help = EXAMPLES_HELP)]
    file: PathBuf,
    #[command(flatten)]
    choice: Choice,
    /// Write the mistakes to this file, the surest first: true label TAB given label TAB probability TAB text. With -, they are printed in place of the scores
    #[arg(long, value_name = "FILE")]
    errors: Option<PathBuf>,
    #[command(flatten)]
    columns: Flags<ReadOptions>,
}

pub fn run(args: ClassifyTestArgs, globals: &Globals) -> Outcome {
    let choice = args.choice.options()?;
    args.errors.iter().try_for_each(|path| check_output(path, [&args.classifier, &args.file]))?;
    let classifier = open(&args.classifier, std::slice::from_ref(&args.file), globals)?;
    let examples = classifier.read_examples(&args.file, &args.columns)?;
    let scores = classifier.test_with(&examples, &choice)?;
    scores.warnings.iter().for_each(warn);
    if let Some(path) = &args.errors {
        write_mistakes(path, &scores, &examples)?;
        if is_stdout(path) {
            return Ok(());
        }
        globals.note(format_args!(
            "wrote the mistakes, {} in all, to {}",
            scores.mistakes.len(),
            path.display()
        ));
    }
    Ok(if globals.format.json { print_json(&scores) } else { print(&scores, globals) }?)
}

/// Writes a line for each mistake of a test on `examples`. Several labels have commas between them.
pub fn write_mistakes(path: &Path, scores: &Scores, examples: &Examples) -> Result<()> {
    write_atomically(path, |out| {
        scores.mistakes.iter().try_for_each(|mistake| {
            let own = Vec::from_iter(examples.labels_of(mistake.example)).join(",");
            let given = mistake.given.join(",");
            let text = examples.texts[mistake.example].clone().into_string();
            writeln!(
                out,
                "{}\t{}\t{:.4}\t{}",
                tsv_cell(&own),
                tsv_cell(&given),
                mistake.probability,
                tsv_cell(&text)
            )
        })
    })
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

    let has_grid = scores.labels.len() <= MOST_GRID_LABELS;
    let cells = if has_grid { &scores.confusion_cells } else { &scores.most_confused };
    if cells.is_empty() {
        return Ok(());
    }
    writeln!(io::stdout())?;
    let mut table = OutputTable::new(globals.format);
    if !has_grid {
        table.header(["label", "given", "examples"])?;
        for (label, given, count) in cells {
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
