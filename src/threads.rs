//! The threads that parallel work runs on.
//!
//! Nothing here or elsewhere in the crate uses rayon's global pool. A forked child inherits that pool without its
//! threads, and would wait for them for ever.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// The pool for callers that have none of their own, with the id of the process that made it. It is no mutex,
/// because a fork can copy a mutex while it is locked.
static SHARED: AtomicPtr<(u32, ThreadPool)> = AtomicPtr::new(std::ptr::null_mut());

/// Asking the system reads several files, which would slow every prediction of a single text.
static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// A new pool. With 0 threads, it has one for each core.
pub(crate) fn pool(threads: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| {
        Error::limit(format!("cannot start the threads: {cause}; give fewer with --threads"))
    })
}

/// Replaces the shared pool. The old one is leaked: other threads may be using it, or it may be a parent process's.
pub(crate) fn share_pool_of(threads: usize) -> Result<&'static ThreadPool> {
    let shared = Box::leak(Box::new((std::process::id(), pool(threads)?)));
    SHARED.store(shared, Ordering::Release);
    Ok(&shared.1)
}

fn shared_pool() -> Option<&'static ThreadPool> {
    // SAFETY: the pointer is null, or was leaked and is only ever read.
    let (process, pool) = unsafe { SHARED.load(Ordering::Acquire).as_ref()? };
    (*process == std::process::id()).then_some(pool)
}

/// Runs `work`, which may use rayon, in the pool that the caller is in, or else in the shared one.
pub(crate) fn parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if rayon::current_thread_index().is_some() {
        return work();
    }
    shared_pool().unwrap_or_else(|| share_pool_of(0).expect("threads can be started")).install(work)
}

/// How many threads [`parallel`] would use.
pub(crate) fn count() -> usize {
    match rayon::current_thread_index() {
        Some(_) => rayon::current_num_threads(),
        None => shared_pool().map_or(*CORES, ThreadPool::current_num_threads),
    }
}

/// Calls `each` with every part of some work, in parallel. A lone part runs on this thread, and wakes no other.
pub(crate) fn map<P: Send, T: Send>(
    parts: impl IntoIterator<Item = P>,
    each: impl Fn(P) -> T + Send + Sync,
) -> Vec<T> {
    match Vec::from_iter(parts) {
        parts if parts.len() < 2 => parts.into_iter().map(each).collect(),
        parts => parallel(|| parts.into_par_iter().map(each).collect()),
    }
}
