//! The GPU of a build without the `cuda` feature: there never is one.

use std::path::Path;

use crate::error::{Error, ErrorKind, Result};

const REMEDY: &str = "install w2v again with `--features cuda`";

/// No value has this type, so code that takes one needs no `cfg`.
#[derive(Clone)]
pub(crate) enum Gpu {}

impl Gpu {
    pub fn count() -> u32 {
        0
    }

    pub fn open(_ordinal: u32) -> Result<Self> {
        let message = format!("this build has no CUDA support; {REMEDY}, or use `--device cpu`");
        Err(Error::new(ErrorKind::Device, message))
    }

    pub fn name(&self) -> &str {
        match *self {}
    }
}

/// What to tell a user whose machine has an NVIDIA GPU that this build cannot use.
pub(crate) fn unused_gpu_hint() -> Option<String> {
    // What the driver leaves on Linux, under WSL and on Windows.
    let traces = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1", r"C:\Windows\System32\nvcuda.dll"];
    let found = traces.iter().any(|trace| Path::new(trace).exists());
    found.then(|| {
        format!("this machine has an NVIDIA GPU, but this build has no CUDA support; to use it, {REMEDY}")
    })
}
