//! A trained document model: its vectors, and searches among them.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;

use super::infer::Prepared;
use crate::corpus::source::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::model::container::Place;
use crate::model::tags::Tags;
use crate::model::{Embeddings, Hit, OpenOptions, Query, SearchOptions};
use crate::train::{Report, Settings};

/// The vectors of documents, and all that is needed to infer more. It never changes, so threads can share it.
///
/// [`DocumentTrainer`](crate::DocumentTrainer) makes one.
#[derive(Clone)]
pub struct DocumentModel {
    pub(super) words: Embeddings,
    pub(super) tags: Arc<Tags>,
    pub(super) settings: Settings,
    pub(super) prepared: Arc<OnceLock<Prepared>>,
    report: Option<Report>,
}

impl DocumentModel {
    pub(super) fn new(name: &str, report: Option<Report>, model: Embeddings) -> Result<Self> {
        let (words, Some(tags)) = model.split_tags() else {
            return Err(Error::input(format!(
                "{name} holds word vectors and no documents; give a file that `w2v docs train` wrote"
            )));
        };
        let is_sound = |settings: &Settings| {
            settings.check().is_ok()
                && settings.arch.has_documents()
                && settings.has_word_vectors() == tags.word_vectors
                && settings.loss.samples() == words.output_vectors().is_some()
                && settings.loss.has_tree() == words.tree().is_some()
        };
        let settings =
            words.about().training.as_ref().and_then(|settings| Settings::deserialize(settings).ok());
        let settings =
            settings.filter(is_sound).ok_or_else(|| damaged(name, "its settings do not fit its tensors"))?;
        Ok(Self { words, tags, settings, prepared: Arc::default(), report })
    }

    /// Opens a model or a checkpoint. A plain file is mapped, as by [`Embeddings::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(Source::open(path.as_ref())?)
    }

    pub(crate) fn read(source: Source) -> Result<Self> {
        Self::new(&source.name.clone(), None, OpenOptions::new().read(source)?)
    }

    /// Writes a `.w2v` file. Whatever happens, `path` holds the whole old file or the whole new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(Place::File(path.as_ref()))
    }

    pub(crate) fn write(&self, place: Place) -> Result<()> {
        self.words.clone().with_tags(self.tags.clone()).write(place)
    }

    /// How training went, unless the model came from a file.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    /// The trained documents' vectors, in the order of the input, with their ids for words.
    pub fn documents(&self) -> &Embeddings {
        &self.tags.documents
    }

    /// The labels' vectors, if they were trained.
    pub fn labels(&self) -> Option<&Embeddings> {
        self.tags.labels.as_ref()
    }

    /// The word vectors, unless DBOW was trained without them.
    pub fn words(&self) -> Option<&Embeddings> {
        self.tags.word_vectors.then_some(&self.words)
    }

    /// The vector of a trained document.
    pub fn vector(&self, id: &str) -> Result<&[f32]> {
        let documents = self.documents();
        documents.index(id).map(|row| documents.row(row)).ok_or_else(|| {
            let first = documents.word(0).unwrap_or_default();
            Error::new(
                ErrorKind::UnknownWord,
                format!("no document has the id {id:?}; the first is {first:?}, and `w2v docs vectors` lists them all"),
            )
        })
    }

    /// The `k` documents nearest to a trained one by cosine, without itself. A hit's `word` is its id.
    pub fn similar(&self, id: &str, k: usize) -> Result<Vec<Hit<'_>>> {
        let query = Query::new().plus_vector(self.vector(id)?);
        self.documents().search(&query, &SearchOptions::new().k(k).exclude([id]))
    }

    /// The `k` documents nearest to the vector that is [inferred](Self::infer) for `text`. A text with no known
    /// word finds nothing.
    pub fn similar_to_text(&self, text: &str, k: usize) -> Result<Vec<Hit<'_>>> {
        self.documents().search(&Query::new().plus_vector(self.infer(text)?), &SearchOptions::new().k(k))
    }
}

pub(super) fn damaged(name: &str, how: &str) -> Error {
    Error::input(format!("{name} is damaged: {how}; restore it from a copy, or train it again"))
}

impl fmt::Debug for DocumentModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DocumentModel").field("documents", self.documents()).finish_non_exhaustive()
    }
}
