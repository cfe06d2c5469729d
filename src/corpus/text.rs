//! A text, as a string or as ready tokens.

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

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Plain(text) => text.len(),
            Self::Tokens(tokens) => tokens.iter().map(String::len).sum(),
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
