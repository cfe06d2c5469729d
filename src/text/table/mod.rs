//! The one reader of tables: text with separators, JSON Lines, Parquet, fastText's lines and data frames. Files are
//! told apart by their content.
//!
//! A caller describes the columns that it wants in a [`Schema`], and takes rows from a [`Table`]. A new file format
//! implements [`RowSource`], and gets a branch in `open.rs`. [`copy`] writes chosen rows out again.

pub(crate) mod blocks;
pub(crate) mod cells;
#[cfg_attr(not(feature = "networks"), allow(dead_code))]
pub(crate) mod content;
#[cfg(feature = "networks")]
pub(crate) mod copy;
mod delimited;
pub(crate) mod dialect;
pub(crate) mod fasttext;
#[cfg(feature = "python")]
pub(crate) mod frame;
mod header;
pub(crate) mod id;
mod json_lines;
pub(crate) mod label;
mod open;
#[cfg_attr(not(feature = "parquet"), path = "parquet/absent.rs")]
mod parquet;
mod preview;
mod row;
mod schema;
#[cfg(test)]
mod tests;
pub(crate) mod token_list;
pub(crate) mod unread;
#[cfg_attr(not(feature = "networks"), allow(dead_code))]
mod writer;

use std::path::{Path, PathBuf};

use self::blocks::RowReader;
#[cfg_attr(not(feature = "cli"), allow(unused_imports))]
pub use self::dialect::{Dialect, Separator};
use self::id::IdRule;
use self::open::open_source;
pub(crate) use self::parquet::VectorTable;
pub(crate) use self::preview::Preview;
use self::row::RowSource;
#[cfg_attr(not(feature = "cli"), allow(unused_imports))]
pub(crate) use self::row::{CellView, Roles, Row, RowView};
pub(crate) use self::schema::{RowKind, Schema};
pub(crate) use self::writer::VECTORS_WRITER;
use super::input::decode::Decoding;
use super::input::folder::files_in;
use super::input::place::Place;
use super::input::source::{Source, name_of};
use super::tokenizer::text::Text;
use crate::base::error::Result;

/// The rows of a file, or of several files one after the other. Each file has its own format and header.
pub(crate) struct Table {
    /// What messages call the file or the folder.
    pub name: String,
    pub has_several_files: bool,
    schema: Schema,
    decoding: Decoding,
    waiting: std::vec::IntoIter<PathBuf>,
    source: Option<Box<dyn RowSource>>,
    /// The start of the file that is being read.
    pub preview: Preview,
    /// The rule for that file's ids, once it is needed.
    ids: Option<IdRule>,
    warnings: Vec<String>,
}

impl Table {
    /// Opens a file, a folder, or `-` for standard input, and checks the first file's columns.
    pub fn open(path: &Path, decoding: Decoding, schema: Schema) -> Result<Self> {
        let mut table = Self { name: name_of(path), ..Self::of_files(files_in(path)?, decoding, schema) };
        table.open_next_file().map(|_| table)
    }

    /// Opens nothing until the first row is asked for.
    pub fn of_files(files: Vec<PathBuf>, decoding: Decoding, schema: Schema) -> Self {
        let name = name_of(&files[0]);
        let has_several_files = files.len() > 1;
        let waiting = files.into_iter();
        let preview = Preview::empty(Place::start_of(&name));
        Self {
            name,
            has_several_files,
            schema,
            decoding,
            waiting,
            source: None,
            preview,
            ids: None,
            warnings: Vec::new(),
        }
    }

    /// A file that is already open.
    pub fn of_source(source: Source, decoding: Decoding, schema: Schema) -> Result<Self> {
        schema.check()?;
        let (rows, preview) = open_source(source, decoding, &schema)?;
        Ok(Self::of_rows(rows, preview))
    }

    /// A data frame, with the cells of the columns that it chose.
    #[cfg(feature = "python")]
    pub fn of_frame(
        frame: frame::Frame,
        chunks: impl Iterator<Item = frame::FrameChunk> + Send + 'static,
    ) -> Self {
        Self::of_rows(frame.rows(chunks), frame.0)
    }

    fn of_rows(rows: Box<dyn RowSource>, mut preview: Preview) -> Self {
        Self {
            name: preview.top.file.to_string(),
            has_several_files: false,
            schema: Schema::default(),
            decoding: Decoding::default(),
            waiting: Default::default(),
            source: Some(rows),
            warnings: std::mem::take(&mut preview.warnings),
            preview,
            ids: None,
        }
    }

    /// Reads the remaining rows of the open file, on all threads. It is much quicker than [`next_row`](Self::next_row).
    pub fn read_file(&mut self, reader: &mut impl RowReader) -> Result<()> {
        self.source.as_deref_mut().map_or(Ok(()), |source| blocks::read_rows(source, reader))
    }

    pub fn next_row(&mut self) -> Result<Option<Row>> {
        loop {
            if let Some(row) = self.source.as_mut().map_or(Ok(None), |source| source.next_row())? {
                return Ok(Some(row));
            }
            if !self.open_next_file()? {
                return Ok(None);
            }
        }
    }

    /// The id in a cell of the column `id`, unless it is missing or a list.
    pub fn id_in(&mut self, cell: Text) -> Option<String> {
        let Text::Plain(cell) = cell else { return None };
        let rule = self.ids.get_or_insert_with(|| self.preview.id_rule(&["id"]));
        rule.read(cell.trim(), &|_| false).map(Into::into)
    }

    /// The warnings about the files so far, such as that a row was taken for a header.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Returns false after the last file.
    pub fn open_next_file(&mut self) -> Result<bool> {
        self.schema.check()?;
        self.warnings.extend(self.source.take().and_then(|source| source.warning()));
        let Some(path) = self.waiting.next() else { return Ok(false) };
        let source = Source::open_streamed(&path)?;
        // Spark and Hadoop write an empty file for each partition that has no rows.
        if !(self.has_several_files && source.is_empty()) {
            let (source, preview) = open_source(source, self.decoding, &self.schema)?;
            self.source = Some(source);
            self.preview = preview;
            self.ids = None;
            // The files of a folder are usually alike, so one file's warnings are enough.
            if self.warnings.is_empty() {
                self.warnings = std::mem::take(&mut self.preview.warnings);
            }
        }
        Ok(true)
    }
}
