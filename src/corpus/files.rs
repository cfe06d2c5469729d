//! The files of a corpus, and how they are to be read.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::decode::Decoding;
use super::tokenizer::Tokenizer;
use crate::error::{Error, Result};

/// Text files to train on. A line is a sentence, and may be of any length.
///
/// Files may be compressed with gzip, xz, zstd or bzip2. Nothing is read until training starts.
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
    pub(super) files: Vec<PathBuf>,
    pub(crate) tokenizer: Option<Tokenizer>,
    pub(super) decoding: Decoding,
    pub(super) text_column: Option<String>,
}

impl Corpus {
    /// A file, a folder, or `-` for standard input. A folder stands for the files in and below it, in sorted
    /// order, without hidden ones and `.w2v` models.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_all([path])
    }

    /// Several of what [`open`](Self::open) takes, in order. No window crosses from one file to the next.
    pub fn open_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let (files, decoding) = (Vec::new(), Decoding::default());
        let mut corpus = Self { files, tokenizer: None, decoding, text_column: None };
        for path in paths {
            corpus.add(path.as_ref())?;
        }
        if corpus.files.is_empty() {
            return Err(Error::setting("a corpus needs at least one file"));
        }
        Ok(corpus)
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        if path == Path::new("-") {
            if self.files.iter().any(|file| file == path) {
                return Err(Error::setting("standard input can be read only once; give - once"));
            }
            self.files.push(path.into());
            return Ok(());
        }
        if !path.is_dir() {
            return self.add_file(path.into());
        }
        let before = self.files.len();
        let hidden = |inner: &Path| {
            inner != path && inner.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        for entry in WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !hidden(entry.path()))
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                // Training in a corpus's own folder leaves these there.
                Ok(entry) if entry.path().extension().is_some_and(|end| end == "w2v") => {}
                Ok(entry) => self.add_file(entry.into_path())?,
                // Editors leave hidden links that lead nowhere.
                Err(cause) if cause.path().is_some_and(hidden) => {}
                Err(cause) => return Err(Error::io("list", path.display(), cause.into())),
            }
        }
        if self.files.len() == before {
            return Err(Error::input(format!(
                "{} holds no files but hidden ones; name a folder of text files",
                path.display()
            )));
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf) -> Result<()> {
        path.metadata().map_err(|cause| Error::io("read", path.display(), cause))?;
        self.files.push(path);
        Ok(())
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

    /// Reads the files as CSV, TSV or JSON Lines, and takes the text from the column of this name.
    /// A number names a column, from 1, of TSV that has no header.
    #[must_use]
    pub fn text_column(self, name: impl Into<String>) -> Self {
        Self { text_column: Some(name.into()), ..self }
    }

    /// The files, in the order in which they are read.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }
}
