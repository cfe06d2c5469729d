//! `w2v items recommend`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::scoring::ScoringArgs;
use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::{Flags, Globals};
use crate::frontends::cli::print::{Records, warn};
use crate::frontends::cli::words::model;
use crate::frontends::cli::words::search::{UnknownWords, score};
use crate::frontends::jobs::paths::check_stdin_once;
use crate::tasks::items::{Recommendations, Recommender};
use crate::text::input::lines::LineReader;
use crate::text::input::source::Source;
use crate::{Decoding, OpenOptions};

/// The most results, and about the most bytes of baskets, that are in memory at once.
const BATCH_HITS: usize = 1 << 18;
const BATCH_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v items recommend sales.w2v 22423 85123A -k 5
  w2v items recommend sales.w2v --queries baskets.tsv --candidates in-stock.txt
  w2v items recommend customers.w2v 22423 85123A 22423 --repeats")]
pub struct RecommendArgs {
    #[command(flatten)]
    scoring: ScoringArgs,
    /// The basket, or a history with its oldest item first. Items that the model lacks are skipped, with a warning
    #[arg(value_name = "ITEM", required_unless_present = "queries", allow_negative_numbers = true)]
    items: Vec<String>,
    /// Answer each line of this file: a basket, with tabs between its items. Results start with the line's number
    #[arg(long, value_name = "FILE", conflicts_with = "items")]
    queries: Option<PathBuf>,
    /// The number of results
    #[arg(short, value_name = "N", default_value = "10")]
    k: NonZeroUsize,
    #[command(flatten)]
    decoding: Flags<Decoding>,
}

#[derive(Serialize)]
struct RecommendedItem<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    item: &'a str,
    score: f32,
}

pub fn run(args: RecommendArgs, globals: &Globals) -> Outcome {
    check_stdin_once(args.queries.iter().chain(&args.scoring.candidates).chain([&args.scoring.model]))?;
    let model = model::open(&OpenOptions::new(), &args.scoring.model)?;
    let recommender = args.scoring.recommender(&model, args.decoding.0)?;
    let mut printer = Printer { records: Records::new(globals.format), unknown: UnknownWords::default() };
    if let Some(path) = &args.queries {
        return answer_list(&args, path, &recommender, printer);
    }
    let found = recommender.recommend(&args.items, args.k.get())?;
    if found.unknown.len() == args.items.len() {
        // This error suggests the nearest spellings. A model with subwords gives none.
        model.vector(&args.items[0])?;
        return Err(Failure::new("no item of the basket is in the model's vocabulary; check the spelling"));
    }
    printer.print(None, &args.items, found)?;
    printer.finish("the basket")
}

fn answer_list(
    args: &RecommendArgs,
    path: &Path,
    recommender: &Recommender,
    mut printer: Printer,
) -> Outcome {
    let mut lines = LineReader::open(Source::open_for_lines(path)?, args.decoding.0)?;
    let batch = BATCH_HITS.div_ceil(args.k.get());
    let mut unanswered = 0;
    while lines.peek()?.is_some() {
        let mut numbers = Vec::new();
        let mut baskets = Vec::new();
        let mut bytes = 0;
        // A program that writes a basket and waits for its answer gets it.
        while baskets.len() < batch
            && bytes < BATCH_BYTES
            && !lines.is_drained()
            && let Some(line) = lines.next()?
        {
            bytes += line.len();
            numbers.push(lines.place().line);
            baskets.push(Vec::from_iter(
                line.split('\t').filter(|item| !item.trim().is_empty()).map(String::from),
            ));
        }
        let found = recommender.recommend_batch(&baskets, args.k.get())?;
        for ((number, basket), found) in numbers.into_iter().zip(&baskets).zip(found) {
            unanswered += usize::from(!basket.is_empty() && found.unknown.len() == basket.len());
            printer.print(Some(number), basket, found)?;
        }
        printer.records.flush()?;
    }
    let file = lines.place().file;
    printer.finish(&file)?;
    lines.warning().iter().for_each(warn);
    if unanswered > 0 {
        warn(format_args!(
            "{file}: {unanswered} baskets have no known item, and got no answer; items go between tabs"
        ));
    }
    Ok(())
}

struct Printer {
    records: Records,
    unknown: UnknownWords,
}

impl Printer {
    fn print(&mut self, line: Option<u64>, basket: &[String], found: Recommendations) -> Outcome {
        self.unknown.lookups += basket.len() - found.unknown.len();
        found.unknown.iter().for_each(|&at| _ = self.unknown.count::<()>(Err(&basket[at])));
        let number = line.map(|line| line.to_string());
        for hit in found.hits {
            let found = RecommendedItem { line, item: hit.word, score: hit.score };
            self.records.print(&found, number.as_deref().into_iter().chain([hit.word, &score(hit.score)]))?;
        }
        Ok(())
    }

    fn finish(self, place: &str) -> Outcome {
        self.records.finish()?;
        self.unknown.warn(place);
        Ok(())
    }
}
