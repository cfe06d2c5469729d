//! `w2v docs similar`.

use crate::{DocumentModel, Embeddings, Query};
use serde::Serialize;

use super::model::{DocumentModelArgs, documents_or_labels};
use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::Globals;
use crate::frontends::cli::print::{OutputTable, Records, print_json};
use crate::frontends::cli::words::search::{ResultArgs, score};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("query").required(true))]
#[command(after_help = "Examples:
  w2v docs similar articles.w2v --id 17
  w2v docs similar articles.w2v --text \"a late delivery\" -k 3
  w2v docs similar articles.w2v --all --threshold 0.95   # near-duplicates

--text finds documents that are like a whole text. For a few keywords, `w2v match rank` is far better.")]
pub struct DocsSimilarArgs {
    #[command(flatten)]
    model: DocumentModelArgs,
    /// Search near this trained document, which is left out of the results
    #[arg(long, group = "query", allow_hyphen_values = true)]
    id: Option<String>,
    /// Search near the vector that is inferred for this text
    #[arg(long, group = "query", allow_hyphen_values = true)]
    text: Option<String>,
    /// Search near every trained document, and print its id before each result
    #[arg(long, group = "query")]
    all: bool,
    #[command(flatten)]
    results: ResultArgs,
    /// Search the labels, and not the documents
    #[arg(long)]
    labels: bool,
}

#[derive(Serialize)]
struct DocumentHit<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    query: Option<&'a str>,
    id: &'a str,
    score: f32,
}

pub fn run(args: DocsSimilarArgs, globals: &Globals) -> Outcome {
    let model = args.model.open()?;
    let searched = documents_or_labels(&model, args.labels)?;
    if args.all {
        return answer_all(&args, &model, searched, globals);
    }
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
    let options = args.results.options(globals);
    let hits = searched
        .search(&Query::new().plus_vector(vector), &options.exclude(args.id.filter(|_| !args.labels)))?;
    if globals.format.json {
        return Ok(print_json(&Vec::from_iter(hits.iter().map(|hit| DocumentHit {
            query: None,
            id: hit.word,
            score: hit.score,
        })))?);
    }
    let mut table = OutputTable::new(globals.format);
    hits.iter().try_for_each(|hit| table.row([hit.word, &score(hit.score)]))?;
    Ok(table.flush()?)
}

fn answer_all(
    args: &DocsSimilarArgs,
    model: &DocumentModel,
    searched: &Embeddings,
    globals: &Globals,
) -> Outcome {
    let options = args.results.options(globals);
    let documents = model.documents();
    // A document with no known word has a vector of zeros, which says nothing about its text.
    let mut ids =
        documents.words().zip(documents.norms.iter()).filter(|pair| *pair.1 != 0.0).map(|pair| pair.0);
    let query = |id: &&str| match args.labels {
        true => Ok(Query::new().plus_vector(documents.vector(id)?)),
        false => Ok(Query::new().plus(*id)),
    };
    let mut records = Records::new(globals.format);
    let mut answered = 0;
    let mut cut = 0;
    loop {
        let batch = Vec::from_iter(ids.by_ref().take(args.results.batch(searched)));
        if batch.is_empty() {
            break;
        }
        let queries: Vec<_> = batch.iter().map(query).collect::<crate::Result<_>>()?;
        for (&id, hits) in batch.iter().zip(searched.search_batch(&queries, &options)?) {
            cut += usize::from(args.results.is_cut(&hits));
            for hit in hits {
                let found = DocumentHit { query: Some(id), id: hit.word, score: hit.score };
                records.print(&found, [id, hit.word, &score(hit.score)])?;
            }
        }
        answered += batch.len();
        records.flush()?;
    }
    records.finish()?;
    globals.note(format_args!(
        "answered {answered} of {} documents on {}",
        documents.len(),
        globals.query_device()
    ));
    args.results.note_cut(cut, globals);
    Ok(())
}
