//! Parquet, through the `parquet` crate's readers and writers of single columns.
//!
//! They need no Arrow, so they build quickly, and a copy has the very schema of its original.

mod arrow;
mod categories;
mod cell;
mod column;
mod file;
mod limits;
mod metadata;
mod rows;
mod vectors;
mod writer;

pub(super) use file::ParquetFile;
pub(crate) use vectors::VectorTable;
