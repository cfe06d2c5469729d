//! The names of the file formats.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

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
    /// `fasttext-binary`: fastText's `.bin`, with its subwords. It is read and not written.
    FasttextBinary,
    /// `npy`: a NumPy matrix, and a file of words beside it. It is written and not read.
    Npy,
    /// `projector`: the two TSV files of TensorFlow's Embedding Projector. It is written and not read.
    Projector,
}

impl Format {
    const ALL: [Self; 7] = [
        Self::W2v,
        Self::Word2vecText,
        Self::Word2vecBinary,
        Self::Glove,
        Self::FasttextBinary,
        Self::Npy,
        Self::Projector,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::W2v => "w2v",
            Self::Word2vecText => "word2vec-text",
            Self::Word2vecBinary => "word2vec-binary",
            Self::Glove => "glove",
            Self::FasttextBinary => "fasttext-binary",
            Self::Npy => "npy",
            Self::Projector => "projector",
        }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "fasttext-text" | "fasttext-vec" => Ok(Self::Word2vecText),
            "fasttext" | "fasttext-bin" => Ok(Self::FasttextBinary),
            name => Self::ALL.into_iter().find(|format| format.name() == name).ok_or_else(|| {
                Error::setting(format!(
                    "{text:?} is no format; the formats are {}",
                    Self::ALL.map(Self::name).join(", ")
                ))
            }),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
