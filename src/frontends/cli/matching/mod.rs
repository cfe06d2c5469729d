//! `w2v match`.

mod encode;
mod model;
mod rank;
mod test;

use super::network;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::Globals;

#[derive(clap::Subcommand)]
pub enum MatchCommand {
    /// Train two towers on pairs of a query and a document
    Train(Box<network::MatcherArgs>),
    /// Print the best documents for each query, by BM25 and any model's vectors
    Rank(rank::RankArgs),
    /// Write the vectors of documents or queries in an export format
    Encode(encode::EncodeArgs),
    /// Score a model, BM25 and their blend on pairs
    Test(test::MatchTestArgs),
}

pub fn run(command: MatchCommand, globals: &Globals) -> Outcome {
    match command {
        MatchCommand::Train(args) => network::matcher(*args, globals),
        MatchCommand::Rank(args) => rank::run(args, globals),
        MatchCommand::Encode(args) => encode::run(args, globals),
        MatchCommand::Test(args) => test::run(args, globals),
    }
}
