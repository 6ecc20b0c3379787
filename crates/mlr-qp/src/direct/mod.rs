//! The backend that gives Clarabel the whole problem at once.

mod conic;
mod size;

use crate::{interior_point, program};
use clarabel::solver::DefaultSettings;
use conic::ConicForm;
use mlr_core::{Dataset, FeasibleSet, Loss, Monitor, Problem, Result, Settings, Solution, Solver, Status};
use size::ProgramSize;
use std::time::Duration;

/// Whether the library was built with its supernodal factorisation.
const HAS_FAER: bool = cfg!(feature = "clarabel-faer");
/// With more entries for each class than this, the quadratic program's dense blocks favour faer.
const LARGE_QUADRATIC: usize = 40;
/// The same for cross-entropy, whose program has many small cones besides.
const LARGE_ENTROPY: usize = 100;
/// The share of the way to a cone's edge that a step may go. With the library's own, 0.99, twice as many
/// small problems end short.
const STEP_FRACTION: f64 = 0.9;
/// The library cannot meet a tighter tolerance in double precision.
const TIGHTEST: f64 = 1e-14;
/// With a looser one, its answer is too far from feasible to repair well.
const LOOSEST: f64 = 1e-3;
/// An interior-point method that converges takes tens of iterations.
const MAX_ITERATIONS: u32 = 500;

/// How [`ClarabelDirect`] factors its linear systems.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Factorisation {
    /// Whichever is compiled in and is usually faster at the problem's size.
    #[default]
    Automatic,
    /// A simple sparse factorisation, with little overhead.
    Qdldl,
    /// A supernodal factorisation, which is much faster on large dense blocks. It needs the feature
    /// `clarabel-faer`.
    Faer,
}

/// Clarabel's interior-point method on the whole problem, with an exponential cone for each logarithm.
///
/// It has no pricing, working set or line search, and so shares the least with the other backends. It
/// is slow, and on a few problems in a hundred it ends short of the default tolerance. It has no warm start,
/// and its iterates are not feasible, so an observer sees none. Limits are checked between iterations.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClarabelDirect {
    /// The linear solver.
    pub factorisation: Factorisation,
}

impl ClarabelDirect {
    /// The program's size, unless this backend cannot take it.
    fn checked_size(&self, problem: &Problem<'_>) -> Result<ProgramSize> {
        let refuse = |reason: &dyn std::fmt::Display| program::refusal(self.name(), reason);
        if self.factorisation == Factorisation::Faer && !HAS_FAER {
            return Err(refuse(&"its faer factorisation needs the feature clarabel-faer"));
        }
        let size = ProgramSize::of_problem(problem)
            .ok_or_else(|| refuse(&"it needs the quadratic or the cross-entropy cost"))?;
        program::check_size(size.non_zeros()).map_err(|error| refuse(&error))?;
        Ok(size)
    }

    fn settings(self, size: ProgramSize, tolerance: f64) -> DefaultSettings<f64> {
        let large = match size.loss {
            Loss::Quadratic => LARGE_QUADRATIC,
            Loss::CrossEntropy => LARGE_ENTROPY,
        };
        let method = match self.factorisation {
            Factorisation::Faer => "faer",
            Factorisation::Automatic if HAS_FAER && size.per_class > large => "faer",
            _ => "qdldl",
        };
        DefaultSettings {
            direct_solve_method: method.into(),
            max_iter: MAX_ITERATIONS,
            max_step_fraction: STEP_FRACTION,
            // Our gap is of first order in the error, and the library's can be of second order.
            ..interior_point::settings(tolerance.powi(2).clamp(TIGHTEST, LOOSEST))
        }
    }
}

impl Solver for ClarabelDirect {
    fn name(&self) -> &str {
        "clarabel-direct"
    }

    fn accepts(&self, problem: &Problem<'_>) -> Result<()> {
        self.checked_size(problem).map(drop)
    }

    fn rough_time(&self, problem: &Problem<'_>) -> Duration {
        ProgramSize::of_problem(problem).map_or(Duration::MAX, ProgramSize::rough_time)
    }

    fn extra_memory(&self, data: &Dataset<'_>, loss: Loss, feasible: &FeasibleSet) -> u64 {
        program::memory_estimate(ProgramSize::of_data(data, loss, feasible).non_zeros()) as u64
    }

    fn solve(&self, problem: &Problem<'_>, settings: &Settings<'_>) -> Result<Solution> {
        let size = self.checked_size(problem)?;
        let mut monitor = Monitor::start(problem, settings)?;
        let refuse = |reason| program::refusal(self.name(), reason);
        let (form, program) = ConicForm::new(problem);
        let library_settings = self.settings(size, settings.tolerance);
        let solver =
            interior_point::set_up(&program, form.logarithms(&program), library_settings).map_err(refuse)?;
        drop(program);

        let mut ending = None;
        let must_stop = |iteration, objective| {
            ending = monitor.report(iteration, form.offset + objective, None, None);
            ending.is_some()
        };
        let answer = interior_point::solve_watched(solver, must_stop).map_err(refuse)?;
        let v = form.coefficients(problem, &answer.x);
        let ending = ending.unwrap_or(Status::Inexact);
        let solution = monitor.repair_and_finish(problem, v, answer.iterations as usize, ending)?;
        Ok(Solution { detail: Some(format!("{:?}", answer.status)), ..solution })
    }
}
