//! From what the caller gave to a vocabulary and a stream of ids.

use std::cmp::Reverse;

use super::call::Call;
use super::events::Event;
use super::phrases::{self, Phrases};
use super::schedule::MAX_TOKENS;
use super::tagging::{self, Documents, Register};
use super::trainer::Trainer;
use crate::corpus::block::{Block, too_long_warning};
use crate::corpus::reader::Reader;
use crate::corpus::source::name_of;
use crate::corpus::{Corpus, Tokenizer};
use crate::error::{Error, Result};
use crate::matrix::check_memory;
use crate::model::Embeddings;
use crate::vocab::count::{Counts, PART_MEMORY, Selection, count};
use crate::vocab::ids::Ids;
use crate::vocab::phrases::stream::Stream;
use crate::vocab::phrases::table::PhraseTable;
use crate::vocab::spill::{Spill, Totals};
use crate::vocab::{BREAK, MAX_WORDS, Vocabulary};

/// What there is to train on.
pub(crate) enum Text<'a> {
    Files(&'a Corpus),
    Tokens { blocks: &'a mut dyn Iterator<Item = Result<Block>>, integer_ids: bool },
    Documents(Documents<'a>),
}

impl Text<'_> {
    /// What messages call it.
    pub fn name(&self) -> String {
        match self {
            Self::Files(corpus) if corpus.files().len() == 1 => name_of(&corpus.files()[0]),
            Self::Documents(documents) => documents.name.clone(),
            _ => "the corpus".into(),
        }
    }

    pub fn tokenizer(&self, init: Option<&Embeddings>) -> Tokenizer {
        let chosen = match self {
            Self::Files(corpus) => corpus.tokenizer,
            Self::Tokens { .. } => Some(Tokenizer::Whitespace),
            Self::Documents(documents) => documents.tokenizer,
        };
        chosen.or(init.and_then(|model| model.about().tokenizer)).unwrap_or_default()
    }

    pub fn has_holdout(&self, trainer: &Trainer) -> bool {
        trainer.holdout.is_some() || matches!(self, Self::Documents(Documents { holdout: Some(_), .. }))
    }

    /// Its size on disk, if that is known.
    pub fn bytes(&self) -> Option<u64> {
        if let Self::Files(corpus) = self { corpus.bytes } else { None }
    }
}

/// A text as training needs it.
pub(super) struct Read {
    pub vocabulary: Vocabulary,
    pub ids: Ids,
    pub phrases: Option<PhraseTable>,
    /// If it is documents, each of which is one sentence of `ids`.
    pub register: Option<Register>,
}

pub(super) fn read(call: &mut Call, text: Text, tokenizer: Tokenizer) -> Result<Read> {
    let (trainer, name, has_holdout) = (call.trainer, text.name(), text.has_holdout(call.trainer));
    let (spill, register) = spill(call, text, tokenizer)?;
    let check = || trainer.check_cancelled();
    let joins = trainer.phrases.is_some()
        || trainer.init.as_ref().is_some_and(|model| model.phrase_table().is_some());
    let (ids, vocabulary, phrases) = if joins {
        let Phrases { table, stream, .. } = phrases::find(call, spill, tokenizer, true)?;
        let vocabulary = choose_words(call, Counted::Joined(&stream), &name)?;
        (stream.into_ids(&vocabulary.words, &check)?, vocabulary, Some(table))
    } else {
        let vocabulary = choose_words(call, Counted::Spill(&spill), &name)?;
        (spill.into_ids(&vocabulary.words, call.pool, &check)?, vocabulary, None)
    };
    call.report.vocabulary = vocabulary.words.len();
    if ids.trained as u64 > MAX_TOKENS {
        return Err(Error::limit(format!(
            "{name} is past the limit of {MAX_TOKENS} tokens; train on a part, and go on with --init"
        )));
    }
    // A document is the context of its words, so one is enough.
    let (least, enough) = if register.is_some() { (1, "a word") } else { (2, "two words") };
    let has_context = |ids: &[u32]| ids.windows(least).any(|words| !words.contains(&BREAK));
    let (trained, held_out) = ids.all().split_at(ids.trained);
    if !has_context(trained) {
        return Err(Error::input(format!(
            "no line of {name} has {enough} of the vocabulary, so no word has a context; put a whole sentence on each line"
        )));
    }
    if has_holdout && !has_context(held_out) {
        return Err(Error::input(format!(
            "no line of --holdout has {enough} of the vocabulary; give text like the corpus"
        )));
    }
    Ok(Read { vocabulary, ids, phrases, register })
}

/// Tokenizes the text, and after it the held-out text.
pub(super) fn spill(call: &mut Call, text: Text, tokenizer: Tokenizer) -> Result<(Spill, Option<Register>)> {
    let (trainer, name) = (call.trainer, text.name());
    if trainer
        .init
        .as_ref()
        .and_then(|model| model.about().tokenizer)
        .is_some_and(|theirs| theirs != tokenizer)
        && !matches!(text, Text::Tokens { .. })
    {
        call.warn("the tokenizer differs from the one that the model of --init was trained with".into());
    }
    let mut spill = Spill::new(&trainer.temp_dir.clone().unwrap_or_else(std::env::temp_dir))?;
    let (mut register, mut held_out) = (None, None);
    let totals = match text {
        Text::Files(corpus) => spill_files(call, &mut spill, corpus, tokenizer, true)?,
        Text::Tokens { blocks, .. } => spill_blocks(call, &mut spill, blocks, tokenizer, true)?,
        Text::Documents(Documents { all, holdout, .. }) => {
            spill.keep_empty_sentences();
            held_out = holdout;
            let register = register.insert(Register::new(call.settings.train_labels));
            let texts = all.map(|document| register.note(document?));
            spill_blocks(call, &mut spill, &mut tagging::blocks(texts, tokenizer), tokenizer, true)?
        }
    };
    call.report.corpus_words = totals.tokens;
    if totals.tokens == 0 {
        let why = match totals.too_long {
            0 => "it is empty, or holds only spaces and punctuation; check that it is the right file",
            _ => "its tokens are all too long; separate them with spaces",
        };
        return Err(Error::input(format!("{name} has 0 words: {why}")));
    }
    if let Some(documents) = held_out {
        let texts = documents.iter().map(|document| Ok(document.text.clone()));
        spill_blocks(call, &mut spill, &mut tagging::blocks(texts, tokenizer), tokenizer, false)?;
    } else if let Some(corpus) = &trainer.holdout {
        spill_files(call, &mut spill, corpus, tokenizer, false)?;
    }
    Ok((spill, register))
}

fn spill_files(
    call: &mut Call,
    spill: &mut Spill,
    corpus: &Corpus,
    tokenizer: Tokenizer,
    counted: bool,
) -> Result<Totals> {
    let mut reader = Reader::new(corpus, tokenizer);
    let totals = spill_blocks(call, spill, &mut reader, tokenizer, counted)?;
    reader.warnings().into_iter().for_each(|warning| call.warn(warning));
    Ok(totals)
}

fn spill_blocks(
    call: &mut Call,
    spill: &mut Spill,
    blocks: &mut dyn Iterator<Item = Result<Block>>,
    tokenizer: Tokenizer,
    counted: bool,
) -> Result<Totals> {
    let trainer = call.trainer;
    let totals = spill.add(blocks, tokenizer, counted, call.pool, &mut |totals| {
        if counted {
            trainer.tell(Event::Read { bytes: totals.bytes, words: totals.tokens });
        }
        trainer.check_cancelled()
    })?;
    too_long_warning(totals.too_long).into_iter().for_each(|warning| call.warn(warning));
    Ok(totals)
}

/// Where the words are counted.
enum Counted<'a> {
    Spill(&'a Spill),
    Joined(&'a Stream),
}

fn choose_words(call: &Call, counted: Counted, name: &str) -> Result<Vocabulary> {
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
    let check = |new: usize| {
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
    };
    let counts = match counted {
        Counted::Spill(spill) => count(spill, &selection, call.pool, &check)?,
        Counted::Joined(stream) => call.pool.install(|| stream.select(&selection)),
    };
    check(counts.words.len())?;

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
