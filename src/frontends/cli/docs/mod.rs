//! `w2v docs`.

mod model;
mod similar;
mod vectors;

use super::train;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;

#[derive(clap::Subcommand)]
pub enum DocsCommand {
    /// Train a vector for each document of a file
    Train(Box<train::DocumentArgs>),
    /// Print vectors for documents that the model has not seen
    Infer(vectors::InferArgs),
    /// Print the vectors of the trained documents
    Vectors(vectors::DocsVectorsArgs),
    /// Find the documents nearest to one of them, or to a text
    Similar(similar::DocsSimilarArgs),
}

pub fn run(command: DocsCommand, globals: &Globals) -> Outcome {
    match command {
        DocsCommand::Train(args) => train::run(args.job.0, &[args.file], globals),
        DocsCommand::Infer(args) => vectors::infer(args, globals),
        DocsCommand::Vectors(args) => vectors::trained(args, globals),
        DocsCommand::Similar(args) => similar::run(args, globals),
    }
}
