//! The files of a corpus, and how they are to be read.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::text::input::decode::Decoding;
use crate::text::input::folder::files_in;
use crate::text::table::Dialect;
use crate::text::tokenizer::Tokenizer;

/// Text files to train on. A line is a sentence, and may be of any length.
///
/// Files may be compressed with gzip, xz, zstd or bzip2. A table is read from its column `text`, and refused if it has
/// none. Nothing is read until training starts.
///
/// ```
/// use w2v::{Corpus, Tokenizer};
///
/// let corpus = Corpus::open("corpora/sample.txt")?.tokenizer(Tokenizer::Whitespace);
/// assert_eq!(corpus.files().len(), 1);
/// # Ok::<(), w2v::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Corpus {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) tokenizer: Option<Tokenizer>,
    pub(crate) decoding: Decoding,
    pub(crate) dialect: Dialect,
    pub(crate) text_column: Option<String>,
    pub(crate) token_separator: Option<char>,
    pub(crate) is_plain_text: bool,
    /// Whether fastText's labels stay among the tokens.
    pub(crate) keeps_labels: bool,
}

impl Corpus {
    /// A file, a folder, or `-` for standard input. A folder stands for the files in and below it, in sorted
    /// order, without hidden ones and `.w2v` models.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_all([path])
    }

    /// Several of what [`open`](Self::open) takes, in order. No window crosses from one file to the next.
    pub fn open_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let files =
            paths.into_iter().map(|path| files_in(path.as_ref())).collect::<Result<Vec<_>>>()?.concat();
        if files.is_empty() {
            return Err(Error::setting("a corpus needs at least one file"));
        }
        if files.iter().filter(|file| *file == Path::new("-")).count() > 1 {
            return Err(Error::setting("standard input can be read only once; give - once"));
        }
        Ok(Self {
            files,
            tokenizer: None,
            decoding: Decoding::default(),
            dialect: Dialect::new(),
            text_column: None,
            token_separator: None,
            is_plain_text: false,
            keeps_labels: false,
        })
    }

    /// How text is cut into tokens. The default is [`Tokenizer::Unicode`], or the tokenizer of the model that
    /// training starts from.
    #[must_use]
    pub fn tokenizer(self, tokenizer: Tokenizer) -> Self {
        Self { tokenizer: Some(tokenizer), ..self }
    }

    /// How bytes become text.
    #[must_use]
    pub fn decoding(self, decoding: Decoding) -> Self {
        Self { decoding, ..self }
    }

    /// How the tables among the files are written. With a separator or a header stated, every file is a table.
    #[must_use]
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Reads the files as CSV, TSV or JSON Lines, and takes the text from the column of this name.
    /// A number counts the columns from 1.
    #[must_use]
    pub fn text_column(self, name: impl Into<String>) -> Self {
        Self { text_column: Some(name.into()), ..self }
    }

    /// Reads the text as prose, even where it looks like a table or like lists of tokens.
    #[must_use]
    pub fn plain_text(self, is_plain_text: bool) -> Self {
        Self { is_plain_text, ..self }
    }

    /// Cuts lines at this character, as in `101,205,307`. The tokens are taken as they stand, as by
    /// [`Tokenizer::Whitespace`], and may have spaces inside them.
    #[must_use]
    pub fn token_separator(self, separator: char) -> Self {
        Self { token_separator: Some(separator), ..self.tokenizer(Tokenizer::Whitespace) }
    }

    /// The files, in the order in which they are read.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }
}
