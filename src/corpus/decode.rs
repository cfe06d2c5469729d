//! Bytes to UTF-8 text.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::source::Source;
use crate::error::{Error, Result};
use crate::options::{Options, Spec, Value};

/// How the bytes of a text file become characters. The default is UTF-8, or what a byte-order mark says,
/// with an error for bytes that do not decode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoding {
    encoding: &'static Encoding,
    lossy: bool,
}

impl Default for Decoding {
    fn default() -> Self {
        Self { encoding: UTF_8, lossy: false }
    }
}

impl Decoding {
    /// The encoding with this WHATWG label, such as `latin1`, `windows-1251`, `shift_jis` or `utf-16le`.
    /// A byte-order mark still takes precedence.
    pub fn from_label(label: &str) -> Result<Self> {
        let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        // Python spells some with a hyphen more: `latin-1`.
        let encoding = find(label).or_else(|| find(&label.replace('-', ""))).ok_or_else(|| {
            Error::setting(format!(
                "{label:?} is no encoding; use a label such as utf-8, latin1, windows-1251, shift_jis or utf-16le"
            ))
        })?;
        Ok(Self { encoding, lossy: false })
    }

    /// Replaces bytes that do not decode with U+FFFD, where otherwise they are an error.
    #[must_use]
    pub fn lossy(self, lossy: bool) -> Self {
        Self { lossy, ..self }
    }

    /// Whether a source that starts with `head` can be used as it is, once checked to be UTF-8.
    pub(crate) fn is_strict_utf8(self, head: &[u8]) -> bool {
        self == Self::default() && Encoding::for_bom(head).is_none()
    }

    /// A word of a vector file, and whether bytes in it had to be replaced against the user's wish.
    pub(crate) fn word(self, bytes: &[u8]) -> (std::borrow::Cow<'_, str>, bool) {
        let (word, replaced) = self.encoding.decode_without_bom_handling(bytes);
        (word, replaced && !self.lossy)
    }

    /// Refuses a source that is plainly something other than text.
    pub(crate) fn check_is_text(self, source: &Source) -> Result<()> {
        let head = source.head();
        let encoding = Encoding::for_bom(head).map_or(self.encoding, |(encoding, _)| encoding);
        let controls = controls(head);
        let what = match head {
            [b'%', b'P', b'D', b'F', b'-', ..] => {
                "is a PDF, not text; extract its text first, with pdftotext for one"
            }
            [0x89, b'P', b'N', b'G', ..]
            | [0xff, 0xd8, 0xff, ..]
            | [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "is an image, not text; leave it out",
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                "is UTF-32; convert it with iconv -f utf-32 -t utf-8"
            }
            [b'P', b'K', 3, 4, ..] => {
                "is a zip archive or an office document, not text; unpack it, or save it as text"
            }
            _ if head.get(257..262) == Some(b"ustar") && controls > 0 => {
                "is a tar archive; unpack it and name the folder"
            }
            // Noise has a control character in every ten bytes, and text next to none.
            _ if controls > 2 + head.len() / 50 && encoding != UTF_16LE && encoding != UTF_16BE => {
                "holds binary data, not text; if it is UTF-16 with no byte-order mark, pass --encoding utf-16le or utf-16be"
            }
            _ => return Ok(()),
        };
        Err(Error::input(format!("{} {what}", source.name)))
    }

    /// The source as valid UTF-8 with no byte-order mark. Pass its failures to [`Error::io`].
    pub(crate) fn reader(self, source: Source) -> TextReader {
        TextReader {
            name: source.name.clone(),
            bytes: BufReader::with_capacity(TextReader::BUFFER, source.into_reader()),
            decoder: Some(self.encoding.new_decoder()),
            lossy: self.lossy,
            text: Vec::new(),
            used: 0,
            lines: Lines::default(),
        }
    }
}

impl Options for Decoding {
    fn specs() -> Vec<Spec> {
        let encoding =
            "The encoding of text files, such as latin1, windows-1251 or shift_jis. The default is UTF-8.";
        let lossy = "Replace bytes that do not decode. Otherwise they are an error.";
        vec![
            Spec::new::<Self>("encoding", "Reading", encoding, None),
            Spec::new::<bool>("lossy", "Reading", lossy, None),
        ]
    }

