//! The layers, each written once over the operations of [`ops`](super::ops).

pub(crate) mod activation;
pub(crate) mod attention;
pub(crate) mod compose;
pub(crate) mod convolution;
pub(crate) mod cosine;
pub(crate) mod dense;
pub(crate) mod dropout;
pub(crate) mod embedding;
pub(crate) mod lstm;
pub(crate) mod norm;
pub(crate) mod pattern;
pub(crate) mod pooling;
pub(crate) mod positions;
