//! `w2v classify predict`.

use std::fmt::Display;
use std::path::PathBuf;

use crate::classify::{Classifier, ReadOptions, Text, Texts};
use crate::cli::failure::Outcome;
use crate::cli::flags::{Flags, Globals};
use crate::cli::print::{Records, warn};
use crate::corpus::table::looks_like_table;
use crate::frontend::paths::check_stdin_once;
use crate::options::SEVERAL_COLUMNS;

#[derive(clap::Args)]
pub struct Args {
    /// A file that `w2v classify train` wrote
    classifier: PathBuf,
    /// A text a line, or - for standard input. Each line, blank or not, gets a line of output
    #[arg(default_value = "-")]
    file: PathBuf,
    /// How many labels each line gets, the likeliest first
    #[arg(short, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    k: u32,
    /// Read CSV, TSV or JSON Lines, and take this column: its name, or its number from 1. Give it twice to join two
    #[arg(long, value_name = "NAME")]
    text_column: Vec<String>,
    #[command(flatten)]
    decoding: Flags<crate::Decoding>,
}

/// The classifier on the device that was asked for, to read `file`.
pub fn open(classifier: &PathBuf, file: &PathBuf, globals: &Globals) -> Outcome<Classifier> {
    check_stdin_once([classifier, file])?;
    let classifier = Classifier::open(classifier)?.on(globals.general.device)?;
    globals.note(format_args!("predicting on {}", globals.query_device()));
    Ok(classifier)
}

pub fn run(args: Args, globals: &Globals) -> Outcome {
    let classifier = open(&args.classifier, &args.file, globals)?;
    let text_column = (!args.text_column.is_empty()).then(|| args.text_column.join(SEVERAL_COLUMNS));
    let options = ReadOptions { text_column, ..ReadOptions::new().decoding(*args.decoding) };
    let mut texts = Texts::open(&args.file, &options)?;
    let (mut records, mut lines, mut cut) = (Records::new(globals.format), 0, 0);
    while let Some(batch) = texts.next_batch()? {
        if lines == 0 && args.text_column.is_empty() && is_row_of_a_table(&batch[0], &args, &classifier) {
            warn(
                "this looks like a table, yet each whole line is read as a text; to read one column, give --text-column",
            );
        }
        for texts in batch.chunks(classifier.texts_per_batch(args.k as usize)) {
            let predictions = classifier.predict_batch(texts, args.k as usize)?;
            for predictions in &predictions.texts {
                let cells = predictions
                    .iter()
                    .flat_map(|found| [Cell::Label(found.label), Cell::Probability(found.probability)]);
                records.print(predictions, cells)?;
            }
            records.flush()?;
            cut += predictions.cut;
        }
        lines += batch.len();
    }
    records.finish()?;
    texts.warnings().into_iter().chain(classifier.cut_warning(cut)).for_each(warn);
    Ok(())
}

fn is_row_of_a_table(first: &Text, args: &Args, classifier: &Classifier) -> bool {
    let Text::Plain(line) = first else { return false };
    let is_label = |cell: &str| classifier.labels().iter().any(|label| label == cell);
    line.contains('\t') && line.split('\t').any(is_label)
        || looks_like_table(&args.file.to_string_lossy(), line)
}

enum Cell<'a> {
    Label(&'a str),
    Probability(f32),
}

impl Display for Cell<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Label(label) => f.write_str(label),
            // Formatting it as a float would take as long as predicting it.
            Self::Probability(probability) => {
                let units = (f64::from(probability) * 1e4 + 0.5) as u32;
                write!(f, "{}.{:04}", units / 10_000, units % 10_000)
            }
        }
    }
}
