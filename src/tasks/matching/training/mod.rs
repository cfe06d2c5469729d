//! From pairs to a trained matcher.

pub(crate) mod run;
pub(crate) mod task;
pub(crate) mod trainer;
