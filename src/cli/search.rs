//! What `similar` and `analogy` share: their flags, the words of a query, and the printing of results.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use crate::corpus::list::read_lines;
use crate::{Decoding, Embeddings, Hit, Method, Metric, Query, SearchOptions};
use serde::Serialize;

use super::failure::{Failure, Outcome};
use super::flags::Globals;
use super::print::{Table, print_json, warn};
use crate::error::quote_some;

#[derive(clap::Args)]
pub struct SearchArgs {
    /// The number of results
    #[arg(short, value_name = "N", default_value = "10")]
    pub k: NonZeroUsize,
    /// cosine or dot, largest first; euclidean or manhattan, smallest first
    #[arg(long, default_value_t)]
    metric: Metric,
    /// How words are combined: add (3CosAdd) or mul (3CosMul)
    #[arg(long, default_value_t)]
    method: Method,
    /// Search only the N commonest words
    #[arg(long, value_name = "N")]
    top_words: Option<NonZeroUsize>,
    /// Search only the words in this file, one a line
    #[arg(long, value_name = "FILE")]
    candidates: Option<PathBuf>,
    /// Leave this word out of the results (may be repeated)
    #[arg(long, value_name = "WORD")]
    exclude: Vec<String>,
    /// Leave out the words in this file, one a line
    #[arg(long, value_name = "FILE")]
    exclude_from: Option<PathBuf>,
}

impl SearchArgs {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.candidates.iter().chain(&self.exclude_from)
    }

    pub fn options(
        &self,
        model: &Embeddings,
        decoding: Decoding,
        globals: &Globals,
    ) -> Outcome<SearchOptions> {
        let mut options = SearchOptions::new()
            .k(self.k.get())
            .metric(self.metric)
            .method(self.method)
            .top_words(self.top_words.map(usize::from))
            .exclude(&self.exclude)
            .device(globals.general.device);
        warn_of_unknown(
            "--exclude",
            self.exclude.iter().filter(|word| model.find(word).is_none()),
            self.exclude.len(),
        );
        if let Some(path) = &self.exclude_from {
            options = options.exclude(known_words(model, path, decoding)?);
        }
        if let Some(path) = &self.candidates {
            let words = known_words(model, path, decoding)?;
            if words.is_empty() {
                return Err(Failure::new(format!(
                    "{} has no word of the model's vocabulary; give one a line",
                    path.display()
                )));
            }
            options = options.candidates(words);
        }
        Ok(options)
    }
}

fn known_words(model: &Embeddings, path: &Path, decoding: Decoding) -> Outcome<Vec<String>> {
    let words = read_lines(path, decoding)?.into_iter().map(|line| unquoted(model, &line.1).to_owned());
    let (known, unknown): (Vec<_>, Vec<_>) = words.partition(|word| model.find(word).is_some());
    warn_of_unknown(path.display(), &unknown, known.len() + unknown.len());
    Ok(known)
}

/// Spreadsheets and R put quotes around the cells of a column.
pub fn unquoted<'a>(model: &Embeddings, line: &'a str) -> &'a str {
    let inner = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| !inner.is_empty() && model.find(line).is_none()).unwrap_or(line)
}

/// One warning for all that was skipped, with the first few.
pub fn warn_of_unknown(
    place: impl std::fmt::Display,
    unknown: impl IntoIterator<Item = impl AsRef<str>>,
    of: usize,
) {
    let unknown = Vec::from_iter(unknown);
    if let count @ 1.. = unknown.len() {
        warn(format_args!(
            "{place}: skipped {count} of {of} as unknown to the model: {}",
            quote_some(unknown, count)
        ));
    }
}

/// A line of the prompt or of `--queries`: a word of the vocabulary, spaces and all, or else a sum such as
/// `king - man + woman` or `king -man woman`. The error is the first word that has no vector.
pub fn parse_query(model: &Embeddings, line: &str) -> Result<Query, String> {
    let mut tokens: Vec<_> = line.split_whitespace().collect();
    if tokens.len() < 2 || model.find(line).is_some() {
        tokens = vec![line];
    }
    let (mut query, mut minus, last) = (Query::new(), false, tokens.len() - 1);
    for (number, mut word) in tokens.into_iter().enumerate() {
        if let Some(rest) = word.strip_prefix(['+', '-', '−']).filter(|_| last > 0) {
            if rest.is_empty() && number < last {
                minus = word != "+";
                continue;
            } else if !rest.is_empty() && model.find(word).is_none() {
                (minus, word) = (!word.starts_with('+'), rest);
            }
        }
        model.get(word).ok_or(word)?;
        query = if std::mem::take(&mut minus) { query.minus(word) } else { query.plus(word) };
    }
    Ok(query)
}

#[derive(Serialize)]
pub struct Found<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<&'a str>,
    pub word: &'a str,
    pub score: f32,
}

pub fn print_hits(hits: &[Hit], globals: &Globals) -> Outcome {
    if hits.is_empty() {
        warn("nothing was found: the query comes to all zeros, or no other word is left to search");
    }
    if globals.json {
        return Ok(print_json(&Vec::from_iter(hits.iter().map(|hit| Found {
            query: None,
            word: hit.word,
            score: hit.score,
        })))?);
    }
    let mut table = Table::new();
    hits.iter().try_for_each(|hit| table.row([hit.word, &score(hit.score)]))?;
    Ok(table.flush()?)
}

pub fn score(score: f32) -> String {
    format!("{score:.6}")
}
