//! Documents as a stream with a sentence for each, and their ids and labels as input rows.

use std::ops::Range;

use crate::base::error::{Error, Result, quote_some};
use crate::base::flags::{LABEL_COLUMN, TRAIN_LABELS};
use crate::base::matrix::Matrix;
use crate::engines::aggregate::{Job, draws};
use crate::models::{DocumentVectors, Words, WordsBuilder};
use crate::text::corpus::reader::unsegmented_warning;
use crate::text::tokenizer::segmenter::lacks_spaces;
use crate::text::tokenizer::text::Text;
use crate::text::vocab::BREAK;
use crate::text::vocab::lists::Lists;
use crate::text::{Document, Tokenizer};
use crate::train::run::schedule::{Spans, epoch_seed};
use crate::train::setup::settings::Settings;

/// The ids and labels of the documents that have been read.
pub(crate) struct DocumentList {
    ids: WordsBuilder,
    labels: Option<WordsBuilder>,
    /// The numbers of each document's labels.
    labelled: Lists,
    unsegmented: bool,
}

impl DocumentList {
    pub fn new(with_labels: bool) -> Self {
        let labels = with_labels.then(WordsBuilder::default);
        Self { ids: WordsBuilder::default(), labels, labelled: Lists::new(), unsegmented: false }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Keeps the id and the labels, and gives the text back.
    pub fn push(&mut self, document: Document) -> Result<Text> {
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
        self.unsegmented |= matches!(&document.text, Text::Plain(text) if lacks_spaces(text.as_bytes()));
        Ok(document.text)
    }

    pub fn warning(&self, name: &str, tokenizer: Tokenizer) -> Option<String> {
        unsegmented_warning(name, tokenizer).filter(|_| self.unsegmented)
    }

    /// `stream` has the documents of the list, and their rows start at `first_row`.
    pub fn index(self, stream: &[u32], first_row: usize) -> Result<(DocumentIndex, Spans)> {
        let ids = self.ids.finish();
        let labels = self.labels.map(WordsBuilder::finish);
        let documents = first_row..first_row + ids.len();
        let label_rows = documents.end..documents.end + labels.as_ref().map_or(0, Words::len);
        if labels.is_some() && label_rows.is_empty() {
            return Err(Error::input(format!(
                "{TRAIN_LABELS} is given, and no document has a label; give rows of id TAB label TAB text, or name \
                 the column with {LABEL_COLUMN}"
            )));
        }
        if label_rows.end >= u32::MAX as usize {
            return Err(Error::limit(format!(
                "words, n-grams, documents and labels are past the limit of {} together; train on a part, and infer the rest",
                u32::MAX - 1
            )));
        }
        let mut rows = Vec::new();
        let mut spans = Vec::new();
        let mut empty = Vec::new();
        let mut start = 0;
        for (number, text) in sentences(stream).enumerate() {
            let first = rows.len();
            rows.push((first_row + number) as u32);
            rows.extend(self.labelled.get(number as u32).iter().map(|label| label + label_rows.start as u32));
            spans.extend(Spans::cut(start..start + text.len(), first..rows.len()));
            empty.extend(text.is_empty().then_some(number));
            start += text.len() + 1;
        }
        Ok((
            DocumentIndex { ids, labels, document_rows: documents, label_rows, tags: rows, empty },
            Spans::Tagged(spans),
        ))
    }
}

/// The sentences of a stream that ends with a break, the empty ones among them.
pub(crate) fn sentences(stream: &[u32]) -> impl Iterator<Item = &[u32]> {
    stream.split_inclusive(|&id| id == BREAK).map(|sentence| &sentence[..sentence.len() - 1])
}

/// Which input row each document and each label has.
pub(crate) struct DocumentIndex {
    pub ids: Words,
    pub labels: Option<Words>,
    pub document_rows: Range<usize>,
    pub label_rows: Range<usize>,
    /// Each document's row, followed by its labels'.
    pub tags: Vec<u32>,
    /// The documents that have no word of the vocabulary.
    empty: Vec<usize>,
}

impl DocumentIndex {
    pub fn warning(&self) -> Option<String> {
        wordless_warning(
            self.empty.iter().map(|&number| self.ids.get(number)),
            self.empty.len(),
            self.ids.len(),
        )
    }

    /// The rows and the words of the documents that subsampling left next to nothing of, over all epochs together.
    pub fn untrained<'a>(
        &self,
        job: &Job,
        stream: &'a [u32],
        settings: &Settings,
    ) -> Vec<(usize, &'a [u32])> {
        const FEWEST_STEPS: usize = 3;
        let mut end = 0;
        let is_untrained = |(_, words): &(usize, &[u32])| {
            let positions = end..end + words.len();
            end = positions.end + 1;
            let seeds = (0..settings.epochs as usize).map(|epoch| epoch_seed(settings, epoch));
            let kept =
                seeds.flat_map(|seed| positions.clone().filter(move |&at| draws::is_kept(job, seed, at)));
            let steps = FEWEST_STEPS.min(words.len() * settings.epochs as usize);
            kept.take(steps).count() < steps
        };
        self.document_rows.clone().zip(sentences(stream)).filter(is_untrained).collect()
    }

    /// Sets the rows of empty documents to zero, or all rows to a checkpoint's.
    pub fn start(&self, input: &mut Matrix, resumed: Option<&DocumentVectors>) {
        self.empty.iter().for_each(|number| input.row_mut(self.document_rows.start + number).fill(0.0));
        if let Some(DocumentVectors { documents, labels, .. }) = resumed {
            input.fill(self.document_rows.start, documents.vectors());
            labels.iter().for_each(|labels| input.fill(self.label_rows.start, labels.vectors()));
        }
    }
}

/// The warning for `count` documents that have no known word, with the first of their `ids`.
pub(crate) fn wordless_warning<'a>(
    ids: impl Iterator<Item = &'a str>,
    count: usize,
    of: usize,
) -> Option<String> {
    let first = quote_some(ids, count);
    (count > 0)
        .then(|| format!("{count} of {of} documents had no known word, and got a vector of zeros: {first}"))
}
