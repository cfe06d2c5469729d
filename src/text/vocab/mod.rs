//! Tokens to ids, and the tables that follow from their counts.
//!
//! Text is read once. Each block is tokenized with a dictionary of its own and spilled to a temporary file
//! ([`spill`]); the dictionaries are summed into exact counts ([`count`]); and once the [`Vocabulary`] is
//! chosen, the file is rewritten as one stream of final [`ids`], after any [`phrases`] have been joined.

pub(crate) mod count;
pub(crate) mod dictionary;
pub(crate) mod huffman;
pub(crate) mod ids;
pub(crate) mod lists;
pub(crate) mod names;
pub(crate) mod phrases;
pub(crate) mod sampler;
pub(crate) mod spill;
pub(crate) mod subwords;
pub(crate) mod temporary;

/// Ends a sentence in a stream of word ids.
pub(crate) const BREAK: u32 = u32::MAX;

/// Stands for a token that has no id, in a stream where its position still matters.
pub(crate) const GAP: u32 = BREAK - 1;

/// The most words in a vocabulary, so that a tree's nodes and branches fit 32 bits.
pub(crate) const MAX_WORDS: usize = 1 << 30;

/// The words that get vectors: those of any model that training starts from, and then the others, commonest first. A
/// word's id is its index.
pub(crate) struct Vocabulary {
    pub words: Vec<String>,
    /// How often each has been seen, in this corpus and by any model that training starts from.
    pub counts: Vec<u64>,
    /// How often each occurs in this corpus.
    pub corpus_counts: Vec<u64>,
}

impl Vocabulary {
    /// The approximate memory for a word outside the matrices: its text, its counts and its entries in tables.
    pub const BYTES_PER_WORD: u128 = 160;
}
