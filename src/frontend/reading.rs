//! The options that say how text is read.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::corpus::list::read_lines;
use crate::corpus::{Corpus, Decoding, Tokenizer};
use crate::error::{Error, Result};
use crate::matching::ReadOptions;
use crate::options::{Options, Spec, names, options};
use crate::vocab::phrases::options::PhraseOptions;

#[derive(Clone, Copy, Debug)]
pub(crate) enum TokenizerName {
    Unicode,
    Whitespace,
}

names!(TokenizerName, "tokenizer": Unicode = "unicode", Whitespace = "whitespace");

options! {
    pub(crate) struct TokenizerOptions {
        "Reading" {
            /// How text is cut into tokens. The default, unicode, takes Unicode's words (UAX #29) in NFC and lower
            /// case. For ids and prepared text, whitespace takes whatever stands between ASCII white space.
            tokenizer: TokenizerName;
            /// Do not turn words to lower case.
            keep_case: bool = false;
        }
    }
}

impl TokenizerOptions {
    pub fn chosen(&self) -> Option<Tokenizer> {
        match (self.tokenizer, self.keep_case) {
            (Some(TokenizerName::Whitespace), _) => Some(Tokenizer::Whitespace),
            (_, true) => Some(Tokenizer::UnicodeKeepCase),
            (Some(TokenizerName::Unicode), false) => Some(Tokenizer::Unicode),
            (None, false) => None,
        }
    }
}

options! {
    pub(crate) struct CorpusOptions {
        "Reading" {
            /// Read CSV, TSV or JSON Lines, and take this column: its name, or its number from 1 in a table with no header.
            text_column: String;
        }
    }
    include { tokenizer: TokenizerOptions, decoding: Decoding }
}

impl CorpusOptions {
    pub fn open(&self, inputs: &[impl AsRef<Path>]) -> Result<Corpus> {
        let corpus = self.text_column.iter().fold(Corpus::open_all(inputs)?, Corpus::text_column);
        Ok(self.tokenizer.chosen().into_iter().fold(corpus.decoding(self.decoding), Corpus::tokenizer))
    }
}

options! {
    /// [`PhraseOptions`], with the connectors in a file.
    pub(crate) struct PhraseFlags {
        "Phrases" {
            /// A file of the words that may stand only inside a phrase, one a line. The default is 15 English words,
            /// such as the and of.
            connectors: PathBuf;
            /// Let any word start or end a phrase.
            no_connectors: bool = false;
        }
    }
    include { options: PhraseOptions }
}

impl PhraseFlags {
    pub fn read(&self) -> Result<PhraseOptions> {
        let options = self.options.clone();
        match (&self.connectors, self.no_connectors) {
            (Some(_), true) => {
                Err(Error::setting("--connectors cannot be used with --no-connectors; give one"))
            }
            (Some(path), false) => {
                let (lines, is_separator) = (read_lines(path, Decoding::default())?, |c: char| {
                    c.is_whitespace() || ",;\"".contains(c)
                });
                Ok(options.connectors(
                    lines.iter().flat_map(|line| line.1.split(is_separator)).filter(|word| !word.is_empty()),
                ))
            }
            (None, true) => Ok(options.connectors([""; 0])),
            (None, false) => Ok(options),
        }
    }
}

/// A matcher's [`ReadOptions`] for a file of `PAIRS`, which has no ids, or else of texts, which has no relevance.
#[derive(Clone, Debug, Default)]
pub(crate) struct MatchColumns<const PAIRS: bool>(pub ReadOptions);

impl<const PAIRS: bool> Options for MatchColumns<PAIRS> {
    fn specs() -> Vec<Spec> {
        let unused = if PAIRS { "id_column" } else { "relevance_column" };
        ReadOptions::specs().into_iter().filter(|spec| spec.name != unused).collect()
    }

    fn set(&mut self, name: &str, value: &OsStr) -> Result<()> {
        self.0.set(name, value)
    }
}
