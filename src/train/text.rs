//! From what the caller gave to a vocabulary and a stream of ids.

use std::cmp::Reverse;

use super::call::Call;
use super::events::Event;
use super::schedule::MAX_TOKENS;
use crate::corpus::block::{Block, too_long_warning};
use crate::corpus::reader::Reader;
use crate::corpus::source::name_of;
use crate::corpus::{Corpus, Tokenizer};
use crate::error::{Error, Result};
use crate::matrix::check_memory;
use crate::model::Embeddings;
use crate::vocab::count::{Counts, PART_MEMORY, Selection, count};
use crate::vocab::spill::{Ids, Spill, Totals};
use crate::vocab::{BREAK, MAX_WORDS, Vocabulary};

/// What there is to train on.
pub(super) enum Text<'a> {
    Files(&'a Corpus),
    Tokens { blocks: &'a mut dyn Iterator<Item = Result<Block>>, integer_ids: bool },
}

impl Text<'_> {
    /// What messages call it.
    fn name(&self) -> String {
        match self {
            Self::Files(corpus) if corpus.files().len() == 1 => name_of(&corpus.files()[0]),
            _ => "the corpus".into(),
        }
    }

    pub fn tokenizer(&self, init: Option<&Embeddings>) -> Tokenizer {
        match self {
            Self::Files(corpus) => {
                corpus.tokenizer.or(init.and_then(|model| model.about().tokenizer)).unwrap_or_default()
            }
            Self::Tokens { .. } => Tokenizer::Whitespace,
        }
    }

    /// Its size on disk, if that is known.
    pub fn bytes(&self) -> Option<u64> {
        if let Self::Files(corpus) = self { corpus.bytes } else { None }
    }
}

/// Reads the text, and after it the held-out text.
pub(super) fn read(call: &mut Call, text: Text, tokenizer: Tokenizer) -> Result<(Vocabulary, Ids)> {
    let (trainer, name) = (call.trainer, text.name());
    let init = trainer.init.as_deref();
    if init.and_then(|model| model.about().tokenizer).is_some_and(|theirs| theirs != tokenizer)
        && matches!(text, Text::Files(_))
    {
        call.warn("the tokenizer differs from the one that the model of --init was trained with".into());
    }
    let mut spill = Spill::new(&trainer.temp_dir.clone().unwrap_or_else(std::env::temp_dir))?;
    let totals = spill_text(call, &mut spill, text, tokenizer, true)?;
    call.report.corpus_words = totals.tokens;
    if totals.tokens == 0 {
        let why = match totals.too_long {
            0 => "it is empty, or holds only spaces and punctuation; check that it is the right file",
            _ => "its tokens are all too long; separate them with spaces",
        };
        return Err(Error::input(format!("{name} has 0 words: {why}")));
    }
    if let Some(holdout) = &trainer.holdout {
        spill_text(call, &mut spill, Text::Files(holdout), tokenizer, false)?;
    }

    let vocabulary = choose_words(call, &spill, &name)?;
    call.report.vocabulary = vocabulary.words.len();
    let ids = spill.into_ids(&vocabulary.words, call.pool, &|| trainer.check_cancelled())?;
    if ids.trained as u64 > MAX_TOKENS {
        return Err(Error::limit(format!(
            "{name} is past the limit of {MAX_TOKENS} tokens; train on a part, and go on with --init"
        )));
    }
    let has_pair = |ids: &[u32]| ids.windows(2).any(|pair| !pair.contains(&BREAK));
    let (trained, held_out) = ids.all().split_at(ids.trained);
    if !has_pair(trained) {
        return Err(Error::input(format!(
            "no line of {name} has two words of the vocabulary, so no word has a context; put a whole sentence on each line"
        )));
    }
    if trainer.holdout.is_some() && !has_pair(held_out) {
        return Err(Error::input(
            "no line of --holdout has two words of the vocabulary; give text like the corpus",
        ));
    }
    Ok((vocabulary, ids))
}

fn spill_text(
    call: &mut Call,
    spill: &mut Spill,
    text: Text,
    tokenizer: Tokenizer,
    counted: bool,
) -> Result<Totals> {
    let (trainer, pool) = (call.trainer, call.pool);
    let mut progress = |totals: Totals| {
        if counted {
            trainer.tell(Event::Read { bytes: totals.bytes, words: totals.tokens });
        }
        trainer.check_cancelled()
    };
    let totals = match text {
        Text::Files(corpus) => {
            let mut reader = Reader::new(corpus, tokenizer);
            let totals = spill.add(&mut reader, tokenizer, counted, pool, &mut progress)?;
            reader.warnings().into_iter().for_each(|warning| call.warn(warning));
            totals
        }
        Text::Tokens { blocks, .. } => spill.add(blocks, tokenizer, counted, pool, &mut progress)?,
    };
    too_long_warning(totals.too_long).into_iter().for_each(|warning| call.warn(warning));
    Ok(totals)
}

fn choose_words(call: &Call, spill: &Spill, name: &str) -> Result<Vocabulary> {
    let (trainer, settings) = (call.trainer, &call.settings);
    let init = trainer.init.as_deref();
    let old = init.map_or(0, Embeddings::len);
    let most = settings.max_vocab.unwrap_or(usize::MAX).checked_sub(old).ok_or_else(|| {
        Error::setting(format!(
            "--max-vocab is below the {old} words of --init, none of which is dropped; raise it"
        ))
    })?;
    let known = |word: &str| init.is_some_and(|model| model.index(word).is_some());
    let selection =
        Selection { min_count: settings.min_count, most, known: &known, part_memory: PART_MEMORY };
    // Checked as the words come in, so that a hopeless vocabulary is refused before it fills the memory.
    let counts = count(spill, &selection, call.pool, &|new| {
        trainer.check_cancelled()?;
        let words = old + new;
        if words > MAX_WORDS {
            return Err(Error::limit(format!(
                "the vocabulary is past the limit of {MAX_WORDS} words; use --max-vocab"
            )));
        }
        let model = format!(
            "a model of {words} words or more (see --min-count and --max-vocab) at --dim {}",
            settings.dim
        );
        check_memory(&model, words as u128 * (settings.bytes_per_word() + Vocabulary::BYTES_PER_WORD))
    })?;

    let usable = counts.words.len() + counts.known.len();
    if usable < 2 {
        let (tokens, min_count) = (call.report.corpus_words, settings.min_count);
        let Counts { distinct, highest, .. } = counts;
        let remedy = if distinct < 2 { "give more text" } else { "lower --min-count, or give more text" };
        return Err(Error::input(format!(
            "{name} has {tokens} words, {distinct} distinct, of which {usable} can be used at --min-count {min_count} \
             (the highest count is {highest}), and training needs 2; {remedy}"
        )));
    }
    Ok(join(init, counts))
}

/// The words of `init` and the new ones. Where counts tie, old words come first and keep their order.
fn join(init: Option<&Embeddings>, counts: Counts) -> Vocabulary {
    let mut words: Vec<(String, u64, u64)> = Vec::new();
    if let Some(model) = init {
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
    words.sort_by_key(|&(_, count, _)| Reverse(count));
    let (words, counts, corpus_counts) = words.into_iter().collect();
    Vocabulary { words, counts, corpus_counts }
}
