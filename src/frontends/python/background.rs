//! Long work runs on a background thread, while the caller's thread checks for Ctrl-C.
//!
//! In training, the caller's thread also shows the progress and runs the caller's iterator, so that an exception
//! from the iterator comes through unchanged.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TrySendError};
use std::thread::JoinHandle;
use std::time::Duration;

use memmap2::MmapMut;
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;

use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result, size};
use crate::base::events::Event;
use crate::base::memory::{limit_arenas, map_zeros};
use crate::base::threads;
use crate::frontends::jobs::{Watcher, line_of};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

const SPARE_BYTES: u128 = 16 << 20;

/// A batch of up to this many items and bytes is done before anyone can press Ctrl-C, so it is not worth a thread.
const SMALL_BATCH: (usize, usize) = (8, 16 << 10);

/// Work that has been started on a thread of its own.
struct Background<T> {
    outcome: Receiver<Result<T>>,
    thread: Option<JoinHandle<()>>,
    /// Keeps room for Python to raise and handle an error, since it is freed before the call returns.
    _spare: MmapMut,
}

impl<T: Send + 'static> Background<T> {
    fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        limit_arenas();
        let _spare = map_zeros("starting the job", SPARE_BYTES)?;
        let (sender, outcome) = mpsc::sync_channel(1);
        map_zeros("starting a thread", threads::BYTES_PER_THREAD)?;
        let thread = std::thread::Builder::new().spawn(move || {
            _ = sender.send(work());
        });
        let thread = thread.map_err(|cause| {
            Error::limit(format!(
                "cannot start a thread, with {} of memory: {cause}",
                size(threads::BYTES_PER_THREAD)
            ))
        })?;
        Ok(Self { outcome, thread: Some(thread), _spare })
    }

    /// Waits a moment for the outcome, without the GIL.
    fn poll(&mut self, py: Python) -> Option<Result<T>> {
        let outcome = &mut self.outcome;
        match py.detach(move || outcome.recv_timeout(POLL_INTERVAL)) {
            Err(RecvTimeoutError::Disconnected) => std::panic::resume_unwind(
                self.thread.take()?.join().expect_err("only a thread that panics sends no outcome"),
            ),
            Err(RecvTimeoutError::Timeout) => None,
            Ok(outcome) => Some(outcome),
        }
    }
}

/// Runs `work` without the GIL. Ctrl-C raises at once, and `work` fails where it next checks [`Cancel::current`].
pub fn interruptible<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let cancel = Cancel::default();
    let flag = cancel.clone();
    let mut background = Background::start(move || {
        flag.make_current();
        threads::start_shared_pool().and_then(|()| work())
    })?;
    loop {
        if let Some(outcome) = background.poll(py) {
            cancel.request();
            return Ok(outcome?);
        }
        py.check_signals().inspect_err(|_| cancel.request())?;
    }
}

/// Runs `work` without the GIL, and to its end. It is for writing a file, which must not go on after Ctrl-C has raised.
pub fn uninterrupted<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let mut background = Background::start(move || threads::start_shared_pool().and_then(|()| work()))?;
    loop {
        if let Some(outcome) = background.poll(py) {
            return Ok(outcome?);
        }
    }
}

/// Runs `work` on `items`. It is [`interruptible`] unless they are few and small. `bytes` gives an item's size.
pub fn run_batch<I: Send + 'static, T: Send + 'static>(
    py: Python,
    items: Vec<I>,
    bytes: fn(&I) -> usize,
    work: impl FnOnce(&[I]) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let is_small = items.len() <= SMALL_BATCH.0 && items.iter().map(bytes).sum::<usize>() <= SMALL_BATCH.1;
    match is_small {
        true => Ok(py.detach(move || work(&items))?),
        false => interruptible(py, move || work(&items)),
    }
}

/// Runs a training, and shows it on `progress`, which is a `w2v._progress.Progress`.
pub fn train<T: Send + 'static>(
    progress: &Bound<PyAny>,
    work: impl FnOnce(Watcher) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    train_on_stream(progress, || Ok(None::<()>), |watcher, _| work(watcher))
}

/// As [`train`], and `work` receives the items that `next` returns, up to its first `None`.
pub fn train_on_stream<I: Send + 'static, T: Send + 'static>(
    progress: &Bound<PyAny>,
    mut next: impl FnMut() -> PyResult<Option<I>>,
    work: impl FnOnce(Watcher, mpsc::IntoIter<I>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let py = progress.py();
    let cancel = Cancel::default();
    let (sender, queue) = mpsc::channel();
    let (items, inbox) = mpsc::sync_channel(2);
    let watcher = watcher(sender, cancel.clone());
    let mut background = Background::start(move || work(watcher, inbox.into_iter()))?;

    let mut send_all = || -> PyResult<()> {
        let mut waiting = next()?;
        while let Some(item) = waiting {
            show(progress, &queue)?;
            waiting = match items.try_send(item) {
                Ok(()) => next()?,
                Err(TrySendError::Disconnected(_)) => None,
                Err(TrySendError::Full(item)) => {
                    py.detach(|| std::thread::sleep(Duration::from_millis(1)));
                    Some(item)
                }
            };
        }
        Ok(())
    };
    let mut raised = send_all().err();
    // The flag is set before the stream is closed. Otherwise training would take a broken-off corpus for a whole one.
    if raised.is_some() {
        cancel.request();
    }
    drop(items);
    loop {
        let outcome = background.poll(py);
        if raised.is_some() {
            // Training may still have a checkpoint to write. A second Ctrl-C does not wait for that.
            py.check_signals()?;
        } else if let Err(error) = show(progress, &queue) {
            cancel.request();
            raised = Some(error);
        }
        if let Some(outcome) = outcome {
            cancel.request();
            return raised.map_or_else(|| Ok(outcome?), Err);
        }
    }
}

/// Work for the caller's thread, which is given the `w2v._progress.Progress`.
type Display = Box<dyn FnOnce(&Bound<PyAny>) -> PyResult<()> + Send>;

/// A watcher that queues its work for the caller's thread.
fn watcher(queue: Sender<Display>, cancel: Cancel) -> Watcher {
    let calls = queue.clone();
    Watcher {
        show: Arc::new(move |event| _ = display_of(event).map(|display| queue.send(display))),
        call: Arc::new(move |call| {
            _ = calls.send(Box::new(|_| {
                call();
                Ok(())
            }));
        }),
        cancel,
    }
}

fn display_of(event: Event) -> Option<Display> {
    fn method(name: &'static str, arguments: impl for<'py> PyCallArgs<'py> + Send + 'static) -> Display {
        Box::new(move |progress| progress.call_method1(name, arguments).map(drop))
    }
    Some(match event {
        Event::Read { words, .. } => method("read", (words,)),
        Event::Progress { words, total } => method("advance", (words, total)),
        Event::Warning { message } => method("warn", (message.to_owned(),)),
        _ => method("note", (line_of(event)?,)),
    })
}

/// Raises `KeyboardInterrupt` after Ctrl-C, and otherwise shows the events that have arrived.
fn show(progress: &Bound<PyAny>, queue: &Receiver<Display>) -> PyResult<()> {
    progress.py().check_signals()?;
    queue.try_iter().try_for_each(|display| display(progress))
}
