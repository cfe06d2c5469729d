//! What the readers of foreign formats share: the header line, and the gathering of rows.

use std::fmt::Display;
use std::io::{self, BufRead, Read};

use super::embeddings::Embeddings;
use super::format::Format;
use super::words::{Words, WordsBuilder};
use crate::corpus::Decoding;
use crate::corpus::source::{Body, Source};
use crate::error::{Error, Result, quote};
use crate::matrix::MAX_DIM;
use crate::memory::grow;

/// The longest word of a binary file, in bytes.
pub(super) const MAX_WORD: usize = 1 << 20;

pub(super) const BOM: &[u8] = b"\xef\xbb\xbf";

/// The first line of a word2vec file.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub rows: u64,
    pub dim: usize,
}

impl Header {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line = str::from_utf8(line.strip_prefix(BOM).unwrap_or(line)).ok()?;
        // A number too large to parse is still a claim to be refused.
        let number = |field: &str| {
            field.bytes().all(|byte| byte.is_ascii_digit()).then(|| field.parse().unwrap_or(u64::MAX))
        };
        let mut fields = line.split_ascii_whitespace();
        let (rows, dim) = (number(fields.next()?)?, number(fields.next()?)?);
        fields.next().is_none().then_some(Self { rows, dim: usize::try_from(dim).unwrap_or(usize::MAX) })
    }

    pub fn missing(name: &str) -> Error {
        Error::input(format!(
            "{name}, line 1: it should give the numbers of rows and of values, such as `3000000 300`; leave out \
             --from, and the content will tell the format"
        ))
    }
}

/// The length of a source, where it is known before it is read.
pub(super) fn length_of(source: &Source) -> Option<u64> {
    match &source.body {
        Body::Mapped(map) => Some(map.len() as u64),
        Body::Streamed(_) => None,
    }
}

/// Reads up to `end` into `word`, and says whether `end` came within [`MAX_WORD`] bytes.
pub(super) fn read_word(reader: &mut impl BufRead, end: u8, word: &mut Vec<u8>) -> io::Result<bool> {
    word.clear();
    reader.take(MAX_WORD as u64 + 1).read_until(end, word)?;
    Ok(word.pop_if(|last| *last == end).is_some())
}

/// Something that may be amiss with many rows, and gets one warning.
#[derive(Default)]
pub(super) struct Occurrences {
    count: u64,
    first: String,
}

impl Occurrences {
    pub fn add(&mut self, row: u64, word: &[u8]) {
        if self.count == 0 {
            self.first = format!("{} in row {row}", quote(word));
        }
        self.count += 1;
    }

    pub fn warning(&self, name: &str, what: &str) -> Option<String> {
        let more = if self.count > 1 { format!(" and {} more", self.count - 1) } else { String::new() };
        (self.count > 0).then(|| format!("{name}: {}{more}: {what}", self.first))
    }
}

/// A file's words while they come in.
pub(super) struct Vocabulary {
    decoding: Decoding,
    words: WordsBuilder,
    replaced: Occurrences,
    repeated: Occurrences,
}

impl Vocabulary {
    pub fn new(decoding: Decoding) -> Self {
        Self {
            decoding,
            words: WordsBuilder::default(),
            replaced: Occurrences::default(),
            repeated: Occurrences::default(),
        }
    }

    /// Takes the word of `row`, counted from 1, and says whether it is new.
    pub fn push(&mut self, row: u64, bytes: &[u8]) -> Result<bool> {
        let (word, replaced) = self.decoding.word(bytes);
        if replaced {
            self.replaced.add(row, bytes);
        }
        let new = self.words.push(&word)?.is_none();
        if !new {
            self.repeated.add(row, word.as_bytes());
        }
        Ok(new)
    }

    /// The words and the warnings.
    pub fn finish(self, name: &str) -> (Words, Vec<String>) {
        let replaced = "bytes that do not decode were replaced with U+FFFD; if the file is not UTF-8, name its \
                        encoding with --encoding";
        let repeated = "a duplicate of an earlier word; the first vector is kept";
        let warnings = [self.replaced.warning(name, replaced), self.repeated.warning(name, repeated)];
        (self.words.finish(), warnings.into_iter().flatten().collect())
    }
}

/// A file's rows while they come in.
pub(super) struct Import {
    pub name: String,
    pub dim: usize,
    /// How many rows have come, duplicates included.
    pub rows: u64,
    promised: Option<u64>,
    /// False where the header promises more than the file can hold. Its rows are then read only to find the
    /// place of the damage.
    keeps: bool,
    vocabulary: Vocabulary,
    values: Vec<f32>,
}

impl Import {
    /// `room` is the most values that the file can hold. Memory is taken on a header's word only within it.
    pub fn new(
        name: &str,
        promised: Option<u64>,
        dim: usize,
        room: Option<u64>,
        decoding: Decoding,
    ) -> Result<Self> {
        if promised == Some(0) || !(1..=MAX_DIM).contains(&dim) {
            let rows =
                promised.map_or("the rows have".into(), |rows| format!("the header promises {rows} rows of"));
            return Err(Error::input(format!(
                "{name}, line 1: {rows} {dim} values, and a model has at least one row, of 1 to {MAX_DIM} values; \
                 check that this is the right file"
            )));
        }
        let (mut values, mut keeps) = (Vec::new(), true);
        if let (Some(rows), Some(room)) = (promised, room) {
            keeps = rows <= room / dim as u64;
            if keeps {
                grow(name, &mut values, rows as usize * dim)?;
            }
        }
        Ok(Self {
            name: name.into(),
            dim,
            rows: 0,
            promised,
            keeps,
            vocabulary: Vocabulary::new(decoding),
            values,
        })
    }

    /// Whether all the rows that the header promised have come.
    pub fn is_full(&self) -> bool {
        self.promised == Some(self.rows)
    }

    pub fn push(&mut self, word: &[u8], values: &[f32]) -> Result<()> {
        self.rows += 1;
        if self.keeps && self.vocabulary.push(self.rows, word)? {
            grow(&self.name, &mut self.values, values.len())?;
            self.values.extend(values);
        }
        Ok(())
    }

    /// An error about the row that comes next.
    pub fn fault(&self, line: Option<u64>, what: impl Display) -> Error {
        let line = line.map(|line| format!(" (line {line})")).unwrap_or_default();
        Error::input(format!("{}, row {}{line}: {what}", self.name, self.rows + 1))
    }

    pub fn cut_off(&self) -> Error {
        self.fault(
            None,
            format!(
                "the file ends after {} whole rows, and its header promises {}; it is cut off or the header is \
                 wrong, so copy or download it again, or correct the header",
                self.rows,
                self.promised.unwrap_or_default()
            ),
        )
    }

    pub fn surplus(&self, line: Option<u64>) -> Error {
        self.fault(
            line,
            format!(
                "the file goes on past the {} rows that its header promises; correct the header",
                self.rows
            ),
        )
    }

    pub fn finish(mut self, format: Format) -> Result<Embeddings> {
        if self.promised.is_some() && !self.is_full() {
            return Err(self.cut_off());
        }
        self.values.shrink_to_fit();
        let (words, warnings) = self.vocabulary.finish(&self.name);
        let model = Embeddings::from_table(words, self.values.into(), self.dim)
            .map_err(|cause| Error::input(format!("{}: {cause}", self.name)))?;
        Ok(Embeddings { format: Some(format), warnings, ..model })
    }
}
