//! How a static model of model2vec or sentence-transformers makes the vector of a text.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::embeddings::Embeddings;
use super::stored_rows::StoredRows;
use crate::base::error::{Error, Result, check_finite};
use crate::base::flags::Flag;
use crate::engines::algebra::lanes::{self, vectorised};
use crate::models::storage::container::{Container, Tensor};
use crate::text::tokenizer::pretrained::{Encoder, PretrainedTokenizer};

const TOKENIZER: &str = "tokenizer";

/// The part of model2vec's `config.json` that decides a text's vector.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct PoolingSettings {
    /// Only so many of a text's first tokens count.
    pub max_length: Option<usize>,
    /// The mean is brought to length 1.
    pub normalize: bool,
}

/// What a static model has beside its rows. A token's id is its row, and a token past the last row is unknown.
#[derive(Clone, Debug)]
pub(crate) struct Pooling {
    pub tokenizer: Arc<PretrainedTokenizer>,
    pub settings: PoolingSettings,
    /// model2vec first cuts a text at this many characters: the token limit times the tokens' median length.
    max_characters: usize,
}

impl Pooling {
    pub fn new(tokenizer: Arc<PretrainedTokenizer>, settings: PoolingSettings) -> Self {
        let mut lengths = Vec::from_iter(tokenizer.tokens.iter().map(|token| token.chars().count()));
        lengths.sort_unstable();
        let count = lengths.len();
        let median = if count == 0 { 1 } else { (lengths[(count - 1) / 2] + lengths[count / 2]) / 2 };
        let max_characters = settings.max_length.map_or(usize::MAX, |tokens| tokens.saturating_mul(median));
        Self { tokenizer, settings, max_characters }
    }

    /// The start of `text` that is read.
    fn start_of<'a>(&self, text: &'a str) -> &'a str {
        match text.as_bytes().get(..=self.max_characters) {
            None => text,
            Some(start) if start.is_ascii() => &text[..self.max_characters],
            Some(_) => text.char_indices().nth(self.max_characters).map_or(text, |(end, _)| &text[..end]),
        }
    }

    /// The warning for this many texts that were cut at the limit.
    pub fn cut_warning(&self, texts: usize) -> Option<String> {
        let texts_were = if texts == 1 { "text was" } else { "texts were" };
        let limit = self.settings.max_length.filter(|_| texts > 0)?;
        Some(format!(
            "{texts} {texts_were} cut at the model's limit of about {limit} tokens; to read them whole, set \
             \"max_length\": null in the config.json of its folder"
        ))
    }

    /// Writes the vector of the tokens `ids`, and says whether any token is known.
    fn pool(&self, rows: &StoredRows, ids: &mut Vec<u32>, vector: &mut [f32]) -> Result<bool> {
        let dim = vector.len();
        let known = rows.len() / dim;
        let unknown = self.tokenizer.unknown.unwrap_or(u32::MAX);
        ids.truncate(self.max_tokens());
        ids.retain(|&id| id != unknown && (id as usize) < known);
        vector.fill(0.0);
        let squares = vectorised! {
            match rows {
                StoredRows::Floats(table) => lanes::add_weighted_rows(table, ids, |_| 1.0, vector),
                StoredRows::Codes(_) => {
                    let mut row = vec![0.0; dim];
                    for &id in ids.iter() {
                        rows.copy_row(id as usize, &mut row);
                        lanes::add(vector, &row);
                    }
                }
            }
            lanes::scale(vector, 1.0 / ids.len().max(1) as f32);
            let squares = lanes::dot(vector, vector);
            if self.settings.normalize {
                lanes::scale(vector, 1.0 / squares.sqrt().max(1e-12));
            }
            squares
        };
        check_finite(&[squares]).map(|()| !ids.is_empty())
    }

    fn max_tokens(&self) -> usize {
        self.settings.max_length.unwrap_or(usize::MAX)
    }
}

/// Makes the vectors of texts on one thread. Each method overwrites `vector`, and says whether any token is known.
pub(crate) struct Pooler<'a> {
    pooling: &'a Pooling,
    rows: &'a StoredRows,
    encoder: Encoder<'a>,
    /// How many texts were longer than the limit.
    pub cut: usize,
}

impl Pooler<'_> {
    pub fn pool_text(&mut self, text: &str, vector: &mut [f32]) -> Result<bool> {
        let start = self.pooling.start_of(text);
        let ids = self.encoder.encode(start);
        self.cut += usize::from(start.len() < text.len() || ids.len() > self.pooling.max_tokens());
        self.pooling.pool(self.rows, ids, vector)
    }

    /// For a text that is already cut.
    pub fn pool_pieces(&mut self, pieces: &[impl AsRef<str>], vector: &mut [f32]) -> Result<bool> {
        let ids = self.encoder.encode_pieces(pieces);
        self.cut += usize::from(ids.len() > self.pooling.max_tokens());
        self.pooling.pool(self.rows, ids, vector)
    }
}

pub(crate) fn tokenizer_tensor(tokenizer: &PretrainedTokenizer) -> Tensor<'_> {
    Tensor::list(TOKENIZER, tokenizer.json.as_bytes())
}

/// The tokenizer of a static model, if the file has one.
pub(crate) fn read_tokenizer(file: &Container) -> Result<Option<Arc<PretrainedTokenizer>>> {
    let read = || {
        let name = format!("the tokenizer in {}", file.name());
        PretrainedTokenizer::new(&name, &file.array::<u8>(TOKENIZER)?).map(Arc::new)
    };
    file.has(TOKENIZER).then(read).transpose()
}

impl Embeddings {
    /// A pooler, if this is a static model.
    pub(crate) fn pooler(&self) -> Option<Pooler<'_>> {
        let pooling = self.metadata.pooling.as_ref()?;
        Some(Pooler { pooling, rows: &self.input, encoder: pooling.tokenizer.encoder(), cut: 0 })
    }

    /// Refuses a static model as the value of `flag`, for a job that cuts its texts into words.
    pub(crate) fn check_has_words(&self, flag: Flag) -> Result<()> {
        match self.metadata.pooling {
            Some(_) => Err(Error::setting(format!(
                "{flag} needs the vectors of words, and a static model has those of its own tokenizer's pieces; \
                 give word vectors, or leave out {flag}"
            ))),
            None => Ok(()),
        }
    }
}
