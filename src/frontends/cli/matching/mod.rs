//! `w2v match`.

mod encode;
mod rank;
mod test;

use super::network;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train two towers on pairs of a query and a document
    Train(Box<network::MatcherArgs>),
    /// Print the best documents for each query
    Rank(rank::Args),
    /// Write the vectors of documents or queries in an export format
    Encode(encode::Args),
    /// Score a matcher, BM25 and their blend on pairs
    Test(test::Args),
}

pub fn run(command: Command, globals: &Globals) -> Outcome {
    match command {
        Command::Train(args) => network::matcher(*args, globals),
        Command::Rank(args) => rank::run(args, globals),
        Command::Encode(args) => encode::run(args, globals),
        Command::Test(args) => test::run(args, globals),
    }
}
