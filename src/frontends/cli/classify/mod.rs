//! `w2v classify`.

mod filter;
mod predict;
mod test;

use super::network;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a classifier on labelled texts, with or without word vectors
    Train(Box<network::ClassifierArgs>),
    /// Print the likeliest label of each line, with its probability
    Predict(predict::Args),
    /// Score a classifier on labelled texts
    Test(test::Args),
    /// Copy the rows of files that get certain labels
    Filter(filter::Args),
}

pub fn run(command: Command, globals: &Globals) -> Outcome {
    match command {
        Command::Train(args) => network::classifier(*args, globals),
        Command::Predict(args) => predict::run(args, globals),
        Command::Test(args) => test::run(args, globals),
        Command::Filter(args) => filter::run(args, globals),
    }
}
