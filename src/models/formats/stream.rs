//! Writes the vectors of texts as they come, in any format that [`Embeddings::export`] writes to a file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

use super::export::{ExportOptions, is_stream, write_header, write_matrix, write_rows, write_words_after};
use crate::base::array::Floats;
use crate::base::error::{Error, Result, quote};
use crate::base::flags::{FORMAT, NO_IDS};
use crate::models::lookup::embeddings::{Embeddings, Metadata};
use crate::models::lookup::words::WordsBuilder;
use crate::models::storage::atomic::{is_seekable, write_atomically, write_with_late_header};
use crate::models::storage::format::Format;
use crate::text::table::VectorTable;

/// Takes the ids and the vectors of the next rows.
pub(crate) type RowSink<'a> = dyn FnMut(&[String], &[f32]) -> Result<()> + 'a;

/// A file of vectors whose number of rows is not known yet.
pub(crate) struct VectorStream<'a> {
    pub path: &'a Path,
    pub options: &'a ExportOptions,
    pub dim: usize,
    /// Whether the ids are the rows' numbers from 1.
    pub is_numbered: bool,
    /// What a `.w2v` file says about itself.
    pub metadata: Metadata,
}

impl VectorStream<'_> {
    /// Writes the rows that `produce` gives to its sink, of which there must be at least one.
    ///
    /// Most formats start with the number of rows, so their rows wait in a temporary file. NumPy's header has one length
    /// for any number, and is written over at the end. Ids stay in memory only where the format needs each to be different.
    pub fn write(self, produce: impl FnOnce(&mut RowSink) -> Result<()>) -> Result<()> {
        let Self { path, options, dim, .. } = self;
        let format = options.format;
        let failed = |cause| Error::io("write", path.display(), cause);
        if format == Format::Parquet {
            return write_atomically(path, |out| {
                let mut table = VectorTable::new("id", self.is_numbered, dim)?;
                produce(&mut |ids, values| table.write(ids, values, out).map_err(failed))
                    .map_err(io::Error::other)?;
                table.finish(out)
            });
        }
        let is_whole = matches!(format, Format::W2v | Format::FasttextBinary);
        let id_path = options.checked_words_path(path)?;
        let has_id_file = id_path.is_some();
        let mut distinct = (is_whole || !self.is_numbered && !has_id_file).then(WordsBuilder::default);
        let mut id_lines = self.temporary().map_err(failed)?;
        let write_body = |body: &mut dyn Write| {
            let mut rows = 0;
            produce(&mut |ids, values| {
                let spelled = (rows..).zip(ids).map(|(row, id)| options.spell_word(row, id, path));
                let ids = spelled.collect::<Result<Vec<Cow<str>>>>()?;
                for id in &ids {
                    rows += 1;
                    if let Some(first) = distinct.as_mut().map_or(Ok(None), |distinct| distinct.push(id))? {
                        return Err(self.repeated(id, [first + 1, rows]));
                    }
                    if has_id_file {
                        writeln!(id_lines, "{id}").map_err(failed)?;
                    }
                }
                write_rows(body, format, &ids, values, dim).map_err(failed)
            })?;
            Ok((rows, id_lines))
        };
        if format == Format::Npy && is_seekable(path) {
            return write_with_late_header(path, |out| {
                write_header(out, format, 0, dim)?;
                let (rows, id_lines) = write_body(out).map_err(io::Error::other)?;
                write_words_after(out, id_path, |out| copy(id_lines, out))?;
                let mut header = Vec::new();
                write_header(&mut header, format, rows, dim).map(|()| header)
            });
        }
        let mut body = self.temporary().map_err(failed)?;
        let (rows, id_lines) = write_body(&mut body)?;
        match distinct.filter(|_| is_whole) {
            Some(ids) => {
                let values = mapped(body).map_err(failed)?;
                Embeddings { metadata: self.metadata, ..Embeddings::from_table(ids.finish(), values, dim)? }
                    .export(path, options)
            }
            None => write_matrix(
                path,
                options,
                |out| write_header(out, format, rows, dim).and_then(|()| copy(body, out)),
                |out| copy(id_lines, out),
            ),
        }
    }

    /// A file with no name. It lies beside the output, since the folder for temporary files may be small or in memory.
    fn temporary(&self) -> io::Result<BufWriter<File>> {
        let file = match std::path::absolute(self.path)?.parent().filter(|_| !is_stream(self.path)) {
            Some(folder) => tempfile::tempfile_in(folder).or_else(|_| tempfile::tempfile()),
            None => tempfile::tempfile(),
        };
        Ok(BufWriter::with_capacity(1 << 16, file?))
    }

    fn repeated(&self, id: &str, [first, second]: [usize; 2]) -> Error {
        Error::input(format!(
            "{} was not written: the input has the id {} twice, in rows {first} and {second}, and the {} format needs \
             each once; give {} to number the rows, or use {}",
            self.path.display(),
            quote(id),
            self.options.format,
            NO_IDS.on(),
            FORMAT.to("parquet")
        ))
    }
}

fn copy(temporary: BufWriter<File>, out: &mut dyn Write) -> io::Result<()> {
    let mut file = temporary.into_inner()?;
    file.rewind()?;
    io::copy(&mut io::BufReader::with_capacity(1 << 20, file), out).map(drop)
}

fn mapped(temporary: BufWriter<File>) -> io::Result<Floats> {
    // SAFETY: the file has no name, so nothing else can change it.
    let map = unsafe { Mmap::map(&temporary.into_inner()?)? };
    let bytes = 0..map.len();
    Ok(Floats::new(Arc::new(map), bytes))
}
