//! `w2v graph`.

use std::path::PathBuf;

use super::failure::Outcome;
use super::flags::{Flags, Globals, briefly};
use super::train;
use crate::frontends::jobs::sequences::GraphJob;

#[derive(clap::Subcommand)]
pub enum GraphCommand {
    /// Train a vector for each node, on random walks (DeepWalk, or node2vec with --p and --q)
    Train(Box<GraphArgs>),
}

#[derive(clap::Args)]
#[command(mut_args(briefly(
    "output directed weighted walks length p q dim init source-column target-column"
)))]
#[command(after_help = "Examples:
  w2v graph train edges.txt -o graph.w2v
  w2v graph train links.csv --source-column from --target-column to --directed --q 0.5")]
pub struct GraphArgs {
    /// An edge a line, as node node or node node weight, between spaces, tabs or commas. It may have a header
    /// and # comments, be compressed, or be - for standard input
    edges: PathBuf,
    #[command(flatten)]
    job: Flags<GraphJob>,
}

pub fn run(GraphCommand::Train(args): GraphCommand, globals: &Globals) -> Outcome {
    let GraphArgs { edges, job } = *args;
    train::run(job.0, &[edges], globals)
}
