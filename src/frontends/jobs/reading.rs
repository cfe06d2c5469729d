//! The options that say how text is read.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::flags::{CONNECTORS, NO_CONNECTORS, TOKEN_SEPARATOR, TOKENIZER};
use crate::base::options::{Options, SEVERAL_COLUMNS, Spec, names, options};
use crate::tasks::matching::ReadOptions;
use crate::text::input::list::read_lines;
use crate::text::vocab::phrases::options::{MAX_CONNECTORS, PhraseOptions};
use crate::text::{Corpus, Decoding, Dialect, Tokenizer};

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
    /// The tokenizer that the user chose, for text that has this `--token-separator`.
    pub fn chosen(&self, separator: Option<char>) -> Result<Option<Tokenizer>> {
        Ok(match (self.tokenizer, self.keep_case) {
            (Some(TokenizerName::Unicode), _) if separator.is_some() => {
                return Err(Error::setting(format!(
                    "{TOKEN_SEPARATOR} takes tokens as they stand; leave out {TOKENIZER}"
                )));
            }
            _ if separator.is_some() => Some(Tokenizer::Whitespace),
            (Some(TokenizerName::Whitespace), _) => Some(Tokenizer::Whitespace),
            (_, true) => Some(Tokenizer::UnicodeKeepCase),
            (Some(TokenizerName::Unicode), false) => Some(Tokenizer::Unicode),
            (None, false) => None,
        })
    }
}

options! {
    pub(crate) struct CorpusOptions {
        "Reading" {
            /// The column to read in CSV, TSV, JSON Lines or Parquet: its name, or its number from 1. The default is text.
            #[flag(joined_by = SEVERAL_COLUMNS)]
            text_column: String;
            /// Read the text as prose, even where it looks like a table or like lists of tokens.
            plain_text: bool = false;
            /// Cut lines at this character, such as a comma, and take the tokens as they stand.
            token_separator: char;
        }
    }
    include { tokenizer: TokenizerOptions, dialect: Dialect, decoding: Decoding }
}

impl CorpusOptions {
    pub fn open(&self, inputs: &[impl AsRef<Path>]) -> Result<Corpus> {
        let corpus = self.text_column.iter().fold(Corpus::open_all(inputs)?, Corpus::text_column);
        let corpus = self.token_separator.into_iter().fold(corpus, Corpus::token_separator);
        let corpus = corpus.plain_text(self.plain_text).dialect(self.dialect.clone()).decoding(self.decoding);
        Ok(self.tokenizer()?.into_iter().fold(corpus, Corpus::tokenizer))
    }

    pub fn tokenizer(&self) -> Result<Option<Tokenizer>> {
        self.tokenizer.chosen(self.token_separator)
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
    /// `listed` are connectors that were given as a list, in place of a file.
    pub fn read(&self, listed: Option<&[String]>) -> Result<PhraseOptions> {
        let options = self.options.clone();
        match (&self.connectors, listed, self.no_connectors) {
            (None, None, false) => Ok(options),
            (None, None, true) => Ok(options.connectors([""; 0])),
            (_, Some(words), false) => Ok(options.connectors(words)),
            (Some(path), None, false) => Ok(options.connectors(read_connectors(path)?)),
            (.., true) => Err(Error::setting(format!(
                "{CONNECTORS} cannot be used with {}; give one",
                NO_CONNECTORS.on()
            ))),
        }
    }
}

fn read_connectors(path: &Path) -> Result<BTreeSet<String>> {
    let mut words = BTreeSet::new();
    for line in read_lines(path, Decoding::default())? {
        let (number, line) = line?;
        let is_separator = |c: char| c.is_whitespace() || ",;\"".contains(c);
        words.extend(line.split(is_separator).filter(|word| !word.is_empty()).map(str::to_lowercase));
        if words.len() > MAX_CONNECTORS {
            return Err(Error::setting(format!(
                "{}, line {number}: too many connectors, as the limit is {MAX_CONNECTORS}; give the commonest",
                path.display()
            )));
        }
    }
    Ok(words)
}

/// A matcher's [`ReadOptions`], without the options of ids if it reads `PAIRS`, and otherwise without those of
/// relevance.
#[derive(Clone, Debug, Default)]
pub(crate) struct MatchColumns<const PAIRS: bool>(pub ReadOptions);

impl<const PAIRS: bool> Options for MatchColumns<PAIRS> {
    fn describe(&self) -> Vec<Spec> {
        let unused = if PAIRS { ["id_column", "no_ids"] } else { ["relevance_column", "no_relevance"] };
        self.0.describe().into_iter().filter(|spec| !unused.contains(&spec.name)).collect()
    }

    fn assign(&mut self, name: &str, value: &OsStr) -> Result<()> {
        self.0.assign(name, value)
    }
}
