//! Scores on analogy and word-pair sets, by gensim's conventions.

mod analogies;
mod caseless;
mod correlation;
mod fields;
mod pairs;

pub use analogies::{Analogies, AnalogyScore};
pub use pairs::{PairScore, WordPairs};
