//! `w2v classify`.

mod filter;
mod predict;
mod test;

#[cfg(feature = "python")]
pub use test::write_mistakes;

use super::network;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;

#[derive(clap::Subcommand)]
pub enum ClassifyCommand {
    /// Train a classifier on labelled texts, with or without word vectors
    Train(Box<network::ClassifierArgs>),
    /// Print the likeliest label of each line, with its probability
    Predict(predict::PredictArgs),
    /// Score a classifier on labelled texts
    Test(test::ClassifyTestArgs),
    /// Copy the rows of files that get certain labels
    Filter(filter::FilterArgs),
}

pub fn run(command: ClassifyCommand, globals: &Globals) -> Outcome {
    match command {
        ClassifyCommand::Train(args) => network::classifier(*args, globals),
        ClassifyCommand::Predict(args) => predict::run(args, globals),
        ClassifyCommand::Test(args) => test::run(args, globals),
        ClassifyCommand::Filter(args) => filter::run(args, globals),
    }
}
