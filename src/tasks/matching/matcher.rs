//! A trained matcher, and what can be done with it.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::blend::Weight;
use super::data::pairs::Pairs;
use super::data::tokenized::Tokenized;
use super::evaluation::Evaluation;
use super::figures::Scores;
use super::input::cut_warning;
use super::shape::Side;
use super::towers::Towers;
use crate::base::device::Device;
use crate::base::error::{Result, check_finite};
use crate::base::flags::BLEND;
use crate::engines::nn::placement::queue_for;
use crate::engines::nn::{History, Weights};

/// Two towers that give a query and its documents vectors with a high cosine. Threads can share it, and its methods
/// use all cores. A text's vector has the same bits alone and in any batch. Clones share the weights.
#[derive(Clone)]
pub struct Matcher {
    pub(super) towers: Arc<Towers>,
    pub(super) blend_weight: f32,
    pub(super) report: Option<Report>,
}

/// How a matcher's training went.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The right pairs that were trained on.
    pub pairs: usize,
    /// `cpu` or `cuda`.
    pub device: &'static str,
    /// The epochs. A validation's score is the towers' MRR.
    #[serde(flatten)]
    pub history: History,
    /// The figures on the held-out queries, if there were any. The epoch and the blend were chosen on them.
    pub held_out: Option<Scores>,
    /// Each [warning](crate::Event::Warning).
    pub warnings: Vec<String>,
}

/// The vectors of some texts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Encoded {
    /// [`Matcher::dim`] values for each text, of length 1. [`Embeddings::new`](crate::Embeddings::new) takes them,
    /// and can then export them.
    pub vectors: Vec<f32>,
    /// Warnings, such as that texts were longer than the towers read.
    pub warnings: Vec<String>,
}

impl Matcher {
    /// The number of values in a text's vector.
    pub fn dim(&self) -> usize {
        self.towers.shape.dim
    }

    /// The towers' share of a blend with BM25, as chosen on the held-out queries. Without any it is a half.
    pub fn blend_weight(&self) -> f32 {
        self.blend_weight
    }

    /// The same towers with another share of the blend, from 0 to 1.
    pub fn with_blend_weight(self, blend_weight: f32) -> Result<Self> {
        Weight::fixed(BLEND, blend_weight).map(|_| Self { blend_weight, ..self })
    }

    /// Moves the towers to a device. [`Device::Auto`] takes the CPU, since a GPU first needs a copy of the weights.
    pub fn on(self, device: Device) -> Result<Self> {
        match queue_for(device)? {
            None if self.towers.queue().is_none() => Ok(self),
            queue => Ok(Self { towers: self.towers.copy_to(queue.as_ref())?.into(), ..self }),
        }
    }

    /// How training went. A matcher that was opened from a file has no report.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }

    /// Runs texts through one tower. It fails if one is empty.
    pub fn encode(&self, side: Side, texts: &[impl AsRef<str>]) -> Result<Encoded> {
        self.encode_words(side, &Tokenized::of_side(side, texts, self.towers.shape.tokenizer)?)
    }

    /// Scores the towers, BM25 and their blend. Each query is ranked against all the distinct documents, or, if the
    /// pairs have a relevance, against its own.
    pub fn test(&self, pairs: &Pairs) -> Result<Scores> {
        self.towers.parameters().iter().try_for_each(|parameter| check_finite(parameter.values()))?;
        let scores = Evaluation::new(pairs, &self.towers)?.scores(&self.towers, self.blend_weight)?;
        self.towers.check()?;
        Ok(Scores { warnings: [&pairs.warnings[..], &scores.warnings].concat(), ..scores })
    }

    pub(super) fn encode_words(&self, side: Side, texts: &Tokenized) -> Result<Encoded> {
        self.towers.check_memory(&[texts])?;
        let input = self.towers.input(texts);
        let warnings = Vec::from_iter(cut_warning(input.cut, &self.towers.shape));
        let vectors = self.towers.encode(side, &input)?;
        self.towers.check().and(check_finite(&vectors)).map(|()| Encoded { vectors, warnings })
    }
}

impl fmt::Debug for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matcher").field("shape", &self.towers.shape).finish_non_exhaustive()
    }
}
