//! Where the arithmetic runs.

#[cfg(not(feature = "cuda"))]
mod absent;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;

use std::fmt;
use std::str::FromStr;

#[cfg(not(feature = "cuda"))]
pub(crate) use self::absent::{Gpu, unused_gpu_hint};
#[cfg(feature = "cuda")]
pub(crate) use self::cuda::{Gpu, unused_gpu_hint};
use crate::error::{Error, Result};

/// Where to train or search. It parses from, and prints as, `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// Whichever is expected to finish first.
    #[default]
    Auto,
    /// SIMD threads.
    Cpu,
    /// The NVIDIA GPU with this number. Where there is none, that is an error.
    Cuda(u32),
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Some(Self::Auto),
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda(0)),
            _ => text.strip_prefix("cuda:").and_then(|number| number.parse().ok()).map(Self::Cuda),
        }
        .ok_or_else(|| Error::setting(format!("{text:?} is no device; use auto, cpu, cuda or cuda:N")))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(0) => f.write_str("cuda"),
            Self::Cuda(number) => write!(f, "cuda:{number}"),
        }
    }
}

/// Fails where `device` names a GPU that is not there.
pub fn check_device(device: Device) -> Result<()> {
    match device {
        Device::Cuda(ordinal) if ordinal >= Gpu::count() => Gpu::open(ordinal).map(drop),
        _ => Ok(()),
    }
}
