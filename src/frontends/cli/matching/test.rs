//! `w2v match test`.

use std::path::PathBuf;

use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::network::PAIRS_HELP;
use crate::frontends::cli::print::{OutputTable, print_json, warn};
use crate::frontends::jobs::paths::check_stdin_once;
use crate::frontends::jobs::reading::MatchColumns;
use crate::tasks::matching::{Matcher, Pairs};

#[derive(clap::Args)]
#[command(
    after_help = "Without a third column, each query is ranked against all the file's distinct documents.
With one, it is ranked against its own rows. Ties count against the right document.

Example:
  w2v match test faq.w2v test.tsv"
)]
pub struct MatchTestArgs {
    /// A file that `w2v match train` wrote
    matcher: PathBuf,
    #[arg(help = PAIRS_HELP)]
    file: PathBuf,
    /// The towers' share of the blend, from 0 to 1 [default: as chosen in training]
    #[arg(long, value_name = "WEIGHT", num_args = 0..=1)]
    blend: Option<f32>,
    #[command(flatten)]
    columns: Flags<MatchColumns<true>>,
}

pub fn run(args: MatchTestArgs, globals: &Globals) -> Outcome {
    check_stdin_once([&args.matcher, &args.file])?;
    let matcher = args
        .blend
        .into_iter()
        .try_fold(Matcher::open(&args.matcher)?, Matcher::with_blend_weight)?
        .on(globals.general.device)?;
    let scores = matcher.test(&Pairs::open_with(&args.file, &args.columns.0.0)?)?;
    scores.warnings.iter().for_each(warn);
    if globals.format.json {
        return Ok(print_json(&scores)?);
    }
    let mut table = OutputTable::new(globals.format);
    table.header(["", "mrr", "map", "ndcg_at_10", "queries"])?;
    for (name, of) in [("towers", scores.towers), ("bm25", scores.bm25), ("blend", scores.blend)] {
        let [mrr, map, ndcg] = [of.mrr, of.map, of.ndcg_at_10].map(|figure| format!("{figure:.4}"));
        table.row([name, &mrr, &map, &ndcg, &of.queries.to_string()])?;
    }
    table.flush()?;
    globals.note(format_args!("the towers' share of the blend is {}", scores.blend_weight));
    if scores.skipped > 0 {
        globals.note(format_args!("queries left out for having no right document: {}", scores.skipped));
    }
    Ok(())
}
