//! The run itself: the loop over batches, what it reports, and the model that comes out.

pub(crate) mod batches;
pub(crate) mod callback;
pub(crate) mod epochs;
pub(crate) mod finishing;
pub(crate) mod inference;
pub(crate) mod outcome;
pub(crate) mod schedule;
