//! `w2v match test`.

use std::path::PathBuf;

use super::model;
use super::model::{BLEND_HELP, MODEL_HELP};
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::network::PAIRS_HELP;
use crate::frontends::cli::print::{OutputTable, print_json, warn};
use crate::frontends::jobs::paths::check_stdin_once;
use crate::frontends::jobs::reading::MatchColumns;
use crate::tasks::matching::Pairs;

#[derive(clap::Args)]
#[command(
    after_help = "Without a third column, each query is ranked against all the file's distinct documents.
With one, it is ranked against its own rows. Ties count against the right document.

Examples:
  w2v match test faq.w2v test.tsv
  w2v match test corpus.w2v test.tsv --blend 0.3    # with word vectors"
)]
pub struct MatchTestArgs {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    #[arg(help = PAIRS_HELP)]
    file: PathBuf,
    #[arg(long, value_name = "WEIGHT", num_args = 0..=1, help = BLEND_HELP)]
    blend: Option<f32>,
    #[command(flatten)]
    columns: Flags<MatchColumns<true>>,
}

pub fn run(args: MatchTestArgs, globals: &Globals) -> Outcome {
    check_stdin_once([&args.model, &args.file])?;
    let (ranker, is_matcher) = model::open(&args.model, args.blend, globals)?;
    let scores = ranker.test(&Pairs::open_with(&args.file, &args.columns.0.0)?)?;
    scores.warnings.iter().for_each(warn);
    if globals.format.json {
        return Ok(print_json(&scores)?);
    }
    let vectors = if is_matcher { "towers" } else { "vectors" };
    let mut table = OutputTable::new(globals.format);
    table.header(["", "mrr", "map", "ndcg_at_10", "queries"])?;
    for (name, of) in [(vectors, scores.towers), ("bm25", scores.bm25), ("blend", scores.blend)] {
        let [mrr, map, ndcg] = [of.mrr, of.map, of.ndcg_at_10].map(|figure| format!("{figure:.4}"));
        table.row([name, &mrr, &map, &ndcg, &of.queries.to_string()])?;
    }
    table.flush()?;
    globals.note(format_args!("the {vectors}' share of the blend is {:.2}", scores.blend_weight));
    if scores.skipped > 0 {
        globals.note(format_args!("queries left out for having no right document: {}", scores.skipped));
    }
    Ok(())
}
