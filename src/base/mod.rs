//! What knows nothing of words: errors, options, threads, memory, matrices, SIMD and the GPU driver.

pub(crate) mod array;
pub(crate) mod cancel;
pub(crate) mod device;
pub(crate) mod error;
pub(crate) mod events;
pub(crate) mod flags;
pub(crate) mod matrix;
pub(crate) mod memory;
pub(crate) mod options;
pub(crate) mod pipeline;
pub(crate) mod random;
pub(crate) mod run;
pub(crate) mod simd;
pub(crate) mod terminal;
pub(crate) mod threads;
