//! The one reader of tables: CSV, TSV, JSON Lines, Parquet and fastText's lines, told apart by their content.
//!
//! A caller describes the columns that it wants in a [`Schema`], and takes rows from a [`Table`]. A new file format
//! implements [`RowSource`], and gets a branch in `open.rs`. [`copy`] writes chosen rows out again.

pub(crate) mod cells;
#[cfg(feature = "networks")]
pub(crate) mod copy;
mod delimited;
pub(crate) mod fasttext;
mod header;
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

#[cfg(feature = "networks")]
pub(crate) use self::header::looks_like_table;
use self::open::open_source;
pub(crate) use self::row::Row;
use self::row::RowSource;
pub(crate) use self::schema::Schema;
use super::input::decode::Decoding;
use super::input::folder::files_in;
use super::input::source::{Source, name_of};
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
        Self { name, has_several_files, schema, decoding, waiting, source: None, warnings: Vec::new() }
    }

    /// A file that is already open.
    pub fn of_source(source: Source, decoding: Decoding, schema: Schema) -> Result<Self> {
        let name = source.name.clone();
        let waiting = Default::default();
        let (source, warnings) = open_source(source, decoding, &schema)?;
        Ok(Self { name, has_several_files: false, schema, decoding, waiting, source: Some(source), warnings })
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

    /// The warnings about the files so far, such as that a row was taken for a header.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Returns false after the last file.
    fn open_next_file(&mut self) -> Result<bool> {
        self.schema.check()?;
        self.warnings.extend(self.source.take().and_then(|source| source.warning()));
        let Some(path) = self.waiting.next() else { return Ok(false) };
        let source = Source::open_streamed(&path)?;
        // Spark and Hadoop write an empty file for each partition that has no rows.
        if !(self.has_several_files && source.is_empty()) {
            let (source, warnings) = open_source(source, self.decoding, &self.schema)?;
            self.source = Some(source);
            // The files of a folder are usually alike, so one file's warnings are enough.
            if self.warnings.is_empty() {
                self.warnings = warnings;
            }
        }
        Ok(true)
    }
}
