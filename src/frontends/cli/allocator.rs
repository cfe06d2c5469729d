//! The system's allocator, which ends the command with a message where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::error::Size;
use crate::base::memory::REMEDY;

/// The Python extension has this allocator too, for its `w2v` command. A Python call must see a refusal, to raise it.
static IS_COMMAND: AtomicBool = AtomicBool::new(false);

/// From now on, a refused allocation ends the process.
pub(super) fn exit_when_out_of_memory() {
    IS_COMMAND.store(true, Ordering::Relaxed);
}

/// The system's allocator. Once [`main`](super::main) has started, a refused allocation ends the process with a message
/// and the exit code 1.
pub struct Allocator;

// SAFETY: every call goes to `System` unchanged, and nothing here unwinds.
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
    if memory.is_null() && IS_COMMAND.load(Ordering::Relaxed) {
        exit(bytes);
    }
    memory
}

/// Allocates nothing. Every output is renamed into place when it is whole, so no file is left half written.
#[cold]
fn exit(bytes: usize) -> ! {
    let needed = Size(bytes as u128 + bytes_in_use().unwrap_or(0) as u128);
    // The lock is kept, so that other threads do not repeat the message.
    let mut stderr = std::io::stderr().lock();
    let _ = writeln!(
        stderr,
        "error: the job needs more than {needed} of memory, and the system refuses it; {REMEDY}"
    );
    signal_hook::low_level::exit(1)
}

/// The size of the process's writable memory, where Linux tells it.
fn bytes_in_use() -> Option<usize> {
    let mut status = [0; 4096];
    let length = std::fs::File::open("/proc/self/status").ok()?.read(&mut status).ok()?;
    let line =
        str::from_utf8(&status[..length]).ok()?.lines().find_map(|line| line.strip_prefix("VmData:"))?;
    line.trim_end_matches("kB").trim().parse::<usize>().ok()?.checked_mul(1024)
}
