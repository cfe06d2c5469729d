//! Facts about a machine's GPU that do not need the CUDA driver.

use std::path::Path;

/// The properties that a GPU's speed is estimated from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Specs {
    pub multiprocessors: u32,
    pub gigahertz: f64,
    /// The bandwidth of its memory.
    pub gigabytes_per_second: f64,
    /// The bytes of shared memory on a multiprocessor, and how many of them the driver takes for each block.
    pub shared_bytes: usize,
    pub reserved_bytes: usize,
}

impl Specs {
    /// An upper bound on current cards. If a job would not be faster on this one, `auto` does not look for a GPU.
    pub const FASTEST: Self = Self {
        multiprocessors: 192,
        gigahertz: 2.5,
        gigabytes_per_second: 8000.0,
        shared_bytes: 228 << 10,
        reserved_bytes: 0,
    };
}

/// Whether the files that an NVIDIA driver leaves on Linux, under WSL or on Windows are there.
pub(super) fn has_nvidia_gpu() -> bool {
    let files = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1", r"C:\Windows\System32\nvcuda.dll"];
    files.iter().any(|file| Path::new(file).exists())
}
