//! The system's allocator, with a handler for a refused allocation. Stable Rust has no other way to set one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fmt::{self, Display};
use std::io::Read;
use std::sync::RwLock;

use super::REMEDY;
use crate::base::error::Size;

static HANDLER: RwLock<fn(OutOfMemory)> = RwLock::new(|_| {});

/// `handler` runs on the thread whose allocation failed, and must neither allocate nor unwind. If it returns, Rust
/// aborts as usual.
pub(crate) fn on_out_of_memory(handler: fn(OutOfMemory)) {
    if let Ok(mut current) = HANDLER.write() {
        *current = handler;
    }
}

/// Under `ulimit -v`, keeps glibc's arenas to an eighth of the limit. It reserves 64 MiB of address space for each
/// thread's own arena, so on a machine with many cores those alone could use the limit up.
pub(crate) fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: `limit` is valid for the first call to write, and the second only sets a number.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_AS, &mut limit) == 0 && limit.rlim_cur != libc::RLIM_INFINITY {
                libc::mallopt(libc::M_ARENA_MAX, (limit.rlim_cur >> 29).clamp(1, 1024) as _);
            }
        }
    }
}

/// A refused allocation. It prints as an error message, without allocating.
#[derive(Clone, Copy)]
pub(crate) struct OutOfMemory {
    /// The bytes that were in use, and those that were asked for.
    pub needed: usize,
}

impl Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needed = Size(self.needed as u128);
        write!(f, "the job needs more than {needed} of memory, and the system refuses it; {REMEDY}")
    }
}

/// The global allocator of the command and of the Python extension. The library installs none.
pub struct Allocator;

// SAFETY: every call goes to `System` unchanged, and the handler does not unwind.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract, which is `System`'s.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.realloc(old, layout, size) }, size.saturating_sub(layout.size()))
    }

    #[inline]
    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(old, layout) }
    }
}

#[inline]
fn checked(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() {
        call_handler(bytes);
    }
    memory
}

#[cold]
fn call_handler(bytes: usize) {
    if let Ok(handler) = HANDLER.read().map(|handler| *handler) {
        handler(OutOfMemory { needed: bytes.saturating_add(bytes_in_use().unwrap_or(0)) });
    }
}

/// The size of the process's writable memory, where Linux tells it.
fn bytes_in_use() -> Option<usize> {
    let mut status = [0; 4096];
    let length = std::fs::File::open("/proc/self/status").ok()?.read(&mut status).ok()?;
    let line =
        str::from_utf8(&status[..length]).ok()?.lines().find_map(|line| line.strip_prefix("VmData:"))?;
    line.trim_end_matches("kB").trim().parse::<usize>().ok()?.checked_mul(1024)
}
