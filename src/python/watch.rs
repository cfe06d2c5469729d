//! Long work on a thread of its own, while Python's thread feeds it, shows its progress and listens for Ctrl-C.
//!
//! That way the caller's iterator runs on the caller's thread, and its exceptions come through as they are.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use pyo3::prelude::*;

use crate::error::Result;
use crate::frontend::{Update, Watcher};

const TICK: Duration = Duration::from_millis(50);

/// Runs `work` on a long list, a part at a time and without the GIL, so that Ctrl-C is heard.
pub fn in_parts<I: Sync, T: Send>(
    py: Python,
    items: &[I],
    work: impl Fn(&[I]) -> Result<T> + Sync,
) -> PyResult<Vec<T>> {
    items.chunks(4096).map(|part| py.check_signals().and_then(|()| Ok(py.detach(|| work(part))?))).collect()
}

/// `progress` is a `w2v._progress.Progress`.
pub fn watch<T: Send + 'static>(
    progress: &Bound<PyAny>,
    work: impl FnOnce(Watcher) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    feed(progress, || Ok(None::<()>), |watcher, _| work(watcher))
}

/// As [`watch`], and `work` gets what `next` gives, up to its first `None`.
pub fn feed<I: Send + 'static, T: Send + 'static>(
    progress: &Bound<PyAny>,
    mut next: impl FnMut() -> PyResult<Option<I>>,
    work: impl FnOnce(Watcher, mpsc::IntoIter<I>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (py, stop) = (progress.py(), Arc::<AtomicBool>::default());
    let ((sender, updates), (items, inbox), (finish, mut finished)) =
        (mpsc::channel(), mpsc::sync_channel(2), mpsc::channel());
    let watcher = Watcher { show: Arc::new(move |update| _ = sender.send(update)), stop: stop.clone() };
    let thread =
        std::thread::Builder::new().spawn(move || _ = finish.send(work(watcher, inbox.into_iter())))?;

    let mut feed_all = || -> PyResult<()> {
        while let Some(item) = next()? {
            if py.detach(|| items.send(item)).is_err() {
                break;
            }
            show(progress, &updates)?;
        }
        Ok(())
    };
    let mut raised = feed_all().err();
    // Before the input ends, so that a part of it is never trained as if it were all.
    stop.store(raised.is_some(), Ordering::SeqCst);
    drop(items);
    loop {
        let waiting = &mut finished;
        let outcome = py.detach(move || waiting.recv_timeout(TICK));
        if raised.is_some() {
            // The work may have a checkpoint to write. A second Ctrl-C does not wait for that.
            py.check_signals()?;
        } else if let Err(error) = show(progress, &updates) {
            stop.store(true, Ordering::SeqCst);
            raised = Some(error);
        }
        match outcome {
            Ok(outcome) => return raised.map_or_else(|| Ok(outcome?), Err),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("only a panic sends no outcome"))
            }
        }
    }
}

/// Raises Ctrl-C, and shows the updates so far.
fn show(progress: &Bound<PyAny>, updates: &Receiver<Update>) -> PyResult<()> {
    progress.py().check_signals()?;
    for update in updates.try_iter() {
        match update {
            Update::Read { words, .. } => progress.call_method1("read", (words,)),
            Update::Progress { done, total } => progress.call_method1("advance", (done, total)),
            Update::Started(line) | Update::Epoch(line) => progress.call_method1("note", (line,)),
            Update::Warning(message) => progress.call_method1("warn", (message,)),
        }?;
    }
    Ok(())
}
