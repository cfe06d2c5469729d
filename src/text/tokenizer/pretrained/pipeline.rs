//! All that is used of the crate `tokenizers`. Without its feature `parallelism`, it runs on the caller's thread.

use tokenizers::normalizers::BertNormalizer;
use tokenizers::pipeline::Normalize;
use tokenizers::{EncodeOptions, Tokenizer};

use super::rules::BertRules;
use crate::base::error::Result;

pub(super) fn check_is_built(_name: &str) -> Result<()> {
    Ok(())
}

pub(super) struct Pipeline {
    tokenizer: Tokenizer,
    options: EncodeOptions,
}

impl Pipeline {
    pub fn new(json: &str) -> Result<Self, String> {
        let tokenizer = tokenizers::from_str(json).map_err(|cause| cause.to_string())?;
        Ok(Self { tokenizer, options: EncodeOptions::no_specials().without_padding().without_truncation() })
    }

    /// What BERT's normaliser makes of one character.
    pub fn normalized(rules: &BertRules, character: char) -> Option<String> {
        BertNormalizer::new(
            rules.clean_text,
            rules.handle_chinese_chars,
            rules.strip_accents,
            rules.lowercase,
        )
        .normalize(character.encode_utf8(&mut [0; 4]))
        .ok()
        .map(Into::into)
    }

    /// Every token with its id, in no order.
    pub fn vocabulary(&self) -> Vec<(String, u32)> {
        self.tokenizer.get_vocab(true).collect()
    }

    pub fn id_of(&self, token: &str) -> Option<u32> {
        self.tokenizer.token_to_id(token)
    }

    /// Appends the ids of `text`. A tokenizer with no unknown token may fail on a word, which is then left out.
    pub fn encode(&self, text: &str, ids: &mut Vec<u32>) {
        let mut encode = |text: &str| {
            let mut tokens = Vec::new();
            let encoded = self.tokenizer.encode_into(text, &self.options, &mut tokens);
            encoded.map(|()| ids.extend(tokens.iter().map(|token| token.id())))
        };
        if encode(text).is_err() {
            text.split_whitespace().for_each(|word| _ = encode(word));
        }
    }
}
