//! Writes a model in our format or another's.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{binary, fasttext, model2vec, npy, text};
use crate::base::error::quote;
use crate::base::error::{Error, Result};
use crate::base::flags::{BUCKETS, FORMAT, REPLACE_SPACES, TOP_WORDS, WEIGHTING, WORDS_ONLY};
use crate::base::options::setters;
use crate::models::lookup::embeddings::Embeddings;
use crate::models::lookup::embeddings::Metadata;
use crate::models::lookup::finishing::Finishing;
use crate::models::lookup::stored_rows::StoredRows;
use crate::models::lookup::subwords::Subwords;
use crate::models::lookup::text_vectors::Weighting;
use crate::models::lookup::words::Words;
use crate::models::storage::atomic::{check_writable, replaces_contents, write_atomically};
use crate::models::storage::container::{Destination, Stored};
use crate::models::storage::format::Format;
use crate::models::storage::names::saved_format;
use crate::models::storage::replacing::{Contents, check_replaces, check_replaces_model};

/// What [`Embeddings::export`] writes.
#[derive(Clone, Debug)]
#[must_use]
pub struct ExportOptions {
    pub(crate) format: Format,
    output_vectors: bool,
    top_words: Option<usize>,
    replace_spaces: bool,
    weighting: Option<Weighting>,
    words_only: bool,
}

impl ExportOptions {
    /// Every word and its vector, in this format.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            output_vectors: false,
            top_words: None,
            replace_spaces: false,
            weighting: None,
            words_only: false,
        }
    }

    setters! {
        /// Writes the [output vectors](Embeddings::output_vectors) in place of the word vectors.
        output_vectors: bool;
        /// Writes only so many of the first words.
        top_words: impl Into<Option<usize>>;
        /// Writes `_` for the white space in a word that the format cannot hold, where otherwise that is an error.
        replace_spaces: bool;
        /// For [`Format::Model2vec`]: the words' weights in a text. By default they are those of the model as a
        /// [`TextEncoder`](crate::TextEncoder).
        weighting: impl Into<Option<Weighting>>;
        /// For [`Format::Model2vec`]: leaves out the subwords, the phrases and whatever else the format cannot hold,
        /// where otherwise they are an error.
        words_only: bool;
    }

    /// Where the words go, for the formats that keep them in a second file: `vectors.npy` has
    /// `vectors.words.txt`, and the projector's `vectors.tsv` has `vectors.metadata.tsv`.
    pub fn words_path(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        match self.format {
            Format::Npy => Some(path.as_ref().with_extension("words.txt")),
            Format::Projector => Some(path.as_ref().with_extension("metadata.tsv")),
            _ => None,
        }
    }

    /// Refuses to replace a file that is no model, or a file of words that has no matrix beside it.
    pub(crate) fn check_replaces(&self, path: &Path) -> Result<()> {
        match self.format {
            Format::Model2vec => return model2vec::pending_folder(path).map(drop),
            // Their files have no header, and so cannot be told from other rows of numbers.
            Format::Glove | Format::Projector => {
                check_replaces(path, "a model", &[Contents::Model, Contents::Rows])?
            }
            _ => check_replaces_model(path)?,
        }
        let lone_words = self.words_path(path).filter(|_| !replaces_contents(path));
        lone_words.map_or(Ok(()), |words| check_replaces(&words, "the list of words", &[]))
    }

    /// Whether the format's usual readers would give `word` back.
    fn holds(&self, word: &str) -> bool {
        match self.format {
            Format::W2v => true,
            Format::FasttextBinary => !word.is_empty() && !word.contains('\0'),
            Format::Npy => !word.contains(['\n', '\r']),
            // The projector leaves out blank lines, and takes a first line with a tab for a header.
            Format::Projector => !word.contains(['\n', '\r', '\t']) && !word.trim().is_empty(),
            _ => !word.is_empty() && !word.contains(is_space),
        }
    }

    /// The words as they will be written.
    fn spell<'a>(&self, words: impl Iterator<Item = &'a str>, path: &Path) -> Result<Vec<Cow<'a, str>>> {
        let refuse = |what: String| Error::input(format!("{} was not written: {what}", path.display()));
        let mut spelled = Vec::new();
        for (row, word) in words.enumerate() {
            // At the start of a file, it would be taken for a byte-order mark.
            let marked = row == 0 && self.format == Format::Glove && word.starts_with('\u{feff}');
            spelled.push(if self.holds(word) && !marked {
                word.into()
            } else if self.replace_spaces {
                let blank = word.trim().is_empty();
                let replaced = word.replace(|c| blank || is_space(c) || matches!(c, '\0' | '\u{feff}'), "_");
                Cow::Owned(if word.is_empty() { "_".into() } else { replaced })
            } else {
                return Err(refuse(format!(
                    "the {} format cannot hold the word {} in row {}; give {} to write _ for its white space, or use {}", self.format, quote(word), row + 1, REPLACE_SPACES.on(), FORMAT.to("w2v"))));
            });
        }
        if spelled.iter().any(|word| matches!(word, Cow::Owned(_))) {
            let mut seen = hashbrown::HashSet::new();
            if let Some(word) = spelled.iter().find(|word| !seen.insert(&***word)) {
                return Err(refuse(format!(
                    "with _ for white space, two words become {word:?}; use {}",
                    FORMAT.to("w2v")
                )));
            }
        }
        Ok(spelled)
    }
}

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

