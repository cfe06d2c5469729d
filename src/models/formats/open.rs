//! Tells a file's format from its first bytes, and hands it to its reader.

use std::path::Path;

use super::import::{Header, Reading};
use super::native::ModelFile;
use super::{binary, fasttext, model2vec, projector, text};
use crate::base::error::{Error, Result};
use crate::base::flags::{FROM, TRAIN_WORDS};
use crate::base::options::{Options, options, setters};
use crate::engines::search::codes::Precision;
use crate::models::lookup::embeddings::Embeddings;
use crate::models::storage::container;
use crate::models::storage::container::{Destination, Stored};
use crate::models::storage::format::Format;
use crate::text::Decoding;
use crate::text::input::source::Source;

options! {
    /// How to open a vector file, where the defaults of [`Embeddings::open`] do not fit.
    ///
    /// ```no_run
    /// # fn main() -> w2v::Result<()> {
    /// let latin1 = w2v::Decoding::from_label("latin1")?;
    /// let embeddings = w2v::OpenOptions::new().format(w2v::Format::Glove).decoding(latin1).open("vectors.txt")?;
    /// # Ok(()) }
    /// ```
    pub struct OpenOptions {
        "Reading" {
            /// Read the vectors as this format: w2v, word2vec-text, word2vec-binary, glove, fasttext-binary,
            /// projector or model2vec. By default it is told from the content.
            format(impl Into<Option<Format>>) as "from": Option<Format>;
            /// Read only the first N words of another program's file. A .w2v file and a static model are always read whole.
            limit: usize, in 1..;
        }
    }
    include { decoding: Decoding }
    private {
        /// Encodes the rows of another program's file as they are read, and leaves out its output rows.
        precision: Option<Precision>
    }
}

impl OpenOptions {
    /// The content tells the format, and words are UTF-8.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The encoding of the words. A `.w2v` file is always UTF-8.
        decoding: Decoding;
    }

    /// See [`Embeddings::open`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Embeddings> {
        let ModelFile { mut words, documents } = self.open_with_words(path.as_ref())?;
        // Without its documents, a checkpoint cannot be resumed.
        words.metadata.progress.take_if(|_| documents.is_some());
        Ok(words)
    }

    /// A document model keeps its documents, and must have word vectors.
    pub(crate) fn open_with_words(&self, path: &Path) -> Result<ModelFile> {
        let file = self.open_whole(path)?;
        match &file.documents {
            Some(documents) if !documents.word_vectors => Err(Error::input(format!(
                "{} holds the vectors of documents and none of words; use `w2v docs`, or train it with {}",
                path.display(),
                TRAIN_WORDS.on()
            ))),
            _ => Ok(file),
        }
    }

    /// A document model keeps its documents, and need not have word vectors.
    pub(crate) fn open_whole(&self, path: &Path) -> Result<ModelFile> {
        self.check_ranges()?;
        if path.is_dir() && matches!(self.format.flatten(), None | Some(Format::Model2vec)) {
            return model2vec::read(path).map(ModelFile::from);
        }
        self.read_at(Source::open(path)?, Some(path))
    }

    pub(crate) fn read(&self, source: Source) -> Result<ModelFile> {
        self.read_at(source, None)
    }

    /// A projector file needs its `path`, to find its words.
    fn read_at(&self, source: Source, path: Option<&Path>) -> Result<ModelFile> {
        let name = &source.name;
        let head = source.head();
        let reading = Reading {
            decoding: self.decoding,
            limit: self.limit.unwrap_or(usize::MAX),
            precision: self.precision,
        };
        if source.is_empty() {
            return Err(Error::input(format!("{name} is empty; give a file of word vectors")));
        }
        let words = match self.format.flatten().or_else(|| binary_format(head)) {
            Some(Format::W2v) if !container::recognises(head) => Err(Error::input(format!(
                "{name} is not a .w2v file; leave out {FROM}, and its content will tell"
            ))),
            Some(Format::W2v) => return ModelFile::read(source),
            Some(Format::Word2vecBinary) => binary::read(source, reading),
            Some(Format::FasttextBinary) => fasttext::read(source, reading),
            Some(Format::Projector) => projector::read(source, path, reading),
            Some(format @ (Format::Npy | Format::Parquet)) => Err(Error::setting(format!(
                "w2v writes the {format} format and does not read it; give the vectors as word2vec text"
            ))),
            Some(Format::Model2vec) => Err(Error::setting(format!(
                "{name} is a file, and a model2vec model is a folder; give the folder, or leave out {FROM}"
            ))),
            Some(format) => text::read(source, reading, Some(format)),
            None => match other_kind_of_file(head) {
                Some(what) if !text::starts_with_a_row(head) => {
                    Err(Error::input(format!("{name} is {what}")))
                }
                _ if projector::recognises(&self.decoding.first_lines(&source), path) => {
                    projector::read(source, path, reading)
                }
                _ => text::read(source, reading, None),
            },
        };
        words.map(ModelFile::from)
    }
}

