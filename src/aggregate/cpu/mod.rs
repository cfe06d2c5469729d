//! The engines that run on SIMD threads.
//!
//! A [`worker`] first makes all of an aggregate's random choices ([`plan`]), and then runs a kernel
//! ([`step`] or [`mean`]) over them. It reaches rows through addresses that its scheduler chose: [`hogwild`] hands out
//! the shared rows, and [`shards`] private copies.

mod busy;
mod hogwild;
mod logistic;
mod mean;
mod plan;
mod rows;
mod shards;
mod step;
#[cfg(test)]
mod tests;
mod worker;

pub(crate) use hogwild::Hogwild;
pub(crate) use shards::Shards;

use super::Job;

/// How many centres use one set of negatives. More saves memory traffic, until it costs quality.
pub(crate) const REUSE: u32 = 12;

/// How many aggregates one thread runs in about a tenth of a second.
fn aggregates_per_tick(job: &Job, dim: usize) -> usize {
    ((0.1 / (job.seconds_per_centre(dim) * super::SPAN as f64)) as usize).max(1)
}
