//! What passes from a reader of whole rows to the writer that copies some of them.

use std::io::{self, Write};

use crate::text::tokenizer::text::Text;

/// The writer that a Parquet file of vectors names, by which it is told from a table of data.
pub(crate) const VECTORS_WRITER: &str = "w2v-vectors version 1.0.0";

/// Consecutive rows of a file.
#[derive(Default)]
pub(crate) struct Chunk {
    pub texts: Vec<Text>,
    /// In a format made of lines: the rows as they stand in the file.
    pub(super) bytes: Vec<u8>,
    /// For each row in `bytes`: where its line end starts, and where it ends.
    pub(super) ends: Vec<[usize; 2]>,
}

/// A row's label and its score, unless it has none. They are written only if columns are added.
pub(crate) type Label<'a> = Option<(&'a str, f32)>;

/// `None` for a row that is left out.
pub(crate) type Kept<'a> = Option<Label<'a>>;

/// What becomes of an index that pandas has stored in Parquet as a range, which cannot say that rows are gone.
#[derive(Clone, Copy)]
pub(crate) enum IndexHandling {
    /// Every row is kept, so the range stays true.
    Unchanged,
    /// The index becomes a column, unless it has no name and only numbers the rows from 0.
    ColumnOfIds,
    /// The index becomes a column in any case, so that all files of a data set have the same columns.
    Column,
}

/// Writes rows in the format that they were read in. It must be given every chunk, in order.
pub(crate) trait RowWriter: Send {
    fn write(&mut self, chunk: &Chunk, rows: &[Kept], out: &mut dyn Write) -> io::Result<()>;

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()>;
}
