//! `w2v classify`.

mod predict;
mod test;
pub mod train;

use std::path::{Path, PathBuf};

use w2v::Decoding;
use w2v::classify::{Classifier, Examples, ReadOptions};

use super::paths::check_stdin_once;
use super::{Failure, Globals};

const FILE_HELP: &str = "`label TAB text` lines, fastText's `__label__x text` lines, or CSV, TSV or JSON Lines with named columns";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a classifier on labelled texts, starting from word vectors
    Train(Box<train::Args>),
    /// Print the likeliest label of each line, with its probability
    Predict(predict::Args),
    /// Score a classifier on labelled texts
    Test(test::Args),
}

pub fn run(command: Command, globals: &Globals) -> Result<(), Failure> {
    match command {
        Command::Train(args) => train::run(*args, globals),
        Command::Predict(args) => predict::run(args, globals),
        Command::Test(args) => test::run(args, globals),
    }
}

/// The flags that say which columns hold the examples.
#[derive(clap::Args)]
pub struct ColumnArgs {
    /// The labels' column: its name, or its number in TSV with no header [default: label]
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// The texts' column: its name, or its number in TSV with no header [default: text]
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
}

impl ColumnArgs {
    pub fn read(&self, path: &Path, decoding: Decoding) -> Result<Examples, Failure> {
        let mut options = ReadOptions::new().decoding(decoding);
        options = self.label_column.iter().fold(options, ReadOptions::label_column);
        options = self.text_column.iter().fold(options, ReadOptions::text_column);
        Ok(Examples::open_with(path, &options)?)
    }
}

/// The classifier on the device that was asked for, to read `file`.
fn open(classifier: &PathBuf, file: &PathBuf, globals: &Globals) -> Result<Classifier, Failure> {
    check_stdin_once([classifier, file])?;
    let classifier = Classifier::open(classifier)?.on(globals.device)?;
    globals.note(format_args!("predicting on {}", globals.query_device()));
    Ok(classifier)
}
