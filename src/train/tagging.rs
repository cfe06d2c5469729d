//! Documents as a stream with a sentence for each, and their ids and labels as input rows.

use std::ops::Range;

use super::schedule::Spans;
use super::start::fill;
use crate::corpus::block::{BLOCK, Block};
use crate::corpus::reader::{lacks_spaces, unsegmented_warning};
use crate::corpus::table::Cell;
use crate::corpus::{Document, Tokenizer};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::model::tags::Tags;
use crate::model::{Words, WordsBuilder};
use crate::vocab::BREAK;
use crate::vocab::lists::Lists;

/// Documents that are to be trained on.
pub(crate) struct Documents<'a> {
    /// What messages call them.
    pub name: String,
    pub warnings: Vec<String>,
    pub all: &'a mut dyn Iterator<Item = Result<Document>>,
    pub holdout: Option<&'a [Document]>,
    pub tokenizer: Option<Tokenizer>,
}

/// A sentence for each text, an empty one too. A block may end inside one.
pub(super) fn blocks(
    mut texts: impl Iterator<Item = Result<Cell>>,
    tokenizer: Tokenizer,
) -> impl Iterator<Item = Result<Block>> {
    // The text that is under way, and how many of its bytes or tokens are done.
    let mut open: Option<(Cell, usize)> = None;
    let mut next = move || {
        let mut block = Block::default();
        while block.bytes < BLOCK / 2 {
            if open.is_none() {
                open = texts.next().transpose()?.map(|text| (text, 0));
            }
            match &mut open {
                Some((Cell::Text(text), done)) if *done < text.len() => {
                    *done += block.push_unbroken(&text[*done..], tokenizer);
                }
                Some((Cell::Tokens(tokens), done)) if *done < tokens.len() => {
                    block.push_token(&tokens[*done]);
                    *done += 1;
                }
                Some(_) => {
                    block.end_sentence();
                    open = None;
                }
                None => break,
            }
        }
        Ok(Some(block).filter(|block| !block.is_empty()))
    };
    std::iter::from_fn(move || next().transpose())
}

/// Notes the ids and labels of documents as they go by.
pub(super) struct Register {
    ids: WordsBuilder,
    labels: Option<WordsBuilder>,
    /// The numbers of each document's labels.
    labelled: Lists,
    unsegmented: bool,
}

impl Register {
    pub fn new(with_labels: bool) -> Self {
        let labels = with_labels.then(WordsBuilder::default);
        Self { ids: WordsBuilder::default(), labels, labelled: Lists::new(), unsegmented: false }
    }

    pub fn note(&mut self, document: Document) -> Result<Cell> {
        if let Some(first) = self.ids.push(&document.id)? {
            return Err(Error::input(format!(
                "documents {} and {} both have the id {:?}; give each its own, and put what they share in labels",
                first + 1,
                self.ids.len() + 1,
                document.id
            )));
        }
        let mut numbers = Vec::new();
        if let Some(labels) = &mut self.labels {
            for label in &document.labels {
                numbers.push(labels.push(label)?.unwrap_or(labels.len() - 1) as u32);
            }
        }
        numbers.sort_unstable();
        numbers.dedup();
        self.labelled.push(numbers);
        self.unsegmented |= matches!(&document.text, Cell::Text(text) if lacks_spaces(text.as_bytes()));
        Ok(document.text)
    }

    pub fn warning(&self, name: &str) -> Option<String> {
        self.unsegmented.then(|| unsegmented_warning(name))
    }

    /// `stream` has the documents that were noted, and their rows start at `first_row`.
    pub fn finish(self, stream: &[u32], first_row: usize) -> Result<Tagging> {
        let (ids, labels) = (self.ids.finish(), self.labels.map(WordsBuilder::finish));
        let documents = first_row..first_row + ids.len();
        let label_rows = documents.end..documents.end + labels.as_ref().map_or(0, Words::len);
        if labels.is_some() && label_rows.is_empty() {
            return Err(Error::input(
                "--train-labels is given, and no document has a label; give rows of id TAB label TAB text, or name the column with --label-column",
            ));
        }
        if label_rows.end >= u32::MAX as usize {
            return Err(Error::limit(format!(
                "words, n-grams, documents and labels are past the limit of {} together; train on a part, and infer the rest",
                u32::MAX - 1
            )));
        }
        let (mut rows, mut spans, mut empty, mut start) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (number, text) in sentences(stream).enumerate() {
            let first = rows.len();
            rows.push((first_row + number) as u32);
            rows.extend(self.labelled.get(number as u32).iter().map(|label| label + label_rows.start as u32));
            spans.extend(Spans::cut(start..start + text.len(), first..rows.len()));
            empty.extend(text.is_empty().then_some(number));
            start += text.len() + 1;
        }
        Ok(Tagging { ids, labels, documents, label_rows, rows, spans: Spans::Tagged(spans), empty })
    }
}

/// The sentences of a stream that ends with a break, the empty ones among them.
pub(super) fn sentences(stream: &[u32]) -> impl Iterator<Item = &[u32]> {
    stream.split_inclusive(|&id| id == BREAK).map(|sentence| &sentence[..sentence.len() - 1])
}

/// Which input rows are whose, and which aggregates they join.
pub(super) struct Tagging {
    pub ids: Words,
    pub labels: Option<Words>,
    pub documents: Range<usize>,
    pub label_rows: Range<usize>,
    /// Each document's row, followed by its labels'.
    pub rows: Vec<u32>,
    pub spans: Spans,
    /// The documents that have no word of the vocabulary.
    empty: Vec<usize>,
}

impl Tagging {
    pub fn warning(&self) -> Option<String> {
        wordless_warning(
            self.empty.iter().map(|&number| self.ids.get(number)),
            self.empty.len(),
            self.ids.len(),
        )
    }

    /// Sets the rows of empty documents to zero, or all rows to a checkpoint's.
    pub fn start(&self, input: &mut Matrix, resumed: Option<&Tags>) {
        self.empty.iter().for_each(|number| input.row_mut(self.documents.start + number).fill(0.0));
        if let Some(Tags { documents, labels, .. }) = resumed {
            fill(input, self.documents.start, documents.vectors());
            labels.iter().for_each(|labels| fill(input, self.label_rows.start, labels.vectors()));
        }
    }
}

/// The warning for `count` documents that have no known word, with the first of their `ids`.
pub fn wordless_warning<'a>(ids: impl Iterator<Item = &'a str>, count: usize, of: usize) -> Option<String> {
    let first: Vec<_> = ids.take(5).map(|id| format!("{id:?}")).collect();
    let more = if count > first.len() { ", …" } else { "" };
    (count > 0).then(|| {
        format!(
            "{count} of {of} documents had no known word, and got a vector of zeros: {}{more}",
            first.join(", ")
        )
    })
}
