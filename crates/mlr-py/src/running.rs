//! Errors, the GIL and Ctrl-C.

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// Any Rust error, on its way to becoming an exception with the same message.
pub struct Failure(Box<dyn std::error::Error + Send + Sync>);

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(Box::new(error))
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(error): Failure) -> Self {
        match error.downcast::<Self>() {
            Ok(error) => *error,
            Err(error) => match error.downcast_ref() {
                Some(mlr::Error::Io { error: cause, .. }) => {
                    std::io::Error::new(cause.kind(), error.to_string()).into()
                }
                _ => PyValueError::new_err(error.to_string()),
            },
        }
    }
}

/// Runs `work` without the GIL, and sets its flag if a signal handler raises.
///
/// Only the calling thread can run Python's handlers, so the work needs a thread of its own,
/// unless it is so `quick` that starting one would show.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    quick: bool,
    work: impl FnOnce(&AtomicBool) -> Result<T, Failure> + Send,
) -> Result<T, Failure> {
    let flag = &AtomicBool::new(false);
    py.detach(|| {
        if quick {
            return work(flag);
        }
        std::thread::scope(|scope| {
            let (done, finished) = mpsc::channel::<()>();
            let worker = scope.spawn(move || {
                let _done = done;
                work(flag)
            });
            while finished.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                Python::attach(|py| py.check_signals())
                    .inspect_err(|_| flag.store(true, Ordering::Relaxed))?;
            }
            worker.join().map_err(|_| PyRuntimeError::new_err("an internal error ended the fit"))?
        })
    })
}
