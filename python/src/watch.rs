//! Long work on a thread of its own, while Python's thread feeds it, shows its progress and listens for Ctrl-C.
//!
//! The caller's iterator so runs on the caller's thread, and its exceptions come through as they are.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use pyo3::prelude::*;
use w2v::nn::FitEvent;
use w2v::{Event, Trainer};

use crate::cli::{fitting, progress};
use crate::errors::Result;

const TICK: Duration = Duration::from_millis(50);

/// A call of the method of `w2v._progress.Progress` with this name.
enum Notice {
    Read(u64),
    Advance(u64, u64),
    Note(String),
    Warn(String),
}

/// The work's side.
pub struct Watch {
    notices: Sender<Notice>,
    pub stop: Arc<AtomicBool>,
}

impl Watch {
    pub fn over(self, trainer: Trainer) -> Trainer {
        trainer.cancel_flag(self.stop).on_event(move |event| {
            let notice = match event {
                Event::Read { words, .. } => Some(Notice::Read(words)),
                Event::Progress { words, total, .. } => Some(Notice::Advance(words, total)),
                Event::Warning { message, .. } => Some(Notice::Warn(message.into())),
                _ => progress::line_of(event).map(Notice::Note),
            };
            notice.into_iter().for_each(|notice| _ = self.notices.send(notice));
        })
    }

    /// `score` is what the validation score is.
    pub fn listener(self, score: &'static str) -> impl Fn(FitEvent) + Send + Sync {
        move |event| {
            let notice = match event {
                FitEvent::Progress { done, of, .. } => Some(Notice::Advance(done as u64, of as u64)),
                FitEvent::Warning { message, .. } => Some(Notice::Warn(message.into())),
                _ => fitting::line_of(event, score).map(Notice::Note),
            };
            notice.into_iter().for_each(|notice| _ = self.notices.send(notice));
        }
    }
}

pub fn watch<T: Send + 'static>(
    progress: &Bound<PyAny>,
    work: impl FnOnce(Watch) -> Result<T> + Send + 'static,
) -> Result<T> {
    feed(progress, || Ok(None::<()>), |watch, _| work(watch))
}

/// `work` gets what `next` gives, up to its first `None`.
pub fn feed<I: Send + 'static, T: Send + 'static>(
    progress: &Bound<PyAny>,
    mut next: impl FnMut() -> Result<Option<I>>,
    work: impl FnOnce(Watch, mpsc::IntoIter<I>) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (py, stop) = (progress.py(), Arc::<AtomicBool>::default());
    let ((notices, news), (items, inbox), (finish, mut finished)) =
        (mpsc::channel(), mpsc::sync_channel(2), mpsc::channel());
    let watch = Watch { notices, stop: stop.clone() };
    let thread = std::thread::Builder::new().spawn(move || _ = finish.send(work(watch, inbox.into_iter())));
    let thread = thread.map_err(PyErr::from)?;

    let mut feed_all = || -> Result<()> {
        while let Some(item) = next()? {
            if py.detach(|| items.send(item)).is_err() {
                break;
            }
            attend(progress, &news)?;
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
        } else if let Err(error) = attend(progress, &news) {
            stop.store(true, Ordering::SeqCst);
            raised = Some(error.into());
        }
        match outcome {
            Ok(outcome) => return raised.map_or(outcome, Err),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("only a panic sends no outcome"))
            }
        }
    }
}

fn attend(progress: &Bound<PyAny>, news: &Receiver<Notice>) -> PyResult<()> {
    progress.py().check_signals()?;
    news.try_iter().try_for_each(|notice| {
        match notice {
            Notice::Read(words) => progress.call_method1("read", (words,)),
            Notice::Advance(done, total) => progress.call_method1("advance", (done, total)),
            Notice::Note(line) => progress.call_method1("note", (line,)),
            Notice::Warn(message) => progress.call_method1("warn", (message,)),
        }
        .map(drop)
    })
}
