//! What the `w2v` command and the Python package need, and users don't. Anything here may change in any release.

use crate::classify::Classifier;
pub use crate::corpus::block::Block;
pub use crate::corpus::list::read_lines;
use crate::corpus::source::Source;
pub use crate::corpus::source::has_extension;
pub use crate::corpus::tokens::for_each_token;
pub use crate::device::check_device;
use crate::documents::DocumentModel;
use crate::error::{Error, Result};
use crate::matching::Matcher;
pub use crate::model::atomic::{check_writable, is_stdout, write_atomically};
use crate::model::container::Place;
pub use crate::model::info::{describe, has_documents, open_to_describe};
pub use crate::model::weights::describe_network;
use crate::model::{About, Embeddings, OpenOptions};
pub use crate::plot::loss::LossCurve;
use crate::simd::Simd;
pub use crate::train::replica;
pub use crate::train::wordless_warning;
use crate::train::{Trained, Trainer};
pub use crate::vocab::spill::PARTS;

/// Whether this build can use NVIDIA GPUs.
pub const HAS_CUDA: bool = cfg!(feature = "cuda");

/// The name of the instruction set in use. It fails where `W2V_SIMD` names one that the CPU lacks.
pub fn simd() -> Result<&'static str> {
    Simd::choose().map(Simd::name)
}

/// Trains on ready tokens, which may be `integer_ids` in decimal.
pub fn train_blocks(
    trainer: &Trainer,
    blocks: impl Iterator<Item = Block>,
    integer_ids: bool,
) -> Result<Trained> {
    trainer.train_blocks(&mut blocks.map(Ok), integer_ids)
}

/// Whether the model's words are `u64`s in decimal.
pub fn has_integer_ids(model: &Embeddings) -> bool {
    model.about().integer_ids
}

/// Another program's model, with what it knows beside the vectors. `counts` may be empty.
pub fn adopt(
    words: &[String],
    input: Vec<f32>,
    output: Option<Vec<f32>>,
    dim: usize,
    counts: Vec<u64>,
    integer_ids: bool,
) -> Result<Embeddings> {
    if ![0, words.len()].contains(&counts.len())
        || output.as_ref().is_some_and(|rows| rows.len() != input.len())
    {
        return Err(Error::input("the counts or the output vectors are not one for each word"));
    }
    let about = About { integer_ids, ..About::default() };
    Embeddings::from_parts(words, counts, about, input.into(), output.map(Into::into), None, dim)
}

/// A model as the bytes of its file.
pub trait Stored: Sized {
    /// What `save` would write.
    fn to_bytes(&self) -> Result<Vec<u8>>;
    /// What `open` would give.
    fn from_bytes(bytes: Vec<u8>) -> Result<Self>;
}

macro_rules! stored {
    ($($model:ty: $read:expr;)*) => {$(
        impl Stored for $model {
            fn to_bytes(&self) -> Result<Vec<u8>> {
                let mut bytes = Vec::new();
                self.write(Place::Memory(&mut bytes)).map(|()| bytes)
            }

            fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
                Source::of_bytes("the pickled model", bytes).and_then($read)
            }
        }
    )*};
}

stored! {
    Embeddings: |source| OpenOptions::new().read(source);
    DocumentModel: DocumentModel::read;
    Classifier: Classifier::read;
    Matcher: Matcher::read;
}
