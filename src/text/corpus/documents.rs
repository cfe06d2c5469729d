//! Documents, in memory and in files.

use std::fmt;
use std::path::Path;

use hashbrown::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::separator::split_tokens;
use crate::base::error::{Error, Result};
use crate::base::flags::{ID_COLUMN, NO_IDS};
use crate::base::memory::MemoryMeter;
use crate::base::options::{SEVERAL_COLUMNS, options, setters};
use crate::text::input::decode::Decoding;
use crate::text::input::place::Place;
use crate::text::table::label::Spellings;
use crate::text::table::{Dialect, Row, Schema, Table};
use crate::text::tokenizer::text::Text;

/// A text with an id, and any number of labels.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub(crate) id: String,
    pub(crate) labels: Vec<String>,
    pub(crate) text: Text,
}

impl Document {
    /// A text that the model's tokenizer will cut. Its line breaks count as spaces.
    pub fn new(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), labels: Vec::new(), text: Text::Plain(text.into()) }
    }

    /// A text that is already cut into tokens, which are taken as they stand.
    pub fn from_tokens(id: impl Into<String>, tokens: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let text = Text::Tokens(tokens.into_iter().map(Into::into).collect());
        Self { id: id.into(), labels: Vec::new(), text }
    }

    /// Adds a label, which other documents may have too. It is kept in NFC.
    #[must_use]
    pub fn with_label(mut self, label: impl Into<String>) -> Self {
        self.labels.push(label.into().nfc().collect());
        self
    }

    /// The id under which its vector is stored.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The document's labels, in the order given.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }
}

options! {
    /// How to read a file of documents.
    ///
    /// With no header, a line is `text`, `id TAB text` or `id TAB label TAB text`. CSV and TSV with a header, and
    /// JSON Lines, have columns of those names, of which only the text is needed. Documents with no id are numbered
    /// from 1.
    pub struct DocumentFormat {
        "Reading" {
            /// The column of the texts: its name, or its number from 1 in a table with no header. The default is text.
            #[flag(joined_by = SEVERAL_COLUMNS)]
            text_column(impl Into<String>): String;
            /// The column of the ids. The default is id, or else the only one with a name such as doc_id and no value
            /// twice. Without one, documents are numbered from 1.
            id_column(impl Into<String>): String;
            /// Number the documents from 1, whatever columns there are.
            no_ids: bool = false;
            /// The column of the labels. The default is label.
            label_column(impl Into<String>): String;
            /// What stands between several labels in one cell, such as a comma. By default a cell is one label, or a
            /// JSON array of them.
            label_separator(impl Into<String>): String;
            /// Cut texts at this character, such as a comma, and take the tokens as they stand.
            token_separator: char;
        }
    }
    include { dialect: Dialect, decoding: Decoding }
}

impl DocumentFormat {
    /// The usual column names, in UTF-8.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How the table is written.
        dialect: Dialect;
        /// How bytes become text.
        decoding: Decoding;
    }

    /// Opens a file, a folder of files, or `-` for standard input. Files may be compressed.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<DocumentFile> {
        if self.no_ids && self.id_column.is_some() {
            return Err(Error::setting(format!("{ID_COLUMN} cannot be used with {}; give one", NO_IDS.on())));
        }
        let schema = Schema::new(&self.dialect)
            .seeking("id", !self.no_ids)
            .with_token_separator(self.token_separator.is_some())
            .optional("id", self.id_column.as_deref(), &[])
            .optional("label", self.label_column.as_deref(), &[])
            .required("text", self.text_column.as_deref())
            .without_header(&[&["text"], &["id", "text"], &["id", "label", "text"]])
            .with_label_separator(self.label_separator.as_deref())
            .with_empty_rows();
        let table = Table::open(path.as_ref(), self.decoding, schema)?;
        Ok(DocumentFile {
            meter: MemoryMeter::new(&table.name),
            table,
            label_separator: self.label_separator.clone().filter(|text| !text.is_empty()),
            token_separator: self.token_separator,
            labels: Spellings::default(),
            count: 0,
            reads_ids: !self.no_ids,
            has_ids: None,
            places: HashMap::new(),
            waiting: None,
        })
    }
}

