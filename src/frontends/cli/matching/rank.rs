//! `w2v match rank`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Serialize;

use super::model;
use super::model::{BLEND_HELP, MODEL_HELP};
use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::{Flags, Globals, briefly};
use crate::frontends::cli::print::{Records, warn};
use crate::frontends::cli::words::search::score;
use crate::frontends::jobs::paths::check_stdin_once;
use crate::frontends::jobs::reading::MatchColumns;
use crate::tasks::matching::{RankOptions, ReadOptions, Side, Texts};

/// The most results that are in memory at once.
const BATCH_HITS: usize = 1 << 20;

#[derive(clap::Args)]
#[command(
    after_help = "Prints `document TAB score`, after the query under --queries. An id stands before its text.

Examples:
  w2v match rank corpus.w2v --documents answers.txt --query \"shark attack\"    # with word vectors
  w2v match rank faq.w2v --documents answers.txt --query \"how do I get a refund\"
  w2v match rank faq.w2v --documents answers.csv --queries questions.txt -k 3"
)]
#[command(mut_args(briefly("documents query queries k blend query-column document-column id-column")))]
pub struct RankArgs {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// A document a line, `id TAB document` lines, or CSV, TSV or JSON Lines with named columns
    #[arg(long, value_name = "FILE")]
    documents: PathBuf,
    /// The text to find documents for
    #[arg(long, value_name = "TEXT", required_unless_present = "queries", allow_hyphen_values = true)]
    query: Option<String>,
    /// Answer each query of this file, which has one of the forms of --documents
    #[arg(long, value_name = "FILE", conflicts_with = "query")]
    queries: Option<PathBuf>,
    /// The number of results
    #[arg(short, value_name = "N", default_value = "10")]
    k: NonZeroUsize,
    #[arg(long, value_name = "WEIGHT", help = BLEND_HELP)]
    blend: Option<Option<f32>>,
    #[command(flatten)]
    reading: Flags<MatchColumns<false>>,
}

#[derive(Serialize)]
struct RankedDocument<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    query_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    query: Option<&'a str>,
    /// The line's number, if the file has no ids.
    id: &'a str,
    document: &'a str,
    score: f32,
}

pub fn run(args: RankArgs, globals: &Globals) -> Outcome {
    check_stdin_once([&args.model, &args.documents].into_iter().chain(&args.queries))?;
    if args.query.as_ref().is_some_and(|query| query.trim().is_empty()) {
        return Err(Failure::usage("--query is empty; give it a text"));
    }
    let (ranker, _) = model::open(&args.model, args.blend.flatten(), globals)?;
    // `--id-column` is the documents'.
    let reading = &args.reading.0.0;
    let no_ids = ReadOptions { id_column: None, ..args.reading.0.0.clone() };
    let list = args.queries.as_ref().map(|path| Texts::open(path, Side::Query, &no_ids)).transpose()?;
    let queries = list.as_ref().map_or(args.query.as_slice(), |list| &list.texts);
    let documents = Texts::open(&args.documents, Side::Document, reading)?;
    list.iter().chain([&documents]).flat_map(|file| &file.warnings).for_each(warn);
    let index = ranker.index(&documents.texts)?;
    index.warnings().iter().for_each(warn);

    let options = RankOptions::new().k(args.k.get()).device(globals.general.device);
    let batch = (BATCH_HITS / args.k.get().min(documents.texts.len()).max(32)).max(1);
    let mut records = Records::new(globals.format);
    for (first, queries) in (0..).step_by(batch).zip(queries.chunks(batch)) {
        let ranked = index.rank(queries, &options)?;
        ranked.warnings.iter().for_each(warn);
        for (query, hits) in (first..).zip(ranked.hits) {
            for hit in hits {
                let found = RankedDocument {
                    query_id: list.as_ref().filter(|list| list.has_ids).map(|list| &*list.ids[query]),
                    query: list.as_ref().map(|list| &*list.texts[query]),
                    id: &documents.ids[hit.document],
                    document: &documents.texts[hit.document],
                    score: hit.score,
                };
                let names = [found.query_id, found.query, documents.has_ids.then_some(found.id)];
                records
                    .print(&found, names.into_iter().flatten().chain([found.document, &score(hit.score)]))?;
            }
        }
        records.flush()?;
    }
    records.finish()?;
    let queries = if queries.len() == 1 { "1 query".into() } else { format!("{} queries", queries.len()) };
    let documents = documents.texts.len();
    let device = globals.query_device();
    globals.note(format_args!("ranked {documents} documents for {queries} on {device}"));
    Ok(())
}
