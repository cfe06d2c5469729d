//! Matches queries to documents with two towers over letter trigrams (DSSM), with BM25 beside them. With no pairs to
//! train on, a [`Ranker`] takes any model in place of the towers.
//!
//! ```
//! use w2v::matching::{Pairs, RankOptions, Trainer};
//!
//! let documents = ["Returns are free for a month", "We ship within two days", "Pay by card or invoice"];
//! let mut pairs = Pairs::new();
//! for (query, document) in ["money back", "delivery time", "billing"].into_iter().zip(documents) {
//!     pairs.push(query, document)?;
//! }
//! let matcher = Trainer::new().buckets(1024).train(&pairs)?;
//!
//! let index = matcher.index(&documents)?;
//! let hits = index.rank(&["delivry"], &RankOptions::new().k(1))?.hits;
//! assert_eq!(documents[hits[0][0].document], "We ship within two days");
//! assert_eq!(matcher.test(&pairs)?.towers.mrr, 1.0);
//! # Ok::<(), w2v::Error>(())
//! ```

mod blend;
mod bm25;
pub(crate) mod data;
mod evaluation;
mod figures;
mod file;
mod index;
mod input;
mod judged;
mod matcher;
mod ranker;
mod shape;
#[cfg(test)]
mod tests;
mod tower_encoder;
mod towers;
pub(crate) mod training;
mod vectors;

pub use data::pairs::Pairs;
pub use data::reading::ReadOptions;
#[cfg(feature = "cli")]
pub(crate) use data::texts::TextReader;
pub use data::texts::Texts;
pub use figures::{Figures, Scores};
pub use index::{Hit, Index, RankOptions, Ranked};
pub use matcher::{Encoded, Matcher, Report};
pub use ranker::Ranker;
pub use shape::{Side, Tower};
pub use training::task::Loss;
pub use training::trainer::Trainer;
