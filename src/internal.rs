//! What the `w2v` command needs and users don't. Anything here may change in any release.

pub use crate::corpus::list::read_lines;
pub use crate::corpus::tokens::for_each_token;
pub use crate::device::check_device;
use crate::error::Result;
pub use crate::model::atomic::{check_writable, write_atomically};
pub use crate::model::info::{describe, open_to_describe};
pub use crate::model::weights::describe_network;
pub use crate::plot::loss::LossCurve;
use crate::simd::Simd;
pub use crate::train::wordless_warning;

/// The name of the instruction set in use. It fails where `W2V_SIMD` names one that the CPU lacks.
pub fn simd() -> Result<&'static str> {
    Simd::choose().map(Simd::name)
}
