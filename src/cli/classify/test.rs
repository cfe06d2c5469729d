//! `w2v classify test`.

use std::io::{self, Write};
use std::iter::once;
use std::path::PathBuf;

use crate::classify::{Examples, ReadOptions, Scores};

use super::predict::open;
use crate::cli::failure::Outcome;
use crate::cli::flags::{Flags, Globals};
use crate::cli::network::EXAMPLES_HELP;
use crate::cli::print::{Table, print_json, warn};

#[derive(clap::Args)]
pub struct Args {
    /// A file that `w2v classify train` wrote
    classifier: PathBuf,
    #[arg(help = EXAMPLES_HELP)]
    file: PathBuf,
    #[command(flatten)]
    columns: Flags<ReadOptions>,
}

pub fn run(args: Args, globals: &Globals) -> Outcome {
    let classifier = open(&args.classifier, &args.file, globals)?;
    let scores = classifier.test(&Examples::open_with(&args.file, &args.columns)?)?;
    scores.warnings.iter().for_each(warn);
    Ok(if globals.format.json { print_json(&scores) } else { print(&scores, globals) }?)
}

/// Three tables, with a blank line between them.
fn print(scores: &Scores, globals: &Globals) -> io::Result<()> {
    let share = |share: f64| format!("{share:.4}");
    let mut table = Table::new(globals.format);
    table.row(["accuracy", &share(scores.accuracy)])?;
    table.row(["macro_f1", &share(scores.macro_f1)])?;
    table.row(["examples", &scores.examples.to_string()])?;
    table.flush()?;

    writeln!(io::stdout())?;
    let mut table = Table::new(globals.format);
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

    writeln!(io::stdout())?;
    let mut table = Table::new(globals.format);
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
