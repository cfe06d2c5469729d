//! `w2v items`.

mod recommend;
mod scoring;
mod test;

use std::path::PathBuf;

use super::failure::{Failure, Outcome};
use super::flags::{Flags, Globals, briefly};
use super::train;
use crate::base::device::Device;
use crate::frontends::jobs::sequences::ItemJob;

#[derive(clap::Subcommand)]
pub enum ItemsCommand {
    /// Train a vector for each item of a log, such as of purchases or clicks
    Train(Box<TrainArgs>),
    /// Find the items that go with a basket, or follow a history
    Recommend(recommend::RecommendArgs),
    /// Hide items of each group in a log, and score how well the rest find them
    Test(test::ItemsTestArgs),
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v items train sales.csv --group-column invoice --item-column item
  w2v items train clicks/ --group-column user --item-column page --time-column time
  w2v items train today.csv --group-column invoice --item-column item --init sales.w2v -o new.w2v")]
#[command(mut_args(briefly(
    "output group-column item-column time-column session-gap dim min-count epochs init"
)))]
pub struct TrainArgs {
    #[arg(required = true, value_name = "LOG", help = scoring::LOG_HELP)]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    job: Flags<ItemJob>,
}

pub fn run(command: ItemsCommand, globals: &Globals) -> Outcome {
    match command {
        ItemsCommand::Train(args) => train::run(args.job.0, &args.logs, globals),
        _ if matches!(globals.general.device, Device::Cuda(_)) => {
            Err(Failure::usage("recommendations are scored on the CPU alone; use --device cpu"))
        }
        ItemsCommand::Recommend(args) => recommend::run(args, globals),
        ItemsCommand::Test(args) => test::run(args, globals),
    }
}
