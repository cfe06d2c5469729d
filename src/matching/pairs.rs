//! Queries with their documents, from a file or from memory.

use std::path::Path;

use super::reading::{ReadOptions, text_of, tidy};
use super::shape::Side;
use super::tokenized::Dictionary;
use crate::corpus::source::Source;
use crate::corpus::table::{Schema, Table};
use crate::error::{Error, Result, quote};

/// What a header may call the relevance. If such a column were passed over, its wrong pairs would pass for right.
const RELEVANCE: [&str; 8] =
    ["relevance", "label", "score", "relevant", "is_relevant", "clicked", "is_selected", "is_duplicate"];

/// Pairs of a query and a document, to train or test on. A relevance above 0 says that the document is right for
/// the query. Of a pair that comes several times, the highest relevance counts.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    pub(super) queries: Dictionary,
    pub(super) documents: Dictionary,
    pub(super) rows: Vec<Pair>,
    /// Whether relevance was given.
    pub(super) judged: bool,
    file: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub query: u32,
    pub document: u32,
    pub relevance: f32,
}

impl Pairs {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads `query TAB document` lines with or without `TAB relevance`, or CSV, TSV or JSON Lines with those
    /// columns. The file may be compressed, or be `-` for standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &ReadOptions::new())
    }

    /// As [`open`](Self::open), with other columns or another encoding.
    pub fn open_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let mut table = Table::open(Source::open(path.as_ref())?, options.decoding, schema(options))?;
        let mut pairs = Self { file: Some(table.name().into()), ..Self::new() };
        while let Some(row) = table.next_row()? {
            let mut cells = row.cells.into_iter();
            let [query, document] = [(); 2].map(|()| text_of(cells.next().flatten()));
            let relevance = cells.find(Option::is_some).map(text_of);
            let may_be_header = pairs.is_empty() && !table.has_names();
            let added = match relevance {
                _ if may_be_header && is_column_name(&query) && is_column_name(&document) => {
                    Err("this looks like a header; name its columns with --query-column and --document-column, or \
                         remove it"
                        .into())
                }
                _ if !pairs.is_empty() && relevance.is_some() != pairs.judged => {
                    Err("some rows have a relevance and some have none; give one in every row".into())
                }
                Some(text) => parse_relevance(&text, may_be_header)
                    .and_then(|relevance| pairs.add(&query, &document, Some(relevance))),
                None => match table.unread_marks() {
                    Some(column) => Err(format!(
                        "column {column} looks like a relevance, and would be passed over; give --relevance-column \
                         {column}, or remove it"
                    )),
                    None => pairs.add(&query, &document, None),
                },
            };
            added.map_err(|fault| table.error_at(row.line, fault))?;
        }
        if pairs.is_empty() {
            return Err(pairs.error("there are no pairs; give a query and a document in each row"));
        }
        Ok(pairs)
    }

    /// Adds a query with a document that is right for it. It fails if either is empty.
    pub fn push(&mut self, query: &str, document: &str) -> Result<()> {
        self.add(query, document, None).map_err(|fault| self.refuse_next(fault))
    }

    /// Adds a pair with its relevance. From then on, a test ranks each query against its own pairs alone.
    pub fn push_judged(&mut self, query: &str, document: &str, relevance: f32) -> Result<()> {
        self.add(query, document, Some(relevance)).map_err(|fault| self.refuse_next(fault))
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Each one's query, document and relevance, in order. The relevance is 1 where none was given.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str, f32)> {
        self.rows
            .iter()
            .map(|row| (self.queries.get(row.query), self.documents.get(row.document), row.relevance))
    }

    fn add(&mut self, query: &str, document: &str, relevance: Option<f32>) -> Result<(), String> {
        let (query, document) = (tidy(query, Side::Query)?, tidy(document, Side::Document)?);
        if let Some(relevance) = relevance.filter(|relevance| !relevance.is_finite()) {
            return Err(not_a_number(&relevance.to_string()));
        }
        let (query, document) = (self.queries.add(&query), self.documents.add(&document));
        self.rows.push(Pair { query, document, relevance: relevance.unwrap_or(1.0) });
        self.judged |= relevance.is_some();
        Ok(())
    }

    /// The pairs of the queries that `keep` takes.
    pub(super) fn select(&self, keep: impl Fn(u32) -> bool) -> Self {
        let mut part = Self { judged: self.judged, file: self.file.clone(), ..Self::new() };
        for row in self.rows.iter().filter(|row| keep(row.query)) {
            let query = part.queries.add(self.queries.get(row.query));
            let document = part.documents.add(self.documents.get(row.document));
            part.rows.push(Pair { query, document, ..*row });
        }
        part
    }

    /// An error about all of them, which names their file.
    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(self.file.as_ref().map_or(message.to_string(), |file| format!("{file}: {message}")))
    }

    fn refuse_next(&self, fault: String) -> Error {
        Error::input(format!("pair {}: {fault}", self.len() + 1))
    }
}

/// For each of so many queries, its documents in rising order, each once and with its highest relevance.
pub(super) fn by_query(rows: &[Pair], queries: usize) -> Vec<Vec<(u32, f32)>> {
    let mut lists = vec![Vec::new(); queries];
    rows.iter().for_each(|row| lists[row.query as usize].push((row.document, row.relevance)));
    for list in &mut lists {
        list.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        list.dedup_by_key(|row| row.0);
    }
    lists
}

fn schema(options: &ReadOptions) -> Schema {
    let mut schema = Schema::default()
        .required("query", options.query_column.as_deref())
        .required("document", options.document_column.as_deref())
        .bare(&[&[0, 1], &[0, 1, 2]])
        .optional(RELEVANCE[0], options.relevance_column.as_deref());
    let chosen = [&options.query_column, &options.document_column];
    for name in &RELEVANCE[1..] {
        if !chosen.into_iter().flatten().any(|chosen| chosen.eq_ignore_ascii_case(name)) {
            schema = schema.optional(name, None);
        }
    }
    schema
}

/// Whether a header could call a column of texts so. With no names to go by, it would pass for a pair.
pub(super) fn is_column_name(cell: &str) -> bool {
    const NAMES: &str = "query question title anchor document doc answer passage positive text body sentence \
                         response reply context content description abstract article";
    let name = cell.trim().trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
    NAMES.split(' ').any(|known| name.strip_suffix('s').unwrap_or(&name) == known)
}

fn parse_relevance(text: &str, may_be_header: bool) -> Result<f32, String> {
    let hint = ". If this row is a header, name its columns with --query-column, --document-column and \
                --relevance-column";
    text.trim().parse().map_err(|_| not_a_number(text) + if may_be_header { hint } else { "" })
}

fn not_a_number(text: &str) -> String {
    format!(
        "the relevance {} is not a number; give 1 for a right document and 0 for a wrong one",
        quote(text)
    )
}
