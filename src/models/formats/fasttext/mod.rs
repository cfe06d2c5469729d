//! fastText's `.bin` and `.ftz`: its settings, its dictionary, the rows of words and n-gram buckets, and the output rows.

mod file;
mod supervised;
mod vectors;
mod writer;

#[cfg(feature = "cli")]
pub(crate) use file::is_classifier;
pub(crate) use file::recognises;
#[cfg(feature = "networks")]
pub(crate) use file::{END_OF_LINE, FastTextLoss};
#[cfg(feature = "cli")]
pub(crate) use supervised::describe_quantised;
#[cfg(feature = "networks")]
pub(crate) use supervised::{FastTextMatrix, Supervised};
pub(crate) use vectors::read;
pub(crate) use writer::write;
