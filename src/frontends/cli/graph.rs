//! `w2v graph`.

use std::path::PathBuf;

use super::failure::Outcome;
use super::flags::{Flags, Globals};
use super::train;
use crate::frontends::jobs::sequences::GraphJob;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a vector for each node, on random walks (DeepWalk, or node2vec with --p and --q)
    Train(Box<Args>),
}

#[derive(clap::Args)]
pub struct Args {
    /// An edge a line, as node node or node node weight, between spaces, tabs or commas. It may have a header
    /// and # comments, be compressed, or be - for standard input
    edges: PathBuf,
    #[command(flatten)]
    job: Flags<GraphJob>,
}

pub fn run(Command::Train(args): Command, globals: &Globals) -> Outcome {
    let Args { edges, job } = *args;
    train::sequences(job.0, std::slice::from_ref(&edges), globals, |trainer| trainer.train(&edges))
}
