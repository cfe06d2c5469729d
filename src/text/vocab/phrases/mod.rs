//! Collocations, found and joined on integer ids.
//!
//! A pass counts the pairs of the [`stream`] ([`pairs`]), scores them ([`options`]) and rewrites the stream with
//! those above the threshold joined ([`joins`]). A model keeps them as text ([`table`]).

mod joins;
pub(crate) mod options;
pub(crate) mod pairs;
pub(crate) mod stream;
pub(crate) mod table;
