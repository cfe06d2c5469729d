//! A tokenizer in Hugging Face's `tokenizer.json`, which comes with a static model.

#[cfg_attr(not(feature = "tokenizers"), path = "absent.rs")]
mod pipeline;
mod rules;
mod word_pieces;

use std::fmt;
use std::sync::MutexGuard;

use self::pipeline::Pipeline;
use self::rules::Rules;
use self::word_pieces::{Letters, WordPieces};
use super::word_cache::{Boundaries, Boundary, WordCache};
use crate::base::error::{Error, Result};
use crate::base::threads::PerThread;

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
    /// Present if the tokenizer is of BERT's kind.
    pieces: Option<WordPieces>,
    /// A cache takes memory only once a thread has used it.
    caches: PerThread<(WordCache, Letters)>,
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
        let tokens = Vec::from_iter(vocabulary.into_iter().map(|(token, _)| token));
        Ok(Self {
            json: json.into(),
            pieces: rules
                .bert()
                .zip(unknown)
                .and_then(|(bert, unknown)| WordPieces::new(bert, &tokens, unknown)),
            tokens,
            unknown,
            boundaries: boundaries_of(&rules, &pipeline),
            pipeline,
            caches: PerThread::default(),
        })
    }

    /// An encoder for one thread. It inherits the words that an earlier encoder has met.
    pub fn encoder(&self) -> Encoder<'_> {
        let cache = self.caches.take().take_if(|cache| cache.0.open());
        Encoder { tokenizer: self, cache, ids: Vec::new() }
    }

    /// The tokens of a text.
    pub fn tokenize(&self, text: &str) -> Vec<&str> {
        self.spell(self.encoder().encode(text)).collect()
    }

    pub fn spell(&self, ids: &[u32]) -> impl Iterator<Item = &str> {
        ids.iter().map(|&id| &*self.tokens[id as usize])
    }
}

fn boundaries_of(rules: &Rules, pipeline: &Pipeline) -> Option<Boundaries> {
    let boundary = |byte: u8| {
        let mut ids = Vec::new();
        pipeline.encode(&char::from(byte).to_string(), &mut ids);
        match ids[..] {
            [] if b" \t\n\r".contains(&byte) => Some(Boundary::SPACE),
            [id] if rules.isolates(byte) => Some(Boundary { id, tokens: 1 }),
            _ => None,
        }
    };
    let table = rules.cuts_at_spaces().then(|| std::array::from_fn(|byte| boundary(byte as u8)))?;
    table[usize::from(b' ')].map(|_| Boundaries { of_byte: table, has_marks: true })
}

impl fmt::Debug for PretrainedTokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PretrainedTokenizer").field("tokens", &self.tokens.len()).finish_non_exhaustive()
    }
}

pub(crate) struct Encoder<'a> {
    tokenizer: &'a PretrainedTokenizer,
    cache: Option<MutexGuard<'a, (WordCache, Letters)>>,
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
        let PretrainedTokenizer { pipeline, boundaries, pieces, .. } = self.tokenizer;
        let Some((boundaries, (cache, letters))) = boundaries.as_ref().zip(self.cache.as_deref_mut()) else {
            return pipeline.encode(text, &mut self.ids);
        };
        cache.encode(text, boundaries, &mut self.ids, |word, ids| {
            match pieces {
                Some(pieces) => pieces.encode(word, pipeline, letters, ids),
                None => pipeline.encode(word, ids),
            }
            true
        });
    }
}
