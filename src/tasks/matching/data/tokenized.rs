//! Texts as numbered words, which both the towers and BM25 start from.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result};
use crate::base::memory::check_memory;
use crate::engines::nn::Ids;
use crate::tasks::matching::shape::Side;
use crate::text::Tokenizer;

/// Distinct strings, numbered as they first came.
#[derive(Clone, Debug, Default)]
pub(crate) struct StringIds {
    pub all: Vec<Arc<str>>,
    numbers: HashMap<Arc<str>, u32>,
}

impl StringIds {
    pub fn add(&mut self, text: &str) -> u32 {
        self.find(text).unwrap_or_else(|| {
            let text = Arc::<str>::from(text);
            let number = self.all.len() as u32;
            self.all.push(text.clone());
            self.numbers.insert(text, number);
            number
        })
    }

    pub fn find(&self, text: &str) -> Option<u32> {
        self.numbers.get(text).copied()
    }

    pub fn get(&self, number: u32) -> &str {
        &self.all[number as usize]
    }
}

pub(crate) struct Tokenized {
    pub words: StringIds,
    pub texts: Ids,
}

impl Tokenized {
    /// A text with no word, such as `:-)`, is taken as the pieces between its spaces.
    pub fn of(texts: &[impl AsRef<str>], tokenizer: Tokenizer) -> Result<Self> {
        // The words' ids, and the towers' and BM25's copies of them.
        let bytes = texts.iter().map(|text| 32 + 3 * text.as_ref().len() as u128).sum();
        check_memory(&format!("tokenizing {} texts", texts.len()), bytes)?;
        let mut words = StringIds::default();
        let mut ids = Vec::new();
        let mut all = Ids::default();
        let cancel = Cancel::current();
        for text in texts.iter().map(AsRef::as_ref) {
            cancel.check()?;
            tokenizer.for_each(text, |token| ids.push(words.add(token)));
            if ids.is_empty() {
                ids.extend(text.split_whitespace().map(|piece| words.add(piece)));
            }
            all.push(ids.drain(..));
        }
        Ok(Self { words, texts: all })
    }

    /// As [`of`](Self::of), and fails if a text is empty.
    pub fn of_side(side: Side, texts: &[impl AsRef<str>], tokenizer: Tokenizer) -> Result<Self> {
        match texts.iter().position(|text| text.as_ref().trim().is_empty()) {
            Some(place) => Err(Error::input(format!("{side} {} is empty; give it a text", place + 1))),
            None => Self::of(texts, tokenizer),
        }
    }

    pub fn words_of(&self, text: usize) -> impl Iterator<Item = &str> {
        self.texts.sequence(text).iter().map(|&word| self.words.get(word))
    }

    /// For each text, the number of the first text that has the same words.
    pub fn first_duplicates(&self) -> Vec<u32> {
        let mut firsts = HashMap::new();
        self.texts.iter().zip(0..).map(|(words, text)| *firsts.entry(words).or_insert(text)).collect()
    }
}
