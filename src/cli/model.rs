//! The arguments of every command that reads word vectors.

use std::path::{Path, PathBuf};

use w2v::{Decoding, Embeddings, Format, OpenOptions};

use super::{EncodingArgs, Failure, warn};

pub const MODEL_HELP: &str = "A .w2v file, word2vec text or binary, GloVe, or fastText's .vec or .bin";

#[derive(clap::Args)]
pub struct ModelArgs {
    #[arg(id = "model", value_name = "MODEL", help = MODEL_HELP)]
    pub path: PathBuf,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

impl ModelArgs {
    pub fn open(&self) -> Result<Embeddings, Failure> {
        self.reading.open(&self.path)
    }
}

#[derive(clap::Args)]
pub struct ReadingArgs {
    /// MODEL's format: w2v, word2vec-text, word2vec-binary, glove or fasttext-binary [default: its content tells]
    #[arg(long, value_name = "FORMAT", display_order = 900)]
    from: Option<Format>,
    #[command(flatten)]
    encoding: EncodingArgs,
}

impl ReadingArgs {
    pub fn open(&self, path: &Path) -> Result<Embeddings, Failure> {
        let model = self.options().open(path)?;
        model.warnings().iter().for_each(warn);
        Ok(model)
    }

    pub fn options(&self) -> OpenOptions {
        OpenOptions::new().format(self.from).decoding(self.decoding())
    }

    pub fn decoding(&self) -> Decoding {
        self.encoding.decoding()
    }
}
