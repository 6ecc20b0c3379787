//! The interface between problems and backends.

use crate::{Certificate, Coefficients, Dataset, FeasibleSet, Loss, Problem, Result};
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// A way to minimise a [`Problem`].
///
/// An implementation should run under a [`Monitor`](crate::Monitor), which applies the settings
/// and builds an honest [`Solution`].
pub trait Solver: Send + Sync {
    /// The name by which users choose it.
    fn name(&self) -> &str;

    /// Fails, without allocating, if this solver cannot take the problem's cost or size.
    fn accepts(&self, _problem: &Problem<'_>) -> Result<()> {
        Ok(())
    }

    /// The order of magnitude of a solve's time, from the problem's size alone. A cross-check uses it to
    /// leave out a solver that would keep it waiting. By default a solver is never left out.
    fn rough_time(&self, _problem: &Problem<'_>) -> Duration {
        Duration::ZERO
    }

    /// About how many bytes it needs beyond [`Problem::memory_estimate`], before the problem is built.
    fn extra_memory(&self, _data: &Dataset<'_>, _loss: Loss, _feasible: &FeasibleSet) -> u64 {
        0
    }

    /// Returns a feasible point, however the run ends. An error means that it never began.
    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> Result<Solution>;
}

/// Watches a run, and stops it by returning `Break`.
pub type Observer<'a> = dyn Fn(&Progress<'_>) -> ControlFlow<()> + Sync + 'a;

/// Settings that every solver understands.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// The gap at which a point counts as optimal. The default is 1e-9.
    pub tolerance: f64,
    /// The most iterations. By default each solver has its own generous limit.
    pub max_iterations: Option<usize>,
    /// The longest that the solver may run.
    pub time_limit: Option<Duration>,
    /// Where to start. It is repaired if it is not feasible, and a solver may thin one that is very dense.
    pub warm_start: Option<&'a Coefficients>,
    /// Called at every iteration.
    pub observer: Option<&'a Observer<'a>>,
    /// A flag that another thread or a signal handler sets to stop the run.
    pub interrupt: Option<&'a AtomicBool>,
}

impl Default for Settings<'_> {
    fn default() -> Self {
        Self {
            tolerance: 1e-9,
            max_iterations: None,
            time_limit: None,
            warm_start: None,
            observer: None,
            interrupt: None,
        }
    }
}

/// What an [`Observer`] sees.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The number of iterations done.
    pub iteration: usize,
    /// The time since the solver began.
    pub elapsed: Duration,
    /// The objective. Without an iterate, it is the backend's own estimate.
    pub objective: f64,
    /// The certified gap, at the iterations where it is measured.
    pub gap: Option<f64>,
    /// The feasible iterate, from solvers that have one.
    pub iterate: Option<&'a Coefficients>,
}

crate::keywords! {
    /// How a run ended.
    pub enum Status {
        /// The certified gap is within the tolerance. Nothing else earns this status.
        Optimal = "optimal",
        /// The iteration limit came first.
        IterationLimit = "iteration-limit",
        /// The time limit came first.
        TimeLimit = "time-limit",
        /// The observer or the interrupt flag stopped the run.
        Stopped = "stopped",
        /// The solver could get no closer, and the gap is above the tolerance.
        Inexact = "inexact",
    }
}

/// A feasible point with its certificate.
#[derive(Clone, Debug)]
pub struct Solution {
    /// The point v.
    pub coefficients: Coefficients,
    /// The objective at v.
    pub objective: f64,
    /// A proven bound on `objective` minus the optimum.
    pub gap: f64,
    /// How the run ended.
    pub status: Status,
    /// The number of iterations, as the solver counts them.
    pub iterations: usize,
    /// The time that the solver took.
    pub elapsed: Duration,
    /// The iteration and gap each time that the gap was measured.
    pub trace: Vec<(usize, f64)>,
    /// The backend's own account of how it ended. Nothing relies on it.
    pub detail: Option<String>,
}

impl Solution {
    /// The objective and the gap.
    pub fn certificate(&self) -> Certificate {
        Certificate { objective: self.objective, gap: self.gap }
    }
}
