//! An open Parquet file, and its errors.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, Once, PoisonError};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::SchemaDescriptor;

use super::limits::{Oversize, check_page_header};
use crate::base::error::{Error, Result};
use crate::text::input::source::Source;

/// Only its footer has been read. Clones share the file, and threads can read different columns at once.
#[derive(Clone)]
pub(crate) struct ParquetFile {
    pub(super) name: Arc<str>,
    pub(super) reader: Arc<dyn FileReader>,
}

impl ParquetFile {
    /// The footer comes last, so a pipe or an archive is first copied to a temporary file.
    pub fn open(source: Source) -> Result<Self> {
        let name: Arc<str> = source.name.as_str().into();
        let file = match &source.seekable {
            Some(path) => File::open(path),
            None => tempfile::tempfile()
                .and_then(|mut file| io::copy(&mut source.into_reader(), &mut file).map(|_| file)),
        };
        let file = file.and_then(|file| {
            Ok(FileAt { length: file.metadata()?.len(), file: Arc::new(file.into()), position: 0 })
        });
        let file = file.map_err(|cause| Error::io("read", &name, cause))?;
        Ok(Self { reader: Arc::new(guarded(&name, || SerializedFileReader::new(file))?), name })
    }

    pub(super) fn schema(&self) -> &SchemaDescriptor {
        self.reader.metadata().file_metadata().schema_descr()
    }
}

/// Runs a call of the `parquet` crate, which reports some kinds of damage by panicking.
pub(super) fn guarded<T>(name: &str, call: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
    let outcome = catch_silently(call).unwrap_or_else(|| Err(ParquetError::General("invalid data".into())));
    outcome.map_err(|cause| match cause {
        ParquetError::External(cause) if cause.is::<Oversize>() => {
            let row = cause.downcast_ref::<Oversize>().and_then(|oversize| oversize.row);
            let row = row.map_or_else(String::new, |row| format!(", row {row}"));
            Error::limit(format!("{name}{row}: {cause}"))
        }
        ParquetError::NYI(what) => Error::input(format!(
            "{name} uses a part of Parquet that w2v does not read ({what}); save it again"
        )),
        _ => Error::input(format!(
            "{name} is a cut-off or damaged Parquet file ({cause}); fetch or write it again"
        )),
    })
}

/// Catches a panic, and keeps its message off standard error. Any other panic still reaches the hook that was there.
fn catch_silently<T>(call: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_SILENT: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_SILENT.get() {
                report(panic);
            }
        }));
    });
    let was_silent = IS_SILENT.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_SILENT.set(was_silent);
    outcome.ok()
}

/// A reader with a position of its own. Clones of a `File` share theirs.
#[derive(Clone)]
struct FileAt {
    file: Arc<Mutex<File>>,
    length: u64,
    position: u64,
}

impl Read for FileAt {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        file.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Length for FileAt {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for FileAt {
    type T = BufReader<Self>;

    /// The crate calls this at the header of each page.
    fn get_read(&self, position: u64) -> ParquetResult<Self::T> {
        let mut reader = BufReader::new(Self { position, ..self.clone() });
        check_page_header(reader.fill_buf()?)?;
        Ok(reader)
    }

    fn get_bytes(&self, position: u64, length: usize) -> ParquetResult<Bytes> {
        if length as u64 > self.length.saturating_sub(position) {
            return Err(ParquetError::EOF("a page goes on past the file's end".into()));
        }
        let mut bytes = vec![0; length];
        Self { position, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
