//! The threads that searches and predictions run on.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cli::failure::Failure;
use crate::errors::Result;

/// With the process that made it. A forked child has none of its threads, and in rayon's global pool would wait
/// for them for ever.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

/// Runs `work` on all cores, without the GIL.
pub fn in_pool<T: Send>(py: Python, work: impl FnOnce() -> w2v::Result<T> + Send) -> Result<T> {
    let pool = pool(py)?;
    Ok(py.detach(|| pool.install(work))?)
}

/// The same for a long list, a piece at a time, so that Ctrl-C is heard.
pub fn in_pieces<I: Sync, T: Send>(
    py: Python,
    items: &[I],
    work: impl Fn(&[I]) -> w2v::Result<T> + Sync,
) -> Result<Vec<T>> {
    const PIECE: usize = 4096;
    let piece = |items| {
        py.check_signals()?;
        in_pool(py, || work(items))
    };
    items.chunks(PIECE).map(piece).collect()
}

/// Python forks only with the GIL, so while that is held no child can inherit the lock.
fn pool(_: Python) -> Result<Arc<ThreadPool>> {
    let mut kept = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = kept.as_ref().filter(|(process, _)| *process == std::process::id()) {
        return Ok(pool.clone());
    }
    let pool = ThreadPoolBuilder::new().build();
    let pool = Arc::new(pool.map_err(|cause| Failure::new(format!("cannot start threads: {cause}")))?);
    // Dropping the parent's would take locks that its threads may have held.
    std::mem::forget(kept.replace((std::process::id(), pool.clone())));
    Ok(pool)
}
