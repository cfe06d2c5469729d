//! Ranks candidates by their output rows against a query's input rows. Items and graphs both recommend with it.

mod pooling;
mod ranks;
mod scorer;

pub(crate) use self::ranks::recall;
pub(crate) use self::scorer::{Context, Scorer};
