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
use crate::models::lookup::weighting::Weighting;
use crate::models::lookup::words::Words;
use crate::models::storage::atomic::{check_writable, replaces_contents, write_atomically};
use crate::models::storage::container::{Destination, Stored};
use crate::models::storage::format::Format;
use crate::models::storage::names::saved_format;
use crate::models::storage::replacing::{Contents, check_replaces, check_replaces_model};
use crate::text::table::VectorTable;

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

    /// As [`words_path`](Self::words_path), but it refuses a pipe or a device for a format of two files.
    pub(super) fn checked_words_path(&self, path: &Path) -> Result<Option<PathBuf>> {
        match self.words_path(path) {
            Some(_) if is_stream(path) => Err(Error::setting(format!(
                "the {} format takes two files; give the name of an ordinary file",
                self.format
            ))),
            words_path => words_path.map(|words| check_writable(&words).map(|()| words)).transpose(),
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
            Format::W2v | Format::Parquet => true,
            Format::FasttextBinary => !word.is_empty() && !word.contains('\0'),
            Format::Npy => !word.contains(['\n', '\r']),
            // The projector leaves out blank lines, and takes a first line with a tab for a header.
            Format::Projector => !word.contains(['\n', '\r', '\t']) && !word.trim().is_empty(),
            _ => !word.is_empty() && !word.contains(is_space),
        }
    }

    /// The word of a row as it will be written.
    pub(super) fn spell_word<'a>(&self, row: usize, word: &'a str, path: &Path) -> Result<Cow<'a, str>> {
        // At the start of a file, it would be taken for a byte-order mark.
        let marked = row == 0 && self.format == Format::Glove && word.starts_with('\u{feff}');
        if self.holds(word) && !marked {
            return Ok(word.into());
        }
        if !self.replace_spaces {
            return Err(Error::input(format!(
                "{} was not written: the {} format cannot hold the word {} in row {}; give {} to write _ for its \
                 white space, or use {}",
                path.display(),
                self.format,
                quote(word),
                row + 1,
                REPLACE_SPACES.on(),
                FORMAT.to("w2v")
            )));
        }
        let blank = word.trim().is_empty();
        let replaced = word.replace(|c| blank || is_space(c) || matches!(c, '\0' | '\u{feff}'), "_");
        Ok(if word.is_empty() { "_".into() } else { replaced.into() })
    }

    /// The words as they will be written.
    fn spell<'a>(&self, words: impl Iterator<Item = &'a str>, path: &Path) -> Result<Vec<Cow<'a, str>>> {
        let spelled = words.enumerate().map(|(row, word)| self.spell_word(row, word, path));
        let spelled = spelled.collect::<Result<Vec<_>>>()?;
        if spelled.iter().any(|word| matches!(word, Cow::Owned(_))) {
            let mut seen = hashbrown::HashSet::new();
            if let Some(word) = spelled.iter().find(|word| !seen.insert(&***word)) {
                return Err(Error::input(format!(
                    "{} was not written: with _ for white space, two words become {word:?}; use {}",
                    path.display(),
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
    /// Writes a `.w2v` file, or [exports](Self::export) the vectors if the name ends in `.bin`, `.txt`, `.vec`, `.npy`,
    /// `.parquet` or `.tsv`. Whatever happens, `path` holds the whole old file or the whole new one.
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
            format @ (Format::Word2vecBinary
            | Format::Word2vecText
            | Format::Glove
            | Format::Npy
            | Format::Projector) => {
                let words = words()?;
                let values = stored.to_floats()?;
                write_matrix(
                    path,
                    options,
                    |out| {
                        write_header(out, format, rows, dim)
                            .and_then(|()| write_rows(out, format, &words, &values, dim))
                    },
                    |out| words.iter().try_for_each(|word| writeln!(out, "{word}")),
                )
            }
            Format::Parquet => {
                let words = words()?;
                let values = stored.to_floats()?;
                write_atomically(path, |out| {
                    let mut table = VectorTable::new("word", false, dim)?;
                    table.write(&words, &values, out).and_then(|()| table.finish(out))
                })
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

/// What stands before the rows that [`write_rows`] writes.
pub(super) fn write_header(out: &mut dyn Write, format: Format, rows: usize, dim: usize) -> io::Result<()> {
    match format {
        Format::Word2vecBinary | Format::Word2vecText => writeln!(out, "{rows} {dim}"),
        Format::Npy => npy::write_header(out, rows, dim),
        _ => Ok(()),
    }
}

/// Writes some rows, with their words if the format has them there. Any other format gets the bare floats.
pub(super) fn write_rows(
    out: &mut dyn Write,
    format: Format,
    words: &[Cow<str>],
    values: &[f32],
    dim: usize,
) -> io::Result<()> {
    match format {
        Format::Word2vecBinary => binary::write(out, words, values, dim),
        Format::Word2vecText | Format::Glove => {
            text::write(out, values, dim, b' ', |row, line| line.extend(words[row].bytes().chain([b' '])))
        }
        Format::Projector => text::write(out, values, dim, b'\t', |_, _| {}),
        _ => out.write_all(bytemuck::cast_slice(values)),
    }
}

/// Writes a matrix, and its words a line each if the format has a second file for them.
pub(super) fn write_matrix(
    path: &Path,
    options: &ExportOptions,
    matrix: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    words: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let words_path = options.checked_words_path(path)?;
    write_atomically(path, |out| matrix(out).and_then(|()| write_words_after(out, words_path, words)))
}

/// Writes any file of words, after their `matrix` and before that is published. A full disk then leaves both old files,
/// and not a new matrix beside old words.
pub(super) fn write_words_after(
    matrix: &mut dyn Write,
    path: Option<PathBuf>,
    words: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let Some(path) = path else { return Ok(()) };
    matrix.flush()?;
    write_atomically(&path, words).map_err(io::Error::other)
}

/// Whether `path` names standard output or a device, beside which no file can lie.
pub(super) fn is_stream(path: &Path) -> bool {
    path == Path::new("-") || path.starts_with("/dev") && !path.starts_with("/dev/shm")
}
