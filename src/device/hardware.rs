//! What can be said of a machine's GPU without a type from the driver.

use std::path::Path;

/// What decides a card's speed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Specs {
    pub multiprocessors: u32,
    pub gigahertz: f64,
    /// The bandwidth of its memory.
    pub gigabytes_per_second: f64,
}

impl Specs {
    /// As fast as any card on sale. A job that would not gain from this one need not look for a GPU.
    pub const FASTEST: Self = Self { multiprocessors: 192, gigahertz: 2.5, gigabytes_per_second: 8000.0 };
}

/// Whether the files that an NVIDIA driver leaves on Linux, under WSL or on Windows are there.
pub(super) fn has_nvidia_gpu() -> bool {
    let files = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1", r"C:\Windows\System32\nvcuda.dll"];
    files.iter().any(|file| Path::new(file).exists())
}
