//! A classifier's file: a `.w2v`, or fastText's.

use std::path::Path;

use super::classifier::{Classifier, ClassifierModel};
use super::fasttext::FastTextClassifier;
use super::network::model::{KIND, NetworkModel};
use super::sparse::model::{ENTRIES, SparseModel};
use crate::base::error::Result;
use crate::models::formats::fasttext;
use crate::models::storage::container;
use crate::models::storage::container::{Container, Destination, Stored};
use crate::models::storage::names::check_native_name;
use crate::text::input::source::{Source, has_extension};

impl Classifier {
    /// Writes one file that needs no other. The path holds the old file or the whole new one at every moment.
    ///
    /// One of fastText's classifiers is written as it was read, and only its name may end in `.bin` or `.ftz`. A file
    /// that is no model is never replaced.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_as(path)
    }

    /// Opens a saved classifier, or fastText's `.bin` or `.ftz`. The file is mapped, so only the rows that texts need
    /// are read, and processes share them.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_path(path)
    }
}

impl Stored for Classifier {
    fn write(&self, place: Destination) -> Result<()> {
        match &self.model {
            ClassifierModel::Network(model) => model.write(&self.labels, place),
            ClassifierModel::Sparse(model) => model.write(&self.labels, place),
            ClassifierModel::FastText(model) => {
                place.write(model.file.bytes.len(), |out| out.write_all(&model.file.bytes))
            }
        }
    }

    fn save_as(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if !(matches!(self.model, ClassifierModel::FastText(_)) && has_extension(path, &["bin", "ftz"])) {
            check_native_name(path)?;
        }
        self.write(Destination::File(path))
    }

    fn read(source: Source) -> Result<Self> {
        let (model, labels) = if fasttext::recognises(source.head()) && !container::recognises(source.head())
        {
            FastTextClassifier::read(source)
                .map(|(model, labels)| (ClassifierModel::FastText(model.into()), labels))?
        } else {
            let file = Container::open_kind(source, KIND, "w2v classify train")?;
            if file.has(ENTRIES) {
                SparseModel::read(&file)
                    .map(|(model, labels)| (ClassifierModel::Sparse(model.into()), labels))?
            } else {
                NetworkModel::read(&file)
                    .map(|(model, labels)| (ClassifierModel::Network(model.into()), labels))?
            }
        };
        Ok(Self { labels, model, report: None })
    }
}
