//! The last resort for an allocation that fails though no check foresaw it, which would abort the interpreter.
//!
//! An allocator must not unwind. So the thread sleeps for good, and the Python thread that waits for its job raises
//! `LimitError`. The memory of that job is never freed.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use memmap2::MmapMut;

use crate::base::error::{Error, Result};
use crate::base::memory::allocator::{OutOfMemory, limit_arenas};
use crate::base::memory::map_zeros;
use crate::base::threads;

/// What a job leaves free, so that Python can still raise and handle the error.
const SPARE_BYTES: u128 = 16 << 20;

static WATCHES: AtomicUsize = AtomicUsize::new(0);
static FAILURES: AtomicUsize = AtomicUsize::new(0);
static LAST_NEEDED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_BACKGROUND: Cell<bool> = const { Cell::new(false) };
}

/// Says that this thread is not one of Python's, so that it may be left asleep.
pub fn mark_as_background() {
    IS_BACKGROUND.set(true);
}

/// The allocator's handler.
pub fn abandon_job(failure: OutOfMemory) {
    let is_ours = IS_BACKGROUND.get() || rayon::current_thread_index().is_some();
    if is_ours && WATCHES.load(Ordering::SeqCst) > 0 {
        threads::forget_shared_pool();
        LAST_NEEDED.store(failure.needed, Ordering::SeqCst);
        FAILURES.fetch_add(1, Ordering::SeqCst);
        loop {
            std::thread::sleep(Duration::from_secs(3600));
        }
    }
}

/// Whether a job has been abandoned, after which memory is short and threads are left asleep even with no watch.
pub fn has_abandoned_a_job() -> bool {
    FAILURES.load(Ordering::SeqCst) > 0
}

/// Held by a Python thread while it waits for a job. Jobs share threads, so one failure ends all that are running.
pub struct MemoryWatch {
    failures_before: usize,
    spare: Option<MmapMut>,
}

impl MemoryWatch {
    pub fn start() -> Result<Self> {
        limit_arenas();
        let spare = Some(map_zeros("starting the job", SPARE_BYTES)?);
        WATCHES.fetch_add(1, Ordering::SeqCst);
        Ok(Self { failures_before: FAILURES.load(Ordering::SeqCst), spare })
    }

    pub fn check(&mut self) -> Result<()> {
        if FAILURES.load(Ordering::SeqCst) == self.failures_before {
            return Ok(());
        }
        self.spare.take();
        Err(Error::limit(OutOfMemory { needed: LAST_NEEDED.load(Ordering::SeqCst) }.to_string()))
    }
}

impl Drop for MemoryWatch {
    fn drop(&mut self) {
        // The other threads of an abandoned job may still fail, with nobody waiting for them.
        if self.spare.is_some() {
            WATCHES.fetch_sub(1, Ordering::SeqCst);
        }
    }
}
