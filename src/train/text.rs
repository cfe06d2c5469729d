//! From what the caller gave to a vocabulary and a stream of ids.

use super::call::Call;
use super::events::Event;
use super::phrases::{self, Phrases};
use super::schedule::MAX_TOKENS;
use super::sentences;
use super::tagging::{self, Documents, Register};
use super::trainer::{HeldOut, Trainer};
use super::vocabulary::{Counted, choose_words};
use crate::corpus::block::{Block, too_long_warning};
use crate::corpus::reader::Reader;
use crate::corpus::source::name_of;
use crate::corpus::{Corpus, Tokenizer};
use crate::error::{Error, Result};
use crate::model::Embeddings;
use crate::vocab::ids::Ids;
use crate::vocab::phrases::table::PhraseTable;
use crate::vocab::spill::{Spill, Totals};
use crate::vocab::{BREAK, Vocabulary};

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
    let (ids, vocabulary, phrases) = if trainer.joins_phrases() {
        let Phrases { table, stream, .. } = phrases::find(call, spill, tokenizer, true)?;
        let vocabulary = choose_words(call, Counted::Joined(&stream), &name)?;
        (stream.into_ids(&vocabulary.words, &check)?, vocabulary, Some(table))
    } else {
        let vocabulary = choose_words(call, Counted::Spill(&spill), &name)?;
        (spill.into_ids(&vocabulary.words, call.pool, &check)?, vocabulary, None)
    };
    check_ids(&ids, &name, register.is_some(), has_holdout)?;
    if !has_context(&ids.all()[..ids.trained], register.is_some()) {
        return Err(no_context(&name, register.is_some()));
    }
    Ok(Read { vocabulary, ids, phrases, register })
}

/// Checks what must hold of every shard of a corpus too.
pub(super) fn check_ids(ids: &Ids, name: &str, of_documents: bool, has_holdout: bool) -> Result<()> {
    if ids.trained as u64 > MAX_TOKENS {
        return Err(Error::limit(format!(
            "{name} is past the limit of {MAX_TOKENS} tokens; train on a part, and go on with --init"
        )));
    }
    if has_holdout && !has_context(&ids.all()[ids.trained..], of_documents) {
        return Err(Error::input(format!(
            "no line of --holdout has {} of the vocabulary; give text like the corpus",
            enough(of_documents)
        )));
    }
    Ok(())
}

/// A document is the context of its words, so one is enough there.
pub(super) fn has_context(ids: &[u32], of_documents: bool) -> bool {
    ids.windows(if of_documents { 1 } else { 2 }).any(|words| !words.contains(&BREAK))
}

fn enough(of_documents: bool) -> &'static str {
    if of_documents { "a word" } else { "two words" }
}

pub(super) fn no_context(name: &str, of_documents: bool) -> Error {
    Error::input(format!(
        "no line of {name} has {} of the vocabulary, so no word has a context; put a whole sentence on each line",
        enough(of_documents)
    ))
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
    let mut spill = new_spill(trainer)?;
    let (mut register, mut held_out) = (None, None);
    let totals = match text {
        Text::Files(corpus) => spill_files(call, &mut spill, corpus, tokenizer, true)?,
        Text::Tokens { blocks, .. } => spill_blocks(call, &mut spill, blocks, tokenizer, true)?,
        Text::Documents(Documents { all, holdout, warnings, .. }) => {
            warnings.into_iter().for_each(|warning| call.warn(warning));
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
    }
    spill_holdout(call, &mut spill, tokenizer)?;
    Ok((spill, register))
}

pub(super) fn new_spill(trainer: &Trainer) -> Result<Spill> {
    Spill::new(&trainer.temp_dir.clone().unwrap_or_else(std::env::temp_dir))
}

pub(super) fn spill_holdout(call: &mut Call, spill: &mut Spill, tokenizer: Tokenizer) -> Result<()> {
    match &call.trainer.holdout {
        Some(HeldOut::Files(corpus)) => spill_files(call, spill, corpus, tokenizer, false).map(drop),
        Some(HeldOut::Tokens(sentences)) => {
            let mut blocks = sentences::blocks(sentences.iter(), |block, token| block.push_token(token));
            spill_blocks(call, spill, &mut blocks, tokenizer, false).map(drop)
        }
        None => Ok(()),
    }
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

pub(super) fn spill_blocks(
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
