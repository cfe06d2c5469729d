//! A corpus's files, cut into blocks.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::block::{BLOCK, Block, MappedFile, Piece, cut};
use super::decode::TextReader;
use super::event_log;
use super::files::Corpus;
use super::lines::LineReader;
use super::separator::{self, split_tokens};
use super::source::{Body, Source, name_of};
use super::table::fasttext::{self, without_labels};
use super::table::{Schema, Table, looks_like_table, token_list};
use super::text::Text;
use super::tokenizer::Tokenizer;
use super::unicode::is_written_without_spaces;
use crate::error::{Error, Result};

/// How many of a corpus's first lines are checked for a separator or for lists of tokens.
const FIRST_LINES: usize = 100;

/// Reads each file once, in order.
pub(crate) struct Reader<'a> {
    corpus: &'a Corpus,
    tokenizer: Tokenizer,
    waiting: std::slice::Iter<'a, PathBuf>,
    open: Option<(String, OpenFile)>,
    /// The first file in a script without spaces.
    unsegmented: Option<String>,
    /// The first file that looks like a table, and is read as plain text.
    table_as_text: Option<String>,
    /// The first file with fastText's labels.
    labelled: Option<String>,
    file_warnings: Vec<String>,
    first_lines: Vec<String>,
}

enum OpenFile {
    /// With the number of its bytes that are already in blocks.
    Mapped(Arc<MappedFile>, usize),
    Streamed {
        reader: Box<TextReader>,
        /// The text after the last cut.
        rest: Vec<u8>,
        /// Whether it has fastText's labels, which are not words.
        has_labels: bool,
    },
    /// Lines with this character between their tokens.
    Separated(Box<LineReader>, char),
    Table(Box<Table>),
}

impl<'a> Reader<'a> {
    pub fn new(corpus: &'a Corpus, tokenizer: Tokenizer) -> Self {
        let table = corpus.text_column.as_deref().map(|column| {
            Table::of_files(
                corpus.files.clone(),
                corpus.decoding,
                Schema::default().required("text", Some(column)),
            )
        });
        Self {
            corpus,
            tokenizer,
            waiting: if table.is_some() { [].iter() } else { corpus.files.iter() },
            open: table.map(|table| (table.name.clone(), OpenFile::Table(Box::new(table)))),
            unsegmented: None,
            table_as_text: None,
            labelled: None,
            file_warnings: Vec::new(),
            first_lines: Vec::new(),
        }
    }

    pub fn warnings(self) -> Vec<String> {
        let (name, separator) = (name_of(&self.corpus.files[0]), self.separator_advice());
        let unsegmented = self.unsegmented.as_deref().map(unsegmented_warning);
        let table = self.table_as_text.map(|name| {
            format!("{name} is read as plain text, all columns alike; to read one column, name it with --text-column")
        });
        let lists = token_list::are_lists(self.first_lines.iter().map(String::as_str)).then(|| {
            format!("{name} has lists of tokens, which are read as plain text; to take the tokens, give --text-column 1")
        });
        let labelled = self.labelled.map(|name| {
            format!("{name} has fastText's labels (__label__x), which are left out of its words")
        });
        let is_cut_as_asked = self.corpus.token_separator.is_some() || self.corpus.text_column.is_some();
        let events = event_log::warning(&name, &self.first_lines).filter(|_| !is_cut_as_asked);
        [unsegmented, table, events, labelled, lists.or(separator)]
            .into_iter()
            .flatten()
            .chain(self.file_warnings)
            .collect()
    }

    /// What to tell the user if the first lines are such as `101,205,307`.
    pub fn separator_advice(&self) -> Option<String> {
        separator::advice(&name_of(&self.corpus.files[0]), &self.first_lines, self.tokenizer)
    }

    fn open(&mut self, path: &Path) -> Result<(String, OpenFile)> {
        let (source, decoding) = (Source::open(path)?, self.corpus.decoding);
        let name = source.name.clone();
        if let Some(separator) = self.corpus.token_separator {
            return Ok((name, OpenFile::Separated(Box::new(LineReader::open(source, decoding)?), separator)));
        }
        decoding.check_is_text(&source)?;
        let lines = decoding.first_lines(&source);
        if looks_like_table(&name, lines.first().map_or("", |line| line)) {
            self.table_as_text.get_or_insert_with(|| name.clone());
        }
        let has_labels =
            !self.corpus.keeps_labels && (fasttext::recognises(&lines) || fasttext::are_labelled(&lines));
        if has_labels {
            self.labelled.get_or_insert_with(|| name.clone());
        }
        self.first_lines.extend(lines.into_iter().take(FIRST_LINES - self.first_lines.len()));
        let needs_no_decoding = decoding.is_strict_utf8(source.head()) && !has_labels;
        let file = match source.body {
            Body::Mapped(map) if needs_no_decoding => {
                OpenFile::Mapped(Arc::new(MappedFile { name: name.clone(), map }), 0)
            }
            _ => OpenFile::Streamed {
                reader: Box::new(decoding.prose_reader(source)),
                rest: Vec::new(),
                has_labels,
            },
        };
        Ok((name, file))
    }

