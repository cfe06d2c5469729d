//! `w2v graph predict` and `w2v graph test`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Serialize;

use crate::OpenOptions;
use crate::base::error::Result;
use crate::frontends::cli::failure::Outcome;
use crate::frontends::cli::flags::{Flags, Globals, briefly};
use crate::frontends::cli::print::{OutputTable, Records, print_json, warn};
use crate::frontends::cli::words::model;
use crate::frontends::cli::words::search::{UnknownWords, score};
use crate::frontends::jobs::paths::check_stdin_once;
use crate::tasks::graph::{LinkOptions, LinkPredictor};
use crate::text::input::lines::LineReader;
use crate::text::input::source::Source;

/// The most results that are in memory at once.
const BATCH_HITS: usize = 1 << 16;

#[derive(clap::Args)]
struct PredictorArgs {
    /// The vectors of the graph's nodes, as from `w2v graph train`
    model: PathBuf,
    /// The graph that the model was trained on. A node's known neighbours are left out of its answers
    edges: PathBuf,
    /// The number of new neighbours for each node
    #[arg(short, value_name = "N", default_value = "10")]
    k: NonZeroUsize,
    #[command(flatten)]
    options: Flags<LinkOptions>,
}

impl PredictorArgs {
    /// The command reads one `other` file, if any.
    fn open(&self, other: Option<&PathBuf>) -> Result<LinkPredictor> {
        check_stdin_once([&self.model, &self.edges].into_iter().chain(other))?;
        let model = model::open(&OpenOptions::new(), &self.model)?;
        self.options.open(&model, &self.edges).inspect(|links| links.warnings().iter().for_each(warn))
    }
}

#[derive(clap::Args)]
#[command(mut_args(briefly("k queries adjacency source-column target-column")))]
#[command(after_help = "Examples:
  w2v graph predict graph.w2v edges.txt 163 -k 5
  w2v graph predict graph.w2v edges.txt --queries nodes.txt")]
pub struct PredictArgs {
    #[command(flatten)]
    predictor: PredictorArgs,
    /// The nodes to find new neighbours for
    #[arg(value_name = "NODE", required_unless_present = "queries", allow_negative_numbers = true)]
    nodes: Vec<String>,
    /// Answer each line of this file: a node. Those that the graph lacks are skipped, with a warning
    #[arg(long, value_name = "FILE", conflicts_with = "nodes")]
    queries: Option<PathBuf>,
}

#[derive(Serialize)]
struct Link<'a> {
    node: &'a str,
    neighbour: &'a str,
    score: f32,
}

pub fn predict(PredictArgs { predictor, nodes, queries }: PredictArgs, globals: &Globals) -> Outcome {
    let links = predictor.open(queries.as_ref())?;
    let k = predictor.k.get();
    let mut records = Records::new(globals.format);
    let mut answer = |nodes: &[String]| -> Outcome {
        for (node, hits) in nodes.iter().zip(links.predict_batch(nodes, k)?) {
            for hit in hits {
                let link = Link { node, neighbour: hit.word, score: hit.score };
                records.print(&link, [node, hit.word, &score(hit.score)])?;
            }
        }
        Ok(records.flush()?)
    };
    let Some(path) = queries else {
        answer(&nodes)?;
        return Ok(records.finish()?);
    };
    let mut lines = LineReader::open(Source::open_for_lines(&path)?, predictor.options.format.decoding)?;
    let mut unknown = UnknownWords::default();
    while lines.peek()?.is_some() {
        let mut nodes = Vec::new();
        // A program that writes a node and waits for its answer gets it.
        while nodes.len() < BATCH_HITS.div_ceil(k)
            && !lines.is_drained()
            && let Some(line) = lines.next()?
        {
            let node = if links.contains(&line) { &line } else { line.trim() };
            if !node.is_empty() {
                nodes.extend(unknown.count(if links.contains(node) {
                    Ok(node.to_owned())
                } else {
                    Err(node)
                }));
            }
        }
        answer(&nodes)?;
    }
    records.finish()?;
    unknown.warn(lines.place().file);
    lines.warning().iter().for_each(warn);
    Ok(())
}

#[derive(clap::Args)]
#[command(mut_args(briefly("k adjacency source-column target-column")))]
#[command(
    after_help = "Recall is the share of a node's hidden neighbours that are among its first N predictions, as a \
    mean over the nodes that have both a known edge and a hidden one.

Example:
  w2v graph test graph.w2v edges.txt hidden.txt"
)]
pub struct TestArgs {
    #[command(flatten)]
    predictor: PredictorArgs,
    /// Edges that EDGES lacks, in the same form
    #[arg(value_name = "HIDDEN_EDGES")]
    hidden: PathBuf,
}

pub fn test(TestArgs { predictor, hidden }: TestArgs, globals: &Globals) -> Outcome {
    let k = predictor.k.get();
    let scores = predictor.open(Some(&hidden))?.test(&hidden, k)?;
    scores.warnings.iter().for_each(warn);
    if globals.format.json {
        return Ok(print_json(&scores)?);
    }
    let mut table = OutputTable::new(globals.format);
    table.header(["", &format!("recall at {k}"), "nodes"])?;
    for (name, of) in [("model", scores.model), ("popularity", scores.popularity)] {
        table.row([name, &format!("{:.4}", of.recall), &scores.nodes.to_string()])?;
    }
    Ok(table.flush()?)
}
