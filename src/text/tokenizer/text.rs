//! A text, as a string or as ready tokens.

use crate::base::memory::STRING_OVERHEAD;

/// What a classifier reads. It converts from a string, or from a list of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Text {
    /// To be cut into tokens, as the word vectors' corpus was.
    Plain(String),
    /// Already cut.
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

    /// About how much memory it takes.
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

/// A cell that holds a relevance: a number with a decimal point or comma, `true` or `false`, or `yes` or `no`.
pub(crate) fn parse_relevance(cell: &str) -> Option<f32> {
    match cell.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" => Some(1.0),
        "false" | "no" => Some(0.0),
        number => number.replacen(',', ".", 1).parse().ok(),
    }
}
