//! What passes from a reader of whole rows to the writer that copies some of them.

use std::io::{self, Write};

use crate::corpus::text::Text;

/// Consecutive rows of a file.
#[derive(Default)]
pub(crate) struct Chunk {
    pub texts: Vec<Text>,
    /// In a format made of lines: the rows as they stand in the file.
    pub(super) bytes: Vec<u8>,
    /// For each row in `bytes`: where its line end starts, and where it ends.
    pub(super) ends: Vec<[usize; 2]>,
}

/// For a row that is kept, its label and its score. They are written only if columns are added.
pub(crate) type Kept<'a> = Option<(&'a str, f32)>;

/// Writes rows in the format that they were read in. It must be given every chunk, in order.
pub(crate) trait RowWriter: Send {
    fn write(&mut self, chunk: &Chunk, rows: &[Kept], out: &mut dyn Write) -> io::Result<()>;

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()>;
}
