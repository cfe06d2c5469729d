//! The engines that run on SIMD threads.
//!
//! A [`worker`] first makes all of an aggregate's random choices ([`plan`]), and then runs a kernel ([`skipgram`] or
//! [`cbow`]) over them. It reaches rows through addresses that its engine chose: [`hogwild`] hands out the shared
//! rows, and [`shards`] private copies.

mod cbow;
mod context;
mod hogwild;
mod hot_rows;
mod inference;
mod logistic;
mod negatives;
#[cfg(feature = "python")]
mod on_demand;
mod plan;
mod prefetch;
mod ring;
mod rows;
mod scratch;
mod shards;
mod skipgram;
mod subsample;
mod targets;
#[cfg(test)]
mod tests;
mod window;
mod worker;

pub(crate) use hogwild::Hogwild;
pub(crate) use inference::Inferrer;
#[cfg(feature = "python")]
pub(crate) use on_demand::{OnDemand, RowSource};
pub(crate) use shards::Shards;