/// The documents of a file, one by one. An id that comes twice is an error with both lines.
pub struct DocumentFile {
    table: Table,
    label_separator: Option<String>,
    token_separator: Option<char>,
    labels: Spellings,
    /// How many documents have been returned.
    count: u64,
    reads_ids: bool,
    /// Whether the first row had an id.
    has_ids: Option<bool>,
    /// Where each id was met.
    places: HashMap<String, Place>,
    meter: MemoryMeter,
    /// A row that waits until the blank lines above it have been returned as empty documents.
    waiting: Option<Row>,
}

impl DocumentFile {
    /// Opens a file in the default [`DocumentFormat`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        DocumentFormat::new().open(path)
    }

    /// The warnings about what has been read so far, such as that zero bytes became spaces. Training passes them on.
    pub fn warnings(&self) -> &[String] {
        self.table.warnings()
    }

    pub(crate) fn name(&self) -> &str {
        &self.table.name
    }

    /// All the documents, if they fit in memory.
    pub(crate) fn read_all(&mut self) -> Result<Vec<Document>> {
        let mut documents = Vec::new();
        while let Some(document) = self.read()? {
            self.meter.add(document.id.len()).and(self.meter.add(document.text.bytes()))?;
            documents.push(document);
        }
        Ok(documents)
    }

    fn read(&mut self) -> Result<Option<Document>> {
        let Some(mut row) = self.waiting.take().map_or_else(|| self.table.next_row(), |row| Ok(Some(row)))?
        else {
            return Ok(None);
        };
        self.count += 1;
        let id = row.take("id").filter(|_| self.reads_ids);
        // In plain text a document's number is its line's, so a blank line is an empty document.
        if id.is_none() && row.blank_lines > 0 {
            row.blank_lines -= 1;
            self.waiting = Some(row);
            return Ok(Some(Document::new(self.count.to_string(), "")));
        }
        let labels = row.take("label");
        let text = row.text("text");
        let place = row.place;
        if *self.has_ids.get_or_insert(id.is_some()) != id.is_some() {
            return Err(
                place.error("some rows have an id and some have none; give one in every row, or in none")
            );
        }
        let id = match id.map(|cell| self.table.id_in(cell)) {
            Some(Some(id)) => self.check_is_new(&id, place)?,
            Some(None) => {
                return Err(place.error(format!(
                    "the id is empty, missing or a list; give the document one, or number them all with {}",
                    NO_IDS.on()
                )));
            }
            None => self.count.to_string(),
        };
        let labels = match (labels, &self.label_separator) {
            (Some(Text::Plain(labels)), Some(separator)) => labels.split(separator).map(Into::into).collect(),
            (Some(Text::Plain(label)), None) => vec![label],
            (Some(Text::Tokens(labels)), _) => labels,
            (None, _) => Vec::new(),
        };
        let labels = labels.iter().map(|label| self.labels.unify(label)).filter(|label| !label.is_empty());
        let text = match (text, self.token_separator) {
            (Text::Plain(text), Some(separator)) => split_tokens(&text, separator).into(),
            (text, _) => text,
        };
        Ok(Some(Document { id, labels: labels.collect(), text }))
    }

    fn check_is_new(&mut self, id: &str, place: Place) -> Result<String> {
        self.meter.add(id.len() + size_of::<Place>())?;
        let Some(first) = self.places.insert(id.into(), place.clone()) else { return Ok(id.into()) };
        let file = if first.file == place.file { String::new() } else { format!(" of {}", first.file) };
        Err(place.error(format!(
            "the id {id:?} is already on {} {}{file}; give each document its own, and put what documents share in \
             the label column. To number them instead, give {}", first.unit, first.line, NO_IDS.on())))
    }
}

impl Iterator for DocumentFile {
    type Item = Result<Document>;

    fn next(&mut self) -> Option<Result<Document>> {
        self.read().transpose()
    }
}

impl fmt::Debug for DocumentFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DocumentFile").field("name", &self.name()).finish_non_exhaustive()
    }
}
