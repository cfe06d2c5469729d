//! Dense linear algebra on the CPU: arithmetic on slices, matrix products and k-means.

pub(crate) mod kmeans;
#[cfg_attr(not(feature = "networks"), allow(dead_code))]
pub(crate) mod lanes;
#[cfg_attr(not(feature = "networks"), allow(dead_code))]
pub(crate) mod product;
