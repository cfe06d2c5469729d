//! Finding a corpus's phrases, alone or on the way to training.

use std::fmt;
use std::io::{self, Write};

use super::tokens::{TokenFile, TrainingText};
use super::vocabulary::is_known;
use crate::base::error::{Error, Result};
use crate::base::flags::{Flag, MIN_COUNT};
use crate::base::memory::check_memory;
use crate::base::run::Run;
use crate::models::Embeddings;
use crate::text::corpus::block::Block;
use crate::text::vocab::count::{PART_MEMORY, Selection, count};
use crate::text::vocab::phrases::pairs::HELD_PAIRS;
use crate::text::vocab::phrases::stream::{Phrase, PhraseSearch, PhraseStream};
use crate::text::vocab::phrases::table::PhraseTable;
use crate::text::vocab::spill::Spill;
use crate::text::vocab::{MAX_WORDS, Vocabulary};
use crate::text::{Corpus, Tokenizer};
use crate::train::setup::options::Trainer;
use crate::train::setup::settings::Settings;

/// The collocations of a corpus, and the corpus with them joined.
///
/// ```
/// use w2v::{PhraseOptions, PhraseScoring, Trainer};
///
/// let sentences = (0..100).map(|n| [format!("w{n}"), "new".into(), "york".into()]);
/// let options = PhraseOptions::new().scoring(PhraseScoring::Npmi);
/// let phrases = Trainer::new().phrases(options).find_phrases_in_tokens(sentences)?;
/// assert_eq!(phrases.list()[0].phrase, "new_york");
/// assert_eq!(phrases.apply(["in", "new", "york"]), ["in", "new_york"]);
/// # Ok::<(), w2v::Error>(())
/// ```
pub struct Phrases {
    pub(crate) table: PhraseTable,
    pub(crate) list: Vec<Phrase>,
    /// The tokenizer of the corpus that the phrases were found in.
    pub(crate) tokenizer: Tokenizer,
    /// Phrases from a file have no corpus.
    pub(crate) stream: Option<PhraseStream>,
}

impl Phrases {
    /// What was found, pass by pass, with the highest scores first.
    pub fn list(&self) -> &[Phrase] {
        &self.list
    }

    /// The tokens of any sentence, with these phrases joined.
    pub fn apply(&self, tokens: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
        self.table.apply(tokens.into_iter().map(Into::into).collect())
    }

    /// Writes the tokens of the corpus, a sentence a line, with its phrases joined. They are kept in a temporary
    /// file for as long as this value lives. It fails for phrases that were [opened](Self::open), until
    /// [`Trainer::apply_phrases`] gives them a corpus.
    pub fn write_corpus(&self, mut out: impl Write) -> io::Result<()> {
        let none = || {
            io::Error::other("these phrases came from a file, and have no corpus; use Trainer::apply_phrases")
        };
        self.stream.as_ref().ok_or_else(none)?.write_text(&mut out)
    }

    /// The tokenizer of the corpus that they were found in. Other text must be cut by it, for its phrases to be found.
    pub fn tokenizer(&self) -> Tokenizer {
        self.tokenizer.latest_version()
    }

    /// Frees the temporary file.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub(crate) fn without_corpus(self) -> Self {
        Self { stream: None, ..self }
    }
}

impl fmt::Debug for Phrases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Phrases").field("len", &self.list.len()).finish_non_exhaustive()
    }
}

impl Trainer {
    /// Finds the phrases that training with [`phrases`](Self::phrases) would join, and trains nothing. Without
    /// that setting, the options are the default ones.
    pub fn find_phrases(&self, corpus: &Corpus) -> Result<Phrases> {
        find_alone(self, TrainingText::Files(corpus))
    }

    /// Finds the phrases in sentences that are already cut into tokens.
    pub fn find_phrases_in_tokens<S>(&self, sentences: impl IntoIterator<Item = S>) -> Result<Phrases>
    where
        S: IntoIterator<Item: AsRef<str>>,
    {
        find_alone(
            self,
            TrainingText::Tokens { blocks: &mut Block::of_sentences(sentences), integer_ids: false },
        )
    }

