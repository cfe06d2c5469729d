//! Learns word vectors from text, and searches, scores, converts and plots anyone's.
//!
//! ```
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("sample.w2v");
//! let corpus = w2v::Corpus::open("corpora/sample.txt")?;
//! w2v::Trainer::new().dim(32).sample(0.0).train(&corpus)?.save(&path)?;
//!
//! let embeddings = w2v::Embeddings::open(&path)?;
//! for hit in embeddings.similar("king", 10)? {
//!     println!("{} {}", hit.word, hit.score);
//! }
//! # Ok::<(), w2v::Error>(())
//! ```
//!
//! | To | Start at |
//! | --- | --- |
//! | train on files, token lists or integer ids | [`Trainer`], [`Corpus`] |
//! | open, look up, search and export vectors | [`Embeddings`], [`Query`], [`SearchOptions`] |
//! | turn texts into vectors, with any model | [`TextEncoder`] |
//! | make a model small | [`Embeddings::compress`] |
//! | join collocations | [`PhraseOptions`], [`Phrases`] |
//! | train and infer vectors of documents | [`DocumentTrainer`], [`DocumentModel`] |
//! | learn items from a log and recommend them, or nodes from a graph | [`items`], [`graph`] |
//! | classify and filter texts, or build a network on the vectors | [`classify`], [`nn`] |
//! | match queries to documents | [`matching`] |
//! | compare two models | [`Embeddings::align_to`], [`Alignment`] |
//! | score word vectors | [`Analogies`], [`WordPairs`] |
//! | draw them | [`WordMap`] |
//!
//! The library never prints.
//!
//! # Features
//!
//! With `default-features = false` the crate is pure Rust. It trains word and document vectors, and opens, searches,
//! scores and converts them. A file that needs a missing feature is refused with that feature's name.
//!
//! | Feature | Default | Adds |
//! | --- | --- | --- |
//! | `networks` | yes | [`classify`], [`matching`] and [`nn`] |
//! | `items` | yes | [`items`] and [`graph`] |
//! | `plots` | yes | [`WordMap`] |
//! | `compression` | yes | xz, zstd and bzip2. gzip needs no feature. |
//! | `parquet` | yes | Parquet tables |
//! | `segmenter` | yes | the dictionaries that cut Chinese, Japanese and Thai into words |
//! | `cli` | yes | the `w2v` command |
//! | `cuda` | no | NVIDIA GPUs. It needs a CUDA toolkit to build, or the `[patch]` that `docs/gpu.md` gives. |

// These layers have helpers that only an optional task or the command calls. A build with `cli` finds any dead code.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod base;
mod engines;
mod frontends;
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod models;
mod tasks;
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod text;
mod train;

pub use base::device::Device;
pub use base::error::{Error, ErrorKind, Result};
#[cfg(feature = "networks")]
pub use engines::nn;
pub use engines::search::codes::Precision;
pub use engines::search::{Method, Metric};
#[cfg(feature = "cli")]
pub use frontends::cli;
pub use models::{
    CompressOptions, Embeddings, ExportOptions, Format, Hit, IndexOptions, OpenOptions, Query, SearchOptions,
    TextEncoder, Weighting,
};
pub use tasks::align::{AlignOptions, Alignment, AnchorPairs, Change};
pub use tasks::documents::{DocumentArch, DocumentModel, DocumentTrainer};
pub use tasks::eval::{Analogies, AnalogyScore, PairScore, WordPairs};
#[cfg(feature = "plots")]
pub use tasks::plot::{MapLayout, MapOptions, WordMap};
#[cfg(feature = "networks")]
pub use tasks::{classify, matching};
#[cfg(feature = "items")]
pub use tasks::{graph, items};
pub use text::tokenizer::text::Text;
pub use text::vocab::phrases::options::{PhraseOptions, PhraseScoring};
pub use text::vocab::phrases::stream::Phrase;
pub use text::{Corpus, Decoding, Dialect, Document, DocumentFile, DocumentFormat, Separator, Tokenizer};
pub use train::{Arch, Epoch, Event, Loss, Phrases, Report, Seconds, Trained, Trainer};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
