//! What the readers of foreign formats share: the header line, and collecting rows.

use std::fmt::Display;
use std::io::{self, BufRead, Read};

use crate::base::error::{Error, Result, quote};
use crate::base::flags::{ENCODING, FROM, LIMIT};
use crate::base::matrix::MAX_DIM;
use crate::engines::search::codes::Precision;
use crate::models::lookup::embeddings::Embeddings;
use crate::models::lookup::stored_rows::RowsBuilder;
use crate::models::lookup::words::{Words, WordsBuilder};
use crate::models::storage::format::Format;
use crate::text::Decoding;
use crate::text::input::source::{Body, Source};

/// The longest word of a binary file, in bytes.
pub(crate) const MAX_WORD: usize = 1 << 20;

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

/// GloVe's `-write-header 1` adds a last row for this word, which its header does not count.
const UNCOUNTED_WORD: &[u8] = b"<unk>";

/// What the user chose about reading a file.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub decoding: Decoding,
    /// Reading stops after this many words.
    pub limit: usize,
    /// With this, rows are encoded as they are read, so that a file larger than memory can be compressed.
    pub precision: Option<Precision>,
}

/// The first line of a word2vec file.
#[derive(Clone, Copy)]
pub(crate) struct Header {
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
             {FROM}, and the content will tell the format"
        ))
    }
}

/// The length of a source, where it is known before it is read.
pub(crate) fn length_of(source: &Source) -> Option<u64> {
    match &source.body {
        Body::Mapped(map) => Some(map.len() as u64),
        Body::Streamed(_) => None,
    }
}

/// Reads up to `end` into `word`, and says whether `end` came within [`MAX_WORD`] bytes.
pub(crate) fn read_word(reader: &mut impl BufRead, end: u8, word: &mut Vec<u8>) -> io::Result<bool> {
    word.clear();
    reader.take(MAX_WORD as u64 + 1).read_until(end, word)?;
    Ok(word.pop_if(|last| *last == end).is_some())
}

/// Counts the rows that have one kind of fault, for a single warning.
#[derive(Default)]
pub(crate) struct Occurrences {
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

/// The words of a file that is being read.
pub(crate) struct ImportedWords {
    decoding: Decoding,
    words: WordsBuilder,
    replaced: Occurrences,
    repeated: Occurrences,
}

impl ImportedWords {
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
        let replaced = format!(
            "bytes that do not decode were replaced with U+FFFD; if the file is not UTF-8, name its encoding with \
             {ENCODING}"
        );
        let repeated = "a duplicate of an earlier word; the first vector is kept";
        let warnings = [self.replaced.warning(name, &replaced), self.repeated.warning(name, repeated)];
        (self.words.finish(), warnings.into_iter().flatten().collect())
    }
}

/// The rows of a file that is being read.
pub(crate) struct Import {
    pub name: String,
    pub dim: usize,
    /// How many rows have come, duplicates included.
    pub rows: u64,
    promised: Option<u64>,
    limit: usize,
    has_uncounted_row: bool,
    /// False where the header promises more than the file can hold. Its rows are then read only to find the
    /// place of the damage.
    stores_rows: bool,
    vocabulary: ImportedWords,
    values: RowsBuilder,
}

impl Import {
    /// `room` is the most values that the file can hold. Memory is reserved for the header's rows only if they fit in that.
    pub fn new(
        name: &str,
        promised: Option<u64>,
        dim: usize,
        room: Option<u64>,
        Reading { decoding, limit, precision }: Reading,
    ) -> Result<Self> {
        if promised == Some(0) || !(1..=MAX_DIM).contains(&dim) {
            let rows =
                promised.map_or("the rows have".into(), |rows| format!("the header promises {rows} rows of"));
            return Err(Error::input(format!(
                "{name}, line 1: {rows} {dim} values, and a model has at least one row, of 1 to {MAX_DIM} values; \
                 check that this is the right file"
            )));
        }
        let mut values = RowsBuilder::new(precision, dim);
        let mut stores_rows = true;
        if let (Some(rows), Some(room)) = (promised, room) {
            let rows = rows.min(limit as u64);
            stores_rows = rows <= room / dim as u64;
            if stores_rows {
                values.reserve(name, rows as usize)?;
            }
        }
        Ok(Self {
            name: name.into(),
            dim,
            rows: 0,
            promised,
            limit,
            has_uncounted_row: false,
            stores_rows,
            vocabulary: ImportedWords::new(decoding),
            values,
        })
    }

    /// Whether all the rows that the header promised have come.
    pub fn is_full(&self) -> bool {
        self.promised == Some(self.rows)
    }

    /// Whether as many words have come as the user wants. The rest of the file is then not read.
    pub fn is_at_limit(&self) -> bool {
        self.values.rows() >= self.limit
    }

    /// Fails unless the header leaves room for a row of `word`.
    pub fn check_room(&mut self, word: &[u8], line: u64) -> Result<()> {
        if self.is_full() {
            if word != UNCOUNTED_WORD || std::mem::replace(&mut self.has_uncounted_row, true) {
                return Err(self.surplus(Some(line)));
            }
            self.promised = Some(self.rows + 1);
        }
        Ok(())
    }

    pub fn push(&mut self, word: &[u8], values: &[f32]) -> Result<()> {
        self.rows += 1;
        if self.stores_rows && self.vocabulary.push(self.rows, word)? {
            self.values.push(&self.name, values)?;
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
                "the file ends after {0} whole rows, and its header promises {1}; it is cut off or the header is \
                 wrong, so copy or download it again, correct the header, or take the rows that are there with {2}",
                self.rows,
                self.promised.unwrap_or_default(),
                LIMIT.to(self.rows)
            ),
        )
    }

    pub fn surplus(&self, line: Option<u64>) -> Error {
        self.fault(
            line,
            format!(
                "the file goes on past the {} rows that its header promises; correct the header",
                self.rows - u64::from(self.has_uncounted_row)
            ),
        )
    }

    pub fn finish(self, format: Format) -> Result<Embeddings> {
        if self.promised.is_some() && !self.is_full() && !self.is_at_limit() {
            return Err(self.cut_off());
        }
        let (words, warnings) = self.vocabulary.finish(&self.name);
        let model = Embeddings::from_table(words, self.values.finish(), self.dim)
            .map_err(|cause| Error::input(format!("{}: {cause}", self.name)))?;
        Ok(Embeddings { format: Some(format), warnings, ..model })
    }
}
