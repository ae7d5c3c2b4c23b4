//! Python's part in long work that runs without the GIL: callbacks, Ctrl-C, and the exceptions that they raise.

use std::ops::ControlFlow;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use ferrolve::iterative::Progress;
use pyo3::prelude::*;

use crate::exception::Raised;

/// Taking the GIL from a busy thread costs 5 ms, so signals are looked for only this often.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Watch {
    callback: Option<Py<PyAny>>,
    last_look: Mutex<Instant>,
    raised: OnceLock<PyErr>,
}

impl Watch {
    pub fn new(callback: Option<Py<PyAny>>) -> Self {
        Self { callback, last_look: Mutex::new(Instant::now()), raised: OnceLock::new() }
    }

    /// Runs Python code, unless some has raised. An exception is kept for [`finish`](Self::finish).
    pub fn call<R>(&self, code: impl FnOnce(Python<'_>) -> PyResult<R>) -> Option<R> {
        if self.raised.get().is_some() {
            return None;
        }
        let outcome = Python::attach(|py| py.check_signals().and_then(|()| code(py)));
        outcome.map_err(|error| self.raised.set(error)).ok()
    }

    fn is_time_to_look(&self) -> bool {
        let Ok(mut last) = self.last_look.lock() else { return true };
        let is_time = last.elapsed() >= SIGNAL_INTERVAL;
        if is_time {
            *last = Instant::now();
        }
        is_time
    }

    /// What an iterative solver calls. It stops at an exception, or when the callback returns `True`.
    pub fn observe(&self, progress: Progress) -> ControlFlow<()> {
        let stops = match &self.callback {
            Some(callback) => self.call(|py| {
                callback.call1(py, (progress.iteration, progress.residual, progress.goal))?.is_truthy(py)
            }),
            None if self.is_time_to_look() => self.call(|_| Ok(false)),
            None => Some(self.raised.get().is_some()),
        };
        if stops == Some(false) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// The outcome of the work, unless an exception cut it short.
    pub fn finish(&self, py: Python<'_>, outcome: Raised) -> Raised {
        self.raised.get().map_or(outcome, |error| Err(error.clone_ref(py).into()))
    }
}
