//! `w2v graph`.

mod links;

use std::path::PathBuf;

use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals, briefly};
use super::train;
use crate::base::device::Device;
use crate::frontends::jobs::sequences::GraphJob;

#[derive(clap::Subcommand)]
pub enum GraphCommand {
    /// Train a vector for each node, on random walks (DeepWalk, or node2vec with --p and --q)
    Train(Box<GraphArgs>),
    /// Find the nodes that a node is likeliest to get an edge to
    Predict(Box<links::PredictArgs>),
    /// Score those predictions on edges that were hidden from training
    Test(Box<links::TestArgs>),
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

pub fn run(command: GraphCommand, globals: &Globals) -> Outcome {
    match command {
        GraphCommand::Train(args) => train::run(args.job.0, &[args.edges], globals),
        _ if matches!(globals.general.device, Device::Cuda(_)) => {
            Err(Failure::usage("links are scored on the CPU alone; use --device cpu"))
        }
        GraphCommand::Predict(args) => links::predict(*args, globals),
        GraphCommand::Test(args) => links::test(*args, globals),
    }
}
