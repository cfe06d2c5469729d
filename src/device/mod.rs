//! Where the arithmetic runs.

#[cfg(not(feature = "cuda"))]
mod absent;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod hardware;

use std::fmt;
use std::str::FromStr;

#[cfg(not(feature = "cuda"))]
pub(crate) use self::absent::{Card, Gpu};
#[cfg(feature = "cuda")]
pub(crate) use self::cuda::{Card, Gpu};
pub(crate) use self::hardware::Specs;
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

/// Fails where `device` names a GPU that is not there, or cannot be used.
pub fn check_device(device: Device) -> Result<()> {
    if let Device::Cuda(ordinal) = device { Card::find(ordinal).map(drop) } else { Ok(()) }
}

/// Where a job will run.
pub(crate) enum Choice<T> {
    /// `loaded` is the job, on the GPU.
    Gpu { name: String, loaded: T },
    /// `reason` is why `auto` passed over any GPU, and `warning` why one that it wanted could not be used.
    Cpu { reason: Option<String>, warning: Option<String> },
}

impl<T> Choice<T> {
    /// What `auto` goes on with when its GPU has failed.
    pub fn after_failure(cause: &Error) -> Self {
        Self::Cpu { reason: Some("the GPU cannot be used".into()), warning: Some(cause.to_string()) }
    }

    /// Such as `cuda (NVIDIA H100)` or `cpu (avx2, 8 threads)`.
    pub fn describe(&self, simd: &str, threads: usize) -> String {
        match self {
            Self::Gpu { name, .. } => format!("cuda ({name})"),
            Self::Cpu { reason, .. } => {
                let reason = reason.as_ref().map_or_else(String::new, |reason| format!("; {reason}"));
                format!("cpu ({simd}, {threads} thread{}{reason})", if threads == 1 { "" } else { "s" })
            }
        }
    }
}

/// Chooses a job's device, and if that is a GPU, has `load` move the job there.
///
/// `auto` takes the CPU where there is an `obstacle`, where the card would not be faster, and where the GPU
/// fails. It touches the driver only for a job that the fastest card would speed up, and makes a context only
/// for one that this card would.
pub(crate) fn choose_device<T>(
    device: Device,
    obstacle: Option<&str>,
    is_faster_on: impl Fn(Specs) -> bool,
    load: impl FnOnce(&Gpu) -> Result<T>,
) -> Result<Choice<T>> {
    let on_gpu = |ordinal| {
        let gpu = Gpu::open(ordinal)?;
        Ok(Choice::Gpu { name: gpu.name().into(), loaded: load(&gpu)? })
    };
    let on_cpu = |reason: Option<&str>| {
        Ok(Choice::Cpu { reason: reason.filter(|_| cfg!(feature = "cuda")).map(Into::into), warning: None })
    };
    match device {
        Device::Cuda(ordinal) => on_gpu(ordinal),
        Device::Cpu => on_cpu(None),
        Device::Auto if obstacle.is_some() => on_cpu(obstacle),
        Device::Auto if !is_faster_on(Specs::FASTEST) => on_cpu(Some("the job is too small for a GPU")),
        Device::Auto => {
            let choice = Card::first().and_then(|card| match card {
                None => on_cpu(None),
                Some(card) if is_faster_on(card.specs()) => on_gpu(0),
                Some(_) => on_cpu(Some("this GPU would not finish sooner")),
            });
            Ok(choice.unwrap_or_else(|cause| Choice::after_failure(&cause)))
        }
    }
}
