//! Queries with their documents, from a file or from memory.

use std::path::Path;

use super::reading::{ReadOptions, normalized};
use super::tokenized::{StringIds, Tokenized};
use crate::base::error::{Error, Result, quote};
use crate::base::flags::NO_RELEVANCE;
use crate::base::memory::{MemoryMeter, STRING_OVERHEAD};
use crate::tasks::matching::shape::Side;
use crate::text::Tokenizer;
use crate::text::table::{Schema, Table};
use crate::text::tokenizer::text::{Text, parse_relevance};

/// What else a header may call the relevance.
const RELEVANCE: [&str; 7] =
    ["label", "score", "relevant", "is_relevant", "clicked", "is_selected", "is_duplicate"];

/// Pairs of a query and a document, to train or test on. A relevance above 0 says that the document is right for
/// the query. Of a pair that comes several times, the highest relevance counts.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    pub(crate) queries: StringIds,
    pub(crate) documents: StringIds,
    pub(crate) rows: Vec<Pair>,
    /// Whether relevance was given.
    pub(crate) judged: bool,
    file: Option<String>,
    /// The warnings from reading the file.
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub query: u32,
    pub document: u32,
    pub relevance: f32,
}

impl Pairs {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads `query TAB document` lines with or without `TAB relevance`, or CSV, TSV or JSON Lines with those
    /// columns. The path may be a compressed file, a folder, or `-` for standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &ReadOptions::new())
    }

    /// As [`open`](Self::open), with other columns or another encoding.
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        options.check()?;
        let schema = Schema::new(&options.dialect)
            .seeking("relevance", !options.no_relevance)
            .required("query", options.query_column.as_deref())
            .required("document", options.document_column.as_deref())
            .optional("relevance", options.relevance_column.as_deref(), &RELEVANCE)
            .without_header(&[&["query", "document"], &["query", "document", "relevance"]]);
        let mut table = Table::open(path.as_ref(), options.decoding, schema)?;
        let mut pairs = Self { file: Some(table.name.clone()), ..Self::new() };
        let mut meter = MemoryMeter::new(&table.name);
        while let Some(mut row) = table.next_row()? {
            let [query, document] = ["query", "document"].map(|role| row.text(role).into_string());
            // A text that comes again is not stored again.
            let new =
                |known: &StringIds, text: &str| known.find(text).map_or(text.len() + STRING_OVERHEAD, |_| 0);
            meter.add(new(&pairs.queries, &query) + new(&pairs.documents, &document))?;
            let relevance = row.take("relevance").filter(|_| !options.no_relevance).map(Text::into_string);
            if !pairs.is_empty() && relevance.is_some() != pairs.judged {
                return Err(row
                    .place
                    .error("some rows have a relevance and some have none; give one in every row"));
            }
            let relevance =
                relevance.map(|cell| parse_relevance(&cell).ok_or_else(|| not_a_number(&cell))).transpose();
            relevance.and_then(|relevance| pairs.add(&query, &document, relevance)).map_err(|fault| {
                let hint =
                    pairs.is_empty().then(|| table.warnings().join(". ")).filter(|hint| !hint.is_empty());
                row.place.error(hint.iter().fold(fault, |fault, hint| format!("{fault}. {hint}")))
            })?;
        }
        if pairs.is_empty() {
            return Err(pairs.error("there are no pairs; give a query and a document in each row"));
        }
        Ok(Self { warnings: table.warnings().into(), ..pairs })
    }

    /// Adds a query with a document that is right for it. It fails if either is empty.
    pub fn push(&mut self, query: &str, document: &str) -> Result<()> {
        self.add(query, document, None).map_err(|fault| self.refuse_next(fault))
    }

    /// Adds a pair with its relevance. From then on, a test ranks each query against its own pairs alone.
    pub fn push_judged(&mut self, query: &str, document: &str, relevance: f32) -> Result<()> {
        self.add(query, document, Some(relevance)).map_err(|fault| self.refuse_next(fault))
    }

    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Each pair's query, document and relevance, in order. The relevance is 1 where none was given.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str, f32)> {
        self.rows
            .iter()
            .map(|row| (self.queries.get(row.query), self.documents.get(row.document), row.relevance))
    }

    fn add(&mut self, query: &str, document: &str, relevance: Option<f32>) -> Result<(), String> {
        let query = normalized(query, Side::Query)?;
        let document = normalized(document, Side::Document)?;
        if let Some(relevance) = relevance.filter(|relevance| !relevance.is_finite()) {
            return Err(not_a_number(&relevance.to_string()));
        }
        let query = self.queries.add(&query);
        let document = self.documents.add(&document);
        self.rows.push(Pair { query, document, relevance: relevance.unwrap_or(1.0) });
        self.judged |= relevance.is_some();
        Ok(())
    }

    /// The distinct queries and the distinct documents, as words.
    pub(crate) fn tokenize(&self, tokenizer: Tokenizer) -> Result<[Tokenized; 2]> {
        Ok([Tokenized::of(&self.queries.all, tokenizer)?, Tokenized::of(&self.documents.all, tokenizer)?])
    }

    /// The pairs of the queries that `keep` takes.
    pub(crate) fn select(&self, keep: impl Fn(u32) -> bool) -> Self {
        let mut part = Self { judged: self.judged, file: self.file.clone(), ..Self::new() };
        for row in self.rows.iter().filter(|row| keep(row.query)) {
            let query = part.queries.add(self.queries.get(row.query));
            let document = part.documents.add(self.documents.get(row.document));
            part.rows.push(Pair { query, document, ..*row });
        }
        part
    }

    /// An error about the pairs as a whole, which names their file.
    pub(crate) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(self.file.as_ref().map_or(message.to_string(), |file| format!("{file}: {message}")))
    }

    fn refuse_next(&self, fault: String) -> Error {
        Error::input(format!("pair {}: {fault}", self.len() + 1))
    }
}

/// For each query, its documents in rising order, each once and with its highest relevance.
pub(crate) fn by_query(rows: &[Pair], queries: usize) -> Vec<Vec<(u32, f32)>> {
    let mut lists = vec![Vec::new(); queries];
    rows.iter().for_each(|row| lists[row.query as usize].push((row.document, row.relevance)));
    for list in &mut lists {
        list.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        list.dedup_by_key(|row| row.0);
    }
    lists
}

fn not_a_number(text: &str) -> String {
    format!(
        "the relevance {} is not a number; give 1 for a right document and 0 for a wrong one, or {NO_RELEVANCE} if \
         all are right",
        quote(text)
    )
}
