//! A text file's lines as its own bytes, beside the decoded and cleaned lines that a `LineReader` gives.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::decode::Decoding;
use super::source::Source;

/// How many bytes are read from the source at a time.
const STEP: u64 = 64 << 10;

/// Follows a source's reader, line by line. It holds only the bytes between the two.
pub(crate) struct RawLines {
    window: SharedWindow,
    pub encoding: &'static Encoding,
    /// The byte-order mark, which is no part of the first line.
    pub mark: Vec<u8>,
    /// How many lines have been taken.
    pub taken: u64,
    line_feed: Vec<u8>,
    carriage_return: Vec<u8>,
}

#[derive(Clone)]
struct SharedWindow(Arc<Mutex<ByteWindow>>);

struct ByteWindow {
    source: Box<dyn Read + Send>,
    bytes: Vec<u8>,
    /// How far in `bytes` the source's reader has come.
    read: usize,
    /// Where in `bytes` the next raw line starts.
    line_start: usize,
}

impl RawLines {
    /// Starts to keep the raw lines of `source`, and gives the source back to be decoded as usual.
    pub fn follow(source: Source, decoding: Decoding) -> (Self, Source) {
        let (encoding, mark) = decoding.encoding_of(source.head());
        let window =
            ByteWindow { source: Box::new(io::empty()), bytes: Vec::new(), read: 0, line_start: mark };
        let lines = Self {
            window: SharedWindow(Arc::new(window.into())),
            encoding,
            mark: source.head()[..mark].into(),
            taken: 0,
            line_feed: encode(encoding, "\n").unwrap_or_default(),
            carriage_return: encode(encoding, "\r").unwrap_or_default(),
        };
        let source = source.wrapped(|reader| {
            lines.window.lock().source = reader;
            lines.window.clone()
        });
        (lines, source)
    }

    /// Appends the next line to `out`, and returns the length of its end. The source's reader must have read that line.
    pub fn take(&mut self, ends_with_cr: bool, out: &mut Vec<u8>) -> io::Result<usize> {
        let lf = &*self.line_feed;
        let cr = &*self.carriage_return;
        let mut window = self.window.lock();
        // In UTF-16 a character takes two bytes, and only those at even places count.
        let unit = lf.len();
        let mut searched = 0;
        let length = loop {
            let rest = &window.bytes[window.line_start..];
            let ends_line =
                |at: &usize| rest[*at..].starts_with(lf) || ends_with_cr && rest[*at..].starts_with(cr);
            let candidates = memchr::memchr2_iter(b'\n', b'\r', &rest[searched..]);
            let end = candidates.map(|at| (searched + at) / unit * unit).find(ends_line);
            match end {
                Some(end) if rest[end..].starts_with(lf) => break end + unit,
                Some(end) if rest[end + unit..].starts_with(lf) => break end + 2 * unit,
                Some(end) if rest.len() >= end + 2 * unit => break end + unit,
                _ => searched = end.unwrap_or(rest.len() / unit * unit),
            }
            if !window.fill()? {
                break window.bytes.len() - window.line_start;
            }
        };
        let line = &window.bytes[window.line_start..][..length];
        out.extend_from_slice(line);
        let mut text = line.strip_suffix(lf).unwrap_or(line);
        while let Some(shorter) = text.strip_suffix(cr) {
            text = shorter;
        }
        let end = length - text.len();
        window.line_start += length;
        self.taken += 1;
        Ok(end)
    }
}

impl SharedWindow {
    fn lock(&self) -> MutexGuard<'_, ByteWindow> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ByteWindow {
    /// Drops what both readers have passed, and reads on. Returns false at the source's end.
    fn fill(&mut self) -> io::Result<bool> {
        let passed = self.read.min(self.line_start);
        self.bytes.drain(..passed);
        (self.read, self.line_start) = (self.read - passed, self.line_start - passed);
        let count = self.source.by_ref().take(STEP).read_to_end(&mut self.bytes)?;
        if (count as u64) < STEP {
            // A terminal would wait for more if it were read again after its end.
            self.source = Box::new(io::empty());
        }
        Ok(count > 0)
    }
}

impl Read for SharedWindow {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut window = self.lock();
        if window.read == window.bytes.len() {
            window.fill()?;
        }
        let count = (&window.bytes[window.read..]).read(buffer)?;
        window.read += count;
        Ok(count)
    }
}

/// The bytes of `text`, unless the encoding lacks one of its characters.
pub(crate) fn encode(encoding: &'static Encoding, text: &str) -> Option<Vec<u8>> {
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(text.encode_utf16().flat_map(bytes).collect());
    }
    let (bytes, _, has_replaced) = encoding.encode(text);
    (!has_replaced).then(|| bytes.into())
}
