//! `w2v items test`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::scoring::{LOG_HELP, ScoringArgs};
use crate::OpenOptions;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals, briefly};
use crate::frontends::cli::print::{OutputTable, print_json, warn};
use crate::frontends::cli::words::model;
use crate::frontends::jobs::paths::check_stdin_once;
use crate::tasks::items::LogFormat;

#[derive(clap::Args)]
#[command(
    after_help = "Of a set, the middle item in the order of the rows is hidden. Of a sequence, all events that share \
    its last time are. Items that the model lacks are left out, and ties count against a hidden item.

Examples:
  w2v items test sales.w2v next-week.csv --group-column invoice --item-column item
  w2v items test customers.w2v all.csv --group-column customer --time-column time --repeats"
)]
#[command(mut_args(briefly("candidates repeats k group-column item-column time-column session-gap")))]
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
    // A set has one hidden item, so its recall is its hit rate.
    let recall = scores.buy_it_again.map(|_| format!("recall at {k}"));
    table.header(["", &format!("hit rate at {k}"), "mrr", "groups"].into_iter().chain(recall.as_deref()))?;
    let again = scores.buy_it_again.map(|ranking| ("buy it again", ranking));
    for (name, of) in [("model", scores.model), ("popularity", scores.popularity)].into_iter().chain(again) {
        let cells =
            [name, &format!("{:.4}", of.hit_rate), &format!("{:.4}", of.mrr), &scores.groups.to_string()];
        table.row(cells.into_iter().chain(again.map(|_| format!("{:.4}", of.recall)).as_deref()))?;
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