impl Embeddings {
    /// Writes a `.w2v` file, or [exports](Self::export) the vectors if the name ends in `.bin`, `.txt`, `.vec`, `.npy`
    /// or `.tsv`. Whatever happens, `path` holds the whole old file or the whole new one.
    ///
    /// It refuses a name that promises any other format, and a path that holds a file which is no model.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        match saved_format(path, self.subwords.is_some())? {
            Format::W2v => self.write(Destination::File(path)),
            format => self.export(path, &ExportOptions::new(format)),
        }
    }

    /// Writes the vectors for another program, as atomically as [`save`](Self::save). Every value reads back
    /// as the same bits, or within rounding where fastText averages it with n-grams. A word that would not read back
    /// the same is an error.
    ///
    /// The file is compressed if its name ends in `.gz`, `.bz2`, `.xz` or `.zst`.
    ///
    /// ```
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("vectors.txt");
    /// use w2v::{Embeddings, ExportOptions, Format};
    ///
    /// let embeddings = Embeddings::new(["cat", "dog"], vec![0.1, 2.0, -0.5, 0.0], 2)?;
    /// embeddings.export(&path, &ExportOptions::new(Format::Word2vecText))?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "2 2\ncat 0.1 2.0\ndog -0.5 0.0\n");
    /// # Ok(()) }
    /// ```
    pub fn export(&self, path: impl AsRef<Path>, options: &ExportOptions) -> Result<()> {
        let path = path.as_ref();
        let dim = self.dim;
        let rows = options.top_words.map_or(self.len(), |top| top.min(self.len()));
        if rows == 0 {
            return Err(Error::setting(format!(
                "{} leaves nothing to write; give 1 or more",
                TOP_WORDS.to(0)
            )));
        }
        if options.format != Format::Model2vec && (options.weighting.is_some() || options.words_only) {
            return Err(Error::setting(format!(
                "{WEIGHTING} and {WORDS_ONLY} apply only to {}; leave them out",
                FORMAT.to("model2vec")
            )));
        }
        let matrix = if options.output_vectors { self.output.as_ref() } else { Some(&self.input) };
        let stored = matrix.map(|matrix| matrix.first(rows, dim)).ok_or_else(|| {
            self.lacks("output vectors", "; only a .w2v or fastText .bin trained with negative sampling does")
        })?;
        options.check_replaces(path)?;
        self.verify()?;
        let words = || options.spell(self.words().take(rows), path);
        match options.format {
            Format::W2v if rows == self.len() && !options.output_vectors => {
                self.write(Destination::File(path))
            }
            Format::W2v => self.excerpt(stored, options.output_vectors)?.write(Destination::File(path)),
            Format::Word2vecBinary => {
                let words = words()?;
                let values = stored.to_floats()?;
                write_atomically(path, |out| binary::write(out, &words, &values, dim))
            }
            Format::Word2vecText | Format::Glove => {
                let words = words()?;
                let values = stored.to_floats()?;
                write_atomically(path, |out| {
                    if options.format == Format::Word2vecText {
                        writeln!(out, "{rows} {dim}")?;
                    }
                    text::write(out, &values, dim, b' ', |row, line| {
                        line.extend(words[row].bytes().chain([b' ']))
                    })
                })
            }
            Format::Npy => {
                let values = stored.to_floats()?;
                write_pair(path, options, &words()?, |out| npy::write(out, &values, dim))
            }
            Format::Projector => {
                let values = stored.to_floats()?;
                write_pair(path, options, &words()?, |out| text::write(out, &values, dim, b'\t', |_, _| {}))
            }
            Format::Model2vec => {
                let weighting = options.weighting.unwrap_or(self.own_weighting());
                let output = options.output_vectors.then(|| self.excerpt(stored, true)).transpose()?;
                model2vec::write(output.as_ref().unwrap_or(self), rows, weighting, options.words_only, path)
            }
            Format::FasttextBinary => {
                let words = words()?;
                let model = self.excerpt(stored, options.output_vectors)?;
                if model
                    .subwords
                    .as_ref()
                    .is_some_and(|table| rows + table.ngrams.buckets as usize > i32::MAX as usize)
                {
                    return Err(Error::limit(format!(
                        "fastText holds at most {} words and buckets together; train with fewer {BUCKETS}",
                        i32::MAX
                    )));
                }
                write_atomically(path, |out| fasttext::write(out, &model, &words))
            }
        }
    }

    /// A model of the first words, with `values` for their vectors.
    fn excerpt(&self, values: StoredRows, of_output: bool) -> Result<Self> {
        let rows = values.len() / self.dim;
        Ok(Self {
            counts: self.counts().map(|counts| counts[..rows].to_vec().into()),
            metadata: Metadata { progress: None, ..self.metadata.clone() },
            output: self.output.as_ref().filter(|_| !of_output).map(|output| output.first(rows, self.dim)),
            finishing: self
                .finishing
                .clone()
                .filter(|_| !of_output)
                .map(|whole| Finishing { input: whole.input.first(rows, self.dim), ..whole }),
            position_weights: self.position_weights.clone().filter(|_| !of_output),
            phrases: self.phrases.clone(),
            subwords: self
                .subwords
                .clone()
                .filter(|_| !of_output)
                .map(|table| Subwords { own: None, ..table }),
            ..Self::from_table(Words::new(self.words().take(rows))?, values, self.dim)?
        })
    }
}

/// A matrix, and its words a line each in a second file.
fn write_pair(
    path: &Path,
    options: &ExportOptions,
    words: &[Cow<str>],
    matrix: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let is_stream = path == Path::new("-") || path.starts_with("/dev") && !path.starts_with("/dev/shm");
    let words_path = options.words_path(path).filter(|_| !is_stream).ok_or_else(|| {
        Error::setting(format!(
            "the {} format takes two files; give the name of an ordinary file",
            options.format
        ))
    })?;
    check_writable(&words_path)?;
    // The words are written last but published first, so that a full disk leaves both old files, not a new
    // matrix beside old words.
    write_atomically(path, |out| {
        matrix(out)?;
        out.flush()?;
        write_atomically(&words_path, |out| words.iter().try_for_each(|word| writeln!(out, "{word}")))
            .map_err(io::Error::other)
    })
}
