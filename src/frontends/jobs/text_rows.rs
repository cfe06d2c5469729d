//! Reads the texts that are to be embedded: one for each line of plain text, or for each row of a table.

use std::path::PathBuf;

use crate::base::error::{Error, Result};
use crate::base::flags::{ID_COLUMN, NO_IDS, PLAIN_TEXT, TEXT_COLUMN};
use crate::base::options::{SEVERAL_COLUMNS, options};
use crate::text::input::folder::files_in;
use crate::text::input::lines::LineReader;
use crate::text::input::place::Place;
use crate::text::input::source::Source;
use crate::text::table::content::{is_table, or_plain_text};
use crate::text::table::{Schema, Table};
use crate::text::tokenizer::text::Text;
use crate::text::{Decoding, Dialect, Document};

options! {
    pub(crate) struct TextColumns {
        "Reading" {
            /// The column of the texts: its name, or its number from 1 in a table with no header. The default is text.
            #[flag(joined_by = SEVERAL_COLUMNS)]
            text_column: String;
            /// The column of the ids. The default is id, or else the only one with a name such as doc_id. Without one,
            /// rows are numbered from 1.
            id_column: String;
            /// Number the rows from 1, whatever columns there are.
            no_ids: bool = false;
            /// Take each line for a text, even where the file looks like a table.
            plain_text: bool = false;
        }
    }
    include { dialect: Dialect, decoding: Decoding }
}

/// The rows of some files. Ids may repeat, and nothing is kept of a row that has been read.
pub(crate) struct TextRows<'a> {
    columns: &'a TextColumns,
    waiting: std::vec::IntoIter<PathBuf>,
    file: Option<RowFile>,
    count: u64,
    /// Whether the first row had an id.
    pub has_ids: Option<bool>,
    /// The warnings about the files that have been read to their end.
    pub warnings: Vec<String>,
}

enum RowFile {
    Lines(Box<LineReader>),
    Table(Box<Table>),
}

impl TextColumns {
    /// Each input is a file, a folder of files, or `-`.
    pub fn open(&self, inputs: &[PathBuf]) -> Result<TextRows<'_>> {
        if self.no_ids && self.id_column.is_some() {
            return Err(Error::setting(format!("{ID_COLUMN} cannot be used with {}; give one", NO_IDS.on())));
        }
        if self.plain_text && self.names_a_column() {
            return Err(Error::setting(format!(
                "{} reads no columns; leave it out, or leave out {TEXT_COLUMN} and {ID_COLUMN}",
                PLAIN_TEXT.on()
            )));
        }
        let files = inputs.iter().map(|input| files_in(input)).collect::<Result<Vec<_>>>()?;
        let waiting = files.concat().into_iter();
        Ok(TextRows { columns: self, waiting, file: None, count: 0, has_ids: None, warnings: Vec::new() })
    }

    fn names_a_column(&self) -> bool {
        self.text_column.is_some() || self.id_column.is_some()
    }

    fn read(&self, source: Source) -> Result<RowFile> {
        let is_told = self.names_a_column() || source.is_parquet();
        let has_tabs = || {
            let lines = self.decoding.first_lines(&source);
            lines.iter().filter(|line| line.trim_start().contains('\t')).count() * 2 > lines.len()
        };
        if !is_told
            && (self.plain_text || !has_tabs() && !is_table(&source, self.decoding, &self.dialect, &[])?)
        {
            return Ok(RowFile::Lines(LineReader::open(source, self.decoding)?.into()));
        }
        let schema = Schema::new(&self.dialect)
            .seeking("id", !self.no_ids)
            .optional("id", self.id_column.as_deref(), &[])
            .required("text", self.text_column.as_deref())
            .without_header(&[&["id", "text"], &["id", "label", "text"]])
            .with_blank_lines();
        let table = Table::of_source(source, self.decoding, schema);
        Ok(RowFile::Table(
            table.map_err(|cause| if is_told { cause } else { cause.with_note(or_plain_text()) })?.into(),
        ))
    }
}

impl TextRows<'_> {
    /// The next text, with its id or else its number.
    pub fn next_row(&mut self) -> Result<Option<Document>> {
        loop {
            match &mut self.file {
                Some(RowFile::Lines(lines)) => match lines.next()? {
                    Some(line) => {
                        let place = lines.place();
                        return self.document(None, line.into(), &place).map(Some);
                    }
                    None => self.warnings.extend(lines.warning()),
                },
                Some(RowFile::Table(table)) => match table.next_row()? {
                    Some(mut row) => {
                        let id = row.take("id").filter(|_| !self.columns.no_ids);
                        let id = id.map(|cell| table.id_in(cell).unwrap_or_default());
                        return self.document(id, row.text("text"), &row.place).map(Some);
                    }
                    None => self.warnings.extend_from_slice(table.warnings()),
                },
                None => {}
            }
            self.file = None;
            let Some(path) = self.waiting.next() else { return Ok(None) };
            let source = Source::open_streamed(&path)?;
            // Spark and Hadoop write an empty file for each partition that has no rows.
            self.file = (!source.head().is_empty()).then(|| self.columns.read(source)).transpose()?;
        }
    }

    fn document(&mut self, id: Option<String>, text: Text, place: &Place) -> Result<Document> {
        self.count += 1;
        if *self.has_ids.get_or_insert(id.is_some()) != id.is_some() || id.as_deref() == Some("") {
            return Err(place.error(format!(
                "some rows have an id and some have none; give one in every row, or number them all with {}",
                NO_IDS.on()
            )));
        }
        Ok(Document { id: id.unwrap_or_else(|| self.count.to_string()), labels: Vec::new(), text })
    }
}
