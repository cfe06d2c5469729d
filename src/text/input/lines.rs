//! A text file's lines, numbered and of bounded length, for every reader that works line by line.

use std::io::BufRead;

use super::decode::{Decoding, TextReader};
use super::place::Place;
use super::source::Source;
use crate::base::error::{Error, Result};

/// The most bytes in a line, and in a table's row.
pub(crate) const MAX_LINE: usize = 64 << 20;

/// The most lines, and about the most bytes, that [`LineReader::peek_start`] reads.
const START: (usize, usize) = (1000, 1 << 20);

pub(crate) struct LineReader {
    /// The place of the line that was returned last.
    place: Place,
    text: TextReader,
    limit: (usize, fn(&Place) -> Error),
    /// Unknown until the first line end has come.
    ends_lines_with_cr: Option<bool>,
    after_cr: bool,
    put_back: Vec<String>,
}

impl LineReader {
    /// Fails if the source is clearly not text.
    pub fn open(source: Source, decoding: Decoding) -> Result<Self> {
        decoding.check_is_text(&source)?;
        let place = Place::start_of(&source.name);
        let text = decoding.prose_reader(source);
        let limit = (MAX_LINE, too_long as _);
        Ok(Self { place, text, limit, ends_lines_with_cr: None, after_cr: false, put_back: Vec::new() })
    }

    /// Makes a line of more than `bytes` the error that `refusal` gives.
    pub fn with_limit(self, bytes: usize, refusal: fn(&Place) -> Error) -> Self {
        Self { limit: (bytes, refusal), ..self }
    }

    /// The warning about what had to be repaired so far.
    pub fn warning(&self) -> Option<String> {
        self.text.warning()
    }

    /// The place of the line that was returned last.
    pub fn place(&self) -> Place {
        self.place.clone()
    }

    /// Whether a lone CR ends a line. That is known once the first line has been read.
    pub fn ends_lines_with_cr(&self) -> bool {
        self.ends_lines_with_cr == Some(true)
    }

    pub fn is_lossy(&self) -> bool {
        self.text.is_lossy()
    }

    /// The next line, without its end. In a file whose lines end in LF or CRLF, a lone CR becomes a space.
    pub fn next(&mut self) -> Result<Option<String>> {
        let line = self.put_back.pop().map_or_else(|| self.read(), |line| Ok(Some(line)))?;
        self.place.line += u64::from(line.is_some());
        Ok(line)
    }

    /// The next line that `is_wanted`.
    pub fn next_matching(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Option<String>> {
        loop {
            match self.next()? {
                Some(line) if !is_wanted(&line) => {}
                line => return Ok(line),
            }
        }
    }

    /// Undoes the last `next`.
    pub fn put_back(&mut self, line: String) {
        self.place.line -= 1;
        self.put_back.push(line);
    }

    /// The next line, without consuming it.
    pub fn peek(&mut self) -> Result<Option<&String>> {
        self.next()?.into_iter().for_each(|line| self.put_back(line));
        Ok(self.put_back.last())
    }

    /// The first lines, without consuming them.
    pub fn peek_start(&mut self) -> Result<Vec<String>> {
        let mut start = Vec::new();
        let mut bytes = 0;
        while start.len() < START.0
            && bytes < START.1
            && let Some(line) = self.next()?
        {
            bytes += line.len();
            start.push(line);
        }
        start.iter().rev().for_each(|line| self.put_back(line.clone()));
        Ok(start)
    }

    /// At least `bytes` of the text that comes next, if there is so much before the end or a fault. It is empty while
    /// lines must be taken one by one.
    pub fn ahead(&mut self, bytes: usize) -> &str {
        if !self.put_back.is_empty() || self.ends_lines_with_cr != Some(false) {
            return "";
        }
        // SAFETY: the decoder writes whole characters of UTF-8, and its text is only ever consumed up to a line's end or
        // to its own.
        unsafe { str::from_utf8_unchecked(self.text.fill_to(bytes)) }
    }

    /// Passes the first `bytes` of the text [`ahead`](Self::ahead), which are so many whole `lines`.
    pub fn pass_ahead(&mut self, bytes: usize, lines: usize) {
        assert!(bytes == 0 || self.text.buffered().0[bytes - 1] == b'\n');
        self.text.consume(bytes);
        self.place.line += lines as u64;
    }

    /// Whether all that has been read is used up, so that `next` may have to wait for a pipe's writer.
    pub fn is_drained(&self) -> bool {
        let (text, undecoded) = self.text.buffered();
        self.put_back.is_empty()
            && undecoded.is_empty()
            && (text.is_empty() || self.after_cr && text == b"\n")
    }

    fn read(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        loop {
            let text = self.text.fill_buf().map_err(|cause| Error::io("read", &self.place.file, cause))?;
            if std::mem::take(&mut self.after_cr) && text.starts_with(b"\n") {
                self.text.consume(1);
                continue;
            }
            if text.is_empty() && line.is_empty() {
                return Ok(None);
            }
            self.ends_lines_with_cr = self.ends_lines_with_cr.or_else(|| ends_lines_with_cr(text));
            let end = memchr::memchr2(
                b'\n',
                if self.ends_lines_with_cr == Some(true) { b'\r' } else { b'\n' },
                text,
            );
            let is_whole = end.is_some() || text.is_empty();
            let used = end.map_or(text.len(), |end| end + 1);
            line.extend_from_slice(&text[..end.unwrap_or(text.len())]);
            self.after_cr = end.is_some_and(|end| text[end] == b'\r');
            self.text.consume(used);
            if line.len() > self.limit.0 {
                return Err(self.limit.1(&self.place.below(1)));
            }
            if is_whole {
                return Ok(Some(cleaned(
                    String::from_utf8(line).expect("decoded text is cut between characters"),
                )));
            }
        }
    }
}

/// Whether the file that starts with `text` has the line ends of old Macs: its first line ends in a lone CR, and more
/// lines end so than in LF. It is `None` if `text` has no line end.
fn ends_lines_with_cr(text: &[u8]) -> Option<bool> {
    let is_lone_cr = |&at: &usize| text[at..].iter().take(3).find(|&&byte| byte != b'\r') != Some(&b'\n');
    let first = memchr::memchr2(b'\n', b'\r', text)?;
    let lone_crs = memchr::memchr_iter(b'\r', text).filter(is_lone_cr);
    Some(is_lone_cr(&first) && lone_crs.count() > memchr::memchr_iter(b'\n', text).count())
}

fn cleaned(mut line: String) -> String {
    // Files that were joined with `cat` bring their byte-order marks along.
    if line.starts_with('\u{feff}') {
        line.remove(0);
    }
    line.truncate(line.trim_end_matches('\r').len());
    if line.contains('\r') { line.replace('\r', " ") } else { line }
}

pub(crate) fn too_long(place: &Place) -> Error {
    Error::limit(format!(
        "{place}: a row of more than {} MiB, which is the limit; look for a quote that is never closed, or split the text",
        MAX_LINE >> 20
    ))
}
