//! Python's strings and lists of tokens, converted and checked item by item.

use std::fmt::Write;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyByteArray, PyBytes, PyIterator, PyList, PyMapping, PyString, PyTuple};

use super::errors::{InputError, wrong_type};
use crate::base::memory::MemoryMeter;
use crate::text::corpus::block::Block;
use crate::text::tokenizer::text::Text;

/// `place` says where `value` stands in the input. It is called only for an error message.
pub fn string_of<'a>(value: &'a Bound<PyAny>, place: impl Fn() -> String) -> PyResult<&'a str> {
    let string = value.cast::<PyString>().map_err(|_| wrong_type(&place(), value, "give a str"))?;
    let unpaired =
        |_| format!("{} holds a lone surrogate, so it was decoded wrongly; check its encoding", place());
    string.to_str().map_err(unpaired).map_err(InputError::new_err)
}

/// An iterator over the tokens of `value`. Strings, bytes, mappings and files iterate too, but are no token lists.
fn tokens_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyIterator>>> {
    let py = value.py();
    if !value.is_instance_of::<PyList>() && !value.is_instance_of::<PyTuple>() {
        let is_bytes = value.is_instance_of::<PyBytes>() || value.is_instance_of::<PyByteArray>();
        let is_flat = is_bytes || value.is_instance_of::<PyString>() || value.is_instance_of::<PyMapping>();
        if is_flat || !value.hasattr(intern!(py, "__iter__"))? || value.hasattr(intern!(py, "readline"))? {
            return Ok(None);
        }
    }
    value.try_iter().map(Some)
}

/// A string, or a list of tokens, which is item `index` of the argument that `meter` counts.
pub fn text_of(value: &Bound<PyAny>, index: usize, meter: &mut MemoryMeter) -> PyResult<Text> {
    value.py().check_signals()?;
    if value.is_instance_of::<PyString>() {
        let text = string_of(value, || format!("{}[{index}]", meter.name))?;
        return Ok(meter.copy(text)?.into());
    }
    token_list(value, index, meter, |token| Ok(token.to_str()?.into())).map(Text::Tokens)
}

/// What `keep` makes of each token of `value`, which is as in [`text_of`] and no string.
pub fn token_list<'py, T>(
    value: &Bound<'py, PyAny>,
    index: usize,
    meter: &mut MemoryMeter,
    keep: impl Fn(Bound<'py, PyString>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    let tokens = tokens_of(value)?.ok_or_else(|| {
        wrong_type(&format!("{}[{index}]", meter.name), value, "give a str, or a list of tokens")
    })?;
    let mut kept = Vec::with_capacity(value.cast::<PyList>().map_or(0, |list| list.len().min(1024)));
    for (at, token) in tokens.enumerate() {
        let token = token?;
        let length = string_of(&token, || format!("{}[{index}][{at}]", meter.name))?.len();
        meter.add(length)?;
        kept.push(keep(token.cast_into()?)?);
    }
    Ok(kept)
}

pub fn texts_of(values: &Bound<PyAny>, name: &str) -> PyResult<Vec<Text>> {
    let meter = &mut MemoryMeter::new(name);
    values.try_iter()?.enumerate().map(|(index, value)| text_of(&value?, index, meter)).collect()
}

/// The strings, whose text stays in Python's memory.
pub fn strings_of(values: &Bound<PyAny>, name: &str) -> PyResult<Vec<PyBackedStr>> {
    let meter = &mut MemoryMeter::new(name);
    let string = |(index, value): (usize, PyResult<Bound<PyAny>>)| {
        let value = values.py().check_signals().and(value)?;
        meter.add(string_of(&value, || format!("{name}[{index}]"))?.len())?;
        value.extract()
    };
    values.try_iter()?.enumerate().map(string).collect()
}

/// An iterable of token lists, which is read once. A sentence may be of any length.
pub struct Sentences<'py> {
    name: &'static str,
    sentences: Bound<'py, PyIterator>,
    /// The rest of the sentence that is being read.
    open: Option<Bound<'py, PyIterator>>,
    /// How many sentences have ended, and how many tokens the open one has given.
    ended: usize,
    tokens: usize,
    /// Whether the tokens are integers, once one has been seen.
    pub integer_ids: Option<bool>,
    digits: String,
}

impl<'py> Sentences<'py> {
    pub fn new(sentences: &Bound<'py, PyAny>, name: &'static str) -> PyResult<Self> {
        let sentences = sentences.try_iter()?;
        let digits = String::new();
        Ok(Self { name, sentences, open: None, ended: 0, tokens: 0, integer_ids: None, digits })
    }

    /// Refuses integer tokens.
    pub fn of_strings(self) -> Self {
        Self { integer_ids: Some(false), ..self }
    }

    pub fn next_block(&mut self) -> PyResult<Option<Block>> {
        let mut block = Block::default();
        while !block.is_full()
            && self.step(|token| match token {
                Some(token) => block.push_token(token),
                None => block.end_sentence(),
            })?
        {}
        Ok(Some(block).filter(|block| !block.is_empty()))
    }

    pub fn into_lists(mut self) -> PyResult<Vec<Vec<String>>> {
        let mut lists = Vec::new();
        let mut list = Vec::new();
        let mut meter = MemoryMeter::new(self.name);
        while self.step(|token| match token {
            Some(token) => list.push(token.into()),
            None => lists.push(std::mem::take(&mut list)),
        })? {
            meter.add(list.last().map_or(0, String::len))?;
        }
        Ok(lists)
    }

    /// Gives `take` the next token, or `None` at a sentence's end, and says whether there was either.
    #[inline]
    fn step(&mut self, take: impl FnOnce(Option<&str>)) -> PyResult<bool> {
        let Self { name, ended, tokens, .. } = *self;
        let open = match &mut self.open {
            Some(open) => open,
            None => match self.sentences.next().transpose()? {
                Some(sentence) => self.open.insert(tokens_of(&sentence)?.ok_or_else(|| {
                    let remedy = "a list of tokens is expected here, such as line.split()";
                    wrong_type(&format!("{name}[{ended}]"), &sentence, remedy)
                })?),
                None => return Ok(false),
            },
        };
        let Some(token) = open.next().transpose()? else {
            (self.open, self.ended, self.tokens) = (None, ended + 1, 0);
            take(None);
            return Ok(true);
        };
        let place = || format!("{name}[{ended}][{tokens}]");
        let is_id = !token.is_instance_of::<PyString>();
        let remedy = match (self.integer_ids, ended + tokens) {
            (Some(false), 0) => "give a str",
            _ => "tokens must all be str, or all be integers from 0 to 2**64 - 1",
        };
        let wrong = || wrong_type(&place(), &token, remedy);
        if *self.integer_ids.get_or_insert(is_id) != is_id {
            return Err(wrong());
        } else if is_id {
            self.digits.clear();
            let _ = write!(self.digits, "{}", token.extract::<u64>().map_err(|_| wrong())?);
            take(Some(&self.digits));
        } else {
            take(Some(string_of(&token, place)?));
        }
        self.tokens += 1;
        Ok(true)
    }
}
