//! The driver's functions, loaded at run time so that a program starts where there is no driver.
//!
//! cust expects the linker to supply them. This file defines the ones that w2v uses, each forwarding to the
//! real one, and `patches/find_cuda_helper` keeps cust from asking for `libcuda`. Using more of cust gives a link
//! error that names the function to add here.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

use libloading::Library;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

// SAFETY: loading the driver runs only its own initialisers.
static DRIVER: LazyLock<Result<Library, libloading::Error>> =
    LazyLock::new(|| unsafe { Library::new(LIBRARY) });

thread_local! {
    static LAST_FAILURE: Cell<Status> = const { Cell::new(Status::UNKNOWN) };
}

/// Why the driver's library did not load.
pub(super) struct LoadFailure {
    pub cause: String,
    /// Whether there is no such library at all.
    pub is_absent: bool,
}

pub(super) fn load() -> Result<(), LoadFailure> {
    let Err(cause) = DRIVER.as_ref().map_err(ToString::to_string) else { return Ok(()) };
    // glibc's message starts with the bare name only if the library itself is missing. Otherwise it starts with the
    // library's full path, or with the name of a missing dependency.
    Err(LoadFailure { is_absent: !cfg!(target_env = "gnu") || cause.starts_with(LIBRARY), cause })
}

/// An error code as the driver gave it. cust's own error type loses many codes, and printing it can panic.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Status(i32);

impl Status {
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NO_DEVICE: Self = Self(100);
    const NOT_FOUND: Self = Self(500);
    const UNKNOWN: Self = Self(999);

    /// The status of the last call on this thread that failed.
    pub fn last_failure() -> Self {
        LAST_FAILURE.get()
    }

    /// The cause, with its code, and then the remedy.
    pub fn explain(self) -> String {
        const CHECK: &str = "check `nvidia-smi`";
        let (cause, remedy) = match self.0 {
            2 => ("it is out of memory", "stop other programs that use it"),
            3 => (
                "the driver could not start, which happens in a process forked after the GPU was used",
                "start such processes with `spawn`",
            ),
            34 => {
                ("the library that was found is the CUDA toolkit's stub", "take `stubs` off the library path")
            }
            46 => {
                ("it is busy or unavailable", "look in `nvidia-smi` for a process that holds it exclusively")
            }
            702 => {
                ("a kernel ran for longer than a card with a display allows", "use a card with no display")
            }
            802 => ("the system is not ready", "start nvidia-fabricmanager and the driver's other services"),
            803 => (
                "the driver's library does not match its kernel module",
                "reboot if the driver was just upgraded",
            ),
            804 => (
                "this card does not support the forward compatibility library that was found",
                "take `cuda-compat` off the library path",
            ),
            _ => (self.driver_message().unwrap_or("the driver gives no reason"), CHECK),
        };
        format!("{cause} (CUDA error {}); {remedy}", self.0)
    }

    fn driver_message(self) -> Option<&'static str> {
        let mut text = std::ptr::null();
        // SAFETY: that is the function's type. It leaves the pointer null, or points it at a constant C string.
        unsafe {
            function::<unsafe extern "C" fn(i32, *mut *const c_char) -> i32>("cuGetErrorString")?(
                self.0, &mut text,
            );
            CStr::from_ptr(text.as_ref()?).to_str().ok()
        }
    }

    /// Remembers a failure, and gives a code that cust's enum has. Any other would be undefined behaviour there.
    fn for_cust(self) -> i32 {
        if self.0 != 0 {
            LAST_FAILURE.set(self);
        }
        let is_known =
            matches!(self.0, 0..=8 | 100..=101 | 200..=202 | 205..=220 | 400 | 500 | 600 | 700..=705);
        if is_known { self.0 } else { Self::UNKNOWN.0 }
    }
}

/// # Safety
/// `F` is the function's type.
unsafe fn function<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    unsafe { DRIVER.as_ref().ok()?.get(name.as_bytes()).ok().map(|symbol| *symbol) }
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        // The symbol is hidden, so that it cannot be confused with that of another CUDA library in a Python process.
        #[cfg(target_os = "linux")]
        std::arch::global_asm!(concat!(".hidden ", stringify!($name)));

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> i32 {
            type Real = unsafe extern "C" fn($($type),*) -> i32;
            // SAFETY: the types below are those of cuda.h.
            static REAL: LazyLock<Option<Real>> = LazyLock::new(|| unsafe { function(stringify!($name)) });
            // SAFETY: the caller upholds the real function's requirements.
            REAL.map_or(Status::NOT_FOUND, |real| Status(unsafe { real($($argument),*) })).for_cust()
        }
    )*};
}

type VoidPointer = *mut c_void;

forward! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: VoidPointer);
    cuDeviceGetCount(count: VoidPointer);
    cuDeviceGet(device: VoidPointer, ordinal: i32);
    cuDeviceGetName(name: VoidPointer, length: i32, device: i32);
    cuDeviceGetAttribute(value: VoidPointer, attribute: u32, device: i32);
    cuDevicePrimaryCtxRetain(context: VoidPointer, device: i32);
    cuCtxPushCurrent_v2(context: VoidPointer);
    cuCtxPopCurrent_v2(context: VoidPointer);
    cuMemGetInfo_v2(free: VoidPointer, total: VoidPointer);
    cuMemAlloc_v2(address: VoidPointer, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemAllocHost_v2(address: VoidPointer, bytes: usize);
    cuMemFreeHost(address: VoidPointer);
    cuMemsetD8Async(address: u64, byte: u8, bytes: usize, stream: VoidPointer);
    cuMemcpyHtoDAsync_v2(to: u64, from: VoidPointer, bytes: usize, stream: VoidPointer);
    cuMemcpyDtoHAsync_v2(to: VoidPointer, from: u64, bytes: usize, stream: VoidPointer);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: VoidPointer);
    cuMemcpy2DAsync_v2(copy: VoidPointer, stream: VoidPointer);
    cuStreamCreateWithPriority(stream: VoidPointer, flags: u32, priority: i32);
    cuStreamSynchronize(stream: VoidPointer);
    cuStreamDestroy_v2(stream: VoidPointer);
    cuEventCreate(event: VoidPointer, flags: u32);
    cuEventRecord(event: VoidPointer, stream: VoidPointer);
    cuEventSynchronize(event: VoidPointer);
    cuEventDestroy_v2(event: VoidPointer);
    cuModuleLoadDataEx(module: VoidPointer, image: VoidPointer, count: u32, options: VoidPointer, values: VoidPointer);
    cuModuleUnload(module: VoidPointer);
    cuModuleGetFunction(kernel: VoidPointer, module: VoidPointer, name: VoidPointer);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: VoidPointer, kernel: VoidPointer, threads: i32, shared: usize);
    cuLaunchKernel(
        kernel: VoidPointer, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared: u32, stream: VoidPointer, parameters: VoidPointer, extra: VoidPointer
    );
}
