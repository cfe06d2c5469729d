//! `w2v docs`: its subcommands, and the flags that say how documents are read.

mod similar;
pub mod train;
mod vectors;

use std::path::{Path, PathBuf};

use w2v::{DocumentFile, DocumentFormat, DocumentModel, Embeddings};

use super::{EncodingArgs, Failure, Globals};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a vector for each document of a file
    Train(Box<train::Args>),
    /// Print vectors for documents that the model has not seen
    Infer(vectors::InferArgs),
    /// Print the vectors of the trained documents
    Vectors(vectors::Args),
    /// Find the documents nearest to one of them, or to a text
    Similar(similar::Args),
}

pub fn run(command: Command, globals: &Globals) -> Result<(), Failure> {
    match command {
        Command::Train(args) => train::run(*args, globals),
        Command::Infer(args) => vectors::infer(args, globals),
        Command::Vectors(args) => vectors::trained(args, globals),
        Command::Similar(args) => similar::run(args, globals),
    }
}

const FILE_HELP: &str = "A document a line: text, id TAB text, or id TAB label TAB text. \
    Or CSV, TSV or JSON Lines with columns of those names. It may be compressed, or - for standard input";

#[derive(clap::Args)]
#[command(next_help_heading = "Reading text")]
pub struct FormatArgs {
    /// The column of the text; a number counts the columns of TSV with no header [default: text]
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    /// The column of the ids. Without one, documents are numbered from 1 [default: id]
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// The column of the labels [default: label]
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// What stands between several labels in one cell, such as a comma
    #[arg(long, value_name = "TEXT")]
    label_separator: Option<String>,
    #[command(flatten)]
    encoding: EncodingArgs,
}

impl FormatArgs {
    pub fn open(&self, path: &Path) -> Result<DocumentFile, Failure> {
        let mut format = DocumentFormat::new().decoding(self.encoding.decoding());
        format = self.text_column.iter().fold(format, DocumentFormat::text_column);
        format = self.id_column.iter().fold(format, DocumentFormat::id_column);
        format = self.label_column.iter().fold(format, DocumentFormat::label_column);
        Ok(self.label_separator.iter().fold(format, DocumentFormat::label_separator).open(path)?)
    }
}

/// A model that is to infer vectors.
#[derive(clap::Args)]
struct ModelArgs {
    /// A file that `w2v docs train` wrote
    #[arg(id = "model", value_name = "MODEL")]
    path: PathBuf,
    /// The passes that inference makes over a text [default: the epochs of training]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    epochs: Option<u32>,
}

impl ModelArgs {
    fn open(&self) -> Result<DocumentModel, Failure> {
        Ok(self
            .epochs
            .into_iter()
            .try_fold(DocumentModel::open(&self.path)?, DocumentModel::inference_epochs)?)
    }
}

fn documents_or_labels(model: &DocumentModel, labels: bool) -> Result<&Embeddings, Failure> {
    let table = if labels { model.labels() } else { Some(model.documents()) };
    table.ok_or_else(|| Failure::new("the model has no vectors for labels; train it with --train-labels"))
}
