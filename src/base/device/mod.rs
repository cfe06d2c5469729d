//! Where the arithmetic runs.

#[cfg(not(feature = "cuda"))]
mod absent;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod hardware;
mod warm_up;

use std::fmt;
use std::str::FromStr;

#[cfg(not(feature = "cuda"))]
#[cfg_attr(not(feature = "networks"), allow(unused_imports))]
pub(crate) use self::absent::{Card, Gpu, GpuArray, Queue};
#[cfg(feature = "cuda")]
pub(crate) use self::cuda::{Card, Gpu, GpuArray, Queue};
pub(crate) use self::hardware::Specs;
pub(crate) use self::warm_up::GpuWarmUp;
use crate::base::error::{Error, Result};
use crate::base::options::parsed_value;

/// Where to train or search. It parses from, and prints as, `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The device that is expected to finish first.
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

parsed_value!(Device, "DEVICE", |device| Some(device.to_string()));

/// Fails where `device` names a GPU that is not there, or cannot be used.
pub(crate) fn check_device(device: Device) -> Result<()> {
    if let Device::Cuda(ordinal) = device { Card::find(ordinal).map(drop) } else { Ok(()) }
}
