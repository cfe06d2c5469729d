//! `w2v analogy`.

use crate::Query;

use super::model::ModelArgs;
use super::search::{SearchArgs, print_hits};
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Globals, briefly};
use crate::frontends::jobs::paths::check_stdin_once;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  w2v analogy corpus.w2v man king woman", allow_negative_numbers = true)]
#[command(mut_args(briefly("k method metric top-words exclude")))]
pub struct AnalogyArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// This word…
    a: String,
    /// …is to this one…
    b: String,
    /// …as this one is to the answer
    c: String,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: AnalogyArgs, globals: &Globals) -> Outcome {
    check_stdin_once(args.search.files().chain([&args.model.path]))?;
    let model = args.model.open()?;
    let options = args.search.options(&model, args.model.reading.decoding, globals)?;
    print_hits(&model.search(&Query::analogy(&args.a, &args.b, &args.c), &options)?, &options, globals)
}
