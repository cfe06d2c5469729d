//! The folders of model2vec and sentence-transformers that hold a static model: a tokenizer, and a row for each token.

mod reader;
mod tensors;
mod word_tokenizer;
mod writer;

pub(crate) use reader::read;
pub(crate) use writer::{pending_folder, write};

const CONFIG: &str = "config.json";
const MODULES: &str = "modules.json";
const TENSORS: &str = "model.safetensors";
const TOKENIZER: &str = "tokenizer.json";
