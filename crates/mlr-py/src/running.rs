//! Threads, the GIL, Ctrl-C and progress.

use crate::Fallible;
use crate::options::Options;
use mlr::stack::{Recipe, Stage};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

/// How often Python's signal handlers get to run. People notice no shorter delay.
const POLL: Duration = Duration::from_millis(50);
/// Far more than any machine gains from.
const MAX_THREADS: i64 = 1_024;
/// Asking reads several files, which takes as long as a small fit.
static CORES: LazyLock<i64> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, |cores| cores.get() as i64));

/// scikit-learn's `n_jobs`. By default it is what the environment allows, as for NumPy's own threads.
fn threads(n_jobs: Option<i64>) -> Fallible<NonZeroUsize> {
    let from = |variable| std::env::var(variable).ok()?.parse::<i64>().ok().filter(|&count| count > 0);
    let count = match n_jobs.or_else(|| from("RAYON_NUM_THREADS")).or_else(|| from("OMP_NUM_THREADS")) {
        None => *CORES,
        Some(negative @ ..0) => (*CORES + 1 + negative).max(1),
        Some(count) => count.min(MAX_THREADS),
    };
    Ok(NonZeroUsize::new(count as usize).ok_or_else(|| PyValueError::new_err("n_jobs must not be 0"))?)
}

/// Runs short work without the GIL, in a pool that a forked child makes anew.
pub fn briefly<T: Send>(
    py: Python<'_>,
    n_jobs: Option<i64>,
    work: impl FnOnce() -> Fallible<T> + Send,
) -> Fallible<T> {
    let threads = threads(n_jobs)?;
    py.detach(|| mlr::with_threads(threads, work))
}

/// What lets Python stop and watch long work.
#[derive(Clone, Copy, Default)]
pub struct Controls<'a> {
    pub interrupt: Option<&'a AtomicBool>,
    pub progress: Option<&'a (dyn Fn(Stage<'_>) + Sync)>,
}

/// Runs the options' recipe without the GIL, and stops it if a signal handler raises.
///
/// Only the calling thread can run Python's handlers, so the work needs a thread of its own.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    options: &Options,
    work: impl FnOnce(&Recipe<'_>) -> Fallible<T> + Send,
) -> Fallible<T> {
    let threads = threads(options.n_jobs)?;
    let solver = options.solver()?;
    let interrupt = AtomicBool::new(false);
    let latest = Mutex::new(None);
    let note = |Stage { name, done }: Stage<'_>| {
        if let Ok(mut latest) = latest.lock() {
            *latest = Some((name.to_owned(), done));
        }
    };
    let recipe = options.recipe(&*solver, Controls { interrupt: Some(&interrupt), progress: Some(&note) })?;
    let attend = |py: Python<'_>| {
        py.check_signals()?;
        let stage = latest.lock().ok().and_then(|latest| latest.clone());
        match options.progress.as_ref().zip(stage) {
            Some((show, stage)) => show.call1(py, stage).map(drop),
            None => Ok(()),
        }
    };
    py.detach(|| {
        std::thread::scope(|scope| {
            let (done, finished) = mpsc::channel::<()>();
            let worker = scope.spawn(move || {
                let _done = done;
                mlr::with_threads(threads, || work(&recipe))
            });
            while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                Python::attach(attend).inspect_err(|_| interrupt.store(true, Ordering::Relaxed))?;
            }
            worker.join().map_err(|_| PyRuntimeError::new_err("an internal error ended the fit"))?
        })
    })
}