    /// Adds a table's cell to `block`.
    fn add_cell(&mut self, name: &str, cell: Text, block: &mut Block) {
        match (cell, self.corpus.token_separator) {
            (Text::Tokens(tokens), _) => tokens.iter().for_each(|token| block.push_token(token)),
            (Text::Plain(text), Some(separator)) => {
                self.add_cell(name, split_tokens(&text, separator).into(), block)
            }
            (Text::Plain(text), None) => {
                if self.unsegmented.is_none() && lacks_spaces(text.as_bytes()) {
                    self.unsegmented = Some(name.into());
                }
                if self.first_lines.len() < FIRST_LINES && !text.is_empty() {
                    self.first_lines.push(text.chars().take(1000).collect());
                }
                block.push(Piece::Text(text));
            }
        }
    }

    /// Adds the open file's next piece to `block`, and says whether the file goes on.
    fn read(&mut self, name: &str, file: &mut OpenFile, block: &mut Block) -> Result<bool> {
        let mut piece_of = |text: &[u8]| {
            if self.unsegmented.is_none() && lacks_spaces(text) {
                self.unsegmented = Some(name.into());
            }
            if text.len() < BLOCK {
                return (text.len(), false);
            }
            let (end, splits_token) = cut(&text[..BLOCK], self.tokenizer);
            block.split_tokens += u64::from(splits_token);
            (end, true)
        };
        let (piece, more) = match file {
            OpenFile::Mapped(file, start) => {
                let (length, more) = piece_of(&file.map[*start..]);
                *start += length;
                (Piece::Mapped(file.clone(), *start - length..*start), more)
            }
            OpenFile::Streamed { reader, rest: text, has_labels } => {
                let wanted = (BLOCK - text.len()) as u64;
                reader.take(wanted).read_to_end(text).map_err(|cause| Error::io("read", name, cause))?;
                let (length, more) = piece_of(text);
                let rest = text.split_off(length);
                let piece = String::from_utf8(std::mem::replace(text, rest));
                let piece = piece.expect("decoded text is cut between characters");
                self.file_warnings.extend(reader.warning().filter(|_| !more));
                (Piece::Text(if *has_labels { without_labels(piece) } else { piece }), more)
            }
            OpenFile::Separated(lines, separator) => {
                let line = lines.next()?;
                line.iter()
                    .flat_map(|line| split_tokens(line, *separator))
                    .for_each(|token| block.push_token(&token));
                self.file_warnings.extend(lines.warning().filter(|_| line.is_none()));
                (Piece::EndOfLine, line.is_some())
            }
            OpenFile::Table(table) => match table.next_row()? {
                Some(mut row) => {
                    self.add_cell(name, row.text("text"), block);
                    (Piece::EndOfLine, true)
                }
                None => {
                    self.file_warnings = table.warnings().into();
                    (Piece::EndOfLine, false)
                }
            },
        };
        block.push(piece);
        Ok(more)
    }

    fn next_block(&mut self) -> Result<Option<Block>> {
        let mut block = Block::default();
        // A piece that was cut is a little short of a full block, and is enough.
        while block.bytes < BLOCK / 2 {
            let (name, mut file) = match self.open.take() {
                Some(open) => open,
                None => match self.waiting.next() {
                    Some(path) => self.open(path)?,
                    None => break,
                },
            };
            if self.read(&name, &mut file, &mut block)? {
                self.open = Some((name, file));
            } else {
                block.push(Piece::EndOfLine);
            }
        }
        Ok(Some(block).filter(|block| !block.is_empty()))
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        self.next_block().transpose()
    }
}

pub(crate) fn unsegmented_warning(name: &str) -> String {
    format!(
        "{name} looks like Chinese, Japanese or another script without spaces, so its tokens are not words; \
         segment it first (with jieba or MeCab, say) and use --tokenizer whitespace"
    )
}

/// Whether the start of `text` is mostly Han, kana or Thai, with too few spaces to have been segmented.
pub(crate) fn lacks_spaces(text: &[u8]) -> bool {
    let start = &text[..text.len().min(4096)];
    if start.is_ascii() {
        return false;
    }
    let (mut unspaced, mut spaces, mut all) = (0, 0, 0);
    for character in start.utf8_chunks().flat_map(|chunk| chunk.valid().chars()) {
        unspaced += usize::from(is_written_without_spaces(character));
        spaces += usize::from(character == ' ');
        all += 1;
    }
    unspaced >= 20 && 2 * unspaced > all && 8 * spaces < unspaced
}