    fn set(&mut self, name: &str, value: &OsStr) -> Result<()> {
        match name {
            "encoding" => self.encoding = Self::parse_os(value)?.encoding,
            "lossy" => self.lossy = bool::parse_os(value)?,
            _ => {}
        }
        Ok(())
    }
}

impl Value for Decoding {
    const PLACEHOLDER: &str = "LABEL";

    fn parse(label: &str) -> Result<Self> {
        Self::from_label(label)
    }
}

fn controls(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=30)).count()
}

/// Where text turns into zeros or noise. A stray NUL, as scraped text has, is not that.
pub(crate) fn find_binary(text: &[u8]) -> Option<usize> {
    memchr::memchr_iter(0, text).find(|&at| controls(&text[at..text.len().min(at + 1024)]) > 32)
}

pub(crate) fn binary_data(name: &str, line: u64) -> Error {
    Error::input(format!(
        "{name}, line {line}: the text turns into binary data, as in an unfinished or damaged copy; fetch it again"
    ))
}

pub(crate) fn undecodable(name: &str, line: u64, encoding: &'static Encoding) -> Error {
    Error::input(format!(
        "{name}, line {line}: bytes that are not {}; name the file's encoding with --encoding (such as \
         --encoding latin1), or replace such bytes with --lossy",
        encoding.name()
    ))
}

/// Counts lines that end in LF, CRLF or CR, in text that comes in pieces.
#[derive(Default)]
pub(crate) struct Lines {
    ended: u64,
    after_cr: bool,
}

impl Lines {
    /// Passes over `text`, and gives the number of the line in which it ends, from 1.
    pub fn pass(&mut self, text: &[u8]) -> u64 {
        for at in memchr::memchr2_iter(b'\n', b'\r', text) {
            let after_cr = if at == 0 { self.after_cr } else { text[at - 1] == b'\r' };
            self.ended += u64::from(text[at] == b'\r' || !after_cr);
        }
        self.after_cr = text.last().map_or(self.after_cr, |&last| last == b'\r');
        self.ended + 1
    }
}

/// See [`Decoding::reader`].
pub(crate) struct TextReader {
    name: String,
    bytes: BufReader<Box<dyn Read + Send>>,
    /// Gone once the input has ended.
    decoder: Option<encoding_rs::Decoder>,
    lossy: bool,
    text: Vec<u8>,
    used: usize,
    lines: Lines,
}

impl TextReader {
    const BUFFER: usize = 32 << 10;

    pub fn is_lossy(&self) -> bool {
        self.lossy
    }

    /// The text, and the bytes after it, that have been read but not consumed.
    pub fn buffered(&self) -> (&[u8], &[u8]) {
        (&self.text[self.used..], self.bytes.buffer())
    }
}

impl BufRead for TextReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.used == self.text.len()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.bytes.fill_buf()?;
            let last = bytes.is_empty();
            self.text.resize(3 * bytes.len().min(Self::BUFFER / 3) + 16, 0);
            let (malformed, read, written) = if self.lossy {
                let (_, read, written, _) = decoder.decode_to_utf8(bytes, &mut self.text, last);
                (false, read, written)
            } else {
                let (result, read, written) =
                    decoder.decode_to_utf8_without_replacement(bytes, &mut self.text, last);
                (matches!(result, DecoderResult::Malformed(..)), read, written)
            };
            self.bytes.consume(read);
            self.text.truncate(written);
            self.used = 0;
            if let Some(at) = find_binary(&self.text) {
                return Err(io::Error::other(binary_data(&self.name, self.lines.pass(&self.text[..at]))));
            }
            let line = self.lines.pass(&self.text);
            if malformed {
                return Err(io::Error::other(undecodable(&self.name, line, decoder.encoding())));
            }
            if last {
                self.decoder = None;
            }
        }
        Ok(&self.text[self.used..])
    }

    fn consume(&mut self, amount: usize) {
        self.used += amount;
    }
}

impl Read for TextReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}
