//! Bytes to UTF-8 text.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::source::Source;
use crate::base::error::{Error, Result};
use crate::base::flags::{ENCODING, LOSSY, TEXT_COLUMN};
use crate::base::options::{Options, Spec, Value};

/// Python's names, without their hyphens, of the encodings whose WHATWG labels differ.
const PYTHON_NAMES: [(&str, &str); 13] = [
    ("big5hkscs", "big5"),
    ("cp874", "windows-874"),
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("iso885916", "iso-8859-16"),
    ("iso2022jp", "iso-2022-jp"),
    ("maccyrillic", "x-mac-cyrillic"),
    ("macroman", "macintosh"),
    ("utf16be", "utf-16be"),
    ("utf16le", "utf-16le"),
    ("utf8sig", "utf-8"),
];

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
    /// The encoding with this WHATWG label, such as `latin1`, `windows-1251`, `shift_jis` or `utf-16le`, or with
    /// this name in Python, such as `utf-8-sig` or `cp932`. A byte-order mark still takes precedence.
    pub fn from_label(label: &str) -> Result<Self> {
        let dashed = label.replace('_', "-");
        let bare = label.replace(['_', '-'], "").to_ascii_lowercase();
        let from_python = PYTHON_NAMES.iter().find(|names| names.0 == bare).map_or(&*bare, |names| names.1);
        let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        let encoding = [label, &dashed, from_python].into_iter().find_map(find).ok_or_else(|| {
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

    pub(crate) fn is_lossy(self) -> bool {
        self.lossy
    }

    /// The encoding of a source that starts with `head`, and the length of its byte-order mark.
    pub(crate) fn encoding_of(self, head: &[u8]) -> (&'static Encoding, usize) {
        Encoding::for_bom(head).unwrap_or((self.encoding, 0))
    }

    /// Whether a source that starts with `head` can be used as it is, once checked to be UTF-8.
    pub(crate) fn is_strict_utf8(self, head: &[u8]) -> bool {
        self == Self::default() && Encoding::for_bom(head).is_none()
    }

    /// A word of a vector file, and whether bytes in it were replaced though `lossy` is off.
    pub(crate) fn word(self, bytes: &[u8]) -> (std::borrow::Cow<'_, str>, bool) {
        let (word, replaced) = self.encoding.decode_without_bom_handling(bytes);
        (word, replaced && !self.lossy)
    }

    /// Refuses a source that is plainly something other than text.
    pub(crate) fn check_is_text(self, source: &Source) -> Result<()> {
        let head = source.head();
        let encoding = self.encoding_of(head).0;
        let what = match head {
            _ if source.is_parquet() => {
                &format!("is a Parquet table, not text; name its column with {TEXT_COLUMN}")
            }
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, _, _, _, 0, ..] => {
                "is an Arrow file, which is not read; write it as Parquet, with Dataset.to_parquet or \
                 pyarrow.parquet.write_table"
            }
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
            _ if head.get(257..262) == Some(b"ustar") && head.contains(&0) => {
                "is a tar archive; unpack it and name the folder"
            }
            // Binary data has a control character in every ten bytes, and text has almost none.
            _ if noise(head) > 2 + head.len() / 50 && encoding != UTF_16LE && encoding != UTF_16BE => {
                &format!(
                    "holds binary data, not text; if it is UTF-16 with no byte-order mark, pass {} or utf-16be",
                    ENCODING.to("utf-16le")
                )
            }
            _ => return Ok(()),
        };
        Err(Error::input(format!("{} {what}", source.name)))
    }

    /// The lines of a source's head that are not blank, for telling what kind of text it is.
    pub(crate) fn first_lines(self, source: &Source) -> Vec<String> {
        let head = self.encoding.decode(source.head()).0;
        head.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).map(Into::into).collect()
    }

    /// As [`reader`](Self::reader), for text in which a gap loses only its own words. Under `lossy`, zero bytes
    /// become spaces.
    pub(crate) fn prose_reader(self, source: Source) -> TextReader {
        TextReader { is_prose: true, ..self.reader(source) }
    }

    /// The source as valid UTF-8 with no byte-order mark. Pass its failures to [`Error::io`].
    pub(crate) fn reader(self, source: Source) -> TextReader {
        TextReader {
            name: source.name.clone(),
            bytes: BufReader::with_capacity(TextReader::BUFFER, source.into_reader()),
            decoder: Some(self.encoding.new_decoder()),
            lossy: self.lossy,
            is_prose: false,
            first_zero_line: None,
            text: Vec::new(),
            used: 0,
            fault: None,
            lines: LineCounter::default(),
        }
    }
}

impl Options for Decoding {
    fn describe(&self) -> Vec<Spec> {
        let encoding =
            "The encoding of text files, such as latin1, windows-1251 or shift_jis. The default is UTF-8.";
        let lossy = "Replace bytes that do not decode. Otherwise they are an error.";
        vec![
            Spec::new::<Self>("encoding", "Reading", encoding, None),
            Spec::new::<bool>("lossy", "Reading", lossy, None),
        ]
    }

    fn assign(&mut self, name: &str, value: &OsStr) -> Result<()> {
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

/// How many control characters there are, apart from runs of zeros, which a crash can leave in any file.
fn noise(bytes: &[u8]) -> usize {
    let is_noise = |run: &&[u8]| matches!(run[0], 1..=8 | 14..=26 | 28..=30) || run[0] == 0 && run.len() < 4;
    bytes.chunk_by(u8::eq).filter(is_noise).map(<[u8]>::len).sum()
}

/// What text can turn into part of the way through. A stray zero byte, as scraped text has, is neither.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Damage {
    Zeros,
    BinaryData,
}

impl Damage {
    /// The places of damage in `text`.
    pub fn find(text: &[u8]) -> impl Iterator<Item = (usize, Self)> {
        memchr::memchr_iter(0, text).filter(|&at| at == 0 || text[at - 1] != 0).filter_map(|at| {
            let after = &text[at..text.len().min(at + 1024)];
            match (noise(after), after.iter().filter(|&&byte| byte == 0).count()) {
                (33.., _) => Some((at, Self::BinaryData)),
                (_, 33..) => Some((at, Self::Zeros)),
                _ => None,
            }
        })
    }

