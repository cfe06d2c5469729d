//! The first pass: the caller's text, cut into tokens in a temporary file.

use std::path::PathBuf;
use std::sync::Arc;

use super::documents::DocumentList;
use crate::base::error::{Error, Result};
use crate::base::events::Event;
use crate::base::flags::INIT;
use crate::base::run::Run;
use crate::models::{Embeddings, Metadata};
use crate::text::corpus::block::{Block, too_long_warning};
use crate::text::corpus::reader::Reader;
use crate::text::input::source::name_of;
use crate::text::vocab::spill::Spill;
use crate::text::{Corpus, Document, Tokenizer};
use crate::train::setup::settings::Settings;

/// What there is to train on.
pub(crate) enum TrainingText<'a> {
    Files(&'a Corpus),
    Tokens { blocks: &'a mut dyn Iterator<Item = Result<Block>>, integer_ids: bool },
    Documents(Documents<'a>),
}

pub(crate) struct Documents<'a> {
    /// What messages call the documents.
    pub name: String,
    /// The warnings about those that have been read so far.
    pub warnings: &'a dyn Fn() -> Vec<String>,
    pub all: &'a mut dyn Iterator<Item = Result<Document>>,
    pub holdout: Option<&'a [Document]>,
    pub tokenizer: Option<Tokenizer>,
}

/// Text whose loss is reported, and that is not trained on.
#[derive(Clone, Debug)]
pub(crate) enum Holdout {
    Files(Corpus),
    Tokens(Arc<[Vec<String>]>),
}

impl TrainingText<'_> {
    pub(crate) fn tokenizer(&self, init: Option<&Embeddings>, run: &Run) -> Tokenizer {
        match self {
            Self::Files(corpus) => tokenizer_for(corpus.tokenizer, init, run),
            Self::Documents(documents) => tokenizer_for(documents.tokenizer, init, run),
            Self::Tokens { .. } => {
                init.and_then(|model| model.metadata.tokenizer).unwrap_or(Tokenizer::Whitespace)
            }
        }
    }

    /// Whether all words of the model will be integer ids.
    pub(crate) fn has_integer_ids(&self, init: Option<&Embeddings>) -> bool {
        matches!(self, Self::Tokens { integer_ids: true, .. })
            && init.is_none_or(|model| model.metadata.integer_ids)
    }
}

/// The tokenizer that was `chosen`, or else the one that suits `init`. It warns where `init` has another.
pub(crate) fn tokenizer_for(chosen: Option<Tokenizer>, init: Option<&Embeddings>, run: &Run) -> Tokenizer {
    let theirs = init.and_then(|model| model.metadata.tokenizer);
    let Some(chosen) = chosen.map(|chosen| chosen.in_version_of(theirs)) else {
        return default_tokenizer(init);
    };
    if theirs.is_some_and(|theirs| theirs != chosen) {
        run.warn([format!("the tokenizer differs from the one that the model of {INIT} was trained with")]);
    }
    chosen
}

/// The tokenizer of `init`. Imported vectors have none, and keep their case if they have any.
fn default_tokenizer(init: Option<&Embeddings>) -> Tokenizer {
    // Vectors in lower case often have a few markers such as `<UNK>`.
    let is_cased = |word: &&str| {
        word.starts_with(char::is_alphanumeric)
            && word.contains(char::is_uppercase)
            && !["UNK", "PAD"].contains(word)
    };
    init.map_or(Tokenizer::default(), |model| match model.metadata.tokenizer {
        Some(theirs) => theirs,
        None if 200 * model.words().filter(is_cased).count() > model.len() => Tokenizer::UnicodeKeepCase,
        None => Tokenizer::default(),
    })
}

/// The tokens of the text, and after them those of the held-out text.
pub(crate) struct TokenFile {
    pub spill: Spill,
    pub tokenizer: Tokenizer,
    /// What messages call the text.
    pub name: String,
    /// How many tokens there are to train on.
    pub count: u64,
    pub has_holdout: bool,
    /// A likely cause, if the text turns out to have nothing to learn from.
    pub advice: Option<String>,
    /// The documents' ids and labels, in a run on documents. Each document is one sentence.
    pub documents: Option<DocumentList>,
}

