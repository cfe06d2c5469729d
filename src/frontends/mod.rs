//! The `w2v` command and the Python extension, and the wiring of each job that they share.

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
pub(crate) mod jobs;
#[cfg(feature = "python")]
pub(crate) mod python;
