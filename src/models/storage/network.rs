//! The facts of a `.w2v` file that holds a network, read without building the network.

use std::path::Path;

use serde_json::{Map, Value};

use super::container::{Container, recognises};
use crate::base::error::Result;
use crate::text::input::source::Source;

/// What `w2v info` says about a file that holds a network, after checking it for damage if `verify` is set. Any
/// other file gives nothing, and is left for the readers of word vectors to explain.
pub(crate) fn describe(path: &Path, verify: bool) -> Result<Option<Value>> {
    // A pipe cannot be read again.
    let source = path.is_file().then(|| Source::open(path).ok()).flatten();
    let file =
        source.filter(|source| recognises(source.head())).and_then(|source| Container::open(source).ok());
    let Some(file) = file.filter(|file| file.has("0.table") || file.has("sparse_weights")) else {
        return Ok(None);
    };
    if verify {
        file.verify()?;
    }
    let mut facts: Map<String, Value> = file.details()?;
    let dim = facts.get("network").and_then(|network| network.get("dim")).cloned();
    facts.insert("dim".into(), dim.unwrap_or_default());
    let listed = file.array::<u8>("word_list").map(|list| memchr::memchr_iter(0xff, &list).count());
    let words = file.shape("word_offsets").map_or(0, |[ends]| ends.saturating_sub(1));
    facts.insert("words".into(), listed.unwrap_or(words).into());
    facts.insert("format".into(), "w2v".into());
    facts.insert("format_version".into(), file.version().into());
    facts.insert("kind".into(), file.kind().into());
    Ok(Some(facts.into()))
}
