//! The names of the file formats.

use crate::base::error::Result;
use crate::base::options::{Value, names};

/// The first 32-bit number of fastText's files.
pub(crate) const FASTTEXT_MAGIC: i32 = 793_712_314;

/// A format of vector files. It parses from, and prints as, the name that each variant gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `w2v`: our own, which is mapped and not parsed, and holds all that a model has.
    W2v,
    /// `word2vec-text`: a line with the numbers of rows and values, then a line a word. fastText's `.vec` too.
    Word2vecText,
    /// `word2vec-binary`: the same first line, then each word with its values as 32-bit floats.
    Word2vecBinary,
    /// `glove`: a line a word, and no header.
    Glove,
    /// `fasttext-binary`: fastText's `.bin`, with its subwords. `fasttext` is the same.
    FasttextBinary,
    /// `npy`: a NumPy matrix, and a file of words beside it. It is written and not read.
    Npy,
    /// `parquet`: a table with the columns `word` and `vector`. It is written and not read.
    Parquet,
    /// `projector`: the two TSV files of TensorFlow's Embedding Projector.
    Projector,
    /// `model2vec`: a folder with a static model, which model2vec and sentence-transformers load.
    Model2vec,
}

names!(Format, "format":
    W2v = "w2v",
    Word2vecText = "word2vec-text" | "fasttext-text" | "fasttext-vec",
    Word2vecBinary = "word2vec-binary",
    Glove = "glove",
    FasttextBinary = "fasttext-binary" | "fasttext" | "fasttext-bin",
    Npy = "npy",
    Parquet = "parquet",
    Projector = "projector",
    Model2vec = "model2vec",
);

impl Value for Option<Format> {
    const PLACEHOLDER: &str = "FORMAT";

    fn parse(text: &str) -> Result<Self> {
        text.parse().map(Some)
    }
}
