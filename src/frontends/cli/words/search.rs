//! What `similar` and `analogy` share: their flags, the words of a query, and the printing of results.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use crate::text::input::list::read_lines;
use crate::{Decoding, Embeddings, Hit, Method, Metric, Query, SearchOptions};
use serde::Serialize;

use crate::base::error::quote_some;
use crate::frontends::cli::failure::{Failure, Outcome};
use crate::frontends::cli::flags::Globals;
use crate::frontends::cli::print::{OutputTable, print_json, warn};

/// The most results that are in memory at once.
const BATCH_HITS: usize = 1 << 20;

/// The flags of every search, of words or of documents.
#[derive(clap::Args)]
pub struct ResultArgs {
    /// The number of results
    #[arg(short, value_name = "N", default_value = "10")]
    k: NonZeroUsize,
    /// Leave out results that score below this, or under a distance, that are farther
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
    threshold: Option<f32>,
    /// Score every row, even if the model has an index
    #[arg(long)]
    exact: bool,
    /// cosine or dot, largest first; euclidean or manhattan, smallest first
    #[arg(long, default_value_t)]
    metric: Metric,
}

impl ResultArgs {
    pub fn options(&self, globals: &Globals) -> SearchOptions {
        let options = SearchOptions::new().k(self.k.get()).threshold(self.threshold).exact(self.exact);
        options.metric(self.metric).device(globals.general.device)
    }

    /// How many queries to answer at once.
    pub fn batch(&self, model: &Embeddings) -> usize {
        let batch = BATCH_HITS / self.k.get().min(model.len()).max(32);
        // Under a threshold a large `k` is seldom reached, and a small batch would read the matrix for too few queries.
        batch.max(if self.threshold.is_some() { 256 } else { 1 })
    }

    /// Whether `-k` may have cut off results that meet the threshold.
    pub fn is_cut(&self, hits: &[Hit]) -> bool {
        self.threshold.is_some() && hits.len() == self.k.get()
    }

    /// Says that this many queries [were cut](Self::is_cut), if any was.
    pub fn note_cut(&self, queries: usize, globals: &Globals) {
        if queries > 0 {
            let k = self.k;
            globals.note(format_args!("{queries} of the queries may have more than {k} results within --threshold; raise -k for those"));
        }
    }
}

#[derive(clap::Args)]
pub struct SearchArgs {
    #[command(flatten)]
    pub results: ResultArgs,
    /// How words are combined: add (3CosAdd) or mul (3CosMul)
    #[arg(long, default_value_t)]
    method: Method,
    /// Search only the N commonest words, or the first N of a model without counts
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
        let options = self.results.options(globals).method(self.method);
        let mut options = options.top_words(self.top_words.map(usize::from)).exclude(&self.exclude);
        warn_of_unknown("--exclude", &self.exclude, |word| model.find(word).is_some());
        if let Some(path) = &self.exclude_from {
            options = options.exclude(known_words(model, path, decoding)?);
        }
        if let Some(path) = &self.candidates {
            options = options.candidates(candidates(model, path, decoding)?);
        }
        Ok(options)
    }
}

/// The words of `--candidates` that the model has. There is at least one.
pub fn candidates(model: &Embeddings, path: &Path, decoding: Decoding) -> Outcome<Vec<String>> {
    Some(known_words(model, path, decoding)?).filter(|words| !words.is_empty()).ok_or_else(|| {
        Failure::new(format!("{} has no word of the model's vocabulary; give one a line", path.display()))
    })
}

/// The words of a file that the model has, each once.
fn known_words(model: &Embeddings, path: &Path, decoding: Decoding) -> Outcome<Vec<String>> {
    let mut rows = BTreeSet::new();
    let mut unknown = UnknownWords::default();
    for line in read_lines(path, decoding)? {
        let line = line?.1;
        let word = unquoted(model, &line);
        rows.extend(unknown.count(model.find(word).ok_or(word)));
    }
    unknown.warn(path.display());
    Ok(rows.into_iter().filter_map(|row| model.word(row)).map(Into::into).collect())
}

/// Spreadsheets and R put quotes around the cells of a column.
pub fn unquoted<'a>(model: &Embeddings, line: &'a str) -> &'a str {
    let inner = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| !inner.is_empty() && model.find(line).is_none()).unwrap_or(line)
}

/// Counts the lookups that failed, and keeps the first few of their words for one warning.
#[derive(Default)]
pub struct UnknownWords {
    pub lookups: usize,
    pub failed: usize,
    first: Vec<String>,
}

impl UnknownWords {
    /// Counts a lookup, whose error is the unknown word, and returns what it found.
    pub fn count<T>(&mut self, lookup: Result<T, impl Into<String>>) -> Option<T> {
        self.lookups += 1;
        self.failed += usize::from(lookup.is_err());
        let has_room = self.first.len() < 5;
        lookup.map_err(|word| self.first.extend(has_room.then(|| word.into()))).ok()
    }

    pub fn warn(self, place: impl Display) {
        let Self { lookups, failed, first } = self;
        if failed > 0 {
            let first = quote_some(first, failed);
            warn(format_args!("{place}: skipped {failed} of {lookups} as unknown to the model: {first}"));
        }
    }
}

pub fn warn_of_unknown(place: &str, words: &[String], is_known: impl Fn(&str) -> bool) {
    let mut unknown = UnknownWords::default();
    words.iter().for_each(|word| _ = unknown.count(is_known(word).then_some(()).ok_or(word)));
    unknown.warn(place);
}

/// A line of the prompt or of `--queries`: a word of the vocabulary, spaces and all, or else a sum such as
/// `king - man + woman` or `king -man woman`. The error is the first word that has no vector.
pub fn parse_query(model: &Embeddings, line: &str) -> Result<Query, String> {
    let mut tokens: Vec<_> = line.split_whitespace().collect();
    if tokens.len() < 2 || model.find(line).is_some() {
        tokens = vec![line];
    }
    let mut query = Query::new();
    let mut minus = false;
    let last = tokens.len() - 1;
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
pub struct WordHit<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<&'a str>,
    pub word: &'a str,
    pub score: f32,
}

pub fn print_hits(hits: &[Hit], options: &SearchOptions, globals: &Globals) -> Outcome {
    if let Some(threshold) = options.threshold.filter(|_| hits.is_empty()) {
        globals.note(format_args!("nothing is within --threshold {threshold}"));
    } else if hits.is_empty() {
        warn("nothing was found: the query comes to all zeros, or no other word is left to search");
    }
    if globals.format.json {
        return Ok(print_json(&Vec::from_iter(hits.iter().map(|hit| WordHit {
            query: None,
            word: hit.word,
            score: hit.score,
        })))?);
    }
    let mut table = OutputTable::new(globals.format);
    hits.iter().try_for_each(|hit| table.row([hit.word, &score(hit.score)]))?;
    Ok(table.flush()?)
}

pub fn score(score: f32) -> String {
    format!("{score:.6}")
}
