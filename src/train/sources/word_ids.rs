//! From tokens to a vocabulary and a stream of word ids.

use super::documents::DocumentList;
use super::phrases;
use super::phrases::Phrases;
use super::sequences::Drawn;
use super::tokens::TokenFile;
use super::vocabulary::{Counted, Inherited, choose_words};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::flags::{HOLDOUT, INIT};
use crate::base::run::Run;
use crate::text::vocab::count::Counts;
use crate::text::vocab::ids::WordIds;
use crate::text::vocab::phrases::table::PhraseTable;
use crate::text::vocab::{BREAK, Vocabulary};
use crate::train::run::schedule::MAX_TOKENS;
use crate::train::setup::settings::Settings;

/// A text as training reads it.
pub(crate) struct Input {
    pub vocabulary: Vocabulary,
    pub ids: WordIds,
    /// How many tokens were read, before any was dropped.
    pub tokens: u64,
    pub has_holdout: bool,
    pub phrases: Option<PhraseTable>,
    /// The documents' ids and labels, in a run on documents. Each document is one sentence of `ids`.
    pub documents: Option<DocumentList>,
    /// The sequences of items or nodes, which are drawn anew for each batch. `ids` is then empty.
    pub drawn: Option<Drawn>,
}

impl Input {
    pub fn new(file: TokenFile, settings: &Settings, inherited: Inherited, run: &Run) -> Result<Self> {
        let (name, advice) = (file.name.clone(), file.advice.clone());
        let input = Self::with_counts(file, None, settings, inherited, run);
        input.and_then(|input| input.check_has_context(&name).map(|()| input)).map_err(|error| match advice {
            Some(advice) if error.kind() == ErrorKind::Input => error.with_note(advice),
            _ => error,
        })
    }

    /// For a shard of a corpus, `summed` has the counts of all shards.
    pub fn with_counts(
        file: TokenFile,
        summed: Option<Counts>,
        settings: &Settings,
        inherited: Inherited,
        run: &Run,
    ) -> Result<Self> {
        let TokenFile { spill, tokenizer, name, count: tokens, has_holdout, documents, .. } = file;
        let choose = |counted: Counted| choose_words(counted, (&name, tokens), settings, inherited, run);
        let init = inherited.model;
        let cancel = &run.options.cancel;
        let (ids, vocabulary, phrases) = if phrases::are_joined(settings, init) {
            let (Phrases { table, .. }, stream) =
                phrases::find(spill, (tokenizer, tokens), settings, phrases::given_by(init), true, run)?;
            let vocabulary = choose(Counted::Joined(&stream))?;
            (stream.into_ids(&vocabulary.words, cancel)?, vocabulary, Some(table))
        } else {
            let vocabulary = choose(summed.map_or(Counted::Spill(&spill), Counted::Summed))?;
            (spill.into_ids(&vocabulary.words, &run.pool, cancel)?, vocabulary, None)
        };
        if ids.trained as u64 > MAX_TOKENS {
            return Err(Error::limit(format!(
                "{name} is past the limit of {MAX_TOKENS} tokens; train on a part, and go on with {INIT}"
            )));
        }
        let input = Self { vocabulary, ids, tokens, has_holdout, phrases, documents, drawn: None };
        match input.lacks_context(&input.ids.all()[input.ids.trained..]).filter(|_| has_holdout) {
            Some(enough) => Err(Error::input(format!(
                "no line of {HOLDOUT} has {enough} of the vocabulary; give text like the corpus"
            ))),
            None => Ok(input),
        }
    }

    pub fn check_has_context(&self, name: &str) -> Result<()> {
        self.lacks_context(&self.ids.all()[..self.ids.trained]).map_or(Ok(()), |enough| {
            Err(Error::input(format!(
                "no line of {name} has {enough} of the vocabulary, so no word has a context; put a whole sentence on each line, \
                 or for a log with an event a row use `w2v items train`"
            )))
        })
    }

    /// What a line would need, if none has it. A document is the context of its words, so one word is enough there.
    fn lacks_context(&self, ids: &[u32]) -> Option<&'static str> {
        let (words, enough) = if self.documents.is_some() { (1, "a word") } else { (2, "two words") };
        ids.windows(words).all(|words| words.contains(&BREAK)).then_some(enough)
    }
}
