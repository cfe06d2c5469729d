//! `w2v docs`.

mod model;
mod similar;
mod vectors;

use super::train;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a vector for each document of a file
    Train(Box<train::DocumentArgs>),
    /// Print vectors for documents that the model has not seen
    Infer(vectors::InferArgs),
    /// Print the vectors of the trained documents
    Vectors(vectors::Args),
    /// Find the documents nearest to one of them, or to a text
    Similar(similar::Args),
}

pub fn run(command: Command, globals: &Globals) -> Outcome {
    match command {
        Command::Train(args) => train::run(args.job.0, &[args.file], globals),
        Command::Infer(args) => vectors::infer(args, globals),
        Command::Vectors(args) => vectors::trained(args, globals),
        Command::Similar(args) => similar::run(args, globals),
    }
}
