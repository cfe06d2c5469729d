//! Opens a static model's folder.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{CONFIG, MODULES, TENSORS, TOKENIZER, tensors};
use crate::base::array::Bytes;
use crate::base::error::{Error, Result};
use crate::models::lookup::embeddings::{Embeddings, Metadata};
use crate::models::lookup::pooling::{Pooling, PoolingSettings};
use crate::models::lookup::words::Words;
use crate::models::storage::container::whole;
use crate::models::storage::format::Format;
use crate::text::input::source::Source;
use crate::text::tokenizer::pretrained::PretrainedTokenizer;

/// Where sentence-transformers keeps its settings, and where its older releases keep the rows and the tokenizer.
const OTHER_CONFIG: &str = "config_sentence_transformers.json";
const INNER_FOLDER: &str = "0_StaticEmbedding";

#[derive(Deserialize)]
#[serde(default)]
struct Config {
    /// Null means no limit.
    max_length: Option<usize>,
    normalize: Option<bool>,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_length: Some(512), normalize: None }
    }
}

/// One step of a sentence-transformers model.
#[derive(Deserialize)]
struct Module {
    #[serde(default)]
    path: PathBuf,
    #[serde(rename = "type")]
    class: String,
}

impl Module {
    fn name(&self) -> &str {
        self.class.rsplit('.').next().unwrap_or_default()
    }
}

pub(crate) fn read(folder: &Path) -> Result<Embeddings> {
    let modules: Vec<Module> = read_json(&folder.join(MODULES))?.unwrap_or_default();
    if let Some(other) =
        modules.iter().find(|module| !["StaticEmbedding", "Normalize"].contains(&module.name()))
    {
        return Err(Error::input(format!(
            "{} is not a static model: it has a {} module, which w2v cannot run; give a model that has only \
             StaticEmbedding and Normalize, such as `model2vec.distill` makes",
            folder.display(),
            other.name()
        )));
    }
    let named = modules.first().map(|module| &*module.path).filter(|&path| path != Path::new("."));
    let places = named.into_iter().chain(["", INNER_FOLDER].map(Path::new)).map(|inner| folder.join(inner));
    let Some(inner) =
        places.into_iter().find(|inner| [TOKENIZER, TENSORS].iter().any(|name| inner.join(name).exists()))
    else {
        return Err(Error::input(format!(
            "{} is a folder with no {TOKENIZER} or {TENSORS}; give a file of vectors, or the folder of a static \
             model of model2vec or sentence-transformers",
            folder.display()
        )));
    };
    let config = [CONFIG, OTHER_CONFIG].map(|name| folder.join(name)).into_iter().find(|path| path.exists());
    let Config { max_length, normalize } =
        config.map_or(Ok(None), |path| read_json(&path))?.unwrap_or_default();
    let normalize = normalize.unwrap_or_else(|| modules.iter().any(|module| module.name() == "Normalize"));

    let (name, json) = read_part(&inner, TOKENIZER)?;
    let tokenizer = PretrainedTokenizer::new(&name, (*json).as_ref())?;
    let words = Words::new(&tokenizer.tokens).map_err(|cause| Error::damaged(&name, cause))?;
    let (name, bytes) = read_part(&inner, TENSORS)?;
    let rows = tensors::read_rows(&name, (*bytes).as_ref(), words.len())?;
    let dim = rows.dim();
    let pooling = Pooling::new(tokenizer.into(), PoolingSettings { max_length, normalize });
    Ok(Embeddings {
        metadata: Metadata { pooling: Some(pooling), ..Metadata::default() },
        format: Some(Format::Model2vec),
        ..Embeddings::from_table(words, rows.pack(), dim)?
    })
}

/// What messages call a file of the folder, and its bytes.
fn read_part(folder: &Path, name: &str) -> Result<(String, Bytes)> {
    let path = folder.join(name);
    if !path.exists() {
        return Err(Error::input(format!(
            "{} has no {name}; download the whole model again, or save it with safetensors",
            folder.display()
        )));
    }
    let source = Source::open(&path)?;
    if source.head().starts_with(b"version https://git-lfs") {
        return Err(Error::input(format!(
            "{} is a Git LFS pointer; fetch the real file with `git lfs pull`",
            source.name
        )));
    }
    Ok((source.name.clone(), whole(source)?))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let read = || {
        let bytes = whole(Source::open(path)?)?;
        serde_json::from_slice((*bytes).as_ref())
            .map_err(|cause| Error::damaged(&path.display().to_string(), cause))
    };
    path.exists().then(read).transpose()
}
