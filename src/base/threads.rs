//! The threads that parallel work runs on.
//!
//! Nothing here or elsewhere in the crate uses rayon's global pool. A forked child inherits that pool without its
//! threads, and would wait for them for ever.

use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard};

use rayon::prelude::*;
use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result, size};
use crate::base::flags::THREADS;
use crate::base::memory::map_zeros;

/// A thread's stack, and a little for it to start with.
pub(crate) const BYTES_PER_THREAD: u128 = 3 << 20;

/// The pool for callers that have none of their own, with the id of the process that made it. It is not behind a
/// mutex, because a fork can copy a mutex while it is locked.
static SHARED: AtomicPtr<(u32, ThreadPool)> = AtomicPtr::new(std::ptr::null_mut());

/// The number of cores. It is cached because the system reads several files to tell it.
static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// A new pool. With 0 threads, it has one for each core.
pub(crate) fn pool(threads: usize) -> Result<ThreadPool> {
    let count = if threads == 0 { *CORES } else { threads };
    let bytes = count as u128 * BYTES_PER_THREAD;
    // A thread that starts with no memory left aborts the process.
    map_zeros(&format!("starting {count} threads (see {THREADS})"), bytes)?;
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    // This waits until they have all started, so that the caller cannot take that memory first.
    pool.inspect(|pool| _ = pool.broadcast(|_| ())).map_err(|cause| {
        let size = size(bytes);
        Error::limit(format!(
            "cannot start {count} threads, with {size} of memory: {cause}; give fewer with {THREADS}"
        ))
    })
}

/// Makes any use of rayon's global pool panic, so that the tests find it.
pub(crate) fn forbid_global_pool() {
    let refuse = |_| Err(std::io::Error::other("run this in `threads::parallel`"));
    let _ = ThreadPoolBuilder::new().spawn_handler(refuse).build_global();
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
    started_pool().install(work)
}

/// Runs `work` on the calling thread, and what it spawns in the pool that [`parallel`] would use.
pub(crate) fn scope<'scope, T>(work: impl FnOnce(&Scope<'scope>) -> T) -> T {
    match rayon::current_thread_index() {
        Some(_) => rayon::in_place_scope(work),
        None => started_pool().in_place_scope(work),
    }
}

fn started_pool() -> &'static ThreadPool {
    shared_pool().unwrap_or_else(|| share_pool_of(0).expect("threads can be started"))
}

/// How many threads [`parallel`] would use.
pub(crate) fn count() -> usize {
    match rayon::current_thread_index() {
        Some(_) => rayon::current_num_threads(),
        None => shared_pool().map_or(*CORES, ThreadPool::current_num_threads),
    }
}

/// Starts the shared pool if there is none. Here a failure is an error, where in [`parallel`] it is a panic.
#[cfg_attr(not(feature = "python"), allow(dead_code))]
pub(crate) fn start_shared_pool() -> Result<()> {
    shared_pool().map_or_else(|| share_pool_of(0), Ok).map(drop)
}

/// Calls `each` with every part of some work, in parallel. A single part runs on the calling thread.
pub(crate) fn map<P: Send, T: Send>(
    parts: impl IntoIterator<Item = P>,
    each: impl Fn(P) -> T + Send + Sync,
) -> Vec<T> {
    let slots = Vec::from_iter(parts.into_iter().map(|part| Mutex::new((Some(part), None))));
    for_each(slots.len(), &|at| {
        let (part, result) = &mut *slots[at].lock().expect("each slot is locked once");
        *result = part.take().map(&each);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// Calls `each` with the numbers below `count`. It is not generic, so that rayon's code is compiled once for all callers.
fn for_each(count: usize, each: &(dyn Fn(usize) + Sync)) {
    match count {
        ..2 => (0..count).for_each(each),
        _ => parallel(|| (0..count).into_par_iter().with_max_len(1).for_each(each)),
    }
}

/// As [`map`], for parts that can fail. Once this thread's job is cancelled, no further part starts.
pub(crate) fn try_map<P: Send, T: Send>(
    parts: impl IntoIterator<Item = P>,
    each: impl Fn(P) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    let cancel = Cancel::current();
    map(parts, |part| cancel.check().and_then(|()| each(part))).into_iter().collect()
}

/// A value for each thread that asks for one, such as a cache, which is kept from one call to the next.
pub(crate) struct PerThread<T>(Vec<Mutex<T>>);

impl<T: Default> Default for PerThread<T> {
    fn default() -> Self {
        const MOST_THREADS: usize = 256;
        Self((0..MOST_THREADS).map(|_| Mutex::default()).collect())
    }
}

impl<T> PerThread<T> {
    /// A value that no other thread holds. To wait for one would hang a process that was forked while it was held.
    pub fn take(&self) -> Option<MutexGuard<'_, T>> {
        let first = rayon::current_thread_index().unwrap_or(0);
        (first..first + self.0.len()).find_map(|place| self.0[place % self.0.len()].try_lock().ok())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;
    use crate::base::error::ErrorKind;

    #[test]
    fn cancelled_work_starts_no_further_part() {
        let cancel = Cancel::default();
        let started = AtomicUsize::new(0);
        let part = |_| {
            cancel.request();
            Ok(started.fetch_add(1, Ordering::SeqCst))
        };
        let work = || {
            cancel.clone().make_current();
            try_map(0..100_000, part)
        };
        let outcome = std::thread::scope(|scope| scope.spawn(work).join()).unwrap();
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
        assert!((1..=count()).contains(&started.into_inner()));
    }
}
