//! A matcher as a `.w2v` file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::blend::Weight;
use super::matcher::Matcher;
use super::shape::TowerShape;
use super::towers::Towers;
use super::vectors::FrozenVectors;
use crate::base::error::Result;
use crate::base::matrix::MAX_DIM;
use crate::base::memory::check_memory;
use crate::engines::nn::{Embedding, Lookup};
use crate::models::lookup::words::Words;
use crate::models::storage::container;
use crate::models::storage::container::{Container, Destination, Needs, Stored, Tensor};
use crate::tasks::parameters;
use crate::text::input::source::Source;
use crate::text::tokenizer::stored::StoredTokenizer;

const KIND: &str = "matcher";
const VECTORS: &str = "vectors";

/// Our part of the file's metadata.
#[derive(Serialize, Deserialize)]
struct MatcherDetails {
    network: TowerShape,
    blend_weight: f32,
    #[serde(flatten)]
    tokenizer: StoredTokenizer,
}

impl Matcher {
    /// Writes one file, with any word vectors in it. The path holds the old file or the whole new one at every moment.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_as(path)
    }

    /// Maps a saved matcher. Only the rows that texts need are read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_path(path)
    }
}

impl Stored for Matcher {
    fn write(&self, place: Destination) -> Result<()> {
        let mut tensors = parameters::tensors(&*self.towers);
        if let Some(vectors) = &self.towers.vectors {
            tensors.push(Tensor::matrix(VECTORS, vectors.rows.table.values(), vectors.dim()));
            tensors.extend(vectors.words.tensors());
        }
        let tokenizer = StoredTokenizer::new(self.towers.shape.tokenizer, false);
        let details =
            MatcherDetails { network: self.towers.shape.clone(), blend_weight: self.blend_weight, tokenizer };
        let needs = Needs::NONE.segmenter_if(self.towers.shape.tokenizer.has_dictionary());
        container::save(place, KIND, needs, &details, tensors)
    }

    fn read(source: Source) -> Result<Self> {
        let file = Container::open_kind(source, KIND, "w2v match train")?;
        let MatcherDetails { network, blend_weight, tokenizer } = file.details()?;
        let shape = TowerShape { tokenizer: tokenizer.tokenizer(), ..network };
        if shape.check().and(Weight::fixed("the blend", blend_weight)).is_err() {
            return Err(file.damaged("its network's sizes or its blend are impossible"));
        }
        let vectors = file.has(VECTORS).then(|| read_vectors(&file)).transpose()?;
        let layers = TowerShape { buckets: 0, ..shape.clone() }
            .weights(vectors.as_ref().map_or(0, FrozenVectors::dim));
        check_memory(file.name(), 4 * layers)?;
        let mut towers = Towers::new(shape, vectors, &[], 0);
        parameters::load(&mut towers, &file)?;
        if towers.networks.iter().any(|network| network.trigrams.table.rows() != towers.shape.buckets) {
            return Err(file.misshapen("table"));
        }
        Ok(Self { towers: towers.into(), blend_weight, report: None })
    }
}

fn read_vectors(file: &Container) -> Result<FrozenVectors> {
    let words = Words::read(file)?;
    let [_, dim] = file.shape(VECTORS)?;
    if !(1..=MAX_DIM).contains(&dim) {
        return Err(file.misshapen(VECTORS));
    }
    let mut rows = Embedding::new(Vec::new(), dim, Lookup::Sum);
    rows.table.load(file.floats(VECTORS, &[words.len(), dim])?);
    Ok(FrozenVectors { words, rows })
}
