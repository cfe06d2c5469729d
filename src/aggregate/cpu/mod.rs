//! The engines that run on SIMD threads.
//!
//! A [`worker`] first makes all of an aggregate's random choices ([`plan`]), and then runs a kernel
//! ([`step`] or [`mean`]) over them. It reaches rows through addresses that its scheduler chose: [`hogwild`]
//! hands out the shared rows, and [`shards`] private copies.

mod busy;
mod fetch;
mod fit;
mod hogwild;
mod logistic;
mod mean;
mod members;
mod negatives;
mod plan;
mod ring;
mod rows;
mod scratch;
mod shards;
mod step;
mod subsample;
#[cfg(test)]
mod tests;
mod worker;

pub(crate) use fit::Fitter;
pub(crate) use hogwild::Hogwild;
pub(crate) use shards::Shards;

use super::{Job, Negatives};

/// How many centres use one set of negatives. More saves memory traffic, until it costs quality.
pub(crate) const REUSE: u32 = 12;

/// The job, with the savings that suit a CPU.
pub(crate) fn with_savings(job: Job) -> Job {
    let plain = job.paths.is_none() && job.pieces.is_none() && job.tags.is_empty();
    let shares = plain && (job.cbow || plan::can_merge(&job));
    let together = if shares { members::MOST_CENTRES as u32 } else { 1 };
    let shared = |negatives: Negatives<'_>| negatives.reuse.div_ceil(together);
    Job {
        negatives: job.negatives.map(|negatives| Negatives {
            reuse: shared(negatives),
            together,
            ..negatives
        }),
        ..job
    }
}

/// How many aggregates one thread runs in about a tenth of a second.
fn aggregates_per_tick(job: &Job, dim: usize) -> usize {
    ((0.1 / (job.seconds_per_centre(dim) * super::SPAN as f64)) as usize).max(1)
}
