//! Nearest neighbours among the rows of a matrix. Every searcher answers a [`Request`].

pub(crate) mod codes;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod exact;
pub(crate) mod index;
mod metric;
mod panels;
mod request;
mod rows;
mod rowwise;
mod shortlist;
mod split;
#[cfg(test)]
mod tests;
mod top_k;
mod whole;

pub(crate) use self::cpu::all_scores;
pub use self::metric::{Method, Metric};
pub(crate) use self::request::{RankedRows, Request, Scope};
pub(crate) use self::rows::{Rows, Scoring};
pub(crate) use self::shortlist::Shortlister;
pub(crate) use self::whole::answer;
#[cfg(any(feature = "networks", feature = "plots", test))]
pub(crate) use self::whole::search;
#[cfg(feature = "networks")]
pub(crate) use self::{shortlist::ByteCopy, top_k::TopK};
