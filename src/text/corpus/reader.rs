//! A corpus's files, cut into blocks.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::block::{BLOCK, Block, MappedFile, Piece, cut};
use super::files::Corpus;
use super::separator;
use super::separator::split_tokens;
use crate::base::error::{Error, Result};
use crate::base::flags::{PLAIN_TEXT, TEXT_COLUMN};
use crate::text::input::decode::TextReader;
use crate::text::input::lines::LineReader;
use crate::text::input::source::{Body, Source, name_of};
use crate::text::table::content::Content;
use crate::text::table::fasttext;
use crate::text::table::fasttext::without_labels;
use crate::text::table::{Schema, Table};
use crate::text::tokenizer::Tokenizer;
use crate::text::tokenizer::segmenter::lacks_spaces;
use crate::text::tokenizer::text::Text;

/// How many of a corpus's first lines are checked for a separator.
const FIRST_LINES: usize = 100;

/// Fewer lines than this may be numbers such as `1,000`.
const FEWEST_LISTS: usize = 3;

/// Reads each file once, in order.
pub(crate) struct Reader<'a> {
    corpus: &'a Corpus,
    tokenizer: Tokenizer,
    waiting: std::slice::Iter<'a, PathBuf>,
    open: Option<(String, OpenFile)>,
    /// The first file in a script without spaces.
    unsegmented: Option<String>,
    /// The first file with fastText's labels.
    labelled: Option<String>,
    file_warnings: Vec<String>,
    first_lines: Vec<String>,
    has_given_a_block: bool,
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
    /// With whether no row has been read yet from a text file that the user did not call a table.
    Table(Box<Table>, bool),
}

impl<'a> Reader<'a> {
    pub fn new(corpus: &'a Corpus, tokenizer: Tokenizer) -> Self {
        let table = corpus.text_column.as_deref().map(|column| {
            Table::of_files(
                corpus.files.clone(),
                corpus.decoding,
                Schema::new(&corpus.dialect).required("text", Some(column)),
            )
        });
        Self {
            corpus,
            tokenizer,
            waiting: if table.is_some() { [].iter() } else { corpus.files.iter() },
            open: table.map(|table| (table.name.clone(), OpenFile::Table(Box::new(table), false))),
            unsegmented: None,
            labelled: None,
            file_warnings: Vec::new(),
            first_lines: Vec::new(),
            has_given_a_block: false,
        }
    }

    pub fn warnings(self) -> Vec<String> {
        let unsegmented = self.unsegmented.and_then(|name| unsegmented_warning(&name, self.tokenizer));
        let labelled = self.labelled.map(|name| {
            format!("{name} has fastText's labels (__label__x), which are left out of its words")
        });
        unsegmented.into_iter().chain(labelled).chain(self.file_warnings).collect()
    }

    /// What to tell the user if the first lines are such as `101,205,307`.
    pub fn separator_advice(&self) -> Option<String> {
        separator::advice(&name_of(&self.corpus.files[0]), &self.first_lines, self.tokenizer)
    }

    fn open(&mut self, path: &Path) -> Result<(String, OpenFile)> {
        let source = Source::open(path)?;
        let decoding = self.corpus.decoding;
        let name = source.name.clone();
        let table = |source: Source, column| {
            let is_guessed = !source.is_parquet() && !self.corpus.dialect.implies_a_table();
            let table = Table::of_source(
                source,
                decoding,
                Schema::new(&self.corpus.dialect).required("text", column),
            );
            let table = table.map_err(|cause| with_table_remedy(cause, is_guessed))?;
            Ok((name.clone(), OpenFile::Table(Box::new(table), is_guessed)))
        };
        if (source.is_parquet() || self.corpus.dialect.implies_a_table()) && !self.corpus.is_plain_text {
            return table(source, None);
        }
        decoding.check_is_text(&source)?;
        let lines = decoding.first_lines(&source);
        let is_labelled = fasttext::recognises(&lines) || fasttext::are_labelled(&lines);
        let is_cut_otherwise = is_labelled || self.corpus.token_separator.is_some();
        if !self.corpus.is_plain_text {
            match Content::of(&name, &lines, source.is_short(), &self.corpus.dialect) {
                Content::TextColumn => return table(source, None),
                Content::TokenLists => return table(source, Some("1")),
                Content::OtherTable(rows) if !is_cut_otherwise => return Err(rows.refusal(&name)),
                Content::OtherTable(_) | Content::Prose => {}
            }
        }
        if let Some(separator) = self.corpus.token_separator {
            return Ok((name, OpenFile::Separated(Box::new(LineReader::open(source, decoding)?), separator)));
        }
        let has_labels = is_labelled && !self.corpus.keeps_labels;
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
            OpenFile::Table(table, is_guessed) => match (table.next_row(), std::mem::take(is_guessed)) {
                (Err(cause), is_guessed) => return Err(with_table_remedy(cause, is_guessed)),
                (Ok(Some(mut row)), _) => {
                    self.add_cell(name, row.text("text"), block);
                    (Piece::EndOfLine, true)
                }
                (Ok(None), _) => {
                    self.file_warnings.extend_from_slice(table.warnings());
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
        if !std::mem::replace(&mut self.has_given_a_block, true) {
            self.check_separator()?;
        }
        Ok(Some(block).filter(|block| !block.is_empty()))
    }

    fn check_separator(&self) -> Result<()> {
        match self.separator_advice() {
            Some(advice) if !self.corpus.is_plain_text && self.first_lines.len() >= FEWEST_LISTS => {
                Err(Error::input(format!("{advice}, or to keep them whole, {PLAIN_TEXT}")))
            }
            _ => Ok(()),
        }
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        self.next_block().transpose()
    }
}

/// The error for a table whose start cannot be read, with the other ways to read it if it `is_guessed` to be one.
fn with_table_remedy(cause: Error, is_guessed: bool) -> Error {
    let remedy = format!(
        "To read another column, name it with {TEXT_COLUMN}. To read the file as prose, give {}",
        PLAIN_TEXT.on()
    );
    if is_guessed { cause.with_note(remedy) } else { cause }
}

/// The warning for text without spaces, if the user or a saved model chose a `tokenizer` that has no dictionary.
pub(crate) fn unsegmented_warning(name: &str, tokenizer: Tokenizer) -> Option<String> {
    (!tokenizer.has_dictionary()).then(|| {
        format!(
            "{name} is in a script without spaces, which this tokenizer does not cut into words; train a new model \
             with the default tokenizer, or put spaces between the words"
        )
    })
}
