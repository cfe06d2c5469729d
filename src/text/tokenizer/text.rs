//! A text, as a string or as ready tokens.

use crate::base::error::Result;
use crate::base::memory::{STRING_OVERHEAD, check_memory};
use crate::base::threads;

/// What a classifier reads. It converts from a string, or from a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Text {
    /// To be cut into tokens, as the word vectors' corpus was.
    Plain(String),
    /// A text that is already cut into tokens.
    Tokens(Vec<String>),
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::Plain(text)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::Plain(text.into())
    }
}

impl From<Vec<String>> for Text {
    fn from(tokens: Vec<String>) -> Self {
        Self::Tokens(tokens)
    }
}

impl Text {
    pub(crate) const EMPTY: Self = Self::Plain(String::new());

    pub(crate) fn is_blank(&self) -> bool {
        match self {
            Self::Plain(text) => text.trim().is_empty(),
            Self::Tokens(tokens) => tokens.is_empty(),
        }
    }

    /// About how much memory the text takes.
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Plain(text) => text.len(),
            Self::Tokens(tokens) => tokens.iter().map(|token| token.len() + STRING_OVERHEAD).sum(),
        }
    }

    /// This text followed by another.
    pub(crate) fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Tokens(first), Self::Tokens(second)) => Self::Tokens([first, second].concat()),
            (first, second) => Self::Plain(first.into_string() + " " + &second.into_string()),
        }
    }

    /// Ready tokens get spaces between them.
    pub(crate) fn into_string(self) -> String {
        match self {
            Self::Plain(text) => text,
            Self::Tokens(tokens) => tokens.join(" "),
        }
    }
}

/// Refuses `texts` if the threads that make lists of their tokens, a text each, could run out of memory.
pub(crate) fn check_token_lists<'a>(texts: impl IntoIterator<Item = &'a Text>) -> Result<()> {
    const LONG: usize = 1 << 16;
    let bytes_of_list = |text: &Text| match text {
        Text::Plain(text) => (text.len() > LONG).then(|| token_list_bytes(text)),
        Text::Tokens(tokens) => (tokens.len() > LONG / 8).then(|| 2 * text.bytes() as u128),
    };
    let mut sizes = Vec::from_iter(texts.into_iter().filter_map(bytes_of_list));
    sizes.sort_unstable();
    check_memory("the text's list of tokens", sizes.iter().rev().take(threads::count()).sum())
}

/// About how much memory it takes to make a list of the tokens of `text`.
pub(crate) fn token_list_bytes(text: &str) -> u128 {
    let tokens = (text.len() / 6).max(text.split_ascii_whitespace().count());
    2 * STRING_OVERHEAD as u128 * tokens as u128
}

/// A cell that holds a relevance: a number with a decimal point or comma, `true` or `false`, or `yes` or `no`.
pub(crate) fn parse_relevance(cell: &str) -> Option<f32> {
    match cell.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" => Some(1.0),
        "false" | "no" => Some(0.0),
        number => number.replacen(',', ".", 1).parse().ok(),
    }
}
