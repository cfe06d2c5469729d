//! Opens any model that turns texts into vectors.

use std::path::Path;

use crate::base::device::Device;
use crate::base::error::Result;
use crate::models::formats::fasttext;
use crate::models::storage::container;
use crate::models::{Embeddings, OpenOptions, Stored, TextEncoder};
use crate::tasks::classify::Classifier;
use crate::tasks::documents::DocumentModel;
use crate::tasks::matching::{Matcher, Side};
use crate::text::input::source::{Source, name_of};

/// A model of any kind that can be a [`TextEncoder`].
pub(crate) enum TextModel {
    Words(Box<Embeddings>),
    Documents(Box<DocumentModel>),
    Matcher(Box<Matcher>),
    Classifier(Box<Classifier>),
}

impl TextModel {
    /// The content tells the kind. `reading` is for word vectors.
    pub fn open(path: &Path, reading: &OpenOptions) -> Result<Self> {
        let file = match (!path.is_dir()).then(|| Source::open(path)).transpose()? {
            Some(source) if container::is_of_kind(source.head(), "matcher") => {
                return Ok(Self::Matcher(Matcher::read(source)?.into()));
            }
            Some(source) if is_classifier(source.head()) => {
                return Ok(Self::Classifier(Classifier::read(source)?.into()));
            }
            // A pipe cannot be opened again.
            Some(source) if !path.is_file() => reading.read(source)?,
            _ => reading.open_whole(path)?,
        };
        Ok(match file.documents {
            Some(_) => Self::Documents(DocumentModel::new(&name_of(path), None, file)?.into()),
            None => Self::Words(file.words.into()),
        })
    }

    /// What was repaired or left out while the file was read.
    pub fn warnings(&self) -> &[String] {
        if let Self::Words(words) = self { words.warnings() } else { &[] }
    }

    /// Only a matcher has sides. Word vectors get their best weighting, and stay on the CPU.
    pub fn into_encoder(self, side: Side, device: Device) -> Result<Box<dyn TextEncoder>> {
        Ok(match self {
            Self::Words(words) => words,
            Self::Documents(model) => Box::new(model.on(device)?),
            Self::Matcher(matcher) => Box::new(matcher.on(device)?.tower(side)),
            Self::Classifier(classifier) => Box::new(classifier.on(device)?),
        })
    }
}

fn is_classifier(head: &[u8]) -> bool {
    match container::recognises(head) {
        true => container::is_of_kind(head, "classifier"),
        false => fasttext::is_classifier(head),
    }
}
