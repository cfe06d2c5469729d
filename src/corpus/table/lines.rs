//! A table's lines, numbered, of bounded length, and able to be put back.

use std::fmt::Display;
use std::io::BufRead;

use super::MAX_ROW;
use crate::corpus::decode::Decoding;
use crate::corpus::decode::TextReader;
use crate::corpus::source::Source;
use crate::error::{Error, Result};

pub(crate) struct LineReader {
    pub name: String,
    /// The number of the line that was handed out last.
    pub number: u64,
    text: TextReader,
    after_cr: bool,
    put_back: Vec<String>,
}

impl LineReader {
    pub fn new(source: Source, decoding: Decoding) -> Self {
        Self {
            name: source.name.clone(),
            number: 0,
            text: decoding.reader(source),
            after_cr: false,
            put_back: Vec::new(),
        }
    }

    /// The next line, without its LF, CRLF or CR.
    pub fn next(&mut self) -> Result<Option<String>> {
        self.number += 1;
        if let Some(line) = self.put_back.pop() {
            return Ok(Some(line));
        }
        let mut line = Vec::new();
        loop {
            let text = self.text.fill_buf().map_err(|cause| Error::io("read", &self.name, cause))?;
            if std::mem::take(&mut self.after_cr) && text.starts_with(b"\n") {
                self.text.consume(1);
                continue;
            }
            if text.is_empty() && line.is_empty() {
                self.number -= 1;
                return Ok(None);
            }
            let end = memchr::memchr2(b'\n', b'\r', text);
            let ended = end.is_some() || text.is_empty();
            line.extend_from_slice(&text[..end.unwrap_or(text.len())]);
            self.after_cr = end.is_some_and(|end| text[end] == b'\r');
            let used = end.map_or(text.len(), |end| end + 1);
            self.text.consume(used);
            if line.len() > MAX_ROW {
                return Err(self.too_long(self.number));
            }
            if ended {
                // Files that were joined with `cat` bring their byte-order marks along.
                if line.starts_with("\u{feff}".as_bytes()) {
                    line.drain(..3);
                }
                return Ok(Some(String::from_utf8(line).expect("decoded text is cut between characters")));
            }
        }
    }

    /// Whether all that has been read is used up, so that `next` may have to wait for a pipe's writer.
    pub fn is_drained(&self) -> bool {
        let (text, undecoded) = self.text.buffered();
        self.put_back.is_empty()
            && undecoded.is_empty()
            && (text.is_empty() || self.after_cr && text == b"\n")
    }

    /// Undoes the last `next`.
    pub fn put_back(&mut self, line: String) {
        self.number -= 1;
        self.put_back.push(line);
    }

    /// A fault in the line that was handed out last.
    pub fn error(&self, message: impl Display) -> Error {
        self.error_at(self.number, message)
    }

    pub fn error_at(&self, line: u64, message: impl Display) -> Error {
        Error::input(format!("{}, line {line}: {message}", self.name))
    }

    pub fn too_long(&self, line: u64) -> Error {
        Error::limit(format!(
            "{}, line {line}: a row of more than {} MiB, which is the limit; look for a quote that is never closed, or split the text",
            self.name,
            MAX_ROW >> 20
        ))
    }
}
