//! `w2v classify predict`.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use w2v::classify::{Classifier, Prediction, ReadOptions, Text, Texts};

use crate::cli::{EncodingArgs, Failure, Globals, Table, warn};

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
    /// Read CSV, TSV or JSON Lines, and take this column; a number counts the columns of TSV with no header
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    #[command(flatten)]
    encoding: EncodingArgs,
}

pub fn run(args: Args, globals: &Globals) -> Result<(), Failure> {
    let classifier = super::open(&args.classifier, &args.file, globals)?;
    let options = ReadOptions::new().decoding(args.encoding.decoding());
    let mut texts =
        Texts::open(&args.file, &args.text_column.iter().fold(options, ReadOptions::text_column))?;
    let (mut lines, mut cut) = (0, 0);
    while let Some(batch) = texts.next_batch()? {
        if lines == 0 && args.text_column.is_none() && looks_like_table(&args, &batch[0], &classifier) {
            warn(
                "this looks like a table, yet each whole line is read as a text; to read one column, give --text-column",
            );
        }
        let predictions = classifier.predict_batch(&batch, args.k as usize)?;
        if globals.json {
            print_elements(&predictions.texts, lines == 0)?;
        } else {
            print_rows(&predictions.texts)?;
        }
        (lines, cut) = (lines + batch.len(), cut + predictions.cut);
    }
    if globals.json {
        writeln!(io::stdout(), "{}]", if lines == 0 { "[" } else { "" })?;
    }
    classifier.cut_warning(cut).into_iter().for_each(warn);
    Ok(())
}

fn looks_like_table(args: &Args, first: &Text, classifier: &Classifier) -> bool {
    let Text::Plain(line) = first else { return false };
    let has_label = line.contains('\t')
        && line.split('\t').any(|cell| classifier.labels().iter().any(|label| label == cell));
    let is_header =
        line.split(['\t', ',', ';']).any(|cell| cell.trim_matches('"').eq_ignore_ascii_case("text"));
    let is_named = w2v::internal::has_extension(&args.file, &["csv", "jsonl", "ndjson"]);
    has_label || is_header || is_named || line.starts_with("{\"")
}

/// A probability with four decimals. Formatting it as a float would take as long as predicting it.
struct Decimals(f32);

impl Display for Decimals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let units = (f64::from(self.0) * 1e4 + 0.5) as u32;
        write!(f, "{}.{:04}", units / 10_000, units % 10_000)
    }
}

fn print_rows(texts: &[Vec<Prediction>]) -> io::Result<()> {
    let (mut table, mut decimals) = (Table::new(), Vec::new());
    for predictions in texts {
        decimals.clear();
        decimals.extend(predictions.iter().map(|prediction| Decimals(prediction.probability)));
        let pairs = predictions.iter().zip(&decimals);
        table.row(
            pairs.flat_map(|(prediction, decimals)| -> [&dyn Display; 2] { [&prediction.label, decimals] }),
        )?;
    }
    table.finish()
}

/// Goes on with one JSON array, which is never held whole.
fn print_elements(texts: &[Vec<Prediction>], opens: bool) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for (place, predictions) in texts.iter().enumerate() {
        out.write_all(if opens && place == 0 { b"[" } else { b"," })?;
        serde_json::to_writer(&mut out, predictions)?;
        writeln!(out)?;
    }
    out.flush()
}
