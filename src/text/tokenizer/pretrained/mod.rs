//! A tokenizer in Hugging Face's `tokenizer.json`, which comes with a static model.

#[cfg_attr(not(feature = "tokenizers"), path = "absent.rs")]
mod pipeline;
mod rules;
mod word_cache;

use std::fmt;
use std::sync::Mutex;

use self::pipeline::Pipeline;
use self::rules::Rules;
use self::word_cache::{Boundaries, WordCache};
use crate::base::error::{Error, Result};

/// Cuts texts into the ids of tokens, with no special tokens around them.
pub(crate) struct PretrainedTokenizer {
    /// The text of the `tokenizer.json`.
    pub json: String,
    /// The tokens, in the order of their ids.
    pub tokens: Vec<String>,
    /// The id of the token that stands for unknown text.
    pub unknown: Option<u32>,
    pipeline: Pipeline,
    /// Present if a text's tokens are those of its words.
    boundaries: Option<Boundaries>,
    /// The caches that no thread is using.
    caches: Mutex<Vec<WordCache>>,
}

impl PretrainedTokenizer {
    /// `name` is what messages call the `json`.
    pub fn new(name: &str, json: &[u8]) -> Result<Self> {
        pipeline::check_is_built(name)?;
        let damaged = |how: String| Error::damaged(name, how);
        let json = str::from_utf8(json).map_err(|_| damaged("it is not UTF-8".into()))?;
        let rules: Rules = serde_json::from_str(json)
            .map_err(|cause| damaged(format!("it is not the JSON of a tokenizer: {cause}")))?;
        let pipeline = Pipeline::new(json).map_err(|cause| {
            Error::input(format!(
                "{name} is damaged, or is a kind of tokenizer that w2v does not know: {cause}; download the model \
                 again, or save it with a current `tokenizers` package"
            ))
        })?;
        let mut vocabulary = pipeline.vocabulary();
        vocabulary.sort_unstable_by_key(|&(_, id)| id);
        if let Some(id) =
            (0..).zip(&vocabulary).find_map(|(id, token)| (token.1 != id).then_some(id.min(token.1)))
        {
            return Err(damaged(format!("no token, or more than one, has the id {id}")));
        }
        let unknown =
            match &rules.model.unk_token {
                Some(token) => Some(pipeline.id_of(token).ok_or_else(|| {
                    damaged(format!("its unknown token {token:?} is not in its vocabulary"))
                })?),
                None => rules.model.unk_id,
            };
        Ok(Self {
            json: json.into(),
            tokens: vocabulary.into_iter().map(|(token, _)| token).collect(),
            unknown,
            boundaries: Boundaries::of(&rules, &pipeline),
            pipeline,
            caches: Mutex::default(),
        })
    }

    /// An encoder for one thread. It inherits the words that an earlier encoder has met.
    pub fn encoder(&self) -> Encoder<'_> {
        // To wait for the lock would hang a process that was forked while another thread held it.
        let cache = self.caches.try_lock().ok().and_then(|mut caches| caches.pop());
        Encoder { tokenizer: self, cache: cache.unwrap_or_default(), ids: Vec::new() }
    }

    /// The tokens of a text.
    pub fn tokenize(&self, text: &str) -> Vec<&str> {
        self.spell(self.encoder().encode(text)).collect()
    }

    pub fn spell(&self, ids: &[u32]) -> impl Iterator<Item = &str> {
        ids.iter().map(|&id| &*self.tokens[id as usize])
    }
}

impl fmt::Debug for PretrainedTokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PretrainedTokenizer").field("tokens", &self.tokens.len()).finish_non_exhaustive()
    }
}

pub(crate) struct Encoder<'a> {
    tokenizer: &'a PretrainedTokenizer,
    cache: WordCache,
    ids: Vec<u32>,
}

impl Encoder<'_> {
    /// The ids of a text's tokens.
    pub fn encode(&mut self, text: &str) -> &mut Vec<u32> {
        self.ids.clear();
        self.append(text);
        &mut self.ids
    }

    /// The ids of a text that is already cut. A piece that is not one of the tokens is cut further.
    pub fn encode_pieces(&mut self, pieces: &[impl AsRef<str>]) -> &mut Vec<u32> {
        self.ids.clear();
        for piece in pieces {
            match self.tokenizer.pipeline.id_of(piece.as_ref()) {
                Some(id) => self.ids.push(id),
                None => self.append(piece.as_ref()),
            }
        }
        &mut self.ids
    }

    fn append(&mut self, text: &str) {
        let PretrainedTokenizer { pipeline, boundaries, .. } = self.tokenizer;
        match boundaries {
            Some(boundaries) => self.cache.encode(text, boundaries, pipeline, &mut self.ids),
            None => pipeline.encode(text, &mut self.ids),
        }
    }
}

impl Drop for Encoder<'_> {
    fn drop(&mut self) {
        if let Ok(mut caches) = self.tokenizer.caches.try_lock() {
            caches.push(std::mem::take(&mut self.cache));
        }
    }
}
