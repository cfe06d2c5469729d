//! Cuts words as BERT's tokenizer does, several times as fast as the crate, which looks up each character's Unicode
//! categories anew.

use hashbrown::HashMap;
use unicode_normalization::char::canonical_combining_class;

use super::pipeline::Pipeline;
use super::rules::{ADDED_STARTS, BertRules};
use crate::text::vocab::dictionary::Dictionary;

/// What the tokenizer makes of a character.
enum Letter {
    /// It is part of a word, in this spelling, which may be empty.
    Joined(Box<str>),
    /// It ends a word, and has these ids.
    Alone(Box<[u32]>),
    /// What becomes of it may depend on its neighbours.
    Other,
}

/// What one thread keeps between words.
#[derive(Default)]
pub(super) struct Letters {
    known: HashMap<char, Letter>,
    word: String,
}

pub(super) struct WordPieces {
    rules: BertRules,
    unknown: u32,
    /// Every token, numbered by its id.
    starts: Dictionary,
    /// The tokens that continue a word, without their prefix.
    rests: Dictionary,
    rest_ids: Vec<u32>,
}

impl WordPieces {
    /// It is `None` if a token comes twice.
    pub fn new(rules: BertRules, tokens: &[String], unknown: u32) -> Option<Self> {
        let mut starts = Dictionary::with_capacity(tokens.len());
        let mut rests = Dictionary::default();
        let mut rest_ids = Vec::new();
        for token in tokens {
            let id = starts.intern(token.as_bytes());
            if let Some(rest) = token.strip_prefix("##") {
                rests.intern(rest.as_bytes());
                rest_ids.push(id);
            }
        }
        (starts.len() == tokens.len()).then_some(Self { rules, unknown, starts, rests, rest_ids })
    }

    /// Appends the ids of `text`.
    pub fn encode(&self, text: &str, pipeline: &Pipeline, letters: &mut Letters, ids: &mut Vec<u32>) {
        let Letters { known, word } = letters;
        let before = ids.len();
        word.clear();
        for character in text.chars() {
            match known.entry(character).or_insert_with(|| self.letter(character, pipeline)) {
                Letter::Joined(spelling) => word.extend(spelling.chars()),
                Letter::Alone(own) => {
                    self.cut(word, ids);
                    word.clear();
                    ids.extend_from_slice(own);
                }
                Letter::Other => {
                    ids.truncate(before);
                    return pipeline.encode(text, ids);
                }
            }
        }
        self.cut(word, ids);
    }

    fn letter(&self, character: char, pipeline: &Pipeline) -> Letter {
        let Some(spelling) = Pipeline::normalized(&self.rules, character) else { return Letter::Other };
        // Normalising sorts the marks that have a combining class.
        if spelling.contains(|part| ADDED_STARTS.contains(&part) || canonical_combining_class(part) != 0) {
            return Letter::Other;
        }
        let encode = |text: &str| {
            let mut ids = Vec::new();
            pipeline.encode(text, &mut ids);
            ids
        };
        let own = encode(character.encode_utf8(&mut [0; 4]));
        let word = encode("a");
        if encode(&format!("a{character}a")) == [&word[..], &own, &word].concat() {
            Letter::Alone(own.into())
        } else if spelling.chars().nth(1).is_none() || spelling.chars().all(char::is_alphanumeric) {
            Letter::Joined(spelling.into())
        } else {
            Letter::Other
        }
    }

    /// Takes the longest token off the word's front until nothing is left. If none fits, the whole word is unknown.
    fn cut(&self, word: &str, ids: &mut Vec<u32>) {
        let limit = self.rules.longest_word;
        if word.len() > limit && word.chars().count() > limit {
            return ids.push(self.unknown);
        }
        let before = ids.len();
        let mut rest = word;
        while !rest.is_empty() {
            let find = |piece: &str| match ids.len() == before {
                true => self.starts.find(piece.as_bytes()),
                false => self.rests.find(piece.as_bytes()).map(|number| self.rest_ids[number as usize]),
            };
            let found = (1..rest.len() + 1).rev().find_map(|end| Some((find(rest.get(..end)?)?, end)));
            let Some((id, end)) = found else {
                ids.truncate(before);
                return ids.push(self.unknown);
            };
            ids.push(id);
            rest = &rest[end..];
        }
    }
}
