//! What is decided before the first step: the settings, the rows of the weights, their starting values and the engine.

pub(crate) mod checkpoint;
pub(crate) mod defaults;
pub(crate) mod engine;
pub(crate) mod layout;
pub(crate) mod options;
pub(crate) mod settings;
pub(crate) mod small_corpora;
pub(crate) mod stability;
pub(crate) mod start;
pub(crate) mod subwords;
pub(crate) mod tables;
pub(crate) mod weights;