    /// Joins `phrases` in another corpus, for [`Phrases::write_corpus`], and looks for no new ones. The default
    /// tokenizer is theirs.
    pub fn apply_phrases(&self, phrases: Phrases, corpus: &Corpus) -> Result<Phrases> {
        let settings = Self::new().word_settings()?;
        let run = &Run::new(&self.run)?;
        let tokenizer = corpus.tokenizer.unwrap_or(phrases.tokenizer).in_version_of(Some(phrases.tokenizer));
        run.warn(
            (tokenizer != phrases.tokenizer)
                .then(|| "the tokenizer differs from the one that the phrases were found with".into()),
        );
        let metadata = settings.metadata(tokenizer, false);
        let file =
            TokenFile::read(TrainingText::Files(corpus), &None, &self.temp_dir, &metadata, &settings, run)?;
        let (_, stream) =
            find(file.spill, (tokenizer, file.count), &settings, (None, Some(&phrases.table)), false, run)?;
        Ok(Phrases { stream: Some(stream), ..phrases })
    }
}

pub(crate) fn find_alone(trainer: &Trainer, text: TrainingText) -> Result<Phrases> {
    let settings = trainer.clone().phrases(trainer.phrases.clone().unwrap_or_default()).word_settings()?;
    let run = &Run::new(&trainer.run)?;
    let init = trainer.init.as_deref();
    let metadata = settings.metadata(text.tokenizer(init, run), false);
    let file = TokenFile::read(text, &None, &trainer.temp_dir, &metadata, &settings, run)?;
    let (phrases, stream) =
        find(file.spill, (file.tokenizer, file.count), &settings, given_by(init), false, run)?;
    Ok(Phrases { stream: Some(stream), ..phrases })
}

/// Whether training joins any phrases.
pub(crate) fn are_joined(settings: &Settings, init: Option<&Embeddings>) -> bool {
    settings.phrases.is_some() || init.is_some_and(|model| model.phrases.is_some())
}

/// The model that training starts from, and phrases that are joined whatever their scores.
type Given<'a> = (Option<&'a Embeddings>, Option<&'a PhraseTable>);

pub(crate) fn given_by(init: Option<&Embeddings>) -> Given<'_> {
    (init, init.and_then(|model| model.phrases.as_deref()))
}

/// Joins the phrases that the settings find in so many `tokens`, and those that are `given`. With `for_training`, the stream
/// keeps the words that may get vectors. Otherwise it keeps the text of every token.
pub(crate) fn find(
    spill: Spill,
    (tokenizer, tokens): (Tokenizer, u64),
    settings: &Settings,
    (init, given): Given,
    for_training: bool,
    run: &Run,
) -> Result<(Phrases, PhraseStream)> {
    let options = settings.phrases.as_ref();
    let pool = &run.pool;
    let cancel = &run.options.cancel;
    let known = |word: &str| is_known(word, init) || given.is_some_and(|table| table.has_word(word));
    let min_counts = options.map(|options| options.min_count).into_iter();
    let min_count = min_counts.chain(for_training.then_some(settings.min_count)).min().unwrap_or(u64::MAX);
    let selection = Selection { min_count, most: usize::MAX, known: &known, part_memory: PART_MEMORY };
    let counts = count(&spill, &selection, pool, &|words| {
        if words > MAX_WORDS / 2 {
            return Err(Error::limit(
                "there are too many words to look for phrases among; raise the minimum counts",
            ));
        }
        check_memory(
            &format!("the words that may be in phrases (see {MIN_COUNT})"),
            words as u128 * Vocabulary::BYTES_PER_WORD,
        )?;
        cancel.check()
    })?;
    let mut stream = PhraseStream::new(spill, counts, tokens, !for_training, pool, cancel)?;
    let search = PhraseSearch { options, given, tokenizer, held_pairs: HELD_PAIRS };
    let (table, list) = pool.install(|| stream.join_phrases(&search, cancel))?;
    if table.len() == 0 && options.is_some() {
        let flag = |name| Flag(&format!("{}{name}", if for_training { "phrase-" } else { "" })).to_string();
        run.warn([format!(
            "no phrase was found; give more text, or lower {} or {}",
            flag("threshold"),
            flag("min-count")
        )]);
    }
    Ok((Phrases { table, list, tokenizer, stream: None }, stream))
}
