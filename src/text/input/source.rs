//! A file or standard input as bytes: mapped if it is uncompressed, and otherwise decompressed as it is read.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::compression::Compression;
use crate::base::error::{Error, Result};

/// Below this size, reading a file is quicker than mapping it.
const SMALL: u64 = 64 << 10;

/// How many of a source's first bytes are kept, to recognise its format.
const HEAD: usize = 8 << 10;

/// An open input.
pub(crate) struct Source {
    /// What messages call the input.
    pub name: String,
    head: Vec<u8>,
    pub body: Body,
    /// The path, if it is a regular file that is not compressed, so that a reader can seek in it.
    pub seekable: Option<PathBuf>,
}

/// A source's bytes, from the first on.
pub(crate) enum Body {
    Mapped(Mmap),
    Streamed(Box<dyn Read + Send>),
}

impl Source {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_until(path, |_| false, SMALL)
    }

    /// As [`open_streamed`](Self::open_streamed), but it reads only the first line of a pipe ahead. The writer may wait for that line's answer.
    pub fn open_for_lines(path: &Path) -> Result<Self> {
        Self::open_until(path, |head| head.contains(&b'\n'), u64::MAX)
    }

    /// As [`open`](Self::open), but never mapped. The pages of a map count as the process's memory once they have been read.
    pub fn open_streamed(path: &Path) -> Result<Self> {
        Self::open_until(path, |_| false, u64::MAX)
    }

    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub fn of_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::stream(name, Box::new(Cursor::new(bytes)), |_| false, None)
            .map_err(|cause| Error::io("read", name, cause))
    }

    /// The same bytes, read through `wrap`.
    pub fn wrapped<R: Read + Send + 'static>(self, wrap: impl FnOnce(Box<dyn Read + Send>) -> R) -> Self {
        let (name, head) = (self.name.clone(), self.head.clone());
        Self { name, head, body: Body::Streamed(Box::new(wrap(self.into_reader()))), seekable: None }
    }

    fn open_until(path: &Path, is_enough: IsEnough, mapped_from: u64) -> Result<Self> {
        let name = name_of(path);
        let opened = || {
            if path == Path::new("-") {
                return Self::stream(&name, Box::new(io::stdin()), is_enough, None);
            }
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            let seekable = metadata.is_file().then(|| path.to_owned());
            if metadata.is_file() && metadata.len() >= mapped_from {
                // SAFETY: the map is only read. As with any mapped input, cutting the file short from
                // outside while we read it ends the process. A file system that cannot map is streamed.
                if let Ok(map) = unsafe { Mmap::map(&file) }
                    && Compression::of_content(&map).is_none()
                {
                    return Ok(Self {
                        name: name.clone(),
                        head: map[..HEAD].to_vec(),
                        body: Body::Mapped(map),
                        seekable,
                    });
                }
            }
            Self::stream(&name, Box::new(file), is_enough, seekable)
        };
        opened().map_err(|cause| Error::io("read", &name, cause))
    }

    fn stream(
        name: &str,
        reader: Box<dyn Read + Send>,
        is_enough: IsEnough,
        mut seekable: Option<PathBuf>,
    ) -> io::Result<Self> {
        let (mut head, mut reader) = peek(reader, is_enough)?;
        if let Some(compression) = Compression::of_content(&head) {
            (head, reader) = peek(Box::new(compression.decompress(name, reader)?), is_enough)?;
            seekable = None;
        }
        Ok(Self { name: name.into(), head, body: Body::Streamed(reader), seekable })
    }

    /// The first few kilobytes, after decompression.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// After its mark, Parquet goes on with a Thrift structure, which tells it from a text that starts with `PAR1`.
    pub fn is_parquet(&self) -> bool {
        self.head.starts_with(b"PAR1\x15")
    }

    /// Whether the [`head`](Self::head) is all of it.
    pub fn is_short(&self) -> bool {
        self.head.len() < HEAD
    }

    /// Whether it holds nothing but white space.
    pub fn is_empty(&self) -> bool {
        self.is_short() && self.head.trim_ascii().is_empty()
    }

    /// Pass its failures to [`Error::io`].
    pub fn into_reader(self) -> Box<dyn Read + Send> {
        match self.body {
            Body::Mapped(map) => Box::new(Cursor::new(map)),
            Body::Streamed(reader) => reader,
        }
    }
}

/// What messages call the input at `path`.
pub(crate) fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

/// Whether the file's name has one of these extensions, in any letter case, perhaps before another such as `.gz`.
pub fn has_extension(path: impl AsRef<Path>, extensions: &[&str]) -> bool {
    let name = path.as_ref().file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split('.').skip(1).any(|part| extensions.contains(&part))
}

/// Whether the bytes that have come so far are enough for the source's head.
type IsEnough = fn(&[u8]) -> bool;

fn peek(
    mut reader: Box<dyn Read + Send>,
    is_enough: IsEnough,
) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut head = vec![0; HEAD];
    let mut filled = 0;
    let mut ended = false;
    while filled < HEAD && !ended && !is_enough(&head[..filled]) {
        match reader.read(&mut head[filled..]) {
            Ok(read) => (filled, ended) = (filled + read, read == 0),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    head.truncate(filled);
    let start = Cursor::new(head.clone());
    // A terminal would wait for more if it were read again after its end.
    let whole: Box<dyn Read + Send> = if ended { Box::new(start) } else { Box::new(start.chain(reader)) };
    Ok((head, whole))
}
