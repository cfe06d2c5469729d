//! Tokens to ids, and the tables that follow from their counts.

pub(crate) mod huffman;
pub(crate) mod lists;
pub(crate) mod sampler;
pub(crate) mod subwords;

/// Ends a sentence in a stream of word ids.
pub(crate) const BREAK: u32 = u32::MAX;
