//! `w2v items test`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::scoring::{LOG_HELP, ScoringArgs};
use crate::OpenOptions;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::print::{OutputTable, print_json, warn};
use crate::frontends::cli::words::model;
use crate::frontends::jobs::paths::check_stdin_once;
use crate::tasks::items::LogFormat;

#[derive(clap::Args)]
#[command(
    after_help = "A group counts if it has two or more distinct items that the model knows. Of a set, the middle \
    one in the order of the rows is hidden, and of a sequence the last. Ties count against it.

Example:
  w2v items test sales.w2v next-week.csv --group-column invoice --item-column item"
)]
pub struct ItemsTestArgs {
    #[command(flatten)]
    scoring: ScoringArgs,
    #[arg(required = true, value_name = "LOG", help = LOG_HELP)]
    logs: Vec<PathBuf>,
    /// A hit is a hidden item among the first N
    #[arg(short, value_name = "N", default_value = "20")]
    k: NonZeroUsize,
    #[command(flatten)]
    format: Flags<LogFormat>,
}

pub fn run(ItemsTestArgs { scoring, logs, k, format }: ItemsTestArgs, globals: &Globals) -> Outcome {
    check_stdin_once(logs.iter().chain(&scoring.candidates).chain([&scoring.model]))?;
    let model = model::open(&OpenOptions::new(), &scoring.model)?;
    let scores = scoring.recommender(&model, format.decoding)?.test(&logs, &format, k.get())?;
    scores.warnings.iter().for_each(warn);
    if globals.format.json {
        return Ok(print_json(&scores)?);
    }
    let mut table = OutputTable::new(globals.format);
    table.header(["", &format!("hit rate at {k}"), "mrr", "groups"])?;
    for (name, of) in [("model", scores.model), ("popularity", scores.popularity)] {
        table.row([
            name,
            &format!("{:.4}", of.hit_rate),
            &format!("{:.4}", of.mrr),
            &scores.groups.to_string(),
        ])?;
    }
    table.flush()?;
    if scores.unknown_events > 0 {
        globals.note(format_args!(
            "events left out for an item that the model lacks: {}",
            scores.unknown_events
        ));
    }
    Ok(())
}
