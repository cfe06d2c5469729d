//! `w2v docs similar`.

use std::num::NonZeroUsize;

use crate::{Metric, Query, SearchOptions};
use serde::Serialize;

use super::model::{ModelArgs, documents_or_labels};
use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::Globals;
use crate::frontends::cli::print::{Table, print_json};
use crate::frontends::cli::words::search::score;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("query").required(true))]
#[command(after_help = "Examples:
  w2v docs similar articles.w2v --id 17
  w2v docs similar articles.w2v --text \"a late delivery\" -k 3")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Search near this trained document, which is left out of the results
    #[arg(long, group = "query", allow_hyphen_values = true)]
    id: Option<String>,
    /// Search near the vector that is inferred for this text
    #[arg(long, group = "query", allow_hyphen_values = true)]
    text: Option<String>,
    /// The number of results
    #[arg(short, value_name = "N", default_value = "10")]
    k: NonZeroUsize,
    /// cosine or dot, largest first; euclidean or manhattan, smallest first
    #[arg(long, default_value_t)]
    metric: Metric,
    /// Search the labels, and not the documents
    #[arg(long)]
    labels: bool,
}

#[derive(Serialize)]
struct Found<'a> {
    id: &'a str,
    score: f32,
}

pub fn run(args: Args, globals: &Globals) -> Outcome {
    let model = args.model.open()?;
    let searched = documents_or_labels(&model, args.labels)?;
    let vector = match &args.id {
        Some(id) => model.vector(id)?.to_vec(),
        None => model.infer(&args.text.unwrap_or_default())?,
    };
    if vector.iter().all(|&value| value == 0.0) {
        return Err(Failure::new(match &args.id {
            Some(id) => {
                format!("{id:?} had no known word, so its vector is zero; train with a lower --min-count")
            }
            None => {
                "no word of the query is in the model's vocabulary; try a text with commoner words".into()
            }
        }));
    }
    let options = SearchOptions::new().k(args.k.get()).metric(args.metric).device(globals.general.device);
    let hits = searched
        .search(&Query::new().plus_vector(vector), &options.exclude(args.id.filter(|_| !args.labels)))?;
    if globals.format.json {
        return Ok(print_json(&Vec::from_iter(
            hits.iter().map(|hit| Found { id: hit.word, score: hit.score }),
        ))?);
    }
    let mut table = Table::new(globals.format);
    hits.iter().try_for_each(|hit| table.row([hit.word, &score(hit.score)]))?;
    Ok(table.flush()?)
}
