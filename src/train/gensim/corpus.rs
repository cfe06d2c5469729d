//! A corpus whose words are numbered as they first occur, for a caller that chooses the vocabulary itself.

use std::io::BufRead;
use std::ops::Range;
use std::path::Path;

use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::text::Tokenizer;
use crate::text::tokenizer::Sink;
use crate::text::vocab::dictionary::Dictionary;
use crate::text::vocab::ids::{IdWriter, Omit, WordIds};
use crate::text::vocab::temporary::Temporary;
use crate::text::vocab::{BREAK, GAP, MAX_WORDS};

/// How many ids are in memory at once.
const CHUNK: usize = 1 << 16;

/// Sentence `n` of a stream stays sentence `n` of the corpus, however little is left of it.
const OMIT: Omit = Omit { gaps: true, empty_sentences: false };

/// The distinct words with their counts, and the tokens as the numbers of those, in a temporary file.
pub(crate) struct NumberedCorpus {
    words: Dictionary,
    pub counts: Vec<u64>,
    /// Whether a token that is none of `words` is left out, and not added to them.
    pub is_closed: bool,
    /// How many there have been, with the tokens that are left out.
    pub tokens: u64,
    pub sentences: u64,
    file: Temporary,
    /// How many ids the file has, and those that come after them.
    written: u64,
    pending: Vec<u32>,
}

impl NumberedCorpus {
    pub fn new() -> Result<Self> {
        let (words, counts, pending) = Default::default();
        let file = Temporary::new(&std::env::temp_dir())?;
        Ok(Self { words, counts, is_closed: false, tokens: 0, sentences: 0, file, written: 0, pending })
    }

    pub fn words(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.words.len() as u32).map(|number| self.words.word(number))
    }

    /// The word's number, which it is given if it has none.
    pub fn add_word(&mut self, word: &[u8]) -> u32 {
        let number = self.words.intern(word);
        self.counts.resize(self.words.len(), 0);
        number
    }

    #[inline]
    pub fn push(&mut self, token: &[u8]) {
        let found = self.words.find(token);
        let number = found.or_else(|| (!self.is_closed).then(|| self.add_word(token)));
        self.push_number(number);
    }

    #[inline]
    fn push_number(&mut self, number: Option<u32>) {
        self.tokens += 1;
        if let Some(number) = number {
            self.counts[number as usize] += 1;
            self.pending.push(number);
        }
    }

    fn push_break(&mut self) {
        self.sentences += 1;
        self.pending.push(BREAK);
    }

    pub fn end_sentence(&mut self) -> Result<()> {
        self.push_break();
        if self.pending.len() < CHUNK { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        if self.words.len() > MAX_WORDS {
            return Err(Error::limit(format!("the corpus is past the limit of {MAX_WORDS} distinct words")));
        }
        self.file.write(4 * self.written, bytemuck::cast_slice(&self.pending))?;
        self.written += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }

    /// Adds a file of UTF-8 as gensim reads it: a line ends at `\n` alone, and is split as by Python's `str.split`.
    ///
    /// With `longest`, a line is cut into sentences of so many tokens, and an empty one is none.
    pub fn push_lines(&mut self, path: &Path, longest: Option<u64>) -> Result<()> {
        let failure = |cause| Error::io("read", path.display(), cause);
        let mut reader =
            std::io::BufReader::with_capacity(1 << 18, std::fs::File::open(path).map_err(failure)?);
        let mut line = Vec::new();
        let cancel = Cancel::current();
        for number in 1u64.. {
            cancel.check()?;
            line.clear();
            if reader.read_until(b'\n', &mut line).map_err(failure)? == 0 {
                break;
            }
            let text = str::from_utf8(&line).map_err(|_| {
                Error::input(format!("{}, line {number}: the text is not UTF-8; convert it", path.display()))
            })?;
            let mut sink =
                LineSink { start: self.tokens, longest: longest.unwrap_or(u64::MAX), corpus: self };
            Tokenizer::Whitespace.scan(text, &mut sink);
            if sink.start < self.tokens || longest.is_none() {
                self.end_sentence()?;
            }
        }
        Ok(())
    }

    /// The stream with each word's entry of `rows` in its place, and how often each of so many `words` occurs in it.
    /// A word whose entry is no row is left out.
    pub fn translate(&mut self, rows: &[i64], words: usize) -> Result<(WordIds, Vec<u64>)> {
        assert!(rows.len() == self.counts.len() && words <= MAX_WORDS);
        self.flush()?;
        let id = |&row: &i64| if (0..words as i64).contains(&row) { row as u32 } else { GAP };
        let new_ids = Vec::from_iter(rows.iter().map(id).chain([GAP, BREAK]));
        let mut counts = vec![0; words];
        for (&id, count) in new_ids.iter().zip(&self.counts).filter(|(id, _)| **id != GAP) {
            counts[id as usize] += count;
        }
        let file = Temporary::new(&self.file.folder)?;
        let mut ids = Vec::new();
        let mut writer = IdWriter::new(&file, OMIT);
        for start in (0..self.written).step_by(CHUNK) {
            ids.resize((self.written - start).min(CHUNK as u64) as usize, 0);
            self.file.read(4 * start, bytemuck::cast_slice_mut(&mut ids))?;
            OMIT.translate(&mut ids, &new_ids);
            writer.push(&ids, true)?;
        }
        Ok((writer.finish().map(file)?, counts))
    }
}

/// Receives what stands between the ASCII white space of one line.
struct LineSink<'a> {
    corpus: &'a mut NumberedCorpus,
    /// How many tokens came before the open sentence.
    start: u64,
    longest: u64,
}

impl LineSink<'_> {
    #[inline]
    fn end_if_full(&mut self) {
        if self.corpus.tokens - self.start == self.longest {
            self.corpus.push_break();
            self.start = self.corpus.tokens;
        }
    }
}

impl Sink for LineSink<'_> {
    fn token(&mut self, run: &str) {
        let is_space = |c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c);
        for token in run.split(is_space).filter(|token| !token.is_empty()) {
            self.corpus.push(token.as_bytes());
            self.end_if_full();
        }
    }

    #[inline(always)]
    fn token_in(&mut self, text: &str, run: Range<usize>) {
        // A run that is a word already needs no search for other white space.
        match self.corpus.words.find_start(&text.as_bytes()[run.start..], run.len()) {
            None => self.token(&text[run]),
            number => {
                self.corpus.push_number(number);
                self.end_if_full();
            }
        }
    }

    fn end_line(&mut self) {}
}
