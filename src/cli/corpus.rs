//! The flags that say what text to read, and how.

use std::path::PathBuf;

use w2v::{Corpus, Tokenizer};

use super::{EncodingArgs, Failure};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum TokenizerName {
    /// Unicode's words (UAX #29), in NFC and lower case
    Unicode,
    /// Whatever stands between ASCII white space, byte for byte: for ids and prepared text
    Whitespace,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading text")]
pub struct TokenizerArgs {
    /// How text is cut into tokens [default: unicode]
    #[arg(long, value_name = "NAME")]
    tokenizer: Option<TokenizerName>,
    /// Do not turn words to lower case
    #[arg(long)]
    keep_case: bool,
}

impl TokenizerArgs {
    pub fn chosen(&self) -> Option<Tokenizer> {
        match (self.tokenizer, self.keep_case) {
            (Some(TokenizerName::Whitespace), _) => Some(Tokenizer::Whitespace),
            (_, true) => Some(Tokenizer::UnicodeKeepCase),
            (Some(TokenizerName::Unicode), false) => Some(Tokenizer::Unicode),
            (None, false) => None,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading text")]
pub struct CorpusArgs {
    #[command(flatten)]
    pub tokenizer: TokenizerArgs,
    /// Read CSV, TSV or JSON Lines, and take this column; a number counts the columns of TSV with no header
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    #[command(flatten)]
    encoding: EncodingArgs,
}

impl CorpusArgs {
    pub fn open(&self, inputs: &[PathBuf]) -> Result<Corpus, Failure> {
        let mut corpus = Corpus::open_all(inputs)?.decoding(self.encoding.decoding());
        if let Some(column) = &self.text_column {
            corpus = corpus.text_column(column);
        }
        Ok(self.tokenizer.chosen().into_iter().fold(corpus, Corpus::tokenizer))
    }
}
