//! Which words get vectors.

use std::cmp::Reverse;

use crate::base::error::{Error, Result};
use crate::base::flags::{DIM, INIT, MAX_VOCAB, MIN_COUNT};
use crate::base::memory::check_memory;
use crate::base::run::Run;
use crate::models::Embeddings;
use crate::text::vocab::count::{Counts, PART_MEMORY, Selection, count};
use crate::text::vocab::phrases::stream::PhraseStream;
use crate::text::vocab::spill::Spill;
use crate::text::vocab::{MAX_WORDS, Vocabulary};
use crate::train::setup::settings::Settings;

/// Where the words are counted.
pub(crate) enum Counted<'a> {
    Spill(&'a Spill),
    Joined(&'a PhraseStream),
    /// The wanted words of several shards, in any order.
    Summed(Counts),
}

/// The words that a run starts with.
#[derive(Clone, Copy)]
pub(crate) struct Inherited<'a> {
    /// The model of `--init`.
    pub model: Option<&'a Embeddings>,
    /// Whether old and new words are sorted together, as the checkpoint that is resumed has them.
    pub is_sorted: bool,
}

/// Whether `init` has the word, which then stays however rare it is.
pub(crate) fn is_known(word: &str, init: Option<&Embeddings>) -> bool {
    init.is_some_and(|model| model.index(word).is_some())
}

/// The corpus's `name` and its number of `tokens` are for messages.
pub(crate) fn choose_words(
    counted: Counted,
    (name, tokens): (&str, u64),
    settings: &Settings,
    inherited: Inherited,
    run: &Run,
) -> Result<Vocabulary> {
    let init = inherited.model;
    let old = init.map_or(0, Embeddings::len);
    let most = settings.max_vocab.unwrap_or(usize::MAX).checked_sub(old).ok_or_else(|| {
        Error::setting(format!(
            "{MAX_VOCAB} is below the {old} words of {INIT}, none of which is dropped; raise it"
        ))
    })?;
    let known = |word: &str| is_known(word, init);
    let selection =
        Selection { min_count: settings.min_count, most, known: &known, part_memory: PART_MEMORY };
    // Checked as the words come in, so that a hopeless vocabulary is refused before it fills the memory.
    let check = |new: usize| {
        run.check_cancelled()?;
        let words = old + new;
        if words > MAX_WORDS {
            return Err(Error::limit(format!(
                "the vocabulary is past the limit of {MAX_WORDS} words; use {MAX_VOCAB}"
            )));
        }
        let model = format!(
            "a model of {words} words or more (see {MIN_COUNT} and {MAX_VOCAB}) at {}",
            DIM.to(settings.dim)
        );
        check_memory(&model, words as u128 * (settings.bytes_per_word() + Vocabulary::BYTES_PER_WORD))
    };
    let counts = match counted {
        Counted::Spill(spill) => count(spill, &selection, &run.pool, &check)?,
        Counted::Joined(stream) => run.pool.install(|| stream.select(&selection)),
        Counted::Summed(counts) => run.pool.install(|| counts.finish(&selection)),
    };
    check(counts.words.len())?;

    let usable = counts.words.len() + counts.known.len();
    if usable < 2 {
        let min_count = settings.min_count;
        let Counts { distinct, highest, .. } = counts;
        let remedy = if distinct < 2 {
            "give more text".into()
        } else {
            format!("lower {MIN_COUNT}, or give more text")
        };
        return Err(Error::input(format!(
            "{name} has {tokens} words, {distinct} distinct, of which {usable} can be used at {} (the highest count \
             is {highest}), and training needs 2; {remedy}",
            MIN_COUNT.to(min_count)
        )));
    }
    Ok(join(inherited, counts))
}

/// The inherited words in their rows, and then the new ones.
fn join(inherited: Inherited, counts: Counts) -> Vocabulary {
    let mut words: Vec<(String, u64, u64)> = Vec::new();
    if let Some(model) = inherited.model {
        let before = |index: usize| model.counts().map_or(0, |counts| counts[index]);
        words.extend(
            (0..model.len()).map(|index| (model.word(index).unwrap_or_default().into(), before(index), 0)),
        );
        for (index, count) in
            counts.known.iter().filter_map(|(word, count)| Some((model.index(word)?, *count)))
        {
            (words[index].1, words[index].2) = (words[index].1.saturating_add(count), count);
        }
    }
    words.extend(counts.words.into_iter().map(|(word, count)| (word, count, count)));
    if inherited.is_sorted {
        words.sort_by_key(|&(_, count, _)| Reverse(count));
    }
    let (words, counts, corpus_counts) = words.into_iter().collect();
    Vocabulary { words, counts, corpus_counts }
}
