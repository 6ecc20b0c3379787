//! Threads, the GIL, Ctrl-C and progress.

use crate::Fallible;
use crate::options::Options;
use mlr::stack::{PartitionError, Partitions, Recipe, Stage};
use numpy::{PyArrayMethods, PyReadonlyArray1};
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

/// A question for the partitions, and where their sums go.
type Round = (String, mpsc::Sender<Vec<f64>>);

/// Hands each question to the calling thread, where the user's Dask settings and Ctrl-C apply.
struct Relay(mpsc::Sender<Round>);

impl Partitions for Relay {
    fn sum(&self, question: &str) -> Result<Vec<f64>, PartitionError> {
        let (reply, sums) = mpsc::channel();
        self.0.send((question.into(), reply))?;
        Ok(sums.recv()?)
    }
}

/// Runs the options' recipe without the GIL, and stops it if a signal handler raises.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    options: &Options,
    work: impl FnOnce(&Recipe<'_>) -> Fallible<T> + Send,
) -> Fallible<T> {
    with_partitions(py, options, None, |recipe, _| work(recipe))
}

/// The same, while `ask` answers for the partitions. An exception from it ends the work, and is raised.
///
/// Only the calling thread can run Python's handlers, so the work needs a thread of its own.
pub fn with_partitions<T: Send>(
    py: Python<'_>,
    options: &Options,
    ask: Option<&Py<PyAny>>,
    work: impl FnOnce(&Recipe<'_>, &dyn Partitions) -> Fallible<T> + Send,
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
    let attend = |py: Python<'_>, round: Option<Round>| -> PyResult<()> {
        py.check_signals()?;
        let stage = latest.lock().ok().and_then(|latest| latest.clone());
        if let Some((show, stage)) = options.progress.as_ref().zip(stage) {
            show.call1(py, stage)?;
        }
        if let Some((ask, (question, reply))) = ask.zip(round) {
            let sums: PyReadonlyArray1<'_, f64> = ask.call1(py, (question,))?.extract(py)?;
            // The work waits for this, so it is still there to take it.
            let _ = reply.send(sums.to_vec()?);
        }
        Ok(())
    };
    py.detach(|| {
        std::thread::scope(|scope| {
            let (questions, rounds) = mpsc::channel();
            let worker = scope.spawn(move || mlr::with_threads(threads, || work(&recipe, &Relay(questions))));
            loop {
                let round = match rounds.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Disconnected) => break,
                    round => round.ok(),
                };
                Python::attach(|py| attend(py, round))
                    .inspect_err(|_| interrupt.store(true, Ordering::Relaxed))?;
            }
            worker.join().map_err(|_| PyRuntimeError::new_err("an internal error ended the fit"))?
        })
    })
}
