//! Word vectors.

mod aggregate;
mod corpus;
mod device;
mod error;
mod eval;
#[doc(hidden)]
pub mod internal;
mod matrix;
mod model;
mod plot;
mod search;
mod simd;
mod train;
mod vocab;

pub use corpus::*;
pub use device::*;
pub use error::{Error, ErrorKind, Result};
pub use eval::*;
pub use model::*;
pub use plot::*;
pub use search::*;
pub use train::*;
