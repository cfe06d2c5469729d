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
//! | join collocations | [`PhraseOptions`], [`Phrases`] |
//! | train and infer vectors of documents | [`DocumentTrainer`], [`DocumentModel`] |
//! | learn items from a log and recommend them, or nodes from a graph | [`items`], [`graph`] |
//! | classify and filter texts, or build a network on the vectors | [`classify`], [`nn`] |
//! | match queries to documents | [`matching`] |
//! | score word vectors | [`Analogies`], [`WordPairs`] |
//! | draw them | [`WordMap`] |
//!
//! The library never prints. The default features `cli` and `parquet` build the `w2v` command and read Parquet, and
//! `cuda` adds NVIDIA GPUs. A program that turns `cuda` on needs a CUDA toolkit to build, or the `[patch]` that `docs/gpu.md` gives.

// Ray's part of training, and much else, is used by the Python package alone.
#![cfg_attr(not(feature = "python"), allow(dead_code))]

mod base;
mod engines;
mod frontends;
mod models;
mod tasks;
mod text;
mod train;

pub use base::device::Device;
pub use base::error::{Error, ErrorKind, Result};
pub use engines::nn;
pub use engines::search::codes::Precision;
pub use engines::search::{Method, Metric};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use frontends::cli;
pub use models::{Embeddings, ExportOptions, Format, Hit, OpenOptions, Query, SearchOptions, Weighting};
pub use tasks::documents::{DocumentArch, DocumentModel, DocumentTrainer};
pub use tasks::eval::{Analogies, AnalogyScore, PairScore, WordPairs};
pub use tasks::plot::{MapLayout, MapOptions, WordMap};
pub use tasks::{classify, graph, items, matching};
pub use text::vocab::phrases::options::{PhraseOptions, PhraseScoring};
pub use text::vocab::phrases::stream::Phrase;
pub use text::{Corpus, Decoding, Document, DocumentFile, DocumentFormat, Tokenizer};
pub use train::{Arch, Epoch, Event, Loss, Phrases, Report, Seconds, Trained, Trainer};

/// For this repository's benchmarks and fuzzers. Anything here may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::tasks::plot::loss::LossCurve;
    pub use crate::text::corpus::tokens::for_each_token;
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
