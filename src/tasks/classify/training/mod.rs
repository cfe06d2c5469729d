//! From examples to a trained classifier.

pub(crate) mod linear;
pub(crate) mod run;
pub(crate) mod task;
pub(crate) mod thresholds;
pub(crate) mod trainer;
