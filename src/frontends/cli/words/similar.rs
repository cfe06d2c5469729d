//! `w2v similar`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::text::input::list::read_lines;
use crate::{Embeddings, OpenOptions, Query, SearchOptions};

use super::model::ModelArgs;
use super::prompt;
use super::search::{SearchArgs, UnknownWords, WordHit, parse_query, print_hits, score, unquoted};
use super::vector::text_vector;
use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::{Globals, briefly};
use crate::frontends::cli::print::Records;
use crate::frontends::jobs::paths::check_stdin_once;
use crate::frontends::jobs::text_models::TextModel;
use crate::tasks::matching::Side;

/// The most bytes of queries that are in memory at once.
const BATCH_BYTES: usize = 4 << 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  w2v similar corpus.w2v king
  w2v similar corpus.w2v king woman --minus man -k 3
  w2v similar corpus.w2v --queries words.txt > neighbours.tsv
  w2v similar corpus.w2v --all -k 20 > neighbours.tsv
  w2v similar corpus.w2v --all --threshold 0.95  # near-duplicates
  w2v similar corpus.w2v                         # a prompt")]
#[command(mut_args(briefly("k minus text queries all metric top-words exact threshold")))]
pub struct SimilarArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// The words to search near. With no query at all, they are asked for, or read from a pipe
    #[arg(value_name = "WORD", allow_negative_numbers = true)]
    words: Vec<String>,
    /// A word to subtract (may be repeated)
    #[arg(long, value_name = "WORD")]
    minus: Vec<String>,
    /// Search near a vector, with commas or spaces between its values
    #[arg(long, value_name = "VALUES", allow_hyphen_values = true, value_parser = parse_vector)]
    vector: Option<Box<[f32]>>,
    /// Search near the mean of a text's words
    #[arg(long)]
    text: Option<String>,
    /// For vectors that `w2v embed` wrote: the model that made them, which is to embed --text too
    #[arg(long, value_name = "MODEL", requires = "text")]
    text_model: Option<PathBuf>,
    /// Answer each line of this file: a word, or a sum such as `king - man + woman`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["words", "minus", "vector", "text"])]
    queries: Option<PathBuf>,
    /// Answer every word of the model, as --queries would
    #[arg(long, conflicts_with_all = ["words", "minus", "vector", "text", "queries"])]
    all: bool,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: SimilarArgs, globals: &Globals) -> Outcome {
    let asked =
        !args.words.is_empty() || !args.minus.is_empty() || args.vector.is_some() || args.text.is_some();
    let piped = !asked && !args.all && !io::stdin().is_terminal();
    let list = args.queries.clone().or_else(|| piped.then(|| "-".into()));
    check_stdin_once(args.search.files().chain(&list).chain(&args.text_model).chain([&args.model.path]))?;
    let model = args.model.open()?;
    let options = args.search.options(&model, args.model.reading.decoding, globals)?;
    if args.all {
        return answer_list(&args, model.words().map(|word| Ok(word.into())), &model, &options, globals);
    }
    if let Some(path) = list {
        let lines = read_lines(&path, args.model.reading.decoding)?.map(|line| Ok(line?.1));
        return answer_list(&args, lines, &model, &options, globals);
    }
    if !asked {
        return prompt::run(&model, &options, globals);
    }

    let mut query = args.minus.iter().fold(args.words.iter().fold(Query::new(), Query::plus), Query::minus);
    let mut options = options;
    if let Some(vector) = args.vector {
        query = query.plus_vector(vector);
    }
    if let Some((text, path)) = args.text.as_ref().zip(args.text_model.as_ref()) {
        query = query.plus_vector(embedded_query(path, text, &model, globals)?);
    } else if let Some(text) = &args.text {
        if model.metadata.of_texts {
            return Err(Failure::usage(format!(
                "{} holds the vectors of texts, and none of words; name the model that made them with --text-model",
                args.model.path.display()
            )));
        }
        query = query.plus_vector(text_vector(&model, text)?);
        options = options.exclude(model.tokenize(text));
    }
    print_hits(&model.search(&query, &options)?, &options, globals)
}

/// The vector that the model at `path` gives `text`, for a search among `texts`.
fn embedded_query(path: &Path, text: &str, texts: &Embeddings, globals: &Globals) -> Outcome<Vec<f32>> {
    let encoder =
        TextModel::open(path, &OpenOptions::new())?.into_encoder(Side::Query, globals.general.device)?;
    let vector = encoder.embed(&[text.into()])?;
    let name = path.display();
    if vector.len() != texts.dim() {
        return Err(Failure::new(format!(
            "{name} gives vectors of {} values, and those to search have {}; name the model that made them",
            vector.len(),
            texts.dim()
        )));
    }
    if vector.iter().all(|&value| value == 0.0) {
        return Err(Failure::new(format!("{name} knows no word of --text; try commoner words")));
    }
    Ok(vector)
}

fn answer_list(
    args: &SimilarArgs,
    lines: impl Iterator<Item = crate::Result<String>>,
    model: &Embeddings,
    options: &SearchOptions,
    globals: &Globals,
) -> Outcome {
    let mut lines = lines.peekable();
    if lines.peek().is_none() && args.queries.is_none() {
        return Err(Failure::usage(
            "there is no query; give a word, as in `w2v similar MODEL king`, or --queries FILE",
        ));
    }
    let mut records = Records::new(globals.format);
    let mut unknown = UnknownWords::default();
    let batch = args.search.results.batch(model);
    let mut cut = 0;
    while lines.peek().is_some() {
        let mut texts = Vec::new();
        let mut queries = Vec::new();
        let mut bytes = 0;
        while texts.len() < batch
            && bytes < BATCH_BYTES
            && let Some(line) = lines.next().transpose()?
        {
            let text = unquoted(model, &line);
            if let Some(query) = unknown.count(parse_query(model, text)) {
                bytes += text.len();
                texts.push(text.to_owned());
                queries.push(query);
            }
        }
        for (text, hits) in texts.iter().zip(model.search_batch(&queries, options)?) {
            cut += usize::from(args.search.results.is_cut(&hits));
            for hit in hits {
                let found = WordHit { query: Some(text), word: hit.word, score: hit.score };
                records.print(&found, [text, hit.word, &score(hit.score)])?;
            }
        }
        records.flush()?;
    }
    records.finish()?;
    let answered = unknown.lookups - unknown.failed;
    let device = globals.query_device();
    globals.note(format_args!("answered {answered} of {} queries on {device}", unknown.lookups));
    args.search.results.note_cut(cut, globals);
    unknown.warn("queries");
    Ok(())
}

/// Brackets are allowed, so that a list from Python or JSON can be pasted.
fn parse_vector(text: &str) -> Result<Box<[f32]>, String> {
    let fields =
        text.split(|c: char| c.is_whitespace() || ",[]".contains(c)).filter(|field| !field.is_empty());
    fields.map(|field| field.parse().map_err(|_| format!("{field:?} is not a number"))).collect()
}
