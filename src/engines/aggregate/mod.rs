//! Training's unit of work, and the seam between the devices that run it.
//!
//! `reference.rs` defines what running an [`Aggregate`] means, and [`draws`] its random choices.

#[cfg(test)]
pub(crate) mod cases;
pub(crate) mod cost;
pub(crate) mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "cuda/absent.rs")]
pub(crate) mod cuda;
pub(crate) mod draws;
mod job;
pub(crate) mod merge;
#[cfg(test)]
mod reference;
pub(crate) mod savings;

pub(crate) use self::job::*;
