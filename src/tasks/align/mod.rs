//! Rotates one model into another's space by orthogonal Procrustes, and finds the words that moved.

mod anchors;
mod changes;
mod pair_file;
mod rotation;

use std::fmt;

pub use self::changes::Change;
pub use self::pair_file::AnchorPairs;
use self::rotation::Rotation;
use crate::base::error::{Error, Result};
use crate::base::options::setters;
use crate::models::{Embeddings, ModelFile};

/// Which words an [`Alignment`] brings together. The default is the 5,000 commonest that both models have.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct AlignOptions {
    top_words: Option<usize>,
    pairs: Option<AnchorPairs>,
}

impl AlignOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// How many of the commonest shared words, or of the commonest pairs, are used.
        top_words: impl Into<Option<usize>>;
        /// Words that mean the same, such as those of two languages, in place of the shared words.
        pairs: impl Into<Option<AnchorPairs>>;
    }
}

/// The rotation that brings a new model's vectors nearest to an old model's. It may include a reflection, and it changes
/// no length and no cosine within the new model.
///
/// ```
/// use w2v::{AlignOptions, Alignment, Embeddings};
///
/// let old = Embeddings::new(["east", "north"], vec![1.0, 0.0, 0.0, 1.0], 2)?;
/// let new = Embeddings::new(["east", "north", "west"], vec![0.0, 1.0, -1.0, 0.0, 0.0, -1.0], 2)?;
///
/// let alignment = Alignment::new(&old, &new, &AlignOptions::new())?;
/// assert_eq!(*alignment.model()?.get("west").unwrap(), [-1.0, 0.0]);
/// assert_eq!(alignment.changes()[0].cosine, 1.0);
/// # Ok::<(), w2v::Error>(())
/// ```
pub struct Alignment<'a> {
    old: &'a Embeddings,
    new: &'a Embeddings,
    rotation: Rotation,
    anchors: Vec<anchors::RowPair>,
    warnings: Vec<String>,
}

impl<'a> Alignment<'a> {
    /// It fails if `new` has more dimensions than `old`, or if too few words tie the two together.
    pub fn new(old: &'a Embeddings, new: &'a Embeddings, options: &AlignOptions) -> Result<Self> {
        if new.dim() > old.dim() {
            return Err(Error::input(format!(
                "the new model has {} dimensions, which do not fit into the old model's {}; swap the two models, \
                 to rotate the smaller into the larger",
                new.dim(),
                old.dim()
            )));
        }
        // A fresh checksum would hide any damage for good.
        old.verify().and(new.verify())?;
        let (anchors, warnings) = anchors::choose(old, new, options)?;
        Ok(Self { old, new, rotation: Rotation::fit(old, new, &anchors)?, anchors, warnings })
    }

    /// How many words or pairs the rotation was fitted to.
    pub fn anchors(&self) -> usize {
        self.anchors.len()
    }

    /// The anchors' mean cosine between the old model and the rotated new one. At 1 they agree exactly.
    pub fn cosine(&self) -> f32 {
        let cosines = self.rotation.cosines(self.old, self.new, &self.anchors);
        (cosines.iter().copied().map(f64::from).sum::<f64>() / cosines.len() as f64) as f32
    }

    /// What the user should know, such as that the pairs were read the other way round.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The new model in the old model's space, with the old model's number of dimensions.
    ///
    /// Its n-grams and output vectors are rotated too. A compressed model keeps its precision, and an index is built again.
    /// Position weights cannot be rotated and are left out, and a checkpoint becomes a model.
    pub fn model(&self) -> Result<Embeddings> {
        self.rotation.of_words(self.new)
    }

    /// As [`model`](Self::model), with the documents of the new model's file.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) fn whole(&self, new: &ModelFile) -> Result<ModelFile> {
        let documents = new.documents.as_ref().map(|vectors| self.rotation.of_documents(vectors));
        Ok(ModelFile { words: self.model()?, documents: documents.transpose()? })
    }

    /// Every word that both models have, the one that moved most first.
    pub fn changes(&self) -> Vec<Change<'a>> {
        let shared = anchors::shared(self.old, self.new);
        let cosines = self.rotation.cosines(self.old, self.new, &shared);
        changes::ranked(shared.iter().map(|rows| self.new.words.get(rows.new)), &cosines)
    }
}

impl fmt::Debug for Alignment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Alignment").field("anchors", &self.anchors()).finish_non_exhaustive()
    }
}

impl Embeddings {
    /// This model, rotated into the space of `old` by the commonest words that both have. [`Alignment`] has the options,
    /// and the words that moved.
    pub fn align_to(&self, old: &Self) -> Result<Self> {
        Alignment::new(old, self, &AlignOptions::new())?.model()
    }
}
