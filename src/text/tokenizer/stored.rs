//! A tokenizer in a model's metadata: its name, and the version of its rules. Files with no version have the first.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Tokenizer;

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredTokenizer {
    /// Imported vectors have none.
    tokenizer: Option<Tokenizer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokenizer_version: Option<u32>,
}

impl StoredTokenizer {
    /// A model on imported vectors stores the version of `tokenizer`, and not its name.
    pub fn new(tokenizer: Tokenizer, is_imported: bool) -> Self {
        let tokenizer_version = Some(tokenizer.version()).filter(|&version| version > 1);
        Self { tokenizer: Some(tokenizer).filter(|_| !is_imported), tokenizer_version }
    }

    pub fn tokenizer(&self) -> Tokenizer {
        self.tokenizer.unwrap_or_default().in_version(self.tokenizer_version.unwrap_or(1))
    }

    pub fn is_imported(&self) -> bool {
        self.tokenizer.is_none()
    }
}

// With `serialize` and `deserialize`, `#[serde(flatten, with = "stored_tokenizer")]` stores an `Option<Tokenizer>`.

pub(crate) fn serialize<S: Serializer>(tokenizer: &Option<Tokenizer>, to: S) -> Result<S::Ok, S::Error> {
    StoredTokenizer::new(tokenizer.unwrap_or(Tokenizer::Whitespace), tokenizer.is_none()).serialize(to)
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<Tokenizer>, D::Error> {
    StoredTokenizer::deserialize(from).map(|stored| stored.tokenizer.map(|_| stored.tokenizer()))
}