impl Stored for Embeddings {
    fn read(source: Source) -> Result<Self> {
        OpenOptions::new().read(source).map(|file| file.words)
    }

    fn write(&self, place: Destination) -> Result<()> {
        ModelFile::from(self.clone()).write(place)
    }

    fn save_as(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save(path)
    }
}

impl Embeddings {
    /// Opens a `.w2v` file, word2vec text or binary, GloVe, fastText's `.vec` or `.bin`, or the folder of a static
    /// model of model2vec or sentence-transformers.
    ///
    /// The content tells the format. The file may be compressed with gzip, xz, zstd or bzip2, and `-` is
    /// standard input. Show the user its [`warnings`](Self::warnings).
    ///
    /// A plain `.w2v` file is mapped: opening it takes the same short time whatever its size, and processes
    /// share its memory. Replace such a file by renaming, as [`save`](Self::save) does. Writing into it while
    /// it is open may crash the process.
    ///
    /// ```
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// # let (text, model) = (folder.path().join("vectors.txt"), folder.path().join("vectors.w2v"));
    /// std::fs::write(&text, "cat 0.5 0.25\ndog 0.5 0.5\n")?;
    /// w2v::Embeddings::open(&text)?.save(&model)?;
    ///
    /// let embeddings = w2v::Embeddings::open(&model)?;
    /// assert_eq!((embeddings.len(), embeddings.dim()), (2, 2));
    /// # Ok(()) }
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(path)
    }
}

fn binary_format(head: &[u8]) -> Option<Format> {
    if container::recognises(head) {
        return Some(Format::W2v);
    }
    if fasttext::recognises(head) {
        return Some(Format::FasttextBinary);
    }
    let (first, body) = head.split_at(memchr::memchr(b'\n', head)?);
    let Header { dim, .. } = Header::parse(first)?;
    let control = body.iter().any(|&byte| byte < b' ' && !byte.is_ascii_whitespace());
    let undecodable = str::from_utf8(body).is_err_and(|error| error.error_len().is_some());
    let mut numbers = text::numbers_by_line(body);
    let is_text = match numbers.next() {
        // A float's bytes may spell one number and a line end by chance, but hardly in row after row.
        Some(1) => dim == 1 && numbers.take(2).all(|numbers| numbers > 0),
        first => first.is_some_and(|numbers| numbers > 1),
    };
    ((control || undecodable) && !is_text).then_some(Format::Word2vecBinary)
}

/// Recognises the files that people mistake for vector files, and says what each is and what to do with it.
fn other_kind_of_file(head: &[u8]) -> Option<&'static str> {
    let starts =
        |magic: &[u8]| head.get(..magic.len()).is_some_and(|start| start.eq_ignore_ascii_case(magic));
    Some(match head {
        _ if matches!(head, [0x80, 2..=5, ..]) || starts(b"ccopy_reg\n") || starts(b"(cgensim") => {
            "a Python pickle, as gensim's save() writes, and only Python can read it; export it there with \
             m = gensim.utils.SaveLoad.load(path); getattr(m, 'wv', m).save_word2vec_format('vectors.bin', binary=True)"
        }
        _ if starts(b"\x93NUMPY") => {
            "a NumPy array, which has no words; write the words and their vectors as word2vec text"
        }
        _ if starts(b"PAR1\x15") => {
            "a Parquet table, from which w2v reads no vectors; write them as .w2v or as word2vec text"
        }
        _ if starts(b"PK\x03\x04") => "a zip archive; unpack it, and give the vector file that is in it",
        _ if head.get(257..262) == Some(b"ustar") => {
            "a tar archive; unpack it, and give the vector file that is in it"
        }
        _ if starts(b"version https://git-lfs") => {
            "a Git LFS pointer; fetch the real file with `git lfs pull`"
        }
        _ if starts(b"<!doctype html") || starts(b"<html") => {
            "a web page, as a failed download leaves; download the vectors again"
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return None,
        _ if head.iter().take(512).filter(|&&byte| byte == 0).count() > 1 && !head[0].is_ascii_graphic() => {
            "binary data in no format that w2v knows; give a .w2v file, word2vec text or binary, GloVe, or fastText's \
             .vec or .bin"
        }
        _ => return None,
    })
}
