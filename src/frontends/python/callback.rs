//! A Python function that is called after each epoch, on the thread that started training.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pyo3::PyClass;
use pyo3::prelude::*;
use serde::Serialize;

use super::reports::report;
use crate::frontends::jobs::Watcher;

/// `w2v._callback.wrap` makes the function. It takes a model and its report, and returns whether to stop.
#[derive(Clone)]
pub struct Callback(Arc<(Py<PyAny>, OnceLock<PyErr>)>);

impl Callback {
    pub fn new(function: &Bound<PyAny>) -> Self {
        Self(Arc::new((function.clone().unbind(), OnceLock::new())))
    }

    /// Has the watcher's thread call the function, and waits. An exception stops training, as Ctrl-C does.
    pub fn call<M>(
        &self,
        watcher: &Watcher,
        model: M,
        facts: impl Serialize + Send + 'static,
    ) -> ControlFlow<()>
    where
        M: PyClass + Into<PyClassInitializer<M>> + Send,
    {
        let shared = self.0.clone();
        let (sender, answer) = mpsc::channel();
        (watcher.call)(Box::new(move || {
            let (function, raised) = &*shared;
            let stops = Python::attach(|py| {
                function.bind(py).call1((Bound::new(py, model)?, report(py, &facts)?))?.is_truthy()
            });
            _ = sender.send(stops.map_err(|error| raised.set(error)).unwrap_or(true));
        }));
        loop {
            match answer.recv_timeout(Duration::from_millis(50)) {
                Ok(false) => return ControlFlow::Continue(()),
                // After Ctrl-C, no more events are shown.
                Err(RecvTimeoutError::Timeout) if watcher.cancel.check().is_ok() => {}
                _ => return ControlFlow::Break(()),
            }
        }
    }

    /// The function's exception if it has raised one, and otherwise `outcome`.
    pub fn check<T>(callback: Option<&Self>, py: Python, outcome: PyResult<T>) -> PyResult<T> {
        callback.and_then(|callback| callback.0.1.get()).map_or(outcome, |error| Err(error.clone_ref(py)))
    }
}
