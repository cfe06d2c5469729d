//! `w2v classify predict`.

use std::fmt::Display;
use std::path::PathBuf;

use crate::base::options::{Options, SEVERAL_COLUMNS};
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::print::{Records, warn};
use crate::frontends::jobs::paths::check_stdin_once;
use crate::tasks::classify::{Classifier, PredictOptions, Prediction, ReadOptions, Texts, WordWeight};

pub const CLASSIFIER_HELP: &str = "A file that `w2v classify train` wrote, or fastText's .bin or .ftz";

/// The flags that choose a text's labels.
#[derive(clap::Args)]
pub struct Choice {
    /// How many labels a text gets, the likeliest first. The default is 1, or for a multi-label classifier those that reach their thresholds
    #[arg(short, value_parser = clap::value_parser!(u32).range(1..))]
    k: Option<u32>,
    /// Give only labels with at least this probability. It takes the place of a multi-label classifier's own thresholds
    #[arg(long, value_name = "P", allow_hyphen_values = true)]
    threshold: Option<f32>,
}

impl Choice {
    pub fn options(&self) -> Outcome<PredictOptions> {
        let options = PredictOptions {
            k: self.k.map(|k| k as usize),
            threshold: self.threshold,
            ..PredictOptions::new()
        };
        Ok(options.check_ranges().map(|()| options)?)
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v classify predict reviews.w2v new.txt
  w2v classify predict teams.w2v tickets.csv --text-column body -k 3
  w2v classify predict reviews.w2v new.txt --explain 3")]
pub struct PredictArgs {
    #[arg(help = CLASSIFIER_HELP)]
    classifier: PathBuf,
    /// A text a line or a table, or - for standard input. Each line or row gets a line of output, which is empty if it has no label
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    choice: Choice,
    /// After each label and its probability, print up to N words that speak most for it, with spaces between them
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    explain: Option<u32>,
    /// The column of the texts in CSV, TSV, JSON Lines or Parquet: its name, or its number from 1. The default is text. Give it twice to join two
    #[arg(long, value_name = "NAME")]
    text_column: Vec<String>,
    /// Read each line as a text, even in a file that looks like a table
    #[arg(long, conflicts_with = "text_column")]
    plain_text: bool,
    #[command(flatten)]
    dialect: Flags<crate::text::Dialect>,
    #[command(flatten)]
    decoding: Flags<crate::Decoding>,
}

/// The classifier on the device that was asked for, to read `files`.
pub fn open(classifier: &PathBuf, files: &[PathBuf], globals: &Globals) -> Outcome<Classifier> {
    check_stdin_once(files.iter().chain([classifier]))?;
    let classifier = Classifier::open(classifier)?.on(globals.general.device)?;
    globals.note(format_args!("predicting on {}", globals.query_device()));
    Ok(classifier)
}

pub fn run(args: PredictArgs, globals: &Globals) -> Outcome {
    let choice = args.choice.options()?;
    let classifier = open(&args.classifier, std::slice::from_ref(&args.file), globals)?;
    let text_column = (!args.text_column.is_empty()).then(|| args.text_column.join(SEVERAL_COLUMNS));
    let options = ReadOptions {
        text_column,
        ..ReadOptions::new().dialect(args.dialect.0.clone()).decoding(*args.decoding)
    };
    let mut texts = match args.plain_text {
        true => Texts::plain_text(&args.file, options.decoding)?,
        false => Texts::open_for(&args.file, &options, classifier.labels())?,
    };
    let mut records = Records::new(globals.format);
    let mut cut = 0;
    while let Some(batch) = texts.next_batch()? {
        for texts in batch.chunks(classifier.texts_per_batch(&choice)) {
            let predictions = classifier.predict_with(texts, &choice)?;
            cut += predictions.cut;
            if let Some(words) = args.explain {
                for labels in classifier.explain(texts, words as usize, &choice)? {
                    let cells = labels.iter().flat_map(|found| {
                        cells(&found.prediction).into_iter().chain([OutputCell::Words(&found.words)])
                    });
                    records.print(&labels, cells)?;
                }
            } else {
                predictions
                    .texts
                    .iter()
                    .try_for_each(|labels| records.print(labels, labels.iter().flat_map(cells)))?;
            }
            records.flush()?;
        }
    }
    records.finish()?;
    texts.warnings().into_iter().chain(classifier.cut_warning(cut)).for_each(warn);
    Ok(())
}

fn cells<'a>(found: &Prediction<'a>) -> [OutputCell<'a>; 2] {
    [OutputCell::Label(found.label), OutputCell::Probability(found.probability)]
}

enum OutputCell<'a> {
    Label(&'a str),
    Probability(f32),
    Words(&'a [WordWeight]),
}

impl Display for OutputCell<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Label(label) => f.write_str(label),
            Self::Words(words) => {
                f.write_str(&Vec::from_iter(words.iter().map(|found| &*found.word)).join(" "))
            }
            // Formatting it as a float would take as long as predicting it.
            Self::Probability(probability) => {
                let units = (f64::from(probability) * 1e4 + 0.5) as u32;
                write!(f, "{}.{:04}", units / 10_000, units % 10_000)
            }
        }
    }
}
