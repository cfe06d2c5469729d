//! A classifier as a `.w2v` file.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::architecture::Architecture;
use super::classifier::Classifier;
use super::lexicon::{Lexicon, Pairs, WordSplitter};
use super::network::Network;
use crate::corpus::source::Source;
use crate::corpus::stored_tokenizer::StoredTokenizer;
use crate::error::Result;
use crate::model::container::{self, Container, Place, Stored, Tensor};
use crate::model::network;
use crate::model::words::Words;
use crate::nn::Random;

const KIND: &str = "classifier";

/// Our part of the file's metadata.
#[derive(Serialize, Deserialize)]
struct Details {
    #[serde(flatten)]
    tokenizer: StoredTokenizer,
    labels: Vec<String>,
    network: Architecture,
}

impl Classifier {
    /// Writes one file that needs no other. The path holds the old file or the whole new one at every moment.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_as(path)
    }

    /// Maps a saved classifier, and reads only the rows that texts need.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_path(path)
    }
}

impl Stored for Classifier {
    fn write(&self, place: Place) -> Result<()> {
        let Lexicon { splitter, words, pairs } = &self.lexicon;
        let mut tensors = network::tensors(&self.network);
        tensors.extend(words.tensors());
        tensors.push(Tensor::list("pairs", &pairs.keys));
        let tokenizer = StoredTokenizer::new(splitter.tokenizer, splitter.is_imported);
        let details = Details { tokenizer, labels: self.labels.clone(), network: self.shape.clone() };
        container::save(place, KIND, &details, tensors)
    }

    fn read(source: Source) -> Result<Self> {
        let file = Container::open_kind(source, KIND, "w2v classify train")?;
        let Details { tokenizer, labels, network: shape } = file.details()?;
        if labels.len() < 2 || !labels.is_sorted_by(|a, b| a < b) || shape.check(labels.len()).is_err() {
            return Err(file.damaged("its labels or its network's sizes are impossible"));
        }
        let pairs = Pairs::new(file.array::<u64>("pairs")?.to_vec());
        let splitter =
            WordSplitter { tokenizer: tokenizer.tokenizer(), is_imported: tokenizer.is_imported() };
        let lexicon = Lexicon { splitter, words: Words::read(&file)?, pairs };
        let mut network = Network::new(&shape, Vec::new(), labels.len(), &mut Random::new(0));
        network::load(&mut network, &file)?;
        if network.embedding.table.rows() != lexicon.rows() {
            return Err(file.misshapen("0.table"));
        }
        Ok(Self { shape, labels, lexicon, network, gpu: None, report: None })
    }
}