impl TokenFile {
    pub fn new(temp_dir: &Option<PathBuf>, tokenizer: Tokenizer) -> Result<Self> {
        let spill = Spill::new(&temp_dir.clone().unwrap_or_else(std::env::temp_dir))?;
        Ok(Self {
            spill,
            tokenizer,
            name: "the corpus".into(),
            count: 0,
            has_holdout: false,
            advice: None,
            documents: None,
        })
    }

    pub fn read(
        text: TrainingText,
        holdout: &Option<Holdout>,
        temp_dir: &Option<PathBuf>,
        metadata: &Metadata,
        settings: &Settings,
        run: &Run,
    ) -> Result<Self> {
        let mut file = Self::new(temp_dir, metadata.tokenizer.unwrap_or_default())?;
        let mut held_out = None;
        let too_long = match text {
            TrainingText::Files(corpus) => {
                if let [only] = corpus.files() {
                    file.name = name_of(only);
                }
                file.add_files(corpus, run)?
            }
            TrainingText::Tokens { blocks, .. } => file.add(blocks, run)?,
            TrainingText::Documents(Documents { name, warnings, all, holdout, .. }) => {
                let warned = warnings().len();
                run.warn(warnings());
                file.spill.keep_empty_sentences();
                let mut documents = DocumentList::new(settings.train_labels);
                let texts = all.map(|document| documents.push(document?));
                let too_long = file.add(&mut Block::of_texts(texts, file.tokenizer), run)?;
                run.warn(warnings().into_iter().skip(warned).chain(documents.warning(&name, file.tokenizer)));
                (file.name, file.documents, held_out) = (name, Some(documents), holdout);
                too_long
            }
        };
        if file.count == 0 {
            let cause = match too_long {
                0 => "it is empty, or holds only spaces and punctuation; check that it is the right file",
                _ => "its tokens are all too long; separate them with spaces",
            };
            return Err(Error::input(format!("{} has 0 words: {cause}", file.name)));
        }
        if let Some(documents) = held_out {
            file.has_holdout = true;
            let texts = documents.iter().map(|document| Ok(document.text.clone()));
            file.add(&mut Block::of_texts(texts, file.tokenizer), run)?;
        }
        file.add_holdout(holdout, run).map(|()| file)
    }

    /// Whatever is added from here on is held out.
    pub fn add_holdout(&mut self, holdout: &Option<Holdout>, run: &Run) -> Result<()> {
        self.has_holdout |= holdout.is_some();
        match holdout {
            Some(Holdout::Files(corpus)) => self.add_files(corpus, run).map(drop),
            Some(Holdout::Tokens(sentences)) => {
                self.add(&mut Block::of_sentences(sentences.iter()), run).map(drop)
            }
            None => Ok(()),
        }
    }

    fn add_files(&mut self, corpus: &Corpus, run: &Run) -> Result<u64> {
        let mut reader = Reader::new(corpus, self.tokenizer);
        let too_long = self.add(&mut reader, run)?;
        self.advice = self.advice.take().or(reader.separator_advice());
        run.warn(reader.warnings());
        Ok(too_long)
    }

    /// Returns how many tokens were skipped for their length.
    pub fn add(&mut self, blocks: &mut dyn Iterator<Item = Result<Block>>, run: &Run) -> Result<u64> {
        let is_trained = !self.has_holdout;
        let totals = self.spill.add(blocks, self.tokenizer, is_trained, &run.pool, &mut |totals| {
            if is_trained {
                run.tell(Event::Read { bytes: totals.bytes, words: totals.tokens });
            }
            run.check_cancelled()
        })?;
        run.warn(too_long_warning(totals.too_long));
        self.count += if is_trained { totals.tokens } else { 0 };
        Ok(totals.too_long)
    }
}
