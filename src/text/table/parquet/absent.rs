//! What stands in for Parquet in a build without it.

use std::io::{self, Write};

use super::preview::Preview;
use super::row::RowSource;
use super::schema::Schema;
use super::writer::{IndexHandling, RowWriter};
use crate::base::error::{Error, Result};
use crate::text::input::decode::Decoding;
use crate::text::input::source::Source;

pub(super) enum ParquetFile {}

impl ParquetFile {
    pub fn open(source: Source) -> Result<Self> {
        Err(Error::input(format!(
            "{} is a Parquet table, and this build of w2v reads none; build it with the feature `parquet`",
            source.name
        )))
    }

    pub fn rows(&self, _: Decoding, _: &Schema) -> Result<(Box<dyn RowSource>, Preview)> {
        match *self {}
    }

    pub fn has_range_of_ids(&self) -> bool {
        match *self {}
    }

    pub fn writer(&self, _: &[String], _: IndexHandling) -> Result<Box<dyn RowWriter>> {
        match *self {}
    }
}

pub(crate) enum VectorTable {}

impl VectorTable {
    pub fn new(_: &str, _: bool, _: usize) -> io::Result<Self> {
        Err(io::Error::other("this build of w2v writes no Parquet; build it with the feature `parquet`"))
    }

    pub fn write(&mut self, _: &[impl AsRef<str>], _: &[f32], _: &mut dyn Write) -> io::Result<()> {
        match *self {}
    }

    pub fn finish(self, _: &mut dyn Write) -> io::Result<()> {
        match self {}
    }
}