    pub fn error(self, name: &str, line: u64) -> Error {
        let (what, remedy) = match self {
            Self::Zeros => {
                (" (a run of zero bytes)", format!(", or read the zeros as spaces with {}", LOSSY.on()))
            }
            Self::BinaryData => ("", String::new()),
        };
        Error::input(format!(
            "{name}, line {line}: the text turns into binary data{what}, as in an unfinished or damaged copy; \
             fetch it again{remedy}"
        ))
    }
}

pub(crate) fn undecodable(name: &str, line: u64, encoding: &'static Encoding) -> Error {
    Error::input(format!(
        "{name}, line {line}: bytes that are not {}; name the file's encoding with {ENCODING} (such as {}), or \
         replace such bytes with {}",
        encoding.name(),
        ENCODING.to("latin1"),
        LOSSY.on()
    ))
}

/// Counts lines that end in LF, CRLF or CR, in text that comes in pieces.
#[derive(Clone, Default)]
pub(crate) struct LineCounter {
    ended: u64,
    after_cr: bool,
}

impl LineCounter {
    /// Counts the lines of `text`, and returns the number of the line in which it ends, from 1.
    pub fn pass(&mut self, text: &[u8]) -> u64 {
        let lone_crs = memchr::memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
        // A CR at the end of the last piece has been counted already.
        let is_counted = self.after_cr && text.starts_with(b"\n");
        let ends = memchr::memchr_iter(b'\n', text).count() + lone_crs.count() - usize::from(is_counted);
        self.ended += ends as u64;
        self.after_cr = text.last().map_or(self.after_cr, |&last| last == b'\r');
        self.ended + 1
    }
}

/// See [`Decoding::reader`].
pub(crate) struct TextReader {
    name: String,
    bytes: BufReader<Box<dyn Read + Send>>,
    /// `None` once the input has ended.
    decoder: Option<Decoder>,
    lossy: bool,
    is_prose: bool,
    /// Where a zero byte first became a space.
    first_zero_line: Option<u64>,
    text: Vec<u8>,
    used: usize,
    /// The failure that follows the `text`.
    fault: Option<io::Error>,
    lines: LineCounter,
}

impl TextReader {
    const BUFFER: usize = 32 << 10;

    pub fn is_lossy(&self) -> bool {
        self.lossy
    }

    /// The warning about the zero bytes that have become spaces, if any has.
    pub fn warning(&self) -> Option<String> {
        let name = &self.name;
        let line = self.first_zero_line?;
        Some(format!(
            "{name}, line {line}: zero bytes were read as spaces; check that no text is missing there"
        ))
    }

    /// The text, and the bytes after it, that have been read but not consumed.
    pub fn buffered(&self) -> (&[u8], &[u8]) {
        (&self.text[self.used..], self.bytes.buffer())
    }

    /// The text that has not been consumed: at least `bytes` of it, unless the input ends or fails before. The failure is
    /// kept for [`fill_buf`](BufRead::fill_buf), so it comes at the same place however far ahead the caller looks.
    pub fn fill_to(&mut self, bytes: usize) -> &[u8] {
        while self.text.len() - self.used < bytes && self.decoder.is_some() && self.fault.is_none() {
            if 2 * self.used >= self.text.len() {
                self.text.drain(..std::mem::take(&mut self.used));
            }
            let end = self.text.len();
            self.fault = self.decode_more().inspect_err(|_| self.text.truncate(end)).err();
        }
        &self.text[self.used..]
    }

    fn decode_more(&mut self) -> io::Result<()> {
        let Some(decoder) = &mut self.decoder else { return Ok(()) };
        let bytes = self.bytes.fill_buf()?;
        let last = bytes.is_empty();
        let start = self.text.len();
        self.text.resize(start + 3 * bytes.len().min(Self::BUFFER / 3) + 16, 0);
        let room = &mut self.text[start..];
        let (malformed, read, written) = if self.lossy {
            let (_, read, written, _) = decoder.decode_to_utf8(bytes, room, last);
            (false, read, written)
        } else {
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, room, last);
            (matches!(result, DecoderResult::Malformed(..)), read, written)
        };
        self.bytes.consume(read);
        self.text.truncate(start + written);
        let text = &mut self.text[start..];
        let skips_zeros = self.lossy && self.is_prose;
        if let Some((at, damage)) = Damage::find(text).find(|found| !skips_zeros || found.1 != Damage::Zeros)
        {
            let damage = if self.is_prose { damage } else { Damage::BinaryData };
            return Err(io::Error::other(damage.error(&self.name, self.lines.pass(&text[..at]))));
        }
        if skips_zeros && let Some(at) = memchr::memchr(0, text) {
            self.first_zero_line.get_or_insert(self.lines.clone().pass(&text[..at]));
            text.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b' ');
        }
        let line = self.lines.pass(text);
        if malformed {
            return Err(io::Error::other(undecodable(&self.name, line, decoder.encoding())));
        }
        if last {
            self.decoder = None;
        }
        Ok(())
    }
}

impl BufRead for TextReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.fill_to(1).is_empty() {
            self.fault.take().map_or(Ok(()), Err)?;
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
